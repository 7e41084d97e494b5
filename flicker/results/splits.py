"""Turning the tracks and times that a user gives into splits."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from flicker.errors import UsageError
from flicker.poses import Array
from flicker.results.edits import Edits

#: Times in tables are rounded, so a frame counts from this many seconds before its time.
_ROUNDING = 0.001


def split_at(
    edits: Edits, wanted: Any, frames: Mapping[str, Array], stored: Mapping[str, Array]
) -> Edits:
    """The edits with a split for each pair of a track and a time.

    A track is a number or a name, and means the tracks as they were before any of these splits.

    Args:
        stored: The columns `frame` and `track` of `people`, without edits.
    """
    pairs = list(wanted) if isinstance(wanted, Iterable) else [wanted]
    if not all(
        isinstance(p, tuple | list) and len(p) == 2 and isinstance(p[1], Real) for p in pairs
    ):
        raise UsageError("splits are given as tracks and seconds, like [(3, 12.5)]")
    tracks = edits.renumbered(stored["frame"], stored["track"])
    numbers = {*np.unique(stored["track"]).tolist(), *edits.splits}
    times, cuts = frames["time"][frames["index"].searchsorted(stored["frame"])], []
    for who, seconds in pairs:
        spans = {}
        for track in edits.shown(who, numbers):
            rows = np.flatnonzero(tracks == track)
            spans[track] = rows, times[rows].searchsorted(seconds - _ROUNDING)
        inside = {t: rows[after] for t, (rows, after) in spans.items() if 0 < after < len(rows)}
        if len(inside) > 1:
            choices = " or ".join(map(str, inside))
            raise UsageError(f"track {who} could be {choices} at that time; give its number")
        if not inside:
            message = f"track {who} is not seen both before {float(seconds):g} s and from then on"
            if len(spans) == 1:
                first, last = times[rows[[0, -1]]]
                message += f"; its frames are from {first:.2f} s to {last:.2f} s"
            raise UsageError(message)
        cuts += [(track, int(stored["frame"][row])) for track, row in inside.items()]
    for number, (track, frame) in enumerate(dict.fromkeys(cuts), max(numbers, default=0) + 1):
        edits = edits.split(track, frame, number)
    return edits
