"""From a score for every pose to the stretches of tracks that are worth showing."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from flicker.poses import Array
from flicker.results.motion import LONGEST_GAP, Timeline, starts_of

#: In seconds: what holds for less is taken for an error of the pose model.
_SHORTEST = 0.12


class Stretches(NamedTuple):
    """The first, last and best row of each stretch of a timeline, and its score."""

    first: Array
    last: Array
    best: Array
    score: Array


def stretches(timeline: Timeline, scores: Array, share_of_best: float = 0) -> Stretches:
    """Where scores are above 0, joined across short gaps. NaN counts as 0.

    A stretch's score is that of its best fifth of a second or so, not of one lucky frame.

    Args:
        share_of_best: Keep only the parts of a stretch that reach this share of its score.
    """
    scores = np.fmax(scores, 0)
    steady = _steadied(timeline, scores)
    rows = np.flatnonzero(scores > 0)
    starts, counts, peaks = _groups(timeline, rows, steady)
    if share_of_best:
        rows = rows[steady[rows] >= share_of_best * peaks.repeat(counts)]
        starts, counts, peaks = _groups(timeline, rows, steady)
    at_peak = np.flatnonzero(steady[rows] == peaks.repeat(counts))
    ties = at_peak.searchsorted(starts), at_peak.searchsorted(starts + counts)
    best = rows[at_peak[(ties[0] + ties[1] - 1) // 2]]
    lasting = counts >= timeline.rows_in(_SHORTEST)
    found = rows[starts], rows[starts + counts - 1], best, peaks
    return Stretches(*(column[lasting] for column in found))


def _steadied(timeline: Timeline, scores: Array) -> Array:
    """The mean score around each row. Rows beyond a run count as 0."""
    reach = timeline.rows_in(0.1)
    around = (np.fmax(timeline.shifted(scores, rows), 0) for rows in range(-reach, reach + 1))
    return sum(around, np.zeros_like(scores)) / (2 * reach + 1)


def _groups(timeline: Timeline, rows: Array, scores: Array) -> tuple[Array, Array, Array]:
    """Rows grouped by nearness in time: where each group starts, its size and its best score."""
    gaps = np.append(0, timeline.time[rows[1:]] - timeline.end[rows[:-1]])[: len(rows)]
    starts = starts_of(timeline.run[rows], (gaps > LONGEST_GAP).cumsum())
    return starts, np.diff(starts, append=len(rows)), np.maximum.reduceat(scores[rows], starts)
