"""The best parse of a person (MODEC, Eq. 2 to 5)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from flicker.features.filtering import correlate
from flicker.modec.messages import best_layouts
from flicker.modec.model import Modec
from flicker.poses import Array

#: How many of a side's best parses are passed on to the armlets.
PARSES = 6


class SideParses(NamedTuple):
    """The best parse of one side in each of K modes, in that side's own cells.

    Attributes:
        modes: K.
        scores: K.
        cells: K x P x 2.
        appearance: K x P, each part's filter response at its cell.
    """

    modes: Array
    scores: Array
    cells: Array
    appearance: Array


def part_scores(model: Modec, maps: Array, modes: Array) -> Array:
    """Every part's appearance score in its window (Eq. 3, first term): K x P x span x span."""
    shapes, parts = model.shapes, model.filters.shape[1]
    scores = correlate(
        maps,
        model.filters.reshape(-1, *model.filters.shape[2:]),
        (modes[:, None] * parts + np.arange(parts)).ravel(),
        shapes.origins[modes].reshape(-1, 2) - shapes.filter_size // 2,
        shapes.span,
    )
    return scores.reshape(len(modes), parts, shapes.span, shapes.span)


def parse_side(model: Modec, maps: Array, modes: Array, unary: Array | None = None) -> SideParses:
    """Maximise Eq. 3 in each mode, and add the mode's own score from Eq. 4.

    `unary` replaces `part_scores`, which lets training add its loss to them.
    """
    shapes = model.shapes
    if unary is None:
        unary = part_scores(model, maps, modes)
    scores, cells = best_layouts(
        unary, shapes.parents, shapes.centres[modes], model.springs[modes], model.anchors[modes]
    )
    tree, part = np.arange(len(cells))[:, None], np.arange(cells.shape[1])
    return SideParses(
        modes,
        scores + model.mode_scorer(maps, modes),
        cells + shapes.origins[modes],
        unary[tree, part, cells[..., 1], cells[..., 0]],
    )


def pair_scores(model: Modec, first: SideParses, second: SideParses) -> Array:
    """Eq. 5 for every pair of the two sides' modes."""
    compatibility = model.compatibility[first.modes[:, None], second.modes]
    return np.asarray(compatibility + first.scores[:, None] + second.scores)


def join_sides(
    model: Modec, first: SideParses, second: SideParses
) -> tuple[SideParses, SideParses]:
    """Maximise Eq. 5 over pairs of modes.

    Returns both sides' parses, best first. Each parse's score becomes its max-marginal: the score
    of the best pair that includes it. So the two first parses form the best pair.
    """
    pairs = pair_scores(model, first, second)
    best_first, best_second = divmod(int(pairs.argmax()), pairs.shape[1])
    return ranked(first, pairs.max(1), best_first), ranked(second, pairs.max(0), best_second)


def ranked(side: SideParses, scores: Array, best: int) -> SideParses:
    """The parses with new scores, sorted by descending score, with row `best` first."""
    keys = -scores
    keys[best] = -np.inf  # in a tie, both sides must put the same pair first
    order = keys.argsort(kind="stable")
    return SideParses(side.modes[order], scores[order], side.cells[order], side.appearance[order])
