"""The interface that a person detector implements."""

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


def _one_per_box(values: ArrayLike, boxes: Array, what: str, low: float, high: float) -> Array:
    with suppress(TypeError, ValueError):
        array = np.array(values, np.float32)
        if array.shape == (len(boxes),) and ((array >= low) & (array <= high)).all():
            return array
    raise UsageError(f"{len(boxes)} boxes need as many {what}")


@dataclass(frozen=True, eq=False)
class Detections:
    """The N people that a detector found in one picture.

    The arguments become attributes of the same names. Lists are converted to float32 arrays.

    Args:
        boxes: N x 4 torsos as x1, y1, x2, y2. A torso box is centred between mid-shoulders and
            mid-hips, as tall as their distance and two thirds as wide. It may reach outside the
            picture.
        scores: N, from 0 to 1.
        whole_people: True if each box surrounds a whole person instead. flicker then finds the
            torso in it.
        angles: N, each torso's direction from hips to shoulders, in radians clockwise from
            upright; None if unknown.

    Raises:
        FlickerError: If a box is empty, or a value is out of range or has the wrong shape.

    Example:
        >>> found = flicker.Detections([[80, 60, 120, 120]], [0.9])
        >>> len(found), found.boxes.shape
        (1, (1, 4))
    """

    boxes: Array
    scores: Array
    whole_people: bool = False
    angles: Array | None = None

    def __post_init__(self) -> None:
        boxes = checked_boxes(self.boxes)
        scores = _one_per_box(self.scores, boxes, "scores, each from 0 to 1", 0, 1)
        object.__setattr__(self, "boxes", boxes)
        object.__setattr__(self, "scores", scores)
        if self.angles is not None:
            angles = _one_per_box(
                self.angles, boxes, "angles, each in radians", -math.tau, math.tau
            )
            object.__setattr__(self, "angles", angles)

    def __len__(self) -> int:
        return len(self.scores)


class Place(NamedTuple):
    """The file and the frame that a picture is from.

    A detector whose `detect` has a parameter named `place` is given one with each picture.

    Args:
        path: The film's or the still picture's file.
        frame: The frame's index from 0; 0 for a still picture.

    Example:
        >>> from pathlib import Path
        >>> place = flicker.Place(Path("movie.mp4"), 12)
        >>> place.path.name, place.frame
        ('movie.mp4', 12)
    """

    path: Path
    frame: int = 0


@runtime_checkable
class Detector(Protocol):
    """The protocol of a person detector. Any object with a `detect` method implements it.

    A result must not depend on earlier calls, because frames are divided among worker processes.

    Two things are optional. If `detect` has a parameter named `place`, it is given the picture's
    `Place`, or None if that is unknown. If the detector has an attribute `interpolate_seconds`,
    flicker skips it between two frames that are at most that far apart and show the same people
    in nearly the same places.

    Example:
        >>> class Centred:
        ...     def detect(self, image):
        ...         y, x = np.array(image.shape[:2]) / 2
        ...         return flicker.Detections([[x - 20, y - 30, x + 20, y + 30]], [1.0])
        >>> estimator = flicker.PoseEstimator(detector=Centred())
        >>> estimator(np.zeros((160, 200, 3), np.uint8)).torso.tolist()
        [[80.0, 50.0, 120.0, 110.0]]
    """

    def detect(self, image: Array) -> Detections:
        """Find the people in a picture.

        Args:
            image: A read-only RGB array, height x width x 3, uint8.

        Returns:
            Their boxes and scores, which may be empty.

        Example:
            >>> from flicker.detection import load_detector
            >>> len(load_detector("builtin").detect(np.zeros((160, 200, 3), np.uint8)))
            0
        """
        ...
