"""Summing over a person's layouts and modes, to get the marginal of each part."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flicker.jit import Length, kernel
from flicker.jit.lanes import greatest, larger, load, repeated, square, store
from flicker.modec.densities import exponentials, peak_of
from flicker.modec.inference import PARSES, SideParses
from flicker.modec.messages import sum_downward, sum_upward
from flicker.modec.model import Modec
from flicker.poses import Array

#: Modes with a lower probability than this are left out of the marginals.
_MIN_SHARE = 5e-3


def marginals(
    model: Modec, sides: Sequence[Array] | Array, modes: Sequence[Array]
) -> tuple[list[SideParses], list[Array]]:
    """Sum over layouts and pairs of modes.

    Returns:
        Two lists with an entry for each side. The first has the `PARSES` likeliest modes, best
        first, with their log-probabilities and each part's likeliest cell. The second has the
        parts' marginals, P x cells x cells.
    """
    shapes, trees, totals = model.shapes, [], []
    span, channels = (0,) * shapes.span, (0,) * model.filters.shape[-1]
    for maps, kept in zip(sides, modes, strict=True):
        if maps.shape != (shapes.cells, shapes.cells, len(channels)):
            raise ValueError("the parts don't fit the maps")
        scores = model.mode_scorer(maps, kept)  # the next two kernels add the parts' scores
        beliefs, peaks = _part_potentials(
            maps, kept, model.filters, shapes.origins, model.pulls, scores, span, channels
        )
        messages = sum_upward(beliefs, kept, shapes.parents, model.links, scores, span)
        trees.append((kept, beliefs, messages, peaks))
        totals.append(scores)
    parses, densities = [], []
    tables = (_MIN_SHARE, shapes.parents, model.links, shapes.origins, shapes.cells, span)
    both = _mode_probabilities(totals[0], totals[1], modes[0], modes[1], model.compatibility)
    for (kept, beliefs, messages, peaks), shares in zip(trees, both, strict=True):
        *likeliest, density = _mixture(kept, beliefs, messages, peaks, shares, *tables)
        parses.append(SideParses(*likeliest))
        densities.append(density)
    return parses, densities


@kernel
def _part_potentials(
    maps: Array,
    modes: Array,
    filters: Array,
    origins: Array,
    pulls: Array,
    totals: Array,
    span: Length,
    channels: Length,
) -> tuple[Array, Array]:
    """exp(score - peak) in each part's window (Eq. 3), and the windows' K x P peak scores.

    The peaks are added to the modes' `totals`.
    """
    cells, parts = len(maps), origins.shape[1]
    planes, flat = np.empty((cells, len(channels), cells), np.float32), maps.ravel()
    for y in range(cells):
        for c in range(len(channels)):
            for x in range(cells):
                planes[y, c, x] = flat[np.uintp((y * cells + x) * len(channels) + c)]
    potentials = np.empty((len(modes), parts, len(span), len(span)), np.float32)
    peaks, window = np.empty((len(modes), parts), np.float32), square(span)
    for k in range(len(modes)):
        mode = modes[k]
        for p in range(parts):
            left, top, tops = origins[mode, p, 0], origins[mode, p, 1], repeated(-np.inf, span)
            for y in range(len(span)):
                scores = (load(pulls, (mode, p, 0, 0), span) + pulls[mode, p, 1, y]) * -1
                for c in range(len(channels)):
                    scores += load(planes, (top + y, c, left), span) * filters[mode, p, 0, 0, c]
                store(window, (y, 0), scores)
                tops = larger(tops, scores)
            peaks[k, p] = peak = greatest(tops)
            totals[k] += peak
            for y in range(len(span)):
                store(potentials, (k, p, y, 0), exponentials(load(window, (y, 0), span) - peak))
    return potentials, peaks


@kernel
def _mode_probabilities(
    first: Array, second: Array, first_modes: Array, second_modes: Array, compatibility: Array
) -> tuple[Array, Array]:
    """Each side's mode probabilities from its log partition functions, summing out the other."""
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
    peaks: Array,
    shares: Array,
    min_share: float,
    parents: Array,
    links: Array,
    origins: Array,
    side: int,
    span: Length,
) -> tuple[Array, Array, Array, Array, Array]:
    """The fields of `SideParses` for the likeliest modes, and the marginals mixed over modes."""
    parts, count, kept_share = len(parents), 0, 0.0
    best, cells = np.empty(PARSES, np.int64), np.empty((PARSES, parts, 2), np.int64)
    scores, appearance = np.empty(PARSES), np.empty((PARSES, parts), np.float32)
    density = np.zeros((parts, side, side), np.float32)
    for k in range(len(shares)):
        kept_share += shares[k] * (shares[k] > min_share)
    for k in range(len(shares)):
        if shares[k] <= min_share:
            continue
        corners, rank = origins[modes[k]], 0
        sum_downward(beliefs[k], messages[k], parents, links[modes[k]], span)
        for p in range(parts):
            for y in range(len(span)):
                place = p, corners[p, 1] + y, corners[p, 0]
                row = load(beliefs, (k, p, y, 0), span)
                store(density, place, load(density, place, span) + row * (shares[k] / kept_share))
        for other in range(len(shares)):
            rank += shares[other] > shares[k] or (shares[other] == shares[k] and other < k)
        if rank < PARSES:
            best[rank], scores[rank], count = modes[k], np.log(shares[k]), count + 1
            for p in range(parts):
                (x, y), appearance[rank, p] = peak_of(beliefs[k, p]), peaks[k, p]
                cells[rank, p, 0], cells[rank, p, 1] = corners[p, 0] + x, corners[p, 1] + y
    return best[:count], scores[:count], cells[:count], appearance[:count], density
