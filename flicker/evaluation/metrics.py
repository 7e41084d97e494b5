"""Accuracy at a radius, AUC and PCP, by the MODEC paper's protocol (section 6.2)."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flicker.poses import MIN_CONFIDENCE, Array
from flicker.skeleton import HIPS, LEFT_ARM, RIGHT_ARM, SHOULDERS, Skeleton

RADII = np.arange(1, 21)
#: The kinds of joint at the ends of each limb.
_LIMB_ENDS = {
    "upper_arm": ("shoulder", "elbow"),
    "lower_arm": ("elbow", "wrist"),
    "upper_leg": ("hip", "knee"),
    "lower_leg": ("knee", "ankle"),
}


class Limb(NamedTuple):
    """The joints at a limb's two ends, each as the indices of the left and the right one."""

    near: list[int]
    far: list[int]


def joint_kind(name: str) -> str:
    """A joint's name without its side, such as `wrist` for `left_wrist`."""
    return re.sub("^(left|right)_", "", name)


def joint_groups(skeleton: Skeleton) -> dict[str, list[int]]:
    """The indices of each kind of joint, with both sides pooled."""
    groups: dict[str, list[int]] = {}
    for joint, name in enumerate(skeleton.names):
        groups.setdefault(joint_kind(name), []).append(joint)
    return groups


def limbs(skeleton: Skeleton) -> dict[str, Limb]:
    """The limbs that a skeleton has on both sides."""
    found = {
        name: Limb(*(skeleton.indices([f"left_{end}", f"right_{end}"]) for end in ends))
        for name, ends in _LIMB_ENDS.items()
    }
    return {name: limb for name, limb in found.items() if len(limb.near) == len(limb.far) == 2}


def facing_front(joints: Array, labels: Array) -> Array:
    """Swap the arms, but not the hips or legs, of the poses (N x J x 2) that face away.

    A pose faces away if each left arm joint lies left of the right one in the picture. Only the
    pairs of joints that `labels` has are compared.
    """
    known = ~np.isnan(labels[:, LEFT_ARM, 0] + labels[:, RIGHT_ARM, 0])
    crossed = joints[:, LEFT_ARM, 0] < joints[:, RIGHT_ARM, 0]
    away = (crossed | ~known).all(1) & known.any(1)
    swapped = joints.copy()
    swapped[:, LEFT_ARM + RIGHT_ARM] = joints[:, RIGHT_ARM + LEFT_ARM]
    return np.where(away[:, None, None], swapped, joints)


def diagonals(labels: Array) -> Array:
    """Each pose's distance from the left shoulder to the right hip, the unit of the radii."""
    return np.maximum(np.linalg.norm(labels[:, SHOULDERS[0]] - labels[:, HIPS[1]], axis=-1), 1e-9)


def _percent(right: Array, counted: Array) -> float:
    return float(100 * right[counted].mean()) if counted.any() else np.nan


@dataclass(frozen=True, eq=False)
class Comparison:
    """Predictions against labels. An unlabelled joint isn't counted; an unpredicted one is wrong.

    Attributes:
        distances: N x J in pixels; NaN if unlabelled and infinite if not predicted.
        labels: N x J x 2, after any swap of arms.
    """

    distances: Array
    labels: Array

    @classmethod
    def of(cls, predicted: Array, labels: Array, *, swap: bool = True) -> Comparison:
        """Compare poses (N x J x 2). Without `swap`, left must be the person's own left."""
        if swap:
            predicted, labels = facing_front(predicted, labels), facing_front(labels, labels)
        distances = np.linalg.norm(np.asarray(predicted, np.float64) - labels, axis=-1)
        distances[np.isnan(distances)] = np.inf
        distances[np.isnan(labels).any(-1)] = np.nan
        return cls(distances, labels)

    @property
    def errors(self) -> Array:
        """N x J distances, in percent of the torso's diagonal (left shoulder to right hip)."""
        return np.asarray(100 * self.distances / diagonals(self.labels)[:, None])

    def accuracy(self, joints: list[int], radius: float) -> float:
        """The percentage of these joints within the radius."""
        errors = self.errors[:, joints]
        return _percent(errors <= radius, ~np.isnan(errors))

    def curve(self, joints: list[int]) -> Array:
        """The accuracy at each of `RADII`."""
        return np.array([self.accuracy(joints, radius) for radius in RADII.tolist()])

    def auc(self, joints: list[int]) -> float:
        """The area under the accuracy curve, divided by the range of radii."""
        return float(np.trapezoid(self.curve(joints), RADII) / (RADII[-1] - RADII[0]))

    def limb_errors(self, limb: Limb) -> Array:
        """N x 2, each limb's larger end error divided by its length; NaN if unlabelled."""
        near, far = limb
        length = np.linalg.norm(self.labels[:, near] - self.labels[:, far], axis=-1)
        worse = np.maximum(self.distances[:, near], self.distances[:, far])
        return np.asarray(worse / np.maximum(length, 1e-9))

    def pcp(self, limb: Limb, threshold: float = 0.5) -> float:
        """The percentage of limbs with both ends within `threshold` limb lengths."""
        errors = self.limb_errors(limb)
        return _percent(errors <= threshold, ~np.isnan(errors))


def calibration_error(confidence: Array, errors: Array, bins: int = 10) -> float:
    """Expected calibration error: the mean gap between confidence and accuracy at radius 20."""
    counted = np.isfinite(errors)
    gaps = confidence[counted] - (errors[counted] <= RADII[-1])
    slots = np.minimum(confidence[counted] * bins, bins - 1).astype(int)
    return float(np.abs(np.bincount(slots, gaps)).sum() / len(gaps)) if len(gaps) else np.nan


def drawn_shares(confidence: Array, errors: Array) -> dict[str, float]:
    """How well `MIN_CONFIDENCE`, from which a joint is drawn, separates right joints from wrong.

    A joint is right if it is within radius 20 of its label, so one without a label is wrong.

    Returns:
        `precision`, the percentage of drawn joints that are right, and `recall`, the percentage
        of right joints that are drawn.
    """
    drawn, right = confidence >= MIN_CONFIDENCE, errors <= RADII[-1]
    return {"precision": _percent(right, drawn), "recall": _percent(drawn, right)}
