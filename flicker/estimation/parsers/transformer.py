"""The kind of `large`: a vision transformer that has the last word on a small model's people.

The small model, the first stage, finds, follows and frames people. The transformer then parses each
person's whole body, and judges again whether they are there.
"""

from __future__ import annotations

import time
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from flicker.detection.builtin import TorsoDetector
from flicker.estimation.clip import Clip
from flicker.estimation.duplicates import is_same_person
from flicker.estimation.following import FollowingSettings, follow
from flicker.estimation.framing import holding_arms
from flicker.estimation.parsers.upper_body import warm_up_cases
from flicker.estimation.parsers.verifying import VerifyingModel
from flicker.estimation.pose import Pose
from flicker.estimation.readout import VisibilityReadout
from flicker.estimation.second_look import better_framing, doubts
from flicker.features.crop import Grid
from flicker.features.pyramid import Pyramid
from flicker.features.transformer import GRID, TransformerNetwork, TransformerPatch
from flicker.logits import sigmoid, to_logit
from flicker.modec.cascade import Cascade
from flicker.modec.decoding import Estimate
from flicker.modec.model import Modec
from flicker.modec.whole_body import WholeBodyModec
from flicker.poses import MIN_CONFIDENCE, Array, Torso
from flicker.skeleton import SHOULDERS, WHOLE_BODY, Skeleton


@dataclass(frozen=True)
class Rescoring:
    """A person's final evidence: a linear function of the first stage's and of the person logit.

    Attributes:
        min_first: The first stage hands on everyone with this much evidence.
    """

    min_first: float
    first_weight: float
    person_weight: float
    bias: float

    def __call__(self, first: float, person: float) -> float:
        return self.first_weight * first + self.person_weight * person + self.bias


@dataclass(frozen=True, eq=False)
class TransformerModel:
    """The whole model. It holds its own copy of the first stage, which `rescoring` was fitted for.

    Attributes:
        alpha: That of both trees' cascades.
        min_doubt: As in `SecondLook`.
    """

    KIND: ClassVar[str] = "transformer"

    skeleton: Skeleton
    grid: Grid
    first_stage: VerifyingModel
    network: TransformerNetwork
    body: WholeBodyModec
    alpha: float
    min_doubt: float
    readout: VisibilityReadout
    rescoring: Rescoring

    def __post_init__(self) -> None:
        if (self.skeleton, self.grid) != (WHOLE_BODY, GRID):
            raise ValueError("the skeleton or the grid doesn't fit the transformer")

    @property
    def modec(self) -> Modec:
        return self.body.arms

    def parser(
        self, refine: bool = True, alpha: float | None = None, cascade: bool = True
    ) -> TransformerParser:
        cascades = self.body.cascades(self.alpha if alpha is None else alpha)
        return TransformerParser(self, [each if cascade else None for each in cascades], refine)


class TransformerParser:
    """Runs a `TransformerModel`. Its refinement is a second look, and naming each armlet."""

    def __init__(
        self, model: TransformerModel, cascades: list[Cascade | None], refine: bool
    ) -> None:
        self._model, self._cascades, self._refine = model, cascades, refine
        self.first_stage = model.first_stage.parser(refine=False)

    def parse(self, picture: Pyramid, torso: Torso) -> Pose:
        return self.reparse(picture, self.first_stage.parse(picture, torso))[0]

    def parse_any_way_up(self, picture: Pyramid, torso: Torso) -> Pose:
        return self.reparse(picture, self.first_stage.parse_any_way_up(picture, torso))[0]

    def candidates(self, clip: Clip, detector: TorsoDetector) -> list[list[Pose]]:
        """The first stage's people of each frame, down to the evidence that is worth judging."""
        lowest = self._model.rescoring.min_first
        settings = FollowingSettings(still_evidence=lowest, isolated_evidence=lowest)
        return follow(clip, detector, self.first_stage, settings)

    def find(self, clip: Clip, detector: TorsoDetector) -> list[list[Pose]]:
        frames = []
        for at, candidates in enumerate(self.candidates(clip, detector)):
            poses = [clip.parse(at, self._judged, each, detector.threshold) for each in candidates]
            frames.append(_distinct(poses, FollowingSettings.min_evidence))
        return frames

    def warm_up(self) -> None:
        for picture, torso in warm_up_cases():
            self.parse(picture, torso)

    def estimate(self, picture: Pyramid, first: Pose) -> tuple[TransformerPatch, Estimate, float]:
        """For a first-stage pose: the final patch, its estimate, and the seconds of refining."""
        model, torso = self._model, framing_of(first)
        patch = model.network.cut(picture, GRID.around(torso))
        estimate, began = self._decode(patch), time.perf_counter()
        if not self._refine:
            return patch, estimate, 0.0
        if better := better_framing(estimate, patch, picture.shown):
            patch = model.network.cut(picture, GRID.around(better))._replace(person=patch.person)
            estimate = self._decode(patch)
        if max(doubts(estimate.features, patch.shows)) >= model.min_doubt:
            patch = model.network.with_mirror_image(patch, WHOLE_BODY.mirrored)
            estimate = self._decode(patch)
        armlets = model.first_stage.refiner.armlets.roots.nearest(estimate.joints, GRID)
        return patch, estimate._replace(armlets=armlets), time.perf_counter() - began

    def reparse(self, picture: Pyramid, first: Pose) -> tuple[Pose, float]:
        """The whole body of a first-stage pose's person, and the logit that they are a person."""
        patch, estimate, seconds = self.estimate(picture, first)
        joints, confidence = self._model.readout(
            estimate, patch.crop, picture.shown, GRID, patch.shows, back_view(estimate.joints)
        )
        return Pose.of(estimate, joints, confidence, first.appearance, seconds), patch.person

    def _decode(self, patch: TransformerPatch) -> Estimate:
        return self._model.body.decode(patch.sides, patch.detail, self._cascades, GRID)

    def _judged(self, picture: Pyramid, first: Pose, threshold: float) -> Pose:
        pose, person = self.reparse(picture, first)
        pose.evidence = self._model.rescoring(first.evidence, person)
        pose.score = sigmoid(to_logit(threshold) + pose.evidence)
        if pose.fits_poorly:  # as in a close-up, where the hips are only guessed
            pose.box, pose.angle = first.box, first.angle
        else:
            pose.box, pose.angle = pose.torso.box, pose.torso.angle
        return pose


def framing_of(first: Pose) -> Torso:
    """The torso to cut the transformer's crop by, from the first stage's pose."""
    sure = np.where(first.confidence[:, None] >= MIN_CONFIDENCE, first.joints, np.nan)
    return holding_arms(first.torso, sure)


def back_view(joints: Array) -> float:
    """From joints in cells: how many torso heights the left shoulder is left of the right one."""
    return float(joints[SHOULDERS[1], 0] - joints[SHOULDERS[0], 0]) / GRID.torso_cells


def _distinct(poses: list[Pose], min_evidence: float) -> list[Pose]:
    """The poses with this much evidence, best first. Of two on one person, the better one stays."""
    kept: list[tuple[Pose, Torso]] = []
    for pose in sorted(poses, key=lambda pose: -pose.evidence):
        torso = Torso.of_box(np.asarray(pose.box), pose.angle)
        if pose.evidence >= min_evidence and not any(is_same_person(torso, t) for _, t in kept):
            kept.append((pose, torso))
    return [pose for pose, _ in kept]
