"""The built-in detector: a small convolutional network on a thumbnail of the frame."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from flicker.detection import grid
from flicker.detection.protocol import Detections
from flicker.errors import FlickerError, UsageError
from flicker.features.network import Network
from flicker.features.resample import resample
from flicker.files import SHIPPED_MODELS, check_version, require_file
from flicker.poses import Array, box_centre, box_height, overlap, upward

FORMAT, FORMAT_VERSION = "flicker-detector", 2
SHIPPED_DETECTOR = SHIPPED_MODELS / "detector.onnx"

#: The thumbnail's area in pixels. Its sides are whole multiples of the network's largest stride.
_AREA, _MULTIPLE = 70_000, 32
#: Cells down to this share of the threshold vote on a person's box.
_VOTING = 0.6
_SAME_BOX, _SAME_PERSON = 0.5, 0.4


class TorsoDetector:
    """Finds torsos from about a twelfth of the picture's height to more than all of it.

    Args:
        weights: An ONNX file from `flicker train --recipe detector`; by default the shipped one.
        threshold: The least score of a person; by default the one chosen in training.
        interpolate_seconds: As in `Detector`; 0 detects in every frame.
    """

    def __init__(
        self,
        weights: Path | None = None,
        threshold: float | None = None,
        interpolate_seconds: float = 0.3,
    ) -> None:
        if interpolate_seconds < 0:
            raise UsageError(f"interpolate_seconds must be 0 or more, not {interpolate_seconds}")
        self.interpolate_seconds = interpolate_seconds
        if threshold is not None and not 0 < threshold <= 1:
            raise UsageError(
                f"the detector's threshold must be over 0 and up to 1, not {threshold}"
            )
        path = weights or SHIPPED_DETECTOR
        require_file(path)
        try:
            self._network = Network(path.read_bytes())
        except ValueError as error:
            raise FlickerError(f"{path}: is not an ONNX file") from error
        metadata = self._network.metadata
        if metadata.get("format") != FORMAT:
            raise FlickerError(f"{path}: is not from `flicker train --recipe detector`")
        check_version(path, metadata.get("format_version"), FORMAT_VERSION)
        self.threshold = float(metadata["threshold"]) if threshold is None else threshold

    def detect(self, image: Array) -> Detections:
        """The people in an RGB picture, surest first."""
        size = np.array(image.shape[1::-1])
        thumbnail = thumbnail_size(size)
        planes = resample(np.ascontiguousarray(image), np.append([0, 0], size) - 0.5, *thumbnail)
        maps = self._network(planes)[0]
        scores = 1 / (1 + np.exp(-maps[0].astype(np.float64)))
        rows, columns = np.nonzero(scores >= _VOTING * self.threshold)
        values = maps[1:, rows, columns].T
        if len(maps) == 4:  # version 1 knew only upright people
            values = np.hstack([values, np.tile(upward(0.0), (len(values), 1))])
        boxes, ups = grid.decode(values, grid.cell_centres(rows, columns))
        boxes, angles, kept = merge_votes(boxes, ups, scores[rows, columns], self.threshold)
        return Detections(grid.rescale(boxes, size / thumbnail), kept, angles=angles)


def thumbnail_size(size: Array) -> Array:
    """The network's input (width, height) for a picture's, of nearly the same shape."""
    scaled = size * np.sqrt(_AREA / size.prod())
    short = np.argmin(size)
    scaled *= max(round(scaled[short] / _MULTIPLE), 2) * _MULTIPLE / scaled[short]
    return np.asarray(np.clip(np.round(scaled / _MULTIPLE), 2, 64) * _MULTIPLE, int)


def merge_votes(
    boxes: Array, ups: Array, scores: Array, threshold: float
) -> tuple[Array, Array, Array]:
    """One box a person: the weighted mean of those that agree with the best one left."""
    heights = box_height(boxes)
    necks = box_centre(boxes) + heights[:, None] * ups / 2
    people, angles, kept, left = [], [], [], scores.copy()
    while len(left) and left.max() >= threshold:
        best = int(left.argmax())
        shared = overlap(boxes, boxes[best])
        weights = np.where((shared > _SAME_BOX) & (ups @ ups[best] >= 0), left, 0) ** 4
        x, y = weights @ ups
        angles.append(np.arctan2(x, -y))
        people.append(weights @ boxes / weights.sum())
        kept.append(left[best])
        near = np.linalg.norm(necks - necks[best], axis=1) < 0.25 * heights[best]
        left[(shared > _SAME_PERSON) | near] = 0
    return np.reshape(people, (-1, 4)), np.array(angles), np.array(kept)
