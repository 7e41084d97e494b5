"""Shot boundary detection from the stored measurements of each frame.

Repeated frames are dropped first, so that converting a film to a higher rate keeps its shots.
`cuts` then finds sudden changes, and `gradual` finds dissolves, wipes and fades.
"""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array
from flicker.results.layout import TRANSITIONS
from flicker.tracking.shots import gradual
from flicker.tracking.shots.cuts import find_cuts
from flicker.tracking.shots.outlines import BLANK, Outlines

CUT, DISSOLVE, FADE, WIPE = map(TRANSITIONS.index, ("cut", "dissolve", "fade", "wipe"))

#: A frame is a repeat if its change is below `_MAX_REPEAT_CHANGE`, and below this share of changes
#: within `_MAX_HOLD` seconds on both sides. Compression makes repeats inexact.
_REPEAT_SHARE, _MAX_REPEAT_CHANGE, _MAX_HOLD = 0.3, 0.06, 0.3
#: A cut within this many seconds of a gradual transition is taken as a part of it.
_MIN_GAP = 0.3


def find_transitions(frames: Array) -> tuple[Array, Array]:
    """Find where shots begin in consecutive `FRAME_ROW`s.

    Returns:
        For each frame, the kind of transition that begins a shot there, or 0; and whether the frame
        mixes two shots, in the middle of a dissolve or a wipe.
    """
    is_new, film = without_repeats(frames)
    kinds, mixed = np.zeros(len(film.times), np.uint8), np.zeros(len(film.times), bool)
    wipes = gradual.find_wipes(film, gradual.WIPE)
    for kind, found in ((WIPE, wipes), (DISSOLVE, gradual.find_dissolves(film, gradual.DISSOLVE))):
        for middle, rows in found:
            if not mixed[rows].any():
                kinds[middle], mixed[rows] = kind, True
    kinds[gradual.find_fades(film)] = FADE
    taken = film.times[(kinds > 0) | mixed]
    for row in find_cuts(film):
        if not (abs(taken - film.times[row]) < _MIN_GAP).any() and not _ends_fade_out(film, row):
            kinds[row] = CUT
    shown = is_new.cumsum() - 1
    return kinds[shown] * is_new, mixed[shown]


def shows_anything(frames: Array) -> Array:
    """Whether each frame is more than a blank."""
    return Outlines.of(frames).strengths > BLANK


def without_repeats(frames: Array) -> tuple[Array, Outlines]:
    """Whether each frame differs from the one before, and the outlines of those that do."""
    times, changes = frames["time"].astype(np.float64), np.nan_to_num(frames["change"])
    is_new = ~_repeats(times, changes.astype(np.float64))
    return is_new, Outlines.of(frames[is_new])


@kernel
def _repeats(times: Array, changes: Array) -> Array:
    repeats = np.zeros(len(times), np.bool_)
    for row in range(1, len(times) - 1):
        if changes[row] < _MAX_REPEAT_CHANGE:
            least = changes[row] / _REPEAT_SHARE
            before, earlier_hold = _holds(times, changes, row, -1, least)
            after, later_hold = _holds(times, changes, row, 1, least)
            # Repeats come in a rhythm. A picture that is held much longer is a still moment.
            regular = max(earlier_hold, later_hold) > 0.4 * (before + after)
            repeats[row] = before > 0 and after > 0 and regular
    return repeats


@kernel
def _holds(
    times: Array, changes: Array, row: int, direction: int, least: float
) -> tuple[float, float]:
    """The seconds to the next change above `least`, and from there to a similar one; 0 if none."""
    first, other, since = 0.0, row + direction, times[row]
    while 0 <= other < len(times) and abs(times[other] - since) <= _MAX_HOLD:
        if changes[other] > least:
            if first:
                return first, abs(times[other] - since)
            first, since = abs(times[other] - since), times[other]
            least = max(least, _REPEAT_SHARE * changes[other])
        other += direction
    return first, 0.0


def _ends_fade_out(film: Outlines, row: int) -> bool:
    """Whether a frame is blank, and the one before has already lost most of the picture."""
    recent = film.strengths[film.times.searchsorted(film.times[row] - gradual.MAX_LENGTH) : row + 1]
    return bool(film.strengths[row] < BLANK and film.strengths[row - 1] < recent.max() / 4)
