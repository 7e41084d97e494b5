"""Refining MODEC's answer with armlets. The papers never meet, so this is flicker's own.

Each of a side's best parses proposes its nearest armlets at its elbow. An armlet's parts give a
posterior for each joint around the parse's. The proposals are weighed against each other, and a
joint goes to the peak of their mixture.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flicker.armlets.activations import (
    Activations,
    log_gaussians,
    part_evidence,
    rescored,
    root_scores,
)
from flicker.armlets.features import ArmFeatures, ArmMaps, from_fine, to_fine
from flicker.armlets.model import ELBOW, JOINTS, Armlets, Roots, distances, normalised
from flicker.features.crop import Grid
from flicker.jit import kernel
from flicker.logits import sigmoid
from flicker.modec.arms import ARM_PARTS
from flicker.modec.decoding import MASS, RADIUS, Decoded, Estimate
from flicker.modec.densities import add_windows, densest, logit
from flicker.modec.inference import PARSES
from flicker.modec.readout import Readout
from flicker.poses import N_JOINTS, TURNED, Array
from flicker.records import require_shapes
from flicker.skeleton import LEFT_ARM, RIGHT_ARM

_NEAREST, _ROOT_SPAN = 2, 3
_ROOT_CELLS = np.indices((_ROOT_SPAN, _ROOT_SPAN))[::-1].reshape(2, -1).T
#: A parse that trails the best by this much proposes nothing.
_MOST_LAG = 1.5
#: The terms of a joint's posterior and of a proposal's weight.
PLACING_TERMS, WEIGHING_TERMS = 3, 4 + JOINTS
#: In fine cells: the window of the peak, and the spread that stands for MODEC's own answer.
_BANDWIDTH, _OWN_SPREAD = 2.2, 1.5
_UNIT_PRECISIONS = np.tile(np.eye(2), (PARSES * _NEAREST, JOINTS, 1, 1))
#: A windowed joint begins to move when this much of its marginal is near MODEC's answer. With less,
#: that answer hedges between rivals, and sharpening it loses.
_LEAST_MASS = 0.8
_NO_WINDOW = np.full(JOINTS, np.inf)
_NO_FEATURES = np.zeros((N_JOINTS, 7))


class Proposals(NamedTuple):
    """K pairs of a parse and an armlet for one arm, in the cells of the maps that it read.

    Attributes:
        joints: K x 3 x 2, the parse's.
        lags, mismatches: K, how far its score trails the best, and Eq. 1 to the armlet.
    """

    found: Activations
    joints: Array
    lags: Array
    mismatches: Array


class Trial(NamedTuple):
    """All that is known about an arm's K proposals, before any fitted weight is applied.

    Attributes:
        origins: K x 3 x 2, as in `Evidence`.
        placing: 3 x K x 3 x span x span: Eq. 5, Eq. 4, and nearness to the parse, as logarithms.
        merits: K x 4: the parse's lag, its mismatch, the root's score and the rescored logit.
    """

    armlets: Array
    origins: Array
    placing: Array
    merits: Array


class Refined(NamedTuple):
    """The estimate, with sides as MODEC named them, and each side's armlet."""

    estimate: Estimate
    armlets: Array
    from_behind: bool


@dataclass(frozen=True, eq=False)
class Combination:
    """How much each source counts, fitted on people whom none of them saw.

    Attributes:
        facing: The slope and bias of the logit of a back view in `facing_score`; None if MODEC
            already names the person's own sides.
        placing: 3 joints x 3, the weights of `Trial.placing`.
        weighing: The weights of a proposal's merits and of its three joints' evidence.
        shares: 3, the share of each joint's mixture that stays with MODEC's own answer.
        windows: 3, the spread in fine cells of a window around MODEC's answer, outside which the
            armlets aren't heard; None for no window.
    """

    facing: Array | None
    placing: Array
    weighing: Array
    shares: Array
    windows: Array | None = None

    def __post_init__(self) -> None:
        require_shapes(
            self, placing=(JOINTS, PLACING_TERMS), weighing=(WEIGHING_TERMS,), shares=(JOINTS,)
        )
        if self.facing is not None:
            require_shapes(self, facing=(2,))
        if self.windows is not None:
            require_shapes(self, windows=(JOINTS,))


@dataclass(frozen=True, eq=False)
class Refiner:
    """Everything in the refinement stage.

    Attributes:
        arm_features: What the paper's features need; None for a model on learned channels.
        unsure: The doubt from which an arm gets a second look and the armlets, which the others
            skip; None to give every arm the armlets and no second look.
    """

    arm_features: ArmFeatures | None
    armlets: Armlets
    combination: Combination
    readout: Readout
    unsure: float | None = None


def propose(
    roots: Roots, maps: ArmMaps, decoded: Decoded, grid: Grid, side: int, turned: bool
) -> Proposals:
    """One side's proposals. With `turned`, the first side is taken for the person's right."""
    parses = decoded.sides[side]
    lags = parses.scores[0] - parses.scores[:PARSES]
    points = np.empty((np.count_nonzero(lags < _MOST_LAG), JOINTS + 1, 2))
    points[:, :JOINTS] = parses.cells[: len(points)].take(ARM_PARTS, 1)
    x, y = decoded.sides[1 - side].cells[0, ARM_PARTS[0]].tolist()
    points[:, JOINTS] = grid.cells - 1 - x, y
    points = grid.mirror(points) if turned else points
    apart = distances(normalised(points), roots.seeds)
    armlets = apart.argsort(1, kind="stable")[:, :_NEAREST]
    rows, armlets = np.arange(len(points)).repeat(armlets.shape[1]), armlets.ravel()
    joints = points.take(rows, 0)[:, :JOINTS]
    origins = joints[:, ELBOW].astype(np.int64) - _ROOT_SPAN // 2
    scores = root_scores(roots, maps.sides[side ^ turned], armlets, origins, _ROOT_SPAN)
    scores = scores.reshape(len(rows), -1)
    found = Activations(armlets, origins + _ROOT_CELLS.take(scores.argmax(1), 0), scores.max(1))
    return Proposals(found, joints, lags.take(rows), apart[rows, armlets])


def facing_score(
    roots: Roots, maps: ArmMaps, decoded: Decoded, grid: Grid
) -> tuple[float, list[list[Proposals]]]:
    """How much better the armlets like both arms from behind, and the proposals for each way."""
    ways = [[propose(roots, maps, decoded, grid, s, way) for s in (0, 1)] for way in (False, True)]
    front, back = (sum(arm.found.scores.max() for arm in arms) for arms in ways)
    return float(back - front), ways


def try_parts(model: Armlets, fine: Array, arm: Proposals) -> Trial:
    """Run the proposals' part detectors around the parses' joints."""
    evidence = part_evidence(model, fine, arm.found, arm.joints)
    unit = _UNIT_PRECISIONS[: len(arm.joints)]
    nearness = log_gaussians(from_fine(evidence.origins) - arm.joints, unit)
    merits = [arm.lags, arm.mismatches, arm.found.scores, rescored(model, arm.found, evidence)]
    placing = np.stack([evidence.likelihood, evidence.prior, nearness])
    return Trial(arm.found.armlets, evidence.origins, placing, np.column_stack(merits))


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
    """An arm's joints (3 x 2), features to how right they are, and its best armlet.

    Args:
        own: MODEC's answer for the arm, in the cells of the same maps.
        own_features: Its features for those joints.
    """
    probabilities, terms = posteriors(trial, combination.placing)
    scores = terms @ combination.weighing
    weights = np.exp(scores - scores.max())
    weights /= weights.sum()
    windows = _NO_WINDOW if combination.windows is None else combination.windows
    mixture = _mixture(probabilities, trial.origins, weights, 2 * grid.cells)
    _add_own(mixture, to_fine(own), combination.shares, windows)
    joints, features = np.empty((JOINTS, 2)), np.empty((JOINTS, 5))
    *_, merit, shoulder, elbow, wrist = (weights @ terms).tolist()
    for j, evidence in enumerate((shoulder, elbow, wrist)):
        x, y, mass, scatter = densest(mixture[j], _BANDWIDTH, 2 * RADIUS * grid.torso_cells)
        move = from_fine(np.array([x, y])) - own[j]
        if combination.windows is not None:
            sure = sigmoid(own_features[j, MASS])
            move *= max(sure - _LEAST_MASS, 0) / (1 - _LEAST_MASS) * (combination.shares[j] < 1)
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
def _add_own(mixture: Array, own: Array, shares: Array, windows: Array) -> None:
    """Window each joint's map around MODEC's answer, and give that answer its share."""
    side = mixture.shape[1]
    peak, near = np.empty((2, side), np.float32), np.empty((2, side), np.float32)
    for j in range(JOINTS):
        for axis in range(2):
            for i in range(side):
                exponent = -((i - own[j, axis]) ** 2) / 2
                peak[axis, i] = np.exp(max(exponent / _OWN_SPREAD**2, -30.0))
                near[axis, i] = np.exp(max(exponent / windows[j] ** 2, -30.0))
        for row in range(side):
            line, heard = mixture[j, row], (1 - shares[j]) * near[1, row]
            kept = shares[j] / (2 * np.pi * _OWN_SPREAD**2) * peak[1, row]
            for column in range(side):
                line[column] = line[column] * heard * near[0, column] + kept * peak[0, column]


def arms_of(joints: Array, grid: Grid, turned: bool) -> list[Array]:
    """Each side's joints (3 x 2) in the cells of the maps that `propose` reads for it."""
    arms = [joints[LEFT_ARM], joints[RIGHT_ARM]]
    return [grid.mirror(arm) if side ^ turned else arm for side, arm in enumerate(arms)]


def is_movable(estimate: Estimate, side: int, combination: Combination) -> bool:
    """Whether `refine` could move an arm's elbow or its wrist at all."""
    forearm = zip((LEFT_ARM, RIGHT_ARM)[side][ELBOW:], combination.shares[ELBOW:], strict=True)
    return combination.windows is None or any(
        share < 1 and sigmoid(estimate.features[joint, MASS]) > _LEAST_MASS
        for joint, share in forearm
    )


def unrefined(model: Armlets, estimate: Estimate, grid: Grid) -> Refined:
    """MODEC's estimate in the form that `refine` gives, with each arm's nearest armlet."""
    features = np.concatenate([estimate.features, _NO_FEATURES], axis=1)
    return Refined(
        Estimate(estimate.joints, features), model.roots.nearest(estimate.joints, grid), False
    )


def refine(
    model: Armlets,
    combination: Combination,
    maps: ArmMaps,
    decoded: Decoded,
    grid: Grid,
    wanted: Sequence[bool] = (True, True),
) -> Refined:
    """Decide which way the person faces, and move the joints of the `wanted` arms."""
    (joints, features), armlets, _ = unrefined(model, decoded.estimate, grid)
    own_features = decoded.estimate.features
    added, roots = features[:, -_NO_FEATURES.shape[1] :], model.roots
    ways, turned, joints = None, False, joints.copy()
    if combination.facing is not None:
        score, ways = facing_score(roots, maps, decoded, grid)
        odds = float(combination.facing @ [score, 1])
        turned, added[:, -2:] = odds > 0, (np.logaddexp(0, -abs(odds)), sigmoid(odds))
    owns = arms_of(joints, grid, turned)
    for side, rows in enumerate((LEFT_ARM, RIGHT_ARM)):
        if wanted[side]:
            arm = ways[turned][side] if ways else propose(roots, maps, decoded, grid, side, False)
            trial = try_parts(model, maps.fine[side ^ turned], arm)
            placed, added[rows, :-2], armlets[side] = place_arm(
                trial, owns[side], own_features[rows], combination, grid
            )
            joints[rows] = grid.mirror(placed) if side ^ turned else placed
    return Refined(Estimate(joints, features), armlets, turned)


def own_sides(values: Array, from_behind: bool) -> Array:
    """Values by joint as MODEC named them, under the person's own left and right."""
    return values[TURNED] if from_behind else values
