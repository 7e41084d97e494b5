"""MODEC's answer for a person: the best parse, or the densest of the marginals."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from flicker.features.crop import Grid
from flicker.modec.arms import ARM_PARTS, NOSE_PART, by_joint, parsed_joints
from flicker.modec.cascade import Cascade
from flicker.modec.densities import densest, mix
from flicker.modec.inference import (
    SideParses,
    join_sides,
    pair_scores,
    parse_side,
    part_scores,
    ranked,
)
from flicker.modec.messages import sum_layouts
from flicker.modec.model import Modec
from flicker.poses import N_JOINTS, Array

#: Radius 20 of the accuracy measure is about this many torso heights.
RADIUS = 0.23
#: How far a rival parse's score may trail the best before it stops counting.
_TEMPERATURE = 0.1
#: The window of the mean that places a joint on its marginal, in cells.
_BANDWIDTH = 2.0
#: Of an answer by marginals, the cue that is the logit of the probability within `RADIUS`.
MASS = 0


class Estimate(NamedTuple):
    """Joints (11 x 2 in cells, NaN if not parsed), and features to how right each is (11 x n)."""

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


def marginals(
    model: Modec, sides: Sequence[Array] | Array, modes: Sequence[Array]
) -> tuple[list[SideParses], list[Array]]:
    """Sum over layouts and pairs of modes.

    Returns:
        For each side, its modes with their log-probabilities and their parts' likeliest cells;
        and for each side, the parts' marginals over all of its modes, P x cells x cells.
    """
    shapes = model.shapes
    first, second = summed = [_sum_side(model, *p) for p in zip(sides, modes, strict=True)]
    pairs = pair_scores(model, first[0], second[0])
    pairs = np.exp(pairs - pairs.max()) + 1e-300
    parses, maps = [], []
    for (side, windows), probabilities in zip(summed, (pairs.sum(1), pairs.sum(0)), strict=True):
        probabilities = probabilities / probabilities.sum()
        parses.append(ranked(side, np.log(probabilities), int(probabilities.argmax())))
        maps.append(mix(windows, shapes.origins[side.modes], probabilities, shapes.cells))
    return parses, maps


def _sum_side(model: Modec, maps: Array, modes: Array) -> tuple[SideParses, Array]:
    shapes, unary = model.shapes, part_scores(model, maps, modes)
    peaks = unary.max((2, 3))
    probabilities = np.exp(np.maximum(unary - peaks[..., None, None], -80))
    totals, windows = sum_layouts(
        probabilities,
        shapes.parents,
        shapes.centres[modes],
        model.springs[modes],
        model.anchors[modes],
    )
    rows, columns = np.divmod(windows.reshape(*peaks.shape, -1).argmax(2), shapes.span)
    cells = np.stack([columns, rows], axis=-1) + shapes.origins[modes]
    scores = totals + peaks.sum(1) + model.mode_scorer(maps)[modes]
    return SideParses(modes, scores, cells, peaks), windows


def _by_sum(
    model: Modec, sides: Sequence[Array] | Array, modes: list[Array], grid: Grid
) -> Decoded:
    """A joint's features are its marginal's mass and scatter near it, and its part's presence."""
    assert model.presence is not None
    parses, densities = marginals(model, sides, modes)
    places, features = [], []
    for maps, density in zip(sides, densities, strict=True):
        found = densest(density, _BANDWIDTH, RADIUS * grid.torso_cells)
        under = density.reshape(len(density), -1).astype(np.float32) @ maps.reshape(
            -1, maps.shape[2]
        )
        presence = (under * model.presence[:, :-1]).sum(1) + model.presence[:, -1]
        places.append(found[:, :2])
        features.append(
            np.column_stack(
                [logit(found[:, 2]), found[:, 3], presence, -np.logaddexp(0, -presence)]
            )
        )
    estimate = Estimate(
        parsed_joints(places[0], places[1], grid), by_joint(features[0], features[1])
    )
    return Decoded(estimate, (parses[0], parses[1]))


def logit(probabilities: Array) -> Array:
    """Log-odds, kept within about 5 of 0."""
    return np.asarray(np.log((probabilities + 0.005) / (1.005 - np.minimum(probabilities, 1))))
