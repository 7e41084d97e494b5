"""The pass over a film's stored rows: shots, tracks, ghosts and smoothing.

No worker can share it, so it goes by arrays of many frames. It holds about a thousand at a time,
and 20 bytes for each frame of the film to find the cuts.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np

from flicker.pipeline.segments import FRAME_ROW, PERSON_ROW, Rows
from flicker.poses import Array, box_height
from flicker.results.layout import cuts_only
from flicker.results.writer import ResultsWriter
from flicker.tracking.smoothing import smooth_tracks
from flicker.tracking.tracker import MAX_GAP, Tracker
from flicker.video.shots import find_cuts

#: Someone seen once is a ghost only if another frame of the shot, this close, lacks them.
_GHOST_SECONDS = 0.25
_SEGMENTS_AT_A_TIME = 128


class _Stretch(NamedTuple):
    """Consecutive processed frames with their shots, and their people with their tracks."""

    frames: Array
    shots: Array
    people: Array
    tracks: Array

    def since(self, row: int) -> _Stretch:
        """The part from this row of `frames` on."""
        first = self.people["frame"].searchsorted(self.frames["index"][row])
        return _Stretch(
            self.frames[row:], self.shots[row:], self.people[first:], self.tracks[first:]
        )


def finish(stored: Callable[[], Iterable[Rows]], writer: ResultsWriter, *, smoothing: bool) -> None:
    """Write the results of a film. `stored` gives its rows afresh each time it is called."""
    ghosts = np.empty(0, np.int64)
    for held, ready in _windows(_tracked(iter(stored()), _first_frames_of_shots(stored()))):
        frames = _columns(held.frames[ready])
        shots = held.shots[ready]
        writer.append("frames", frames | {"shot": shots, "transition": cuts_only(shots)})
        writer.append("timings", frames)
        places = held.frames["index"].searchsorted(held.people["frame"])
        rows = np.arange(*places.searchsorted([ready.start, ready.stop]))
        is_ghost = _are_ghosts(held, places)[rows]
        ghosts, rows = np.append(ghosts, held.tracks[rows[is_ghost]]), rows[~is_ghost]
        rows = rows[np.lexsort([held.tracks[rows], places[rows]])]
        people, tracks = _columns(held.people[rows]), held.tracks[rows]
        people |= {"track": tracks - ghosts.searchsorted(tracks), "joints_raw": people["joints"]}
        if smoothing:
            people["joints"] = _smoothed(held, places)[rows]
        writer.append("people", people)


def warm_up() -> None:
    """Compile or load the kernels."""
    frames, people = np.zeros(2, FRAME_ROW), np.zeros(2, PERSON_ROW)
    frames["index"] = people["frame"] = frames["time"] = 0, 1
    frames["selected"], people["torso"] = True, (0, 0, 2, 3)
    for stretch in _tracked(iter([Rows(frames, people)]), np.empty(0)):
        _smoothed(stretch, np.arange(2))


def _columns(rows: Array) -> dict[str, Array]:
    return {name: rows[name] for name in rows.dtype.names or ()}


def _first_frames_of_shots(stored: Iterable[Rows]) -> Array:
    indices, measured = bytearray(), bytearray()
    for rows in stored:
        indices += rows.frames["index"].tobytes()
        measured += rows.frames["changes"].tobytes()
    found = np.frombuffer(indices, "<i8")
    return np.asarray(found[find_cuts(np.frombuffer(measured, "<f4").reshape(len(found), -1))])


def _tracked(stored: Iterator[Rows], cuts: Array) -> Iterator[_Stretch]:
    """The processed frames. Each is charged with the decoding of those passed over before it."""
    tracker, current, unpaid = Tracker(), 0, 0.0
    while batch := list(itertools.islice(stored, _SEGMENTS_AT_A_TIME)):
        joined = Rows.joined(batch)
        frames, people = joined.frames, joined.people
        spent = unpaid + frames["decode"].cumsum(dtype=np.float64)
        processed = frames["selected"] & ~frames["failed"]
        frames, unpaid = frames[processed], spent[-1] - spent[processed].max(initial=0)
        if not len(frames):
            continue
        frames["decode"] = np.diff(spent[processed], prepend=0)
        shots = cuts.searchsorted(frames["index"], "right")
        bounds = itertools.pairwise([0, *people["frame"].searchsorted(frames["index"], "right")])
        torsos, looks, tracks = people["torso"], people["look"], list[int]()
        for (first, last), shot, time in zip(bounds, shots, frames["time"].tolist(), strict=True):
            if shot != current:
                tracker.forget()
                current = shot
            tracks += tracker.follow(torsos[first:last], looks[first:last], time)
        yield _Stretch(frames, shots, people, np.array(tracks, np.int64))


def _windows(stretches: Iterator[_Stretch]) -> Iterator[tuple[_Stretch, slice]]:
    """Slices that cover the frames, each in a stretch that reaches past `MAX_GAP` on both sides."""
    held, done = next(stretches, None), 0
    if held is None:
        return
    for stretch in stretches:
        times = held.frames["time"]
        ready = int(times.searchsorted(times[-1] - MAX_GAP))
        yield held, slice(done, ready)
        first = max(int(times.searchsorted(times[ready] - MAX_GAP)) - 1, 0)
        held = _Stretch(*map(np.concatenate, zip(held.since(first), stretch, strict=True)))
        done = ready - first
    yield held, slice(done, len(held.frames))


def _are_ghosts(held: _Stretch, places: Array) -> Array:
    """For each person, whether they are a ghost. `places` are the rows of their frames."""
    close = (np.diff(held.frames["time"]) <= _GHOST_SECONDS) & (np.diff(held.shots) == 0)
    watched = np.append(close, False) | np.append(False, close)
    _, owners, sightings = np.unique(held.tracks, return_inverse=True, return_counts=True)
    return np.asarray(watched[places] & (sightings[owners] == 1))


def _smoothed(held: _Stretch, places: Array) -> Array:
    """Everyone's smoothed joints."""
    order, people = held.tracks.argsort(kind="stable"), held.people
    joints = np.empty_like(people["joints"])
    joints[order] = smooth_tracks(
        held.tracks[order],
        held.frames["time"][places[order]],
        people["joints"][order],
        people["confidence"][order],
        box_height(people["torso"][order]).astype(np.float64),
    )
    return joints
