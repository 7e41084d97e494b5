"""From a stream's timestamps to seconds since the first frame."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import TypeAlias

ClockState: TypeAlias = tuple[float | None, float | None, float]

#: Timestamps have restarted if they step back this many seconds, or in a broadcast leap this far.
_RESTART, _BROADCAST_LEAP = 1.0, 10.0
#: A shorter duration, in seconds, is a placeholder: FFmpeg gives one tick where it knows none.
_MIN_DURATION = 1e-3


class Clock:
    """Gives times that start at 0 and always rise, bridging missing and restarted timestamps.

    Args:
        unit: The length of a timestamp's tick, in seconds.
        rate: The frames a second to assume where neither timestamp nor duration is known.
        broadcast: Whether a long leap ahead is a restart, and not a pause.
    """

    def __init__(self, unit: Fraction, rate: float, broadcast: bool) -> None:
        (self._seconds, self._ticks), self._usual_step = unit.as_integer_ratio(), 1 / rate
        self._longest_leap = _BROADCAST_LEAP if broadcast else math.inf
        self.restore((None, None, 0.0))

    @property
    def origin(self) -> float:
        """The timestamp, in seconds, that stands for time 0. It moves when timestamps restart."""
        return self._origin or 0.0

    def state(self) -> ClockState:
        """The state that `restore` takes to continue from this frame."""
        return self._origin, self._previous, self._step

    def restore(self, state: ClockState) -> None:
        """Continue from a saved `state`."""
        self._origin, self._previous, self._step = state

    def tick(self, timestamp: int | None, duration: int) -> float:
        """The time of the next frame, from its timestamp and duration in ticks."""
        seconds = expected = (self._previous or 0.0) + self._step
        if timestamp is not None:
            stamped = timestamp * self._seconds / self._ticks
            if self._origin is None or not (
                -_RESTART < stamped - self._origin - (self._previous or 0.0) < self._longest_leap
            ):
                self._origin = stamped - expected
            if self._previous is None or stamped - self._origin > self._previous:
                seconds = stamped - self._origin
            elif self._previous - (stamped - self._origin) < self._step:
                seconds = self._previous + self._step / 16  # repeated: leave room for the next
        self._previous = seconds
        stated = duration * self._seconds / self._ticks
        self._step = stated if stated >= _MIN_DURATION else self._usual_step
        return seconds
