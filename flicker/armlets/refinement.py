"""Refining MODEC's answer with armlets. The papers never meet, so this is flicker's own.

Each of a side's best parses proposes its nearest armlets at its elbow. An armlet's parts give a
posterior for each joint around the parse's. The proposals are weighed against each other, and a
joint goes to the peak of their mixture.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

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
from flicker.modec.arms import ARM_PARTS
from flicker.modec.decoding import MASS, RADIUS, Decoded, Estimate
from flicker.modec.densities import densest, logit, mix
from flicker.modec.readout import Readout
from flicker.poses import LEFT_ARM, N_JOINTS, RIGHT_ARM, TURNED, Array
from flicker.records import require_shapes

_PARSES, _NEAREST, _ROOT_SPAN = 6, 2, 3
#: A parse that trails the best by this much proposes nothing.
_MOST_LAG = 1.5
#: The terms of a joint's posterior and of a proposal's weight.
PLACING_TERMS, WEIGHING_TERMS = 3, 4 + JOINTS
#: In fine cells: the window of the peak, and the spread that stands for MODEC's own answer.
_BANDWIDTH, _OWN_SPREAD = 2.2, 1.5
_UNIT_PRECISIONS = np.tile(np.eye(2), (_PARSES * _NEAREST, JOINTS, 1, 1))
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
    roots: Roots, maps: ArmMaps, decoded: Decoded, grid: Grid, turned: bool
) -> list[Proposals]:
    """Each side's proposals. With `turned`, the first side is taken for the person's right."""
    arms = []
    for side, parses in enumerate(decoded.sides):
        lags = parses.scores[0] - parses.scores[:_PARSES]
        joints = parses.cells[: np.count_nonzero(lags < _MOST_LAG), ARM_PARTS]
        opposite = grid.mirror(decoded.sides[1 - side].cells[0, ARM_PARTS[0]])
        points = np.concatenate([joints, np.broadcast_to(opposite, (len(joints), 1, 2))], axis=1)
        points = grid.mirror(points) if turned else points
        apart = distances(normalised(points), roots.seeds)
        armlets = apart.argsort(1, kind="stable")[:, :_NEAREST]
        rows, armlets = np.arange(len(points)).repeat(armlets.shape[1]), armlets.ravel()
        origins = points[rows, ELBOW] - _ROOT_SPAN // 2
        scores = root_scores(roots, maps.sides[side ^ turned], armlets, origins, _ROOT_SPAN)
        scores = scores.reshape(len(rows), -1)
        cells = origins + np.column_stack(np.divmod(scores.argmax(1), _ROOT_SPAN)[::-1])
        found = Activations(armlets, cells, scores.max(1))
        arms.append(Proposals(found, points[rows, :JOINTS], lags[rows], apart[rows, armlets]))
    return arms


def facing_score(front: list[Proposals], back: list[Proposals]) -> float:
    """How much better the armlets like both arms as seen from behind."""
    best = [sum(arm.found.scores.max() for arm in arms) for arms in (front, back)]
    return float(best[1] - best[0])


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
    mixture = mix(probabilities, trial.origins, weights, 2 * grid.cells)
    _add_own(
        mixture,
        to_fine(own),
        combination.shares,
        _NO_WINDOW if combination.windows is None else combination.windows,
    )
    found = densest(mixture, _BANDWIDTH, 2 * RADIUS * grid.torso_cells)
    joints, usual = from_fine(found[:, :2]), weights @ terms
    if combination.windows is not None:
        mass = expit(own_features[:, MASS])
        freedom = np.interp(mass, (_LEAST_MASS, 1), (0, 1)) * (combination.shares < 1)
        joints = own + freedom[:, None] * (joints - own)
    moved = np.minimum(np.linalg.norm(joints - own, axis=1), 3)
    features = [logit(found[:, 2]), found[:, 3], moved, usual[-JOINTS:], np.full(JOINTS, usual[3])]
    return joints, np.column_stack(features), int(np.bincount(trial.armlets, weights).argmax())


@kernel
def _add_own(mixture: Array, own: Array, shares: Array, windows: Array) -> None:
    """Window each joint's map around MODEC's answer, and give that answer its share."""
    steps = np.arange(mixture.shape[1])
    for j in range(JOINTS):
        x, y = -((steps - own[j, 0]) ** 2) / 2, -((steps - own[j, 1]) ** 2) / 2
        own_x, own_y = np.exp(x / _OWN_SPREAD**2), np.exp(y / _OWN_SPREAD**2)
        own_y *= shares[j] / (2 * np.pi * _OWN_SPREAD**2)
        near_x, near_y = np.exp(x / windows[j] ** 2), (1 - shares[j]) * np.exp(y / windows[j] ** 2)
        for row, line in enumerate(mixture[j]):
            for column in range(len(line)):
                heard = line[column] * near_y[row] * near_x[column]
                line[column] = heard + own_y[row] * own_x[column]


def arms_of(joints: Array, grid: Grid, turned: bool) -> list[Array]:
    """Each side's joints (3 x 2) in the cells of the maps that `propose` reads for it."""
    arms = [joints[LEFT_ARM], joints[RIGHT_ARM]]
    return [grid.mirror(arm) if side ^ turned else arm for side, arm in enumerate(arms)]


def refine(
    model: Armlets,
    combination: Combination,
    maps: ArmMaps,
    decoded: Decoded,
    grid: Grid,
    wanted: Sequence[bool] = (True, True),
) -> Refined:
    """Decide which way the person faces, and move the joints of the `wanted` arms."""
    if not any(wanted):
        joints, features = decoded.estimate
        features = np.concatenate([features, _NO_FEATURES], axis=1)
        return Refined(Estimate(joints, features), model.roots.nearest(joints, grid), False)
    arms, odds = propose(model.roots, maps, decoded, grid, turned=False), -np.inf
    if combination.facing is not None:
        back = propose(model.roots, maps, decoded, grid, turned=True)
        odds = float(combination.facing @ [facing_score(arms, back), 1])
        arms = back if odds > 0 else arms
    turned, joints = bool(odds > 0), decoded.estimate.joints.copy()
    features, armlets = _NO_FEATURES.copy(), model.roots.nearest(joints, grid)
    features[:, -2:] = np.logaddexp(0, -abs(odds)), expit(odds)
    owns = arms_of(joints, grid, turned)
    for side, rows in enumerate((LEFT_ARM, RIGHT_ARM)):
        if not wanted[side]:
            continue
        trial = try_parts(model, maps.fine[side ^ turned], arms[side])
        placed, features[rows, :-2], armlets[side] = place_arm(
            trial, owns[side], decoded.estimate.features[rows], combination, grid
        )
        joints[rows] = grid.mirror(placed) if side ^ turned else placed
    return Refined(
        Estimate(joints, np.hstack([decoded.estimate.features, features])), armlets, turned
    )


def own_sides(values: Array, from_behind: bool) -> Array:
    """Values by joint as MODEC named them, under the person's own left and right."""
    return values[TURNED] if from_behind else values
