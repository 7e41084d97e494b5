"""Placing an arm's joints at the peak of the mixture of its proposals' posteriors."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from flicker.armlets.features import from_fine, to_fine
from flicker.armlets.model import JOINTS
from flicker.armlets.proposals import Trial
from flicker.features.crop import Grid
from flicker.jit import kernel
from flicker.logits import sigmoid
from flicker.modec.decoding import MASS, RADIUS
from flicker.modec.densities import add_windows, densest, logit
from flicker.poses import Array
from flicker.records import require_shapes

#: The number of terms in a joint's posterior, and in a proposal's weight.
PLACING_TERMS, WEIGHING_TERMS = 3, 4 + JOINTS
#: In fine cells: the mean shift's bandwidth, and the standard deviation of the Gaussian that stands
#: for MODEC's estimate in the mixture.
_BANDWIDTH, _ESTIMATE_SIGMA = 2.2, 1.5
#: With a `LocalCombination`, a joint moves only if more than this much of its marginal is near
#: MODEC's estimate. Otherwise the estimate is a compromise between peaks, and sharpening it lowers
#: accuracy.
_MIN_MASS = 0.8


@dataclass(frozen=True, eq=False)
class Combination:
    """The weights that combine MODEC's and the armlets' scores, fitted on held-out people.

    Attributes:
        placing: 3 joints x 3, the weights of `Trial.placing`.
        weighing: The weights that score a proposal, from `Trial.merits` and its joints' log
            evidence.
        shares: 3, the weight of MODEC's own estimate in each joint's mixture.
    """

    placing: Array
    weighing: Array
    shares: Array

    def __post_init__(self) -> None:
        require_shapes(
            self, placing=(JOINTS, PLACING_TERMS), weighing=(WEIGHING_TERMS,), shares=(JOINTS,)
        )

    @property
    def reach(self) -> Array:
        """For each joint, the sigma in fine cells of a Gaussian window around MODEC's estimate."""
        return np.full(JOINTS, np.inf)

    def freedom(self, joint: int, features: Array) -> float:
        """The fraction (0 to 1) of the way to the mixture's peak that a joint may move."""
        return 1.0


@dataclass(frozen=True, eq=False)
class LocalCombination(Combination):
    """A combination that makes only small corrections, to joints with a concentrated marginal.

    Attributes:
        windows: The value of `reach`.
    """

    windows: Array

    def __post_init__(self) -> None:
        super().__post_init__()
        require_shapes(self, windows=(JOINTS,))

    @property
    def reach(self) -> Array:
        return self.windows

    def freedom(self, joint: int, features: Array) -> float:
        mass = sigmoid(features[MASS])
        return max(mass - _MIN_MASS, 0) / (1 - _MIN_MASS) if self.shares[joint] < 1 else 0.0


def posteriors(trial: Trial, placing: Array) -> tuple[Array, Array]:
    """Each proposal's joints' posteriors (K x 3 x span x span), and the terms of its weight."""
    scores = np.einsum("tkjyx,jt->kjyx", trial.placing, placing.astype(np.float32))
    peaks = scores.max((2, 3), keepdims=True)
    probabilities = np.exp(np.maximum(scores - peaks, -60))
    masses = probabilities.sum((2, 3), keepdims=True)
    return probabilities / masses, np.hstack([trial.merits, (peaks + np.log(masses))[..., 0, 0]])


def place_arm(
    trial: Trial, own: Array, own_features: Array, combination: Combination, grid: Grid
) -> tuple[Array, Array, int]:
    """An arm's joints (3 x 2), the features of their confidences, and its best armlet.

    Args:
        own: MODEC's estimate of the arm, in the cells of the same maps.
        own_features: The estimate's features for those joints.
    """
    probabilities, terms = posteriors(trial, combination.placing)
    scores = terms @ combination.weighing
    weights = np.exp(scores - scores.max())
    weights /= weights.sum()
    mixture = _mixture(probabilities, trial.origins, weights, 2 * grid.cells)
    _mix_in_estimate(mixture, to_fine(own), combination.shares, combination.reach)
    joints, features = np.empty((JOINTS, 2)), np.empty((JOINTS, 5))
    *_, merit, shoulder, elbow, wrist = (weights @ terms).tolist()
    for j, evidence in enumerate((shoulder, elbow, wrist)):
        x, y, mass, scatter = densest(mixture[j], _BANDWIDTH, 2 * RADIUS * grid.torso_cells)
        move = (from_fine(np.array([x, y])) - own[j]) * combination.freedom(j, own_features[j])
        joints[j] = own[j] + move
        features[j] = logit(mass), scatter, min(math.hypot(*move), 3), evidence, merit
    return joints, features, int(np.bincount(trial.armlets, weights).argmax())


@kernel
def _mixture(probabilities: Array, origins: Array, weights: Array, side: int) -> Array:
    maps = np.zeros((JOINTS, side, side), np.float32)
    for k in range(len(weights)):
        add_windows(probabilities[k], origins[k], weights[k], maps)
    return maps


@kernel
def _mix_in_estimate(mixture: Array, own: Array, shares: Array, windows: Array) -> None:
    """Multiply each joint's map by a window around MODEC's estimate, and mix that estimate in."""
    side = mixture.shape[1]
    peak, near = np.empty((2, side), np.float32), np.empty((2, side), np.float32)
    for j in range(JOINTS):
        for axis in range(2):
            for i in range(side):
                exponent = -((i - own[j, axis]) ** 2) / 2
                peak[axis, i] = np.exp(max(exponent / _ESTIMATE_SIGMA**2, -30.0))
                near[axis, i] = np.exp(max(exponent / windows[j] ** 2, -30.0))
        for row in range(side):
            line, armlets_part = mixture[j, row], (1 - shares[j]) * near[1, row]
            own_part = shares[j] / (2 * np.pi * _ESTIMATE_SIGMA**2) * peak[1, row]
            for column in range(side):
                line[column] = (
                    line[column] * armlets_part * near[0, column] + own_part * peak[0, column]
                )
