"""What a person detector is to flicker."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from flicker.errors import UsageError
from flicker.poses import Array

_MAX_COORDINATE = 1e6


def checked_boxes(boxes: ArrayLike) -> Array:
    """Boxes as an N x 4 float32 array, or an error that says what is wrong with them."""
    try:
        array = np.array(boxes, np.float32)
    except (TypeError, ValueError) as error:
        raise UsageError("torsos must be N x 4 numbers: x1, y1, x2, y2") from error
    if array.size == 0:
        return array.reshape(0, 4)
    if array.ndim != 2 or array.shape[1] != 4:
        raise UsageError(f"torsos must be N x 4 (x1, y1, x2, y2), not of the shape {array.shape}")
    for box in array:
        if not (np.abs(box) <= _MAX_COORDINATE).all():
            raise UsageError(f"the torso {box.tolist()} is not within {_MAX_COORDINATE:.0f} pixels")
        if (box[2:] <= box[:2]).any():
            raise UsageError(f"the torso {box.tolist()} is empty: x2 and y2 must exceed x1 and y1")
    return array


def _one_each(values: ArrayLike, boxes: Array, what: str, least: float, most: float) -> Array:
    with suppress(TypeError, ValueError):
        array = np.array(values, np.float32)
        if array.shape == (len(boxes),) and ((array >= least) & (array <= most)).all():
            return array
    raise UsageError(f"{len(boxes)} boxes need as many {what}")


@dataclass(frozen=True, eq=False)
class Detections:
    """The people of one picture. Lists are converted to arrays, and both are checked.

    Attributes:
        boxes: N x 4 torsos as x1, y1, x2, y2: centred between mid-shoulders and mid-hips, as tall
            as their distance and two thirds as wide. They may reach outside the picture.
        scores: N, from 0 to 1.
        whole_people: Whether each box holds all that shows of a person instead. flicker then
            finds the torso in it.
        angles: N, each torso's direction from hips to shoulders, in radians clockwise from
            upright; None if unknown.
    """

    boxes: Array
    scores: Array
    whole_people: bool = False
    angles: Array | None = None

    def __post_init__(self) -> None:
        boxes = checked_boxes(self.boxes)
        scores = _one_each(self.scores, boxes, "scores, each from 0 to 1", 0, 1)
        object.__setattr__(self, "boxes", boxes)
        object.__setattr__(self, "scores", scores)
        if self.angles is not None:
            angles = _one_each(self.angles, boxes, "angles, each in radians", -math.tau, math.tau)
            object.__setattr__(self, "angles", angles)

    def __len__(self) -> int:
        return len(self.scores)


class Place(NamedTuple):
    """Where a picture is from: its file, and its frame's index, which is 0 for a still."""

    path: Path
    frame: int = 0


@runtime_checkable
class Detector(Protocol):
    """Finds people. No answer may depend on earlier calls: workers share out the frames.

    A `detect` that also has a parameter named `place` is given the `Place`, or None if unknown.
    If a detector has the attribute `interpolate_seconds`, it is not asked about the frames between
    two that are at most so far apart and show the same people in nearly the same places.
    """

    def detect(self, image: Array) -> Detections:
        """The people in an RGB picture: height x width x 3, uint8. It must not be changed."""
        ...
