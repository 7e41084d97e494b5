"""Decoding a person's pose: as MODEC's best parse, or as the peaks of its marginals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flicker.features.crop import Grid
from flicker.modec.arms import chain_joints
from flicker.modec.cascade import Cascade, modes_to_try
from flicker.modec.inference import SideParses, join_sides, parse_side
from flicker.modec.marginals import marginals
from flicker.modec.model import Modec
from flicker.modec.peaks import add_joints, joint_peaks
from flicker.modec.trees import ARM_PARTS, ARM_TREE, NOSE_PART
from flicker.poses import Array
from flicker.skeleton import UPPER_BODY

#: A joint counts as correct within 20% of the torso's diagonal: about this many torso heights.
RADIUS = 0.23
#: The softmax temperature that turns the scores of competing parses into weights.
_TEMPERATURE = 0.1
#: The bandwidth of the mean shift that places a joint on its marginal, in cells.
_BANDWIDTH = 2.0
#: If a left and a right joint peak on one limb, the less confident one moves to its second peak,
#: provided that peak has this probability.
MIN_RIVAL = 0.15
#: The column of `Estimate.features` with the logit of a marginal's mass within `RADIUS`.
MASS = 0


class Estimate(NamedTuple):
    """A person's pose in the cells of a crop.

    Attributes:
        joints: J x 2; NaN for those that the model doesn't parse.
        features: J x n, from which the confidences are computed.
        parses: Each side's parses in the modes that were tried, best first.
        armlets: Each side's armlet; -1 before refinement.
        from_behind: Whether the first side turned out to be the person's right.
    """

    joints: Array
    features: Array
    parses: Sequence[SideParses]
    armlets: Array = np.full(2, -1)
    from_behind: bool = False

    @property
    def modes(self) -> Array:
        """Each side's best mode."""
        return np.array([side.modes[0] for side in self.parses])


def best_parse(
    model: Modec, sides: Sequence[Array] | Array, cascade: Cascade | None, grid: Grid
) -> Estimate:
    """The highest-scoring layout of both sides' chains (Eq. 5).

    All joints get the same features: the parse's scores, and how well the other modes' parses agree
    with it.
    """
    modes = modes_to_try(model, sides, cascade)
    joined = join_sides(model, *(parse_side(model, *p) for p in zip(sides, modes, strict=True)))
    features = [joined[0].scores[:1]]
    for side in joined:
        cells = side.cells[:, [NOSE_PART, *ARM_PARTS]]
        agree = np.linalg.norm(cells - cells[0], axis=-1) <= RADIUS * grid.torso_cells
        weights = np.exp((side.scores - side.scores[0]) / _TEMPERATURE)
        features += [side.appearance[0], weights @ agree / weights.sum()]
    joints = chain_joints(joined[0].cells[0], joined[1].cells[0], grid)
    return Estimate(joints, np.tile(np.concatenate(features), (len(joints), 1)), joined)


def marginal_peaks(
    model: Modec,
    presence: Array,
    sides: Sequence[Array] | Array,
    cascade: Cascade | None,
    grid: Grid,
) -> Estimate:
    """Each upper-body joint at the peak of its marginal.

    A joint's features are its marginal's mass and scatter near the peak, and its part's presence.

    Args:
        presence: P x (channels + 1), linear filters that give the logit that a part is visible.
    """
    parses, (left, right) = marginals(model, sides, modes_to_try(model, sides, cascade))
    rows, radius = np.zeros((len(UPPER_BODY), 6)), RADIUS * grid.torso_cells
    parts, joints = ARM_TREE.joint_parts, ARM_TREE.joints
    peaks = joint_peaks(left, right, parts, ARM_TREE.on_limbs, _BANDWIDTH, radius, MIN_RIVAL)
    for side, density in enumerate((left, right)):
        add_joints(side, parts, joints, peaks[side], density, sides[side], presence, rows)
    return Estimate(rows[:, :2], rows[:, 2:], parses)
