"""The `large` model: a vision transformer that poses and scores a small model's people again.

The small model, the first stage, finds, follows and frames people. The transformer then parses each
person's whole body, and has the last word on whether they are there.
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
from flicker.estimation.pose import Parse, Pose
from flicker.estimation.readout import VisibilityReadout, back_view
from flicker.estimation.second_look import WholeBodySecondLook
from flicker.features.crop import Grid
from flicker.features.pyramid import Pyramid
from flicker.features.transformer import GRID, TransformerNetwork, TransformerPatch
from flicker.logits import sigmoid, to_logit
from flicker.modec.cascade import Cascade
from flicker.modec.decoding import Estimate
from flicker.modec.model import Modec
from flicker.modec.whole_body import WholeBodyModec
from flicker.poses import MIN_CONFIDENCE, Torso
from flicker.skeleton import HIPS, WHOLE_BODY, Skeleton

#: A lower confidence becomes 0. The peak of a leg that is out of the frame can fall inside it.
_HIDDEN = 0.01


@dataclass(frozen=True)
class Rescoring:
    """The logit of a person's final score, from the first stage's score and the person logit.

    Attributes:
        min_first: Candidates with less first-stage evidence never reach the transformer.
    """

    min_first: float
    first_weight: float
    person_weight: float
    bias: float

    def __call__(self, first_score: float, person: float) -> float:
        return self.first_weight * to_logit(first_score) + self.person_weight * person + self.bias


@dataclass(frozen=True, eq=False)
class TransformerModel:
    """The whole model. It holds its own copy of the first stage, which `rescoring` was fitted for.

    Attributes:
        alpha: How hard the cascades of the arms and the legs prune.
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
    """Runs a `TransformerModel`. Refining is a second look, and gives each arm its armlet."""

    def __init__(
        self, model: TransformerModel, cascades: list[Cascade | None], refine: bool
    ) -> None:
        self._model, self._cascades, self._refine = model, cascades, refine
        self.first_stage = model.first_stage.parser(refine=False)
        self._second_look = WholeBodySecondLook(model.network, self._decode, model.min_doubt)

    def parse(self, picture: Pyramid, torso: Torso) -> Pose:
        return self._reparsed(picture, self.first_stage.parse(picture, torso))

    def parse_any_way_up(self, picture: Pyramid, torso: Torso) -> Pose:
        return self._reparsed(picture, self.first_stage.parse_any_way_up(picture, torso))

    def candidates(self, clip: Clip, detector: TorsoDetector) -> list[list[Pose]]:
        """The first stage's people of each frame, low-score ones included."""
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

    def estimate(self, picture: Pyramid, framing: Torso) -> Parse[TransformerPatch]:
        """The transformer's parse of the crop around a torso, before its readout."""
        patch = self._model.network.cut(picture, GRID.around(framing))
        estimate, began = self._decode(patch), time.perf_counter()
        if not self._refine:
            return Parse(patch, estimate)
        patch, estimate = self._second_look(picture, patch, estimate)
        armlets = self._model.first_stage.refiner.armlets.roots.nearest(estimate.joints, GRID)
        return Parse(patch, estimate._replace(armlets=armlets), time.perf_counter() - began)

    def _decode(self, patch: TransformerPatch) -> Estimate:
        return self._model.body.decode(patch.sides, patch.detail, self._cascades, GRID)

    def parse_framed(self, picture: Pyramid, framing: Torso) -> tuple[Pose, float]:
        """Without the first stage: a pose that has no appearance, and its person logit."""
        patch, estimate, seconds = self.estimate(picture, framing)
        joints, confidence = self._model.readout(
            estimate, patch.crop, picture.shown, GRID, patch.shows, back_view(estimate.joints, GRID)
        )
        confidence[confidence < _HIDDEN] = 0
        return Pose.of(estimate, joints, confidence, np.empty(0), seconds), patch.person

    def _reparsed(self, picture: Pyramid, first: Pose) -> Pose:
        """The whole body of a first-stage pose's person, with its final score."""
        pose, person = self.parse_framed(picture, framing_of(first))
        pose.appearance = first.appearance
        pose.score = sigmoid(self._model.rescoring(first.score, person))
        return pose

    def _judged(self, picture: Pyramid, first: Pose, threshold: float) -> Pose:
        """As `_reparsed`, with the evidence and the torso of a person whom the detector found."""
        pose = self._reparsed(picture, first)
        pose.evidence = to_logit(pose.score) - to_logit(threshold)
        # Where the hips are only guessed, as in a close-up, the first stage's torso is steadier.
        trust = min(2 * float(pose.confidence[HIPS].mean()), 1)
        torso = first.reported_torso.towards(pose.torso, trust)
        pose.box, pose.angle = torso.box, torso.angle
        return pose


def framing_of(first: Pose) -> Torso:
    """The torso to cut the transformer's crop by, from the first stage's pose."""
    sure = np.where(first.confidence[:, None] >= MIN_CONFIDENCE, first.joints, np.nan)
    return holding_arms(first.torso, sure)


def _distinct(poses: list[Pose], min_evidence: float) -> list[Pose]:
    """The poses with this much evidence, best first. Of two on one person, the better one stays."""
    kept: list[Pose] = []
    for pose in sorted(poses, key=lambda pose: -pose.evidence):
        is_new = not any(is_same_person(pose.reported_torso, k.reported_torso) for k in kept)
        if is_new and pose.evidence >= min_evidence:
            kept.append(pose)
    return kept
