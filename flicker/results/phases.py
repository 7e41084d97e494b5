"""Divides one wrist's path into stretches of movement, holds, rest, and time unseen.

Positions are complex numbers in torso heights, and times are in seconds. Everything here works on
the arrays of a single track, with a row for each processed frame.
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d, grey_opening, median_filter, rank_filter

from flicker.poses import Array
from flicker.results.motion import is_frequent, starts_of

#: The local frame rate is the median over this many frames, so one dropped frame doesn't change it.
_RATE_WINDOW = 5


class Phase(IntEnum):
    """What a hand does in a frame."""

    UNSEEN, REST, HOLD, MOVE = range(4)

    @property
    def label(self) -> str:
        """The phase's name in tables and tiers."""
        return self.name.lower()


@dataclass(frozen=True)
class PhaseSettings:
    """The thresholds of the division. `python -m benchmarks.movements fit` fits the first seven.

    Attributes:
        min_speed, min_speed_lifted: The speed from which a wrist without noise is moving: when it
            is as low as it gets, and when it is lifted by `full_lift`.
        min_pause: A shorter pause between two movements is a part of them.
        min_extent: A movement that stays within this distance, or three steps of jitter, is none.
        rest_radius: Still places within this distance of each other count as one.
        rest_dwell: A place where the wrist is still for this long in all is a resting place.
        min_dwell: A place where it is still for less than this is never the resting place.
        noise_factor: This multiple of the speed that noise alone gives is taken off the speed.
        smoothing: The standard deviation of the Gaussian that smooths velocities, then speeds.
        noise_window: The window over which the noise is measured.
        lift_window: A wrist counts as lifted if it comes down again within this time.
        rest_window: Resting places are sought this long before and after a still stretch.
        min_jump: A smaller step is never a jump.
        jump_ratio, jump_window: A jump is this many times the window's fourth largest step.
        max_speed: Any faster step is a jump too.
        max_stray: A wrist that jumps away and back within this time is unseen in between.
        max_gap: A wrist that is unsure for no longer than this still counts as seen.
        min_seen: A wrist that is seen for a shorter time is unseen.
    """

    min_speed: float = 0.4
    min_speed_lifted: float = 0.1
    full_lift: float = 0.4
    min_pause: float = 0.2
    min_extent: float = 0.15
    rest_radius: float = 0.15
    rest_dwell: float = 3.0
    min_dwell: float = 2.0
    noise_factor: float = 1.0
    smoothing: float = 0.06
    noise_window: float = 2.0
    lift_window: float = 8.0
    rest_window: float = 30.0
    min_jump: float = 0.12
    jump_ratio: float = 4.0
    jump_window: float = 0.32
    max_speed: float = 15.0
    max_stray: float = 1.0
    max_gap: float = 0.13
    min_seen: float = 0.3


class WristPath(NamedTuple):
    """A wrist in each frame of a track. Place and speed are against the trunk; NaN if unseen."""

    place: Array
    speed: Array
    phase: Array


def stretches(labels: Array) -> list[slice]:
    """The runs of equal labels."""
    starts = starts_of(labels).tolist()
    return [slice(*ends) for ends in zip(starts, [*starts[1:], len(labels)], strict=False)]


def divide(times: Array, step: float, paths: Array, settings: PhaseSettings) -> WristPath:
    """Find a wrist's speed and phase in each frame.

    A wrist moves only if it does so both against the trunk and in the picture. A pan or a walk
    fails the first test, and a hand that lies on a table while its owner sways fails the second.

    Args:
        times, step: Each frame's time, and the film's usual time between frames.
        paths: 2 x N: the wrist against the trunk, and in the picture. Both are NaN where unsure.
    """
    wrist, local_steps = _unseen(len(times)), _local_steps(times, step)
    # The filters count frames, so they run once for each rate that the track has.
    for local in np.unique(local_steps).tolist():
        if is_frequent(local):
            found = _moving_or_still(times, local, paths, settings)
            for column, values in zip(wrist, found, strict=True):
                np.copyto(column, values, where=local_steps == local)
    for rows in _holds(wrist.phase, wrist.place, times, local_steps, settings):
        wrist.phase[rows] = Phase.HOLD
    return wrist


def _unseen(count: int) -> WristPath:
    place, speed = np.full(count, complex(np.nan, np.nan)), np.full(count, np.nan)
    return WristPath(place, speed, np.full(count, Phase.UNSEEN, np.int8))


def _local_steps(times: Array, step: float) -> Array:
    """The time between frames around each frame. Those within an octave share one value."""
    intervals = np.maximum(np.diff(times, append=times[-1] + step), step / 16)
    intervals = median_filter(intervals, min(_RATE_WINDOW, len(times)), mode="mirror")
    octaves, steps = np.log2(intervals / step).round(), np.full(len(times), step)
    for octave in np.unique(octaves[octaves != 0]):
        steps[octaves == octave] = np.median(intervals[octaves == octave])
    return steps


def _moving_or_still(times: Array, step: float, paths: Array, settings: PhaseSettings) -> WristPath:
    """`divide` for frames that are `step` apart, with every still frame called rest."""
    paths = np.where(_strays(paths[0], step, settings), np.nan, paths)
    paths = _bridged(paths, times, round(settings.max_gap / step))
    place, speed, phase = _unseen(len(times))
    for rows in _runs(np.isfinite(paths[0])):
        if rows.stop - rows.start >= max(round(settings.min_seen / step), 2):
            place[rows] = paths[0, rows]
            speed[rows], moving = _movement(paths[:, rows], times[rows], step, settings)
            phase[rows] = np.where(moving, Phase.MOVE, Phase.REST)
    return WristPath(place, speed, phase)


def _runs(mask: Array) -> list[slice]:
    return [rows for rows in stretches(mask) if mask[rows.start]]


def _inner_runs(mask: Array) -> list[slice]:
    return [rows for rows in _runs(mask) if rows.start > 0 and rows.stop < len(mask)]


def odd_frames(seconds: float, step: float) -> int:
    """The odd number of frames nearest to a duration."""
    return 2 * round(seconds / step / 2) + 1


def _jumps(steps: Array, step: float, settings: PhaseSettings) -> Array:
    """Which steps are too sudden for a hand, which takes several frames to speed up and stop.

    At a low frame rate a whole movement can fit in one step, so none is a jump.
    """
    lengths, size = np.nan_to_num(abs(steps)), odd_frames(settings.jump_window, step)
    if size < 5 or not len(steps):
        return np.zeros(len(steps), bool)
    usual = rank_filter(lengths, -3 if size < 9 else -4, size, mode="constant")
    longest = np.minimum(settings.jump_ratio * usual, settings.max_speed * step)
    return lengths > np.maximum(settings.min_jump, longest)


def _strays(path: Array, step: float, settings: PhaseSettings) -> Array:
    """The frames between a jump and a second jump that soon undoes it."""
    steps, astray = np.diff(path), np.zeros(len(path), bool)
    jumps, back = np.flatnonzero(_jumps(steps, step, settings)), -1
    for number, away in enumerate(jumps):
        if away > back:
            later = jumps[number + 1 : jumps.searchsorted(away + settings.max_stray / step)]
            undoing = later[abs(steps[later] + steps[away]) < abs(steps[away]) / 2]
            if len(undoing):
                back = undoing[0]
                astray[away + 1 : back + 1] = True
    return astray


def _bridged(paths: Array, times: Array, longest: int) -> Array:
    """Paths with their gaps of up to `longest` frames filled from the nearer end.

    A straight line would turn a jump across the gap into a smooth movement.
    """
    for gap in _inner_runs(np.isnan(paths[0])):
        if gap.stop - gap.start <= longest:
            before, after = gap.start - 1, gap.stop
            is_early = times[gap] - times[before] < times[after] - times[gap]
            paths[:, gap] = paths[:, np.where(is_early, before, after)]
    return paths


def _movement(
    paths: Array, times: Array, step: float, settings: PhaseSettings
) -> tuple[Array, Array]:
    """The speed in each frame of an unbroken sighting, and whether the wrist is moving."""

    def smooth(series: Array) -> Array:
        return gaussian_filter1d(series, settings.smoothing / step, mode="reflect")

    def at_frames(of_steps: Array) -> Array:
        padded = np.concatenate([of_steps[:1], of_steps, of_steps[-1:]])
        return (padded[1:] + padded[:-1]) / 2

    steps, seconds = np.diff(paths), np.maximum(smooth(np.diff(times)), step / 10)
    steps[:, _jumps(steps[0], step, settings)] = 0
    steady = smooth(steps)
    speeds = abs(steady) / seconds
    size = min(odd_frames(settings.noise_window, step), len(seconds))
    jitter = median_filter(abs(steps - steady).min(0), size, mode="reflect")
    noise = jitter / step * _noise_gain(settings.smoothing / step)

    height = smooth(paths[0].imag)
    lift = height - grey_opening(height, odd_frames(settings.lift_window, step), mode="nearest")
    limits = settings.min_speed, settings.min_speed_lifted
    threshold = np.interp(lift, (0, settings.full_lift), limits)
    moving = at_frames(smooth(speeds.min(0)) - settings.noise_factor * noise) > threshold
    for pause in _inner_runs(~moving):
        moving[pause] = (pause.stop - pause.start) * step < settings.min_pause
    route = np.pad(steady.cumsum(1), ((0, 0), (1, 0)))
    least_extent = np.maximum(settings.min_extent, 3 * at_frames(jitter))
    for rows in _runs(moving):
        around = route[:, max(rows.start - 1, 0) : rows.stop + 1]
        extent = np.hypot(np.ptp(around.real, 1), np.ptp(around.imag, 1)).min()
        moving[rows] = extent >= least_extent[rows].mean()
    return at_frames(speeds[0]), moving


@lru_cache
def _noise_gain(sigma: float) -> float:
    """The fraction of the steps of white noise that is left after smoothing by `sigma` frames."""
    impulse = np.pad([1.0], int(4 * sigma) + 2)
    return float(np.linalg.norm(np.diff(gaussian_filter1d(impulse, sigma))) / np.sqrt(2))


def _holds(
    phase: Array, place: Array, times: Array, steps: Array, settings: PhaseSettings
) -> list[slice]:
    """The still stretches that are holds: next to a movement, and above the resting place.

    A stretch's dwell is the time that the wrist is still near its place. The resting place is the
    one with the longest dwell, and so is any with a dwell of `rest_dwell`. For a wrist that dwells
    nowhere, as in a short shot, the lowest place that it reaches stands in.
    """
    stills = _runs(phase == Phase.REST)
    places = np.array([place[rows].mean() for rows in stills])
    starts = np.array([times[rows.start] for rows in stills])
    lengths = np.array([steps[rows].sum() for rows in stills])
    firsts = (starts + lengths).searchsorted(starts - settings.rest_window)
    stops = starts.searchsorted(starts + lengths + settings.rest_window)
    nearby = [slice(*ends) for ends in zip(firsts, stops, strict=True)]
    dwells = np.array(
        [
            lengths[others][abs(places[others] - here) < settings.rest_radius].sum()
            for here, others in zip(places, nearby, strict=True)
        ]
    )
    holds = []
    for rows, length, here, dwell, others in zip(
        stills, lengths, places, dwells, nearby, strict=True
    ):
        beside_movement = Phase.MOVE in phase[max(rows.start - 1, 0) : rows.stop + 1]
        if length < settings.min_pause or not beside_movement or dwell >= settings.rest_dwell:
            continue
        if dwells[others].max() >= settings.min_dwell:
            home = places[others][dwells[others].argmax()]
        else:
            reach = round(settings.lift_window / 2 / steps[rows.start])
            around = place[max(rows.start - reach, 0) : rows.stop + reach]
            home = around[np.nanargmin(around.imag)]
        if abs(here - home) >= settings.rest_radius and here.imag > home.imag:
            holds.append(rows)
    return holds
