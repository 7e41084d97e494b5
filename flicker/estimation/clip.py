"""Consecutive frames on their way through the estimator."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

from flicker.detection import Place
from flicker.features.pyramid import Pyramid
from flicker.poses import Array

#: Few frames are wanted twice, and pictures are large.
_PICTURES_HELD = 2


class Clip:
    """Frames that are made into pictures only when they are wanted.

    Args:
        times: In seconds.
        abrupt: Whether each frame may be of another shot than the one before.
        read: Gives the picture at a position.
        places: Where each frame is from, if known.

    Attributes:
        detecting: The seconds that the detector took on them.
        parsing, refining: The seconds that each frame's people took.
    """

    def __init__(
        self,
        times: Sequence[float],
        abrupt: Sequence[bool],
        read: Callable[[int], Pyramid],
        places: Sequence[Place | None],
    ) -> None:
        self.times, self.abrupt, self.places = times, abrupt, places
        self.detecting, self.parsing, self.refining = 0.0, [0.0] * len(times), [0.0] * len(times)
        self._read = lru_cache(_PICTURES_HELD)(read)

    @classmethod
    def still(cls, picture: Array, place: Place | None = None) -> Clip:
        """One picture."""
        return cls([0.0], [False], lambda _: Pyramid.of(picture), [place])

    def picture(self, position: int) -> Pyramid:
        """A frame's pixels."""
        return self._read(position)
