"""MODEC's answer for a person: the best parse, or the peaks of the marginals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flicker.features.crop import Grid
from flicker.modec.arms import ARM_PARTS, NOSE_PART, parsed_joints
from flicker.modec.cascade import Cascade
from flicker.modec.inference import (
    SideParses,
    join_sides,
    parse_side,
)
from flicker.modec.marginals import add_joints, joint_peaks, marginals
from flicker.modec.model import Modec
from flicker.poses import N_JOINTS, Array

#: Radius 20 of the accuracy measure is about this many torso heights.
RADIUS = 0.23
#: How far a rival parse's score may trail the best before it stops counting.
_TEMPERATURE = 0.1
#: The probability at a second peak from which a joint goes there, if its twin has taken the first.
_LEAST_RIVAL = 0.15
#: Of an answer by marginals, the feature that is the logit of the probability within `RADIUS`.
MASS = 0


class Estimate(NamedTuple):
    """Joints (11 x 2 in cells, NaN if not parsed), and features for their confidences (11 x n)."""

    joints: Array
    features: Array


class Decoded(NamedTuple):
    """The estimate, and each side's parses in the modes that were tried, best first."""

    estimate: Estimate
    sides: tuple[SideParses, SideParses]

    @property
    def modes(self) -> Array:
        """Each side's best mode."""
        return np.array([side.modes[0] for side in self.sides])


def decode(
    model: Modec, sides: Sequence[Array] | Array, cascade: Cascade | None, grid: Grid
) -> Decoded:
    """Parse both sides' maps in the modes that the cascade keeps, or without one in all modes."""
    modes = [cascade.keep(maps) if cascade else np.arange(model.n_modes) for maps in sides]
    return (_by_max if model.presence is None else _by_sum)(model, sides, modes, grid)


def _by_max(
    model: Modec, sides: Sequence[Array] | Array, modes: list[Array], grid: Grid
) -> Decoded:
    """The features are the best parse's scores, and how far the other modes agree with it."""
    joined = join_sides(model, *(parse_side(model, *p) for p in zip(sides, modes, strict=True)))
    features = [joined[0].scores[:1]]
    for side in joined:
        cells = side.cells[:, [NOSE_PART, *ARM_PARTS]]
        agree = np.linalg.norm(cells - cells[0], axis=-1) <= RADIUS * grid.torso_cells
        weights = np.exp((side.scores - side.scores[0]) / _TEMPERATURE)
        features += [side.appearance[0], weights @ agree / weights.sum()]
    joints = parsed_joints(joined[0].cells[0], joined[1].cells[0], grid)
    return Decoded(Estimate(joints, np.tile(np.concatenate(features), (N_JOINTS, 1))), joined)


def _by_sum(
    model: Modec, sides: Sequence[Array] | Array, modes: list[Array], grid: Grid
) -> Decoded:
    """A joint's features are its marginal's mass and scatter near it, and its part's presence."""
    assert model.presence is not None
    (first, second), densities = marginals(model, sides, modes)
    rows, radius = np.zeros((N_JOINTS, 6)), RADIUS * grid.torso_cells
    peaks = joint_peaks(densities[0], densities[1], radius, _LEAST_RIVAL)
    for side, density in enumerate(densities):
        add_joints(side, peaks[side], density, sides[side], model.presence, rows)
    return Decoded(Estimate(rows[:, :2], rows[:, 2:]), (first, second))
