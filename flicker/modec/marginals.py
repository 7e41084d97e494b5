"""Summing over a person's layouts and modes, and reading joints off the marginals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flicker.jit import kernel
from flicker.modec.arms import JOINT_PARTS, SIDE_JOINTS
from flicker.modec.densities import add_windows, densest, logit, peak_of
from flicker.modec.inference import SideParses, part_scores
from flicker.modec.messages import sum_downward, sum_upward
from flicker.modec.model import Modec
from flicker.poses import NOSE, Array

#: The window of the mean that places a joint on its marginal, in cells.
_BANDWIDTH = 2.0
#: A score stops this far below its window's peak. Less likely modes and cells are left out.
_LEAST_SCORE, _LEAST_SHARE, _LEAST_WEIGHT = -30.0, 1e-3, 1e-5
_JOINT_PARTS = np.array(JOINT_PARTS)


def marginals(
    model: Modec, sides: Sequence[Array] | Array, modes: Sequence[Array]
) -> tuple[list[SideParses], list[Array]]:
    """Sum over layouts and pairs of modes.

    Returns:
        For each side, its likely modes with their log-probabilities and their parts' likeliest
        cells, best first; and for each side, the parts' marginals over them, P x cells x cells.
    """
    shapes, trees, totals = model.shapes, [], []
    for maps, kept in zip(sides, modes, strict=True):
        scores = part_scores(model, maps, kept)
        scores -= model.pulls.take(kept, 0)
        peaks = scores.max((2, 3), keepdims=True)
        scores -= peaks
        beliefs = np.exp(np.maximum(scores, _LEAST_SCORE, out=scores), out=scores)
        sums, messages = sum_upward(beliefs, kept, shapes.parents, model.links)
        trees.append((kept, beliefs, messages, peaks[..., 0, 0]))
        totals.append(sums + peaks.sum((1, 2, 3)) + model.mode_scorer(maps).take(kept))
    parses, densities, tables = [], [], (shapes.parents, model.links, shapes.origins, shapes.cells)
    both = _shares(totals[0], totals[1], modes[0], modes[1], model.compatibility)
    for (kept, beliefs, messages, peaks), shares in zip(trees, both, strict=True):
        likely = (-shares).argsort(kind="stable")[: np.count_nonzero(shares > _LEAST_SHARE)]
        cells, density = _mixture(kept, beliefs, messages, shares, likely, *tables)
        parses.append(SideParses(kept[likely], np.log(shares[likely]), cells, peaks[likely]))
        densities.append(density)
    return parses, densities


@kernel
def _shares(
    first: Array, second: Array, first_modes: Array, second_modes: Array, compatibility: Array
) -> tuple[Array, Array]:
    """The probabilities of each side's modes, from their totals, with the other's summed out."""
    pairs, peak = np.empty((len(first), len(second))), -np.inf
    for k in range(len(first)):
        for m in range(len(second)):
            pairs[k, m] = first[k] + second[m] + compatibility[first_modes[k], second_modes[m]]
            peak = max(peak, pairs[k, m])
    shares, total = (np.zeros(len(first)), np.zeros(len(second))), 0.0
    for k in range(len(first)):
        for m in range(len(second)):
            weight = np.exp(pairs[k, m] - peak)
            shares[0][k], shares[1][m] = shares[0][k] + weight, shares[1][m] + weight
            total += weight
    for side in shares:
        for k in range(len(side)):
            side[k] /= total
    return shares


@kernel
def _mixture(
    modes: Array,
    beliefs: Array,
    messages: Array,
    shares: Array,
    chosen: Array,
    parents: Array,
    links: Array,
    origins: Array,
    side: int,
) -> tuple[Array, Array]:
    """The `chosen` trees' parts' likeliest cells, and the sum of their marginals by share."""
    parts = len(parents)
    cells, density = np.empty((len(chosen), parts, 2), np.int64), np.zeros((parts, side, side))
    for row in range(len(chosen)):
        k = chosen[row]
        corners = origins[modes[k]]
        sum_downward(beliefs[k], messages[k], parents, links[modes[k]])
        add_windows(beliefs[k], corners, shares[k], density)
        for p in range(parts):
            x, y = peak_of(beliefs[k, p])
            cells[row, p, 0], cells[row, p, 1] = corners[p, 0] + x, corners[p, 1] + y
    return cells, density


@kernel
def add_joints(
    side: int, density: Array, maps: Array, presence: Array, radius: float, out: Array
) -> None:
    """Add one side's joints to 11 rows of zeros. Both sides have a half share in the nose.

    A row is x and y in unmirrored cells; the logit of the marginal's mass within `radius` of there,
    and that mass's scatter; and the logit and the logarithm of the chance that the part shows.
    """
    cells, _, channels = maps.shape
    for number in range(len(_JOINT_PARTS)):
        part, joint = _JOINT_PARTS[number], SIDE_JOINTS[side, number]
        x, y, mass, scatter = densest(density[part], _BANDWIDTH, radius)
        shows = np.float64(presence[part, channels])
        for row in range(cells):
            for column in range(cells):
                if density[part, row, column] > _LEAST_WEIGHT:
                    score = np.float32(0)
                    for c in range(channels):
                        score += maps[row, column, c] * presence[part, c]
                    shows += density[part, row, column] * score
        chance = min(shows, 0.0) - np.log1p(np.exp(-abs(shows)))
        values = (cells - 1 - x if side else x, y, logit(mass), scatter, shows, chance)
        for column in range(len(values)):
            out[joint, column] += values[column] / 2 if joint == NOSE else values[column]
