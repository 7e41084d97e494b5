"""One picture, or a few frames in a row, to poses."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from flicker.detection import DEFAULT_DETECTOR, Detections, Detector, Place, load_detector
from flicker.detection.builtin import TorsoDetector
from flicker.detection.calling import TorsoFinder
from flicker.detection.protocol import checked_boxes
from flicker.errors import UsageError
from flicker.estimation.clip import Clip
from flicker.estimation.model import Model
from flicker.estimation.model_file import blaming, is_shipped, load_model
from flicker.estimation.pose import Pose
from flicker.estimation.unverified import detect_and_parse, parse_torsos
from flicker.features.appearance import APPEARANCE_SHAPE
from flicker.files import StrPath
from flicker.poses import Array, Poses
from flicker.skeleton import Skeleton


class Found(NamedTuple):
    """A clip's people, frame after frame, with what tracking needs to know of them.

    Attributes:
        positions: Each one's frame in the clip.
        evidence, appearance: As in `Pose`.
    """

    poses: Poses
    positions: Array
    evidence: Array
    appearance: Array

    @classmethod
    def of(cls, frames: Sequence[Sequence[Pose]], skeleton: Skeleton) -> Found:
        """The columns of each frame's poses."""
        rows = [(at, pose) for at, poses in enumerate(frames) for pose in poses]
        table = Poses.blank(len(rows), skeleton)
        appearance = np.empty((len(rows), *APPEARANCE_SHAPE), np.uint8)
        for row, (_, pose) in enumerate(rows):
            table.joints[row], table.confidence[row] = pose.joints, pose.confidence
            table.modes[row], table.armlets[row] = pose.modes, pose.armlets
            table.torso[row], table.angle[row], table.score[row] = pose.box, pose.angle, pose.score
            appearance[row] = pose.appearance
        return cls(
            poses=table,
            positions=np.array([at for at, _ in rows], np.intp),
            evidence=np.array([pose.evidence for _, pose in rows], float),
            appearance=appearance,
        )


class PoseEstimator:
    """Finds the people in a picture and their joints, on one core.

    Args:
        model: `default`, `large`, `paper`, or the path of a file from `flicker train`.
        refine: Whether to refine MODEC's parses, with a second look and the armlets.
        detector: The name of an installed detector, the path of `.onnx` weights for the built-in
            one, or an object with a `detect` method.
        detector_options: The keyword arguments of a detector that is given by name.
        alpha: How hard the cascade prunes modes, from 0 to 1; by default as the model was tuned.
        cascade: False parses in all modes.

    Example:
        >>> import skimage.data
        >>> estimator = flicker.PoseEstimator()
        >>> estimator(skimage.data.astronaut()).joints.shape
        (1, 11, 2)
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
        given = detector
        if not (isinstance(refine, int | np.bool_) and isinstance(cascade, int | np.bool_)):
            raise UsageError("refine and cascade must be True or False")
        if not isinstance(detector, Detector):
            detector = load_detector(detector, detector_options)
        elif detector_options:
            raise UsageError("detector_options go with a detector's name, not with an object")
        self.detector, self._find_torsos = detector, TorsoFinder(detector)
        self._parser = self.model.parser(refine, alpha, cascade)
        if not (isinstance(model, Model) or is_shipped(model)):
            with blaming(model):  # some faults of a file show only when it runs
                self._parser.warm_up()
        self._recipe = (model, refine, given, detector_options, alpha, cascade)

    @property
    def skeleton(self) -> Skeleton:
        """The joints that the model finds."""
        return self.model.skeleton

    def __reduce__(self) -> tuple[Any, ...]:
        """Networks can't be pickled, so a copy is made from the same arguments."""
        return _rebuilt, self._recipe

    def __call__(
        self, image: Array, torsos: ArrayLike | None = None, angles: ArrayLike | None = None
    ) -> Poses:
        """Find the poses in one picture.

        Args:
            image: An RGB picture, height x width x 3, uint8.
            torsos: N x 4 boxes from the shoulders to the hips. With them, detection is skipped.
            angles: N, the directions of `torsos`, as `Poses.angle`.

        Returns:
            The people, best score first. With `torsos`, N people in that order.

        Example:
            >>> import skimage.data
            >>> poses = flicker.PoseEstimator()(skimage.data.astronaut(), [[125, 220, 305, 490]])
            >>> x, y = poses.joints[0, poses.skeleton.names.index("nose")]
            >>> bool(200 < x < 250 and 100 < y < 150)
            True
        """
        image = checked_image(image)
        if torsos is None:
            if angles is not None:
                raise UsageError("angles go with torsos")
            return self.find_in(image, None)
        boxes = checked_boxes(torsos)
        given = Detections(boxes, np.ones(len(boxes)), angles=cast(Array, angles))
        return Found.of(
            [parse_torsos(Clip.still(image), 0, given, self._parser)], self.skeleton
        ).poses

    def warm_up(self) -> None:
        """Compile or load the kernels, so that no picture's time includes that."""
        self._parser.warm_up()
        if isinstance(self.detector, TorsoDetector):
            self.detector.detect(np.zeros((64, 64, 3), np.uint8))

    def find_in(self, image: Array, place: Place | None) -> Poses:
        """As calling it without torsos, with the picture's `place` for a detector that wants it."""
        found = self.find(Clip.still(image, place))
        return found.poses.select(found.evidence >= 0)

    def find(self, clip: Clip) -> Found:
        """The people of all of a clip's frames, with the low-score ones that need a track."""
        if isinstance(self.detector, TorsoDetector):
            return Found.of(self._parser.find(clip, self.detector), self.skeleton)
        return Found.of(detect_and_parse(clip, self._find_torsos, self._parser), self.skeleton)

    def detect(self, image: Array, place: Place | None = None) -> Detections:
        """Run the detector alone.

        Args:
            image: An RGB picture.
            place: Where it is from, for a detector that wants to know.

        Returns:
            The torsos that the detector finds, without verification.

        Example:
            >>> import skimage.data
            >>> flicker.PoseEstimator().detect(skimage.data.astronaut()).boxes.shape
            (1, 4)
        """
        return self._find_torsos(checked_image(image), place)


def _rebuilt(
    model: StrPath | Model,
    refine: bool,
    detector: StrPath | Detector,
    options: Mapping[str, Any] | None,
    alpha: float | None,
    cascade: bool,
) -> PoseEstimator:
    return PoseEstimator(
        model, refine, detector=detector, detector_options=options, alpha=alpha, cascade=cascade
    )


def checked_image(image: Array) -> Array:
    """A picture as the kernels read it, or an error that says what is wrong with it."""
    try:
        image = np.asarray(image)
    except ValueError:  # ragged lists
        image = np.empty(0, object)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or image.size == 0:
        raise UsageError(
            f"the image must be RGB uint8, height x width x 3, not {image.dtype} {image.shape}"
        )
    return np.ascontiguousarray(image)
