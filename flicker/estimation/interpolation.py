"""Finding the torsos of consecutive frames with few calls of the detector.

Where two frames, close in time and with no abrupt change between them, show the same people in
nearly the same places, the torsos between are interpolated. Any other span is halved, so whoever
enters or leaves does so on the frame where the detector says.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cache

import numpy as np

from flicker.detection import Detections
from flicker.poses import Array, box_centre, box_height

#: Two torsos can be one person's if they are within this shift, in heights, and this ratio of size.
_MAX_SHIFT, _MAX_HEIGHT_RATIO = 0.25, 1.25


def torsos_through(
    times: Sequence[float],
    abrupt: Sequence[bool],
    detect: Callable[[int], Detections],
    max_span: float,
) -> Iterator[Detections]:
    """The torsos of each frame, in order.

    Args:
        times: The frames' times in seconds.
        abrupt: For each frame, whether it may be of another shot than the one before.
        detect: Finds the torsos of the frame at a position. It is asked at most once for each.
        max_span: The longest span to interpolate, in seconds. With 0, all frames are detected.
    """
    if not len(times):
        return
    found, left, ends = cache(detect), 0, [len(times) - 1]
    yield found(0)
    while left < len(times) - 1:
        right, span = ends[-1], times[ends[-1]] - times[left]
        if right > left + 1:
            is_smooth = span <= max_span and not any(abrupt[left + 1 : right + 1])
            order = partners(found(left), found(right)) if is_smooth else None
            if order is None:
                ends.append((left + right) // 2)
                continue
            for time in times[left + 1 : right]:
                yield _blended(found(left), found(right), order, (time - times[left]) / span)
        yield found(right)
        left = ends.pop()


def partners(start: Detections, end: Detections) -> Array | None:
    """For each person of `start`, their row in `end`; None unless each has exactly one match."""
    heights, later = box_height(start.boxes)[:, None], box_height(end.boxes)
    shifts = np.linalg.norm(box_centre(start.boxes)[:, None] - box_centre(end.boxes), axis=-1)
    near = shifts <= _MAX_SHIFT * np.minimum(heights, later)
    near &= np.maximum(heights, later) <= _MAX_HEIGHT_RATIO * np.minimum(heights, later)
    return near.nonzero()[1] if (near.sum(0) == 1).all() and (near.sum(1) == 1).all() else None


def _blended(start: Detections, end: Detections, order: Array, share: float) -> Detections:
    angles = None
    if start.angles is not None and end.angles is not None:
        first, last = np.unwrap([start.angles, end.angles[order]], axis=0)
        angles = (first + share * (last - first) + np.pi) % (2 * np.pi) - np.pi
    return Detections(
        start.boxes + share * (end.boxes[order] - start.boxes),
        start.scores + share * (end.scores[order] - start.scores),
        angles=angles,
    )
