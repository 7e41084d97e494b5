"""Consecutive frames on their way through the estimator."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any, TypeVar

from flicker.detection import Place
from flicker.estimation.pose import Pose
from flicker.features.pyramid import Pyramid
from flicker.poses import Array

Result = TypeVar("Result")

#: Pictures are large and rarely read twice, so only the last two are cached.
_PICTURES_HELD = 2


class Clip:
    """Frames that are made into pictures only when they are wanted, and the time spent on them.

    Args:
        times: In seconds.
        abrupt: For each frame, whether there may be a cut just before it.
        read: Gives the picture at a position.
        places: Where each frame is from, if known.
        is_still: Whether this is a photograph, and not a part of a film.

    Attributes:
        detecting: The seconds that the detector took on all the frames.
        parsing, refining: The seconds that each frame's people took.
    """

    def __init__(
        self,
        times: Sequence[float],
        abrupt: Sequence[bool],
        read: Callable[[int], Pyramid],
        places: Sequence[Place | None],
        *,
        is_still: bool = False,
    ) -> None:
        self.times, self.abrupt, self.places, self.is_still = times, abrupt, places, is_still
        self.detecting, self.parsing, self.refining = 0.0, [0.0] * len(times), [0.0] * len(times)
        self._read = lru_cache(_PICTURES_HELD)(read)

    @classmethod
    def still(cls, picture: Array, place: Place | None = None) -> Clip:
        """One picture."""
        return cls([0.0], [False], lambda _: Pyramid.of(picture), [place], is_still=True)

    def picture(self, position: int) -> Pyramid:
        """A frame's pixels."""
        return self._read(position)

    def detect(self, position: int, step: Callable[[Pyramid], Result]) -> Result:
        """Call `step` on a frame's picture, and count the time as the detector's."""
        picture, began = self.picture(position), time.perf_counter()
        result = step(picture)
        self.detecting += time.perf_counter() - began
        return result

    def parse(self, position: int, step: Callable[..., Result], *arguments: Any) -> Result:
        """Call `step` on a frame's picture and the arguments, and count the time as parsing.

        If the step gives a pose, the time that went to its refinement is counted apart.
        """
        picture, began = self.picture(position), time.perf_counter()
        result = step(picture, *arguments)
        refining = result.refine_seconds if isinstance(result, Pose) else 0.0
        self.parsing[position] += time.perf_counter() - began - refining
        self.refining[position] += refining
        return result
