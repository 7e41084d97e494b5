"""A film's people as series in time, with their joints in the body's own frame."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from flicker.poses import MIN_CONFIDENCE, Array, box_height
from flicker.skeleton import SHOULDERS

#: A track that is out of sight for longer, in seconds, is broken into runs.
LONGEST_GAP = 0.5


def frame_step(times: Array) -> float:
    """The usual seconds from one processed frame to the next; 0 for a single picture."""
    return float(np.median(np.diff(times))) if len(times) > 1 else 0.0


def starts_of(*labels: Array) -> Array:
    """The first row, and those in which any of these columns differs from the row before."""
    changed = np.any([column[1:] != column[:-1] for column in labels], axis=0)
    return np.flatnonzero(np.append(True, changed)[: len(labels[0])])


class Timeline:
    """The rows of `people` put in order of track and time, which all series here follow.

    Attributes:
        order: The row of `people` that each is.
        frame_rows: The row of `frames` that each is in.
        track, time, end: Its track, and when its frame begins and ends.
        run: A number that rows share if they are of one track with no long gap between them.
        step: As `frame_step`.
    """

    def __init__(
        self, frames: Mapping[str, Array], people: Mapping[str, Array], frame_ends: Array
    ) -> None:
        self.order = people["track"].argsort(kind="stable")
        self.frame_rows = frames["index"].searchsorted(people["frame"])[self.order]
        self.track, self.time = people["track"][self.order], frames["time"][self.frame_rows]
        self.end, self.step = frame_ends[self.frame_rows], frame_step(frames["time"])
        breaks = (np.diff(self.track) != 0) | (self.time[1:] - self.end[:-1] > LONGEST_GAP)
        self.run = np.append(0, breaks.cumsum())[: len(self.order)].astype(np.int32)

    def rows_in(self, seconds: float) -> int:
        """About how many rows make up so much time."""
        return round(seconds / max(self.step, 1e-3)) if self.step else 0

    def shifted(self, series: Array, rows: int) -> Array:
        """A series as it is so many rows later, or earlier if negative. NaN beyond the run."""
        here, there = slice(0, -abs(rows) or None), slice(abs(rows), None)
        here, there = (here, there) if rows >= 0 else (there, here)
        moved = np.full_like(series, np.nan)
        np.copyto(moved[here], series[there], where=self.run[here] == self.run[there])
        return moved

    def extreme(self, pick: np.ufunc, series: Array, seconds: float) -> Array:
        """By `np.fmin` or `np.fmax`, a series' extreme over the next seconds, or the last."""
        reach, covered = self.rows_in(abs(seconds)), 0
        while covered < reach:
            rows = min(covered + 1, reach - covered)
            series = pick(series, self.shifted(series, rows if seconds > 0 else -rows))
            covered += rows
        return series

    def mean(self, series: Array, seconds: float) -> Array:
        """A series' mean from so many seconds before each row to as many after. NaN stays NaN.

        Rows count in pairs on either side, so that a steady trend is kept up to the run's ends.
        """
        total, count = series.copy(), np.ones(len(series), np.float32)
        for rows in range(1, self.rows_in(seconds) + 1):
            pair = self.shifted(series, rows) + self.shifted(series, -rows)
            known = ~np.isnan(pair)
            np.add(total, pair, out=total, where=known)
            count += 2 * known
        return total / count


class Bodies:
    """Poses as complex numbers in torsos from the neck: real towards their left, imaginary up.

    So a pose is the same wherever it is, however large, whichever way up, and from front or back.

    Attributes:
        neck, spine: In pixels as x + iy: where the neck is, and the way to it from the hips.
    """

    def __init__(self, people: Mapping[str, Array], order: Array, joints: str = "joints") -> None:
        points = np.ascontiguousarray(people[joints], np.float32).view(np.complex64)[..., 0]
        self._points, self._confidence, self._order = points, people["confidence"], order
        left, right = (points[:, side][order] for side in SHOULDERS)
        self.neck, self._across = (left + right) / 2, left - right
        size, angle = box_height(people["torso"])[order], people["angle"][order]
        self.spine = np.where(size > 0, size, np.nan) * (np.sin(angle) - 1j * np.cos(angle))

    @cached_property
    def _to_body(self) -> tuple[Array, Array]:
        """The factor that makes the spine `1j`, and the sign that makes their left positive."""
        factor = 1j / self.spine
        return factor, np.where((self._across * factor).real > 0, np.float32(1), np.float32(-1))

    def confidence(self, joint: int) -> Array:
        """A joint's confidences."""
        return self._confidence[:, joint][self._order]

    def offset(self, joint: int) -> Array:
        """From the neck to a joint in the picture, in pixels; NaN where the joint is unsure."""
        offsets = self._points[:, joint][self._order] - self.neck
        offsets[self.confidence(joint) < MIN_CONFIDENCE] = complex(np.nan, np.nan)
        return offsets

    def place(self, joint: int) -> Array:
        """A joint's places in the body's frame; NaN where it is unsure."""
        factor, sign = self._to_body
        places = self.offset(joint) * factor
        places.real *= sign
        return places
