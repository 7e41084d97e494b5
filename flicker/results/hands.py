"""Follows both wrists through each track, relative to a trunk whose size and tilt are steadied."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter

from flicker.poses import MIN_CONFIDENCE, Array
from flicker.results.motion import Bodies, frame_step, require_hand_rate
from flicker.results.phases import PhaseSettings, divide, odd_frames, stretches
from flicker.results.shots import frame_ends
from flicker.skeleton import SHOULDERS, WRISTS

SIDES = ("left", "right")
_INPUTS = ("frame", "track", "torso", "angle", "joints_raw", "confidence")
#: The trunk's size, tilt and facing direction are medians over this many seconds.
_TRUNK_WINDOW = 0.8
_SETTINGS = PhaseSettings()


class Hand(NamedTuple):
    """One hand of one track, in each processed frame from the track's first to its last.

    Attributes:
        frames: Those frames' rows in `frames`.
        rows: Each frame's row in `people`, or -1 if the track is out of sight.
        place: The wrist in torso heights from the neck, as a complex number. The real axis points
            to the person's left and the imaginary axis up the trunk. NaN where it is unseen.
        speed: Its speed against the trunk, in torso heights a second. NaN where it is unseen.
        phase: Its `Phase`.
    """

    track: int
    side: str
    frames: slice
    rows: Array
    place: Array
    speed: Array
    phase: Array


class TimedHand(NamedTuple):
    """A hand, with the times at which each of its frames begins and ends."""

    hand: Hand
    start: Array
    end: Array


class _Results(Protocol):
    """The part of `Results` that is read here."""

    path: Path

    def read(self, group: str, names: Iterable[str] = ()) -> Mapping[str, Array]: ...


def hands_of(results: _Results, tracks: Sequence[int] | None = None) -> list[TimedHand]:
    """The hands of some or all tracks. Raises if too few frames a second were processed."""
    frames, people = results.read("frames"), results.read("people", _INPUTS)
    require_hand_rate(frames["time"], results.path)
    if tracks is not None:
        chosen = np.isin(people["track"], tracks)
        people = {name: column[chosen] for name, column in people.items()}
    ends = frame_ends(frames, results.read("shots"))
    return [
        TimedHand(hand, frames["time"][hand.frames], ends[hand.frames])
        for hand in follow_hands(frames, people)
    ]


def follow_hands(
    frames: Mapping[str, Array], people: Mapping[str, Array], settings: PhaseSettings = _SETTINGS
) -> Iterator[Hand]:
    """Yield the left and then the right hand of each track. A single picture has none.

    It reads the joints before smoothing, in which the noise can still be measured.
    """
    step, order = frame_step(frames["time"]), people["track"].argsort(kind="stable")
    for part in stretches(people["track"][order]) if step else ():
        own = order[part]
        frame_rows = frames["index"].searchsorted(people["frame"][own])
        span, seen = slice(frame_rows[0], frame_rows[-1] + 1), frame_rows - frame_rows[0]
        rows = np.full(seen[-1] + 1, -1)
        rows[seen] = own
        with np.errstate(all="ignore"):  # unsure joints are NaN
            bodies = Bodies(people, own, "joints_raw")
            wrists, left_sign = _wrists(bodies, frames["height"][frame_rows], step)
        for side, wrist in zip(SIDES, wrists, strict=True):
            paths = np.full((2, len(rows)), complex(np.nan, np.nan))
            paths[:, seen] = wrist
            place, speed, phase = divide(frames["time"][span], step, paths, settings)
            place.real *= left_sign[seen.searchsorted(np.arange(len(rows)))]
            yield Hand(int(people["track"][own[0]]), side, span, rows, place, speed, phase)


def _wrists(bodies: Bodies, heights: Array, step: float) -> tuple[list[Array], Array]:
    """Each wrist's two paths, as `divide` takes them, and the sign that makes the left positive."""
    size = min(odd_frames(_TRUNK_WINDOW, step), len(heights))

    def steadied(series: Array) -> Array:
        return gaussian_filter1d(median_filter(series, size, mode="reflect"), size / 6)

    spine = np.nan_to_num(bodies.spine / heights)  # a film's frames may change their size
    length = steadied(abs(spine)) * heights
    upright = 1j * np.exp(-1j * steadied(np.unwrap(np.angle(spine)))) / length
    has_trunk = np.maximum(*map(bodies.confidence, SHOULDERS)) >= MIN_CONFIDENCE
    has_trunk &= abs(spine) > 0
    wrists = []
    for offset in map(bodies.offset, WRISTS):
        known = has_trunk & np.isfinite(offset)
        steps = np.diff((bodies.neck + offset)[known], prepend=0) / length[known]
        paths = np.full((2, len(known)), complex(np.nan, np.nan))
        paths[:, known] = (offset * upright)[known], steps.cumsum()
        wrists.append(paths)
    return wrists, np.where(steadied(bodies.left_sign) < 0, -1, 1)
