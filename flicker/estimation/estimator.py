"""One picture to poses."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from flicker.armlets.cues import arm_maps
from flicker.armlets.refinement import own_sides, refine
from flicker.detection import DEFAULT_DETECTOR, Detections, Detector, Place, load_detector
from flicker.detection.calling import TorsoFinder
from flicker.detection.protocol import checked_boxes
from flicker.errors import UsageError
from flicker.estimation.model import Model, load_model
from flicker.features.bars import between_bars
from flicker.files import StrPath
from flicker.modec.answer import answer
from flicker.poses import Array, Poses


class Timings(NamedTuple):
    """The seconds that each stage took on one picture."""

    parse: float
    refine: float


class PoseEstimator:
    """Finds the people in a picture and their upper-body joints, on one core.

    Args:
        model: `default`, `paper`, or the path of a file from `flicker train`.
        refine: Whether armlets refine MODEC's parses.
        detector: The name of an installed detector, the path of `.onnx` weights for the built-in
            one, or an object with a `detect` method.
        detector_options: The keyword arguments of a detector that is given by name.
        alpha: How hard the cascade prunes modes, from 0 to 1; by default as the model was tuned.
        cascade: False parses in all modes.
    """

    def __init__(
        self,
        model: StrPath | Model = "default",
        refine: bool = True,
        *,
        detector: StrPath | Detector = DEFAULT_DETECTOR,
        detector_options: Mapping[str, Any] | None = None,
        alpha: float | None = None,
        cascade: bool = True,
    ) -> None:
        if alpha is not None and not cascade:
            raise UsageError("alpha is the cascade's setting, so it can't go with no cascade")
        self.model = model if isinstance(model, Model) else load_model(model)
        if not isinstance(detector, Detector):
            detector = load_detector(str(detector), detector_options)
        elif detector_options:
            raise UsageError("detector_options go with a detector's name, not with an object")
        self.detector, self._find_torsos = detector, TorsoFinder(detector)
        self._refiner = self.model.refiner if refine else None
        self._cascade = self.model.cascade if cascade else None
        if alpha is not None:
            self._cascade = replace(self.model.cascade, alpha=alpha)

    def __call__(self, image: Array, torsos: ArrayLike | None = None) -> Poses:
        """The poses in an RGB picture (height x width x 3, uint8).

        With `torsos` (N x 4) detection is skipped, and N people come back in that order.
        """
        if torsos is None:
            return self.pose(image, self.detect(image))[0]
        boxes = checked_boxes(torsos)
        return self.pose(image, Detections(boxes, np.ones(len(boxes))))[0]

    def pose(self, image: Array, found: Detections) -> tuple[Poses, Timings]:
        """The poses on these torsos, and the time of each stage."""
        image, began = _checked_image(image), time.perf_counter()
        poses = Poses.blank(len(found))
        poses.torso[:], poses.score[:] = found.boxes, found.scores
        shown = between_bars(image)
        refining = sum(self._estimate(image, shown, poses, row) for row in range(len(poses)))
        return poses, Timings(time.perf_counter() - began - refining, refining)

    def detect(self, image: Array, place: Place | None = None) -> Detections:
        """The torsos that the detector finds."""
        return self._find_torsos(_checked_image(image), place)

    def _estimate(self, image: Array, shown: Array, poses: Poses, row: int) -> float:
        """Fill in one person, who is out of sight beyond `shown`. Returns refinement's seconds."""
        model, grid, refiner = self.model, self.model.grid, self._refiner
        crop = grid.around(poses.torso[row].astype(np.float64))
        patch = model.cut(image, crop)
        parsed = answer(model.modec, patch.sides, self._cascade, grid)
        estimate, armlets, from_behind, seconds = parsed.estimate, np.full(2, -1), False, 0.0
        if refiner:
            began = time.perf_counter()
            maps = arm_maps(refiner.cues, patch, grid)
            estimate, armlets, from_behind = refine(
                refiner.armlets, refiner.combination, maps, parsed, grid
            )
            seconds = time.perf_counter() - began
        joints, confidence = (refiner or model).readout(
            estimate, crop.to_cells(shown).ravel(), grid
        )
        poses.joints[row] = crop.to_pixels(own_sides(joints, from_behind))
        poses.confidence[row] = own_sides(confidence, from_behind)
        order = -1 if from_behind else 1
        poses.modes[row] = [side.modes[0] for side in parsed.sides[::order]]
        poses.armlets[row] = armlets[::order]
        return seconds


def _checked_image(image: Array) -> Array:
    image = np.asarray(image)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or image.size == 0:
        raise UsageError(
            f"the image must be RGB uint8, height x width x 3, not {image.dtype} {image.shape}"
        )
    return np.ascontiguousarray(image)
