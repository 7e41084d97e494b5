"""One person in one frame."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from flicker.modec.arms import swap_sides_if
from flicker.modec.decoding import Estimate
from flicker.poses import Array, Torso
from flicker.skeleton import HIPS, SHOULDERS

AnyPatch = TypeVar("AnyPatch")


class Parse(NamedTuple, Generic[AnyPatch]):
    """An estimate, the patch in whose cells it is, and the seconds that went to refining it."""

    patch: AnyPatch
    estimate: Estimate
    refine_seconds: float = 0.0


@dataclass(slots=True)
class Pose:
    """One row of `Poses`. A parser makes it, and the caller sets the last four fields.

    Attributes:
        appearance: The person's colours, for tracking.
        refine_seconds: How much of the parsing time went to refinement.
        box, angle: The torso's box and direction.
        score: The detection's score.
        evidence: The score's logit less that of the detector's threshold. Only a track can
            confirm a person with negative evidence. It is infinite without verification.
    """

    joints: Array
    confidence: Array
    modes: Array
    armlets: Array
    appearance: Array
    refine_seconds: float = 0.0
    box: Sequence[float] | Array = (math.nan,) * 4
    angle: float = 0.0
    score: float = 1.0
    evidence: float = math.inf

    @classmethod
    def of(
        cls,
        estimate: Estimate,
        joints: Array,
        confidence: Array,
        appearance: Array,
        refine_seconds: float = 0.0,
    ) -> Pose:
        """The pose of an estimate and its readout, under the person's own left and right."""
        turned, order = estimate.from_behind, -1 if estimate.from_behind else 1
        return cls(
            joints=swap_sides_if(turned, joints),
            confidence=swap_sides_if(turned, confidence),
            modes=estimate.modes[::order],
            armlets=estimate.armlets[::order],
            appearance=appearance,
            refine_seconds=refine_seconds,
        )

    @property
    def torso(self) -> Torso:
        """The torso between its shoulders and its hips."""
        joints = self.joints.tolist()
        neck, pelvis = (
            [(a + b) / 2 for a, b in zip(joints[left], joints[right], strict=True)]
            for left, right in (SHOULDERS, HIPS)
        )
        return Torso.between(neck, pelvis)

    @property
    def reported_torso(self) -> Torso:
        """The torso of its `box` and `angle`."""
        return Torso.of_box(np.asarray(self.box), self.angle)

    @property
    def fit(self) -> float:
        """The mean confidence of its shoulders and hips."""
        return float(self.confidence[SHOULDERS + HIPS].mean())

    @property
    def fits_poorly(self) -> bool:
        """Whether its torso is too doubtful to tell which way up the person is."""
        return self.fit < 0.45
