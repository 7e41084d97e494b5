"""MODEC's answer for the whole body: a tree for the head and the arm, and one for the leg."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flicker.features.crop import Grid
from flicker.modec.cascade import Cascade, PartScorer, modes_to_try
from flicker.modec.decoding import MIN_RIVAL, RADIUS, Estimate
from flicker.modec.densities import logit
from flicker.modec.inference import SideParses
from flicker.modec.marginals import marginals
from flicker.modec.model import Modec
from flicker.modec.peaks import joint_peaks
from flicker.modec.trees import HEAD_AND_ARM_TREE, LEG_TREE, Tree
from flicker.poses import Array
from flicker.records import require_shapes
from flicker.skeleton import NOSE

#: The bandwidth of the mean shift that places a joint, in fine cells.
_BANDWIDTH = 2.0


@dataclass(frozen=True, eq=False)
class WholeBodyModec:
    """The MODECs of `HEAD_AND_ARM_TREE` and of `LEG_TREE`. The hip is read off the first."""

    arms: Modec
    legs: Modec

    def __post_init__(self) -> None:
        for modec, tree in self.trees:
            channels = self.arms.filters.shape[-1]
            require_shapes(modec, filters=(modec.n_modes, len(tree.names), 1, 1, channels))

    @property
    def trees(self) -> list[tuple[Modec, Tree]]:
        """Each MODEC with its tree."""
        return [(self.arms, HEAD_AND_ARM_TREE), (self.legs, LEG_TREE)]

    def cascades(self, alpha: float) -> list[Cascade]:
        """A cascade for each tree."""
        return [Cascade(PartScorer.of(modec, tree), alpha) for modec, tree in self.trees]

    def decode(
        self, sides: Array, detail: Array, cascades: Sequence[Cascade | None], grid: Grid
    ) -> Estimate:
        """Each joint at the peak of its marginal. The estimate's parses are those of the arms.

        A joint's features are the logit of its marginal's mass near the peak, and that mass's
        scatter.

        Args:
            sides, detail: As in `TransformerPatch`.
        """
        rows = np.empty((len(detail), 4))

        def place(modec: Modec, tree: Tree, cascade: Cascade | None) -> list[SideParses]:
            parses, densities = marginals(modec, sides, modes_to_try(modec, sides, cascade))
            place_joints(tree, [each[tree.joint_parts] for each in densities], detail, grid, rows)
            return parses

        place(self.legs, LEG_TREE, cascades[1])
        arms = place(self.arms, HEAD_AND_ARM_TREE, cascades[0])  # which places the hips again
        return Estimate(rows[:, :2], rows[:, 2:], arms)


def place_joints(
    tree: Tree, densities: Sequence[Array], detail: Array, grid: Grid, rows: Array
) -> None:
    """Write x, y and the features of a tree's joints into their `rows`.

    Args:
        densities: For each side, the joints' probabilities on its own cells.
        detail: As in `TransformerPatch`.
    """
    cells, count = grid.cells, tree.joints.shape[1]
    if detail.shape[1:] != (2 * cells, 2 * cells):
        raise ValueError("the network's outputs don't fit the grid")
    fine = [detail[tree.joints[0]], np.ascontiguousarray(detail[tree.joints[1], :, ::-1])]
    for shares, density in zip(fine, densities, strict=True):
        shares.reshape(count, cells, 2, -1)[:] *= density.repeat(2, 2)[:, :, None]
    radius = 2 * RADIUS * grid.torso_cells
    peaks = joint_peaks(
        fine[0], fine[1], np.arange(count), tree.on_limbs, _BANDWIDTH, radius, MIN_RIVAL
    )
    peaks[..., :2] = (peaks[..., :2] - 0.5) / 2
    peaks[1, :, 0] = cells - 1 - peaks[1, :, 0]
    peaks[..., 2] = [[logit(mass) for mass in side] for side in peaks[..., 2].tolist()]
    rows[tree.joints] = peaks
    if NOSE in tree.joints:  # both sides have it
        rows[NOSE] = peaks[tree.joints == NOSE].mean(0)
