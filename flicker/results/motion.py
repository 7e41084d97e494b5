"""Tracks as time series, and joints in body coordinates."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

import numpy as np

from flicker.errors import FlickerError
from flicker.poses import MIN_CONFIDENCE, Array, box_height
from flicker.skeleton import SHOULDERS

#: A track that is out of sight for more than this many seconds is split into runs.
LONGEST_GAP = 0.5
#: With fewer processed frames a second, a hand's whole movement can fall between two of them.
_MIN_RATE = 4
#: A figure about a person must rest on this share of their screen time, or on this many seconds.
_ENOUGH_SHARE, _ENOUGH_SECONDS = 0.25, 10.0


def frame_step(times: Array) -> float:
    """The median time between processed frames, in seconds; 0 for a single picture."""
    return float(np.median(np.diff(times))) if len(times) > 1 else 0.0


def is_frequent(step: float) -> bool:
    """Whether frames that are `step` seconds apart are frequent enough to follow hands."""
    return step * _MIN_RATE <= 1.01


def require_hand_rate(times: Array, path: Path) -> None:
    """Raise if the results at `path` have too few processed frames a second to follow hands."""
    if not is_frequent(step := frame_step(times)):
        raise FlickerError(
            f"{path}: has {1 / step:.3g} processed frames a second, and following hands needs "
            f"{_MIN_RATE}; if the film has more, run it with a smaller --every"
        )


def is_representative(seconds: float, screen_time: float) -> bool:
    """Whether a measurement over `seconds` can stand for a person's whole screen time."""
    return seconds > 0 and seconds >= min(_ENOUGH_SHARE * screen_time, _ENOUGH_SECONDS)


def starts_of(*labels: Array) -> Array:
    """The first row of each run of rows in which all of these columns are constant."""
    changed = np.any([column[1:] != column[:-1] for column in labels], axis=0)
    return np.flatnonzero(np.append(True, changed)[: len(labels[0])])


class Timeline:
    """The rows of `people`, sorted by track and then time. A series has one value for each.

    Attributes:
        order: The index of each row in `people`.
        frame_rows: The index of each row's frame in `frames`.
        track, frame: Each row's track, and its frame's index in the film.
        time, end: The times at which its frame begins and ends.
        run: Each row's run. A run is a part of one track without a long gap.
        step: The film's `frame_step`.
    """

    def __init__(
        self, frames: Mapping[str, Array], people: Mapping[str, Array], frame_ends: Array
    ) -> None:
        self.order = people["track"].argsort(kind="stable")
        self.frame_rows = frames["index"].searchsorted(people["frame"])[self.order]
        self.track, self.time = people["track"][self.order], frames["time"][self.frame_rows]
        self.frame = people["frame"][self.order]
        self.end, self.step = frame_ends[self.frame_rows], frame_step(frames["time"])
        breaks = (np.diff(self.track) != 0) | (self.time[1:] - self.end[:-1] > LONGEST_GAP)
        self.run = np.append(0, breaks.cumsum())[: len(self.order)].astype(np.int32)

    def rows_in(self, seconds: float) -> int:
        """The number of processed frames in a duration, rounded."""
        return round(seconds / max(self.step, 1e-3)) if self.step else 0

    def shifted(self, series: Array, rows: int) -> Array:
        """Each row's value `rows` rows later (earlier if negative); NaN outside its run."""
        here, there = slice(0, -abs(rows) or None), slice(abs(rows), None)
        here, there = (here, there) if rows >= 0 else (there, here)
        moved = np.full_like(series, np.nan)
        np.copyto(moved[here], series[there], where=self.run[here] == self.run[there])
        return moved

    def mean(self, series: Array, seconds: float) -> Array:
        """The moving mean over `seconds` before and after each row. NaN stays NaN.

        A neighbour counts only together with its counterpart on the other side. The window is
        therefore always centred, and a linear trend is preserved up to the ends of a run.
        """
        total, count = series.copy(), np.ones(len(series), np.float32)
        for rows in range(1, self.rows_in(seconds) + 1):
            pair = self.shifted(series, rows) + self.shifted(series, -rows)
            known = ~np.isnan(pair)
            np.add(total, pair, out=total, where=known)
            count += 2 * known
        return total / count


class Bodies:
    """Poses in body coordinates, which don't depend on position, size, tilt or facing direction.

    A point is a complex number in torso heights from the neck. The real axis points to the person's
    left, and the imaginary axis from the hips to the neck.

    Args:
        order: The rows of `people` to use.
        joints: The name of the column that holds the joints.

    Attributes:
        neck, spine: The neck's position and the vector from the hips to it, in pixels as x + iy.
    """

    def __init__(self, people: Mapping[str, Array], order: Array, joints: str = "joints") -> None:
        points = np.ascontiguousarray(people[joints], np.float32).view(np.complex64)[..., 0]
        self._points, self._confidence, self._order = points, people["confidence"], order
        self._people, self._joints = people, joints
        left, right = (points[:, side][order] for side in SHOULDERS)
        self.neck, self._across = (left + right) / 2, left - right
        size, angle = box_height(people["torso"])[order], people["angle"][order]
        self.spine = np.where(size > 0, size, np.nan) * (np.sin(angle) - 1j * np.cos(angle))

    @cached_property
    def _to_body(self) -> tuple[Array, Array]:
        """The factor that maps the spine to `1j`, and the sign that makes the left positive."""
        factor = 1j / self.spine
        return factor, np.where((self._across * factor).real > 0, np.float32(1), np.float32(-1))

    def rows(self, rows: Array) -> Bodies:
        """Some of these poses."""
        return Bodies(self._people, self._order[rows], self._joints)

    @property
    def left_sign(self) -> Array:
        """1 where the person's left is on the right of the upright picture, and else -1."""
        return self._to_body[1]

    def confidence(self, joint: int) -> Array:
        """A joint's confidence in each pose."""
        return self._confidence[:, joint][self._order]

    @property
    def score(self) -> Array:
        """Each pose's score of being a person."""
        return self._people["score"][self._order]

    def offset(self, joint: int) -> Array:
        """The vector from the neck to a joint, in pixels; NaN where its confidence is low."""
        offsets = self._points[:, joint][self._order] - self.neck
        offsets[self.confidence(joint) < MIN_CONFIDENCE] = complex(np.nan, np.nan)
        return offsets

    def place(self, joint: int) -> Array:
        """A joint's position in body coordinates; NaN where its confidence is low."""
        factor, sign = self._to_body
        places = self.offset(joint) * factor
        places.real *= sign
        return places
