"""Refining MODEC's estimate with armlets. Neither paper has this step; it is flicker's own.

Each of a side's best parses proposes the armlets with the nearest configurations, placed at its
elbow. An armlet's part detectors give a posterior for each joint near the parse's. The posteriors
are mixed by the proposals' scores, and each joint moves to its mixture's peak.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from flicker.armlets.features import ArmMaps
from flicker.armlets.model import ELBOW, JOINTS, Armlets
from flicker.armlets.placing import Combination, LocalCombination, place_arm
from flicker.armlets.proposals import Proposals, facing_score, propose, try_parts
from flicker.features.crop import Grid
from flicker.logits import sigmoid
from flicker.modec.decoding import Estimate
from flicker.poses import Array
from flicker.records import require_shapes
from flicker.skeleton import LEFT_ARM, RIGHT_ARM

_ARMS = (LEFT_ARM, RIGHT_ARM)
#: Refinement adds these features to each joint: five from `place_arm`, then two on whether the
#: person faces away.
_PLACING_FEATURES, _VIEW_FEATURES = 5, 2
_ADDED = _PLACING_FEATURES + _VIEW_FEATURES


@dataclass(frozen=True, eq=False)
class LocalRefiner:
    """Armlets that fine-tune the joints of a MODEC on learned channels."""

    armlets: Armlets
    combination: LocalCombination

    def can_move(self, estimate: Estimate, side: int) -> bool:
        """Whether refining an arm could move its elbow or its wrist at all."""
        features = estimate.features[_ARMS[side]]
        return any(self.combination.freedom(j, features[j]) for j in range(ELBOW, JOINTS))

    def refine(
        self, estimate: Estimate, maps: ArmMaps, grid: Grid, sides: Iterable[int] = (0, 1)
    ) -> Estimate:
        """The estimate with the arms of these sides refined."""
        roots = self.armlets.roots
        arms = {side: propose(roots, maps, estimate, grid, side, False) for side in sides}
        return _placed(self.armlets, self.combination, maps, estimate, grid, arms)


@dataclass(frozen=True, eq=False)
class FacingRefiner:
    """Armlets that also decide whether the person faces away, which the paper's MODEC can't.

    Attributes:
        facing: The slope and the bias that turn `facing_score` into the logit of a back view.
    """

    armlets: Armlets
    combination: Combination
    facing: Array

    def __post_init__(self) -> None:
        require_shapes(self, facing=(2,))

    def refine(self, estimate: Estimate, maps: ArmMaps, grid: Grid) -> Estimate:
        """The estimate with its view decided and both arms refined."""
        score, views = facing_score(self.armlets.roots, maps, estimate, grid)
        logit = float(self.facing @ [score, 1])
        estimate, arms = estimate._replace(from_behind=logit > 0), dict(enumerate(views[logit > 0]))
        refined = _placed(self.armlets, self.combination, maps, estimate, grid, arms)
        refined.features[:, -_VIEW_FEATURES:] = np.logaddexp(0, -abs(logit)), sigmoid(logit)
        return refined


def unrefined(armlets: Armlets, estimate: Estimate, grid: Grid) -> Estimate:
    """The estimate in the form of a refined one: zeros for the added features, nearest armlets."""
    features = np.zeros((len(estimate.features), estimate.features.shape[1] + _ADDED))
    features[:, :-_ADDED] = estimate.features
    nearest = armlets.roots.nearest(estimate.joints, grid)
    return Estimate(estimate.joints, features, estimate.parses, nearest, estimate.from_behind)


def arms_of(joints: Array, grid: Grid, turned: bool) -> list[Array]:
    """Each side's joints (3 x 2) in the cells of the maps that `propose` reads for it."""
    arms = [joints[LEFT_ARM], joints[RIGHT_ARM]]
    return [grid.mirror(arm) if side ^ turned else arm for side, arm in enumerate(arms)]


def _placed(
    armlets: Armlets,
    combination: Combination,
    maps: ArmMaps,
    estimate: Estimate,
    grid: Grid,
    arms: Mapping[int, Proposals],
) -> Estimate:
    """Move the joints of each side that has proposals."""
    refined = unrefined(armlets, estimate, grid)._replace(joints=estimate.joints.copy())
    owns = arms_of(estimate.joints, grid, estimate.from_behind)
    for side, proposals in arms.items():
        rows, mirrored = _ARMS[side], side ^ estimate.from_behind
        trial = try_parts(armlets, maps.fine[mirrored], proposals)
        joints, features, armlet = place_arm(
            trial, owns[side], estimate.features[rows], combination, grid
        )
        refined.joints[rows] = grid.mirror(joints) if mirrored else joints
        refined.features[rows, -_ADDED:-_VIEW_FEATURES], refined.armlets[side] = features, armlet
    return refined
