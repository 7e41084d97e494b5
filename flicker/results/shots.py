"""A row for each shot of a film."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from flicker.poses import Array, box_height
from flicker.results.layout import TRANSITIONS
from flicker.results.motion import frame_ends, starts_of

#: The least `size` of each shot scale. A frame that ends at the hips and leaves some room over the
#: head is two torsos tall, and a whole person is three and a third.
SCALES = {
    "extreme close-up": 1.6,
    "close-up": 0.9,
    "medium close-up": 0.65,
    "medium shot": 0.45,
    "medium long shot": 0.3,
    "long shot": 0.0,
}


@dataclass(frozen=True)
class Shot:
    """One shot.

    Attributes:
        results, film: The path of the results file, and the film's name.
        start, end, length: In seconds. It ends where the next one starts.
        transition: How it began: `start`, `cut`, `dissolve` or `fade`.
        people: The most people in one frame.
        size: The largest torso's height over the frame's: the median of the frames with people.
        scale: The name for that size. Both are None in a shot without people.
    """

    results: str
    film: str
    shot: int
    start: float
    end: float
    length: float
    transition: str
    people: int
    size: float | None
    scale: str | None


def list_shots(
    frames: Mapping[str, Array], people: Mapping[str, Array], results: str, film: str
) -> list[Shot]:
    """The shots in order."""
    rows, count = frames["index"].searchsorted(people["frame"]), len(frames["index"])
    crowds, sizes = np.bincount(rows, minlength=count), np.zeros(count)
    np.fmax.at(sizes, rows, box_height(people["torso"]) / frames["height"][rows])
    firsts, ends, shots = starts_of(frames["shot"]), frame_ends(frames["time"]), []
    for first, stop in zip(firsts, np.append(firsts, count)[1:], strict=True):
        start, end = float(frames["time"][first]), float(ends[stop - 1])
        seen = sizes[first:stop][crowds[first:stop] > 0]
        size = float(np.median(seen)) if len(seen) else None
        shots.append(
            Shot(
                results=results,
                film=film,
                shot=int(frames["shot"][first]),
                start=start,
                end=end,
                length=end - start,
                transition=TRANSITIONS[frames["transition"][first]],
                people=int(crowds[first:stop].max()),
                size=size,
                scale=None if size is None else next(s for s in SCALES if size >= SCALES[s]),
            )
        )
    return shots
