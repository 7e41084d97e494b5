"""Using the verifier's verdict on a proposed torso: whether a person is there, and just where."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from flicker.estimation.pose import Pose
from flicker.features.crop import Crop, Grid
from flicker.features.pyramid import Pyramid
from flicker.features.verdict import Verdict
from flicker.logits import sigmoid, to_logit
from flicker.poses import Torso


@dataclass(frozen=True)
class Calibration:
    """How one network's verdicts are weighed. A model file stores it with the network.

    Attributes:
        weight, neutral: Verifying adds `weight * (person logit - neutral)` to a proposal's logit.
        trusted, max_penalty, refuting: A detector score of at least `trusted` is lowered by at most
            `max_penalty`, in logits, unless the person logit is below `refuting`.
        max_shift, max_zoom, max_tilt: A crop is cut again if the verifier's torso is further off
            than this: in torso heights, in log height, or in radians.
    """

    weight: float
    neutral: float
    trusted: float
    max_penalty: float
    refuting: float
    max_shift: float
    max_zoom: float
    max_tilt: float

    def __post_init__(self) -> None:
        if not (self.weight > 0 and all(map(math.isfinite, vars(self).values()))):
            raise ValueError("the verifier's calibration is out of range")

    def verified_score(self, proposed: float, person: float) -> float:
        """A proposal's score, updated with the verifier's person logit."""
        change = self.weight * (person - self.neutral)
        if proposed >= self.trusted and person >= self.refuting:
            change = max(change, -self.max_penalty)
        return sigmoid(to_logit(proposed) + change)

    def min_person_logit(self, proposed: float, wanted: float) -> float:
        """The lowest person logit that takes a proposal's score to the logit `wanted`."""
        lowest = (wanted - to_logit(proposed)) / self.weight + self.neutral
        is_trusted = proposed >= self.trusted and to_logit(proposed) - self.max_penalty >= wanted
        return min(lowest, self.refuting) if is_trusted else lowest

    def is_misaligned(self, verdict: Verdict) -> bool:
        """Whether the torso is too far from where the crop expects it to be parsed well."""
        return (
            math.hypot(verdict.x, verdict.y) > self.max_shift
            or abs(verdict.log_height) > self.max_zoom
            or abs(math.atan2(verdict.up_x, -verdict.up_y)) > self.max_tilt
        )


class Verification(NamedTuple):
    """The verifier's answer for a torso.

    Attributes:
        person: The logit that a person is there.
        torso: Where to frame that person.
        parse: Gives their pose, from the picture and from whether a mirrored pass is allowed.
    """

    person: float
    torso: Torso
    parse: Callable[[Pyramid, bool], Pose]


class Verifier(Protocol):
    """A parser that can say whether a torso is a person's, for less than a parse costs."""

    @property
    def calibration(self) -> Calibration:
        """How to weigh its person logits."""
        ...

    def verify(self, picture: Pyramid, torso: Torso, min_logit: float) -> Verification:
        """Judge a torso. Crops with a person logit below `min_logit` are not realigned."""
        ...


def verified_torso(verdict: Verdict, crop: Crop, grid: Grid) -> Torso:
    """Where the verifier puts the torso in the picture, as tall as the crop needs it to be."""
    x, y, up_x, up_y = verdict.x, verdict.y, verdict.up_x, verdict.up_y
    half = math.exp(min(max(verdict.log_height, -1), 1)) / 2 / (math.hypot(up_x, up_y) + 1e-9)
    neck, pelvis = ((x + way * half * up_x, y + way * half * up_y) for way in (1, -1))
    return Torso.between(crop.from_torso(*neck, grid), crop.from_torso(*pelvis, grid))
