"""Summing over a person's layouts and modes, and reading joints off the marginals."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flicker.jit import kernel
from flicker.modec.arms import JOINT_PARTS, SIDE_JOINTS
from flicker.modec.densities import densest, logit, mix
from flicker.modec.inference import SideParses, part_scores
from flicker.modec.messages import sum_layouts
from flicker.modec.model import Modec
from flicker.poses import NOSE, Array

#: The window of the mean that places a joint on its marginal, in cells.
_BANDWIDTH = 2.0
_JOINT_PARTS = np.array(JOINT_PARTS)


def marginals(
    model: Modec, sides: Sequence[Array] | Array, modes: Sequence[Array]
) -> tuple[list[SideParses], list[Array]]:
    """Sum over layouts and pairs of modes.

    Returns:
        For each side, its modes with their log-probabilities and their parts' likeliest cells,
        best first; and for each side, the parts' marginals over its modes, P x cells x cells.
    """
    shapes, summed = model.shapes, []
    for maps, kept in zip(sides, modes, strict=True):
        unary = part_scores(model, maps, kept)
        peaks = _lower_to_zero(unary)
        tables = (table.take(kept, 0) for table in (shapes.centres, model.springs, model.anchors))
        totals, windows = sum_layouts(np.exp(unary, unary), shapes.parents, *tables)
        summed.append((kept, totals + model.mode_scorer(maps).take(kept), peaks, windows))
    parses, densities = [], []
    for own, pairs in enumerate((model.compatibility, model.compatibility.T)):
        *side, density = _weigh_modes(
            *summed[own], *summed[1 - own][:3], pairs, shapes.origins, shapes.cells
        )
        parses.append(SideParses(*side))
        densities.append(density)
    return parses, densities


@kernel
def _lower_to_zero(unary: Array) -> Array:
    """Take each window's peak off its scores, and return the peaks. None stays under -80."""
    peaks = np.empty(unary.shape[:2], np.float32)
    for k in range(len(unary)):
        for p in range(unary.shape[1]):
            scores = unary[k, p].ravel()
            peak = scores[0]
            for score in scores:
                peak = score if score > peak else peak
            for i in range(len(scores)):
                scores[i] = max(scores[i] - peak, np.float32(-80))
            peaks[k, p] = peak
    return peaks


@kernel
def _weigh_modes(
    modes: Array,
    totals: Array,
    peaks: Array,
    windows: Array,
    other_modes: Array,
    other_totals: Array,
    other_peaks: Array,
    compatibility: Array,
    origins: Array,
    cells: int,
) -> tuple[Array, Array, Array, Array, Array]:
    """One side's `SideParses` and marginals, with the other side's modes summed out (Eq. 5)."""
    count, parts, span, _ = windows.shape
    pairs = np.empty((count, len(other_modes)))
    for k in range(count):
        for m in range(len(other_modes)):
            pairs[k, m] = totals[k] + peaks[k].sum() + other_totals[m] + other_peaks[m].sum()
            pairs[k, m] += compatibility[modes[k], other_modes[m]]
    shares = (np.exp(pairs - pairs.max()) + 1e-300).sum(1)
    shares /= shares.sum()
    corners = origins[modes]
    density, best = mix(windows, corners, shares, cells), np.empty((count, parts, 2), np.int64)
    for k in range(count):
        for p in range(parts):
            peak = windows[k, p].argmax()
            best[k, p, 0], best[k, p, 1] = (
                corners[k, p, 0] + peak % span,
                corners[k, p, 1] + peak // span,
            )
    order = np.argsort(-shares, kind="mergesort")
    return modes[order], np.log(shares[order]), best[order], peaks[order], density


@kernel
def add_joints(
    side: int, density: Array, maps: Array, presence: Array, radius: float, out: Array
) -> None:
    """Add one side's joints to 11 rows of zeros. Both sides have a half share in the nose.

    A row is x and y in unmirrored cells; the logit of the marginal's mass within `radius` of there,
    and that mass's scatter; and the logit and the logarithm of the chance that the part shows.
    """
    flat, under = maps.reshape(-1, maps.shape[2]), np.empty(maps.shape[2], np.float32)
    for number, part in enumerate(_JOINT_PARTS):
        x, y, mass, scatter = densest(density[part : part + 1], _BANDWIDTH, radius)[0]
        under[:] = 0
        for cell, weight in enumerate(density[part].ravel()):
            if weight > 1e-6:
                for c in range(len(under)):
                    under[c] += np.float32(weight) * flat[cell, c]
        shows = np.float64((under * presence[part, :-1]).sum() + presence[part, -1])
        joint = SIDE_JOINTS[side, number]
        values = (len(maps) - 1 - x if side else x, y, logit(mass), scatter, shows)
        for column, value in enumerate((*values, -np.logaddexp(0.0, -shows))):
            out[joint, column] += value / 2 if joint == NOSE else value
