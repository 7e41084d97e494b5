"""Pairing MODEC's best parses of an arm with their nearest armlets, and scoring the pairs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from flicker.armlets.activations import (
    Activations,
    log_gaussians,
    part_evidence,
    rescored,
    root_scores,
)
from flicker.armlets.features import ArmMaps, from_fine
from flicker.armlets.model import ELBOW, JOINTS, Armlets, Roots, distances, normalised
from flicker.features.crop import Grid
from flicker.modec.decoding import Estimate
from flicker.modec.inference import PARSES
from flicker.modec.trees import ARM_PARTS
from flicker.poses import Array

#: Each parse proposes its `_NEAREST` nearest armlets. Each is scored on `_ROOT_SPAN` x `_ROOT_SPAN`
#: cells around the parse's elbow.
_NEAREST, _ROOT_SPAN = 2, 3
_ROOT_CELLS = np.indices((_ROOT_SPAN, _ROOT_SPAN))[::-1].reshape(2, -1).T
#: A parse whose score trails the best by this much proposes nothing.
_MAX_LAG = 1.5
_UNIT_PRECISIONS = np.tile(np.eye(2), (PARSES * _NEAREST, JOINTS, 1, 1))


class Proposals(NamedTuple):
    """K pairs of a parse and an armlet for one arm, in the cells of that arm's maps.

    Attributes:
        joints: K x 3 x 2, the parse's shoulder, elbow and wrist.
        lags, mismatches: K, how far the parse's score is below the best, and its distance to the
            armlet's configuration (Eq. 1).
    """

    found: Activations
    joints: Array
    lags: Array
    mismatches: Array


class Trial(NamedTuple):
    """The scores of an arm's K proposals, before any fitted weight is applied.

    Attributes:
        origins: K x 3 x 2, as in `Evidence`.
        placing: 3 x K x 3 x span x span, the logarithms of Eq. 5, of Eq. 4, and of a Gaussian
            around the parse's joint.
        merits: K x 4: the parse's lag, its mismatch, the root's score and the rescored logit.
    """

    armlets: Array
    origins: Array
    placing: Array
    merits: Array


def propose(
    roots: Roots, maps: ArmMaps, estimate: Estimate, grid: Grid, side: int, turned: bool
) -> Proposals:
    """One side's proposals. With `turned`, the first side is taken for the person's right."""
    parses = estimate.parses[side]
    lags = parses.scores[0] - parses.scores[:PARSES]
    points = np.empty((np.count_nonzero(lags < _MAX_LAG), JOINTS + 1, 2))
    points[:, :JOINTS] = parses.cells[: len(points)].take(ARM_PARTS, 1)
    x, y = estimate.parses[1 - side].cells[0, ARM_PARTS[0]].tolist()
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
    roots: Roots, maps: ArmMaps, estimate: Estimate, grid: Grid
) -> tuple[float, list[list[Proposals]]]:
    """The armlets' back-view score minus their front-view score, and each view's proposals."""
    views = [
        [propose(roots, maps, estimate, grid, s, turned) for s in (0, 1)]
        for turned in (False, True)
    ]
    front, back = (sum(arm.found.scores.max() for arm in arms) for arms in views)
    return float(back - front), views


def try_parts(model: Armlets, fine: Array, arm: Proposals) -> Trial:
    """Run the proposals' part detectors around the parses' joints."""
    evidence = part_evidence(model, fine, arm.found, arm.joints)
    unit = _UNIT_PRECISIONS[: len(arm.joints)]
    nearness = log_gaussians(from_fine(evidence.origins) - arm.joints, unit)
    merits = [arm.lags, arm.mismatches, arm.found.scores, rescored(model, arm.found, evidence)]
    placing = np.stack([evidence.likelihood, evidence.prior, nearness])
    return Trial(arm.found.armlets, evidence.origins, placing, np.column_stack(merits))
