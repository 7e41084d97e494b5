"""One picture, or a few frames in a row, to poses."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike

from flicker.detection import DEFAULT_DETECTOR, Detections, Detector, Place, load_detector
from flicker.detection.builtin import TorsoDetector
from flicker.detection.calling import TorsoFinder
from flicker.detection.protocol import checked_boxes
from flicker.errors import FlickerError, UsageError
from flicker.estimation.clip import Clip
from flicker.estimation.following import Follower
from flicker.estimation.interpolation import torsos_through
from flicker.estimation.model import Model
from flicker.estimation.model_file import load_model
from flicker.estimation.parser import PersonParser, Pose
from flicker.features.appearance import APPEARANCE_SHAPE
from flicker.files import StrPath
from flicker.logits import to_logit
from flicker.poses import Array, Poses, Torso
from flicker.skeleton import Skeleton


class Found(NamedTuple):
    """A clip's people, frame after frame.

    Attributes:
        positions: Each one's frame in the clip.
        evidence: How far each score's logit is above that of a sure person. It is infinite for the
            people of a detector that isn't generous.
        appearance: Each one's colours.
    """

    poses: Poses
    positions: Array
    evidence: Array
    appearance: Array


class _Row(NamedTuple):
    position: int
    pose: Pose
    box: Sequence[float] | Array
    angle: float
    score: float
    evidence: float = np.inf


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
        given = detector
        if not (isinstance(refine, int | np.bool_) and isinstance(cascade, int | np.bool_)):
            raise UsageError("refine and cascade must be True or False")
        if not isinstance(detector, Detector):
            detector = load_detector(detector, detector_options)
        elif detector_options:
            raise UsageError("detector_options go with a detector's name, not with an object")
        self.detector, self._find_torsos = detector, TorsoFinder(detector)
        pruning = self.model.cascade if alpha is None else replace(self.model.cascade, alpha=alpha)
        self._parser = PersonParser(self.model, pruning if cascade else None, refine)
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
        """The poses in an RGB picture (height x width x 3, uint8), surest first.

        With `torsos` (N x 4) detection is skipped, and N people come back in that order. `angles`
        (N) are their directions, as `Poses.angle`.
        """
        image = checked_image(image)
        if torsos is None:
            if angles is not None:
                raise UsageError("angles go with torsos")
            return self.find_in(image, None)
        boxes = checked_boxes(torsos)
        given = Detections(boxes, np.ones(len(boxes)), angles=cast(Array, angles))
        return _gathered(self._posed(Clip.still(image), 0, given)).poses

    def warm_up(self) -> None:
        """Compile or load the kernels, so that no picture's time includes that."""
        self._parser.warm_up()
        if isinstance(self.detector, TorsoDetector):
            self.detector.detect(np.zeros((64, 64, 3), np.uint8))

    def find_in(self, image: Array, place: Place | None) -> Poses:
        """The people whom one picture alone shows for sure."""
        poses, _, evidence, _ = self.find(Clip.still(image, place))
        return Poses(**{name: column[evidence >= 0] for name, column in poses.columns().items()})

    def find(self, clip: Clip) -> Found:
        """The people of all its frames, with those that only a track can vouch for."""
        if not (isinstance(self.detector, TorsoDetector) and self.model.verifies):
            longest = getattr(self.detector, "interpolate_seconds", None) or 0.0
            torsos = torsos_through(clip.times, clip.abrupt, partial(self._detect, clip), longest)
            return _gathered(
                [row for at, found in enumerate(torsos) for row in self._posed(clip, at, found)]
            )
        rows, sure = [], to_logit(self.detector.threshold)
        for at, people in enumerate(Follower(clip, self._parser, self.detector).people()):
            for pose, torso, _, score, *_ in sorted(people, key=lambda person: -person.score):
                rows.append(_Row(at, pose, torso.box, torso.angle, score, to_logit(score) - sure))
        return _gathered(rows)

    def detect(self, image: Array, place: Place | None = None) -> Detections:
        """The torsos that the detector finds, unverified."""
        return self._find_torsos(checked_image(image), place)

    def _detect(self, clip: Clip, at: int) -> Detections:
        picture, place, began = clip.picture(at), clip.places[at], time.perf_counter()
        try:
            return self._find_torsos(picture.picture, place)
        except FlickerError as error:
            if place is None:
                raise
            raise FlickerError(f"frame {place.frame}: {error}") from error
        finally:
            clip.detecting += time.perf_counter() - began

    def _posed(self, clip: Clip, at: int, given: Detections) -> list[_Row]:
        """A pose for each of these torsos. Those without a direction get their pose's."""
        parser, angles = self._parser, given.angles
        if angles is None:
            people = [parser.parse_any_way_up(clip, at, Torso.of_box(box)) for box in given.boxes]
            angles = np.array([pose.direction for pose in people])
        else:
            torsos = map(Torso.of_box, given.boxes, angles)
            people = [parser.parse(clip, at, parser.cut(clip, at, torso)) for torso in torsos]
        rows = zip(people, given.boxes, angles, given.scores, strict=True)
        return [_Row(at, *row) for row in rows]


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


def _gathered(rows: Sequence[_Row]) -> Found:
    count = len(rows)
    poses, colours = Poses.blank(count), np.empty((count, *APPEARANCE_SHAPE), np.uint8)
    positions, evidence = np.empty(count, np.intp), np.empty(count)
    if rows:
        positions[:], parsed, poses.torso[:], poses.angle[:], poses.score[:], evidence[:] = zip(
            *rows, strict=True
        )
        poses.joints[:], poses.confidence[:], poses.modes[:], poses.armlets[:], colours[:] = zip(
            *parsed, strict=True
        )
    return Found(poses, positions, evidence, colours)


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
