"""Turns a score for every pose into the stretches of tracks that are hits."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from flicker.poses import Array
from flicker.results.motion import LONGEST_GAP, Timeline, starts_of

#: A gesture that lasts fewer seconds is taken for an error of the pose model.
_SHORTEST = 0.12
#: A peak lasts while the score stays above this fraction of its maximum.
_SHARE_OF_PEAK = 0.85


class Stretches(NamedTuple):
    """The first, last and best row of each stretch of a timeline, and its score."""

    first: Array
    last: Array
    best: Array
    score: Array


def held_stretches(timeline: Timeline, scores: Array) -> Stretches:
    """The stretches in which the score stays above 0, rated by their best fifth of a second."""
    scores = np.fmax(scores, 0)
    found, counts = _joined(timeline, np.flatnonzero(scores), _moving_mean(timeline, scores))
    return Stretches(*(column[counts >= timeline.rows_in(_SHORTEST)] for column in found))


def peak_stretches(timeline: Timeline, scores: Array, least: float) -> Stretches:
    """The stretches around each peak of at least `least`, however brief."""
    rows = np.flatnonzero(scores >= least)
    wide, counts = _joined(timeline, rows, scores)
    near_peak = scores[rows] >= _SHARE_OF_PEAK * wide.score.repeat(counts)
    return _joined(timeline, rows[near_peak], scores)[0]


def _moving_mean(timeline: Timeline, scores: Array) -> Array:
    """The mean score around each row. Rows beyond a run count as 0."""
    reach = timeline.rows_in(0.1)
    around = (np.fmax(timeline.shifted(scores, rows), 0) for rows in range(-reach, reach + 1))
    return sum(around, np.zeros_like(scores)) / (2 * reach + 1)


def _joined(timeline: Timeline, rows: Array, scores: Array) -> tuple[Stretches, Array]:
    """Group rows into stretches, bridging short gaps. Also returns each stretch's row count."""
    gaps = np.append(0, timeline.time[rows[1:]] - timeline.end[rows[:-1]])[: len(rows)]
    starts = starts_of(timeline.run[rows], (gaps > LONGEST_GAP).cumsum())
    counts, peaks = np.diff(starts, append=len(rows)), np.maximum.reduceat(scores[rows], starts)
    at_peak = np.flatnonzero(scores[rows] == peaks.repeat(counts))
    middle = (at_peak.searchsorted(starts) + at_peak.searchsorted(starts + counts) - 1) // 2
    return Stretches(rows[starts], rows[starts + counts - 1], rows[at_peak[middle]], peaks), counts
