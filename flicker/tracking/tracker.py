"""Links the people in a shot's frames into tracks."""

from __future__ import annotations

import numpy as np

from flicker.features.appearance import APPEARANCE_SHAPE
from flicker.jit import kernel
from flicker.poses import Array

#: A lost track can be continued for this many seconds.
MAX_GAP = 1.0
#: The highest cost of a match between consecutive frames, and its growth for each second that the
#: track has been lost.
_GATE, _GATE_GROWTH = 1.3, 0.8
_SIZE_WEIGHT, _COLOUR_WEIGHT, _STALE_WEIGHT = 0.8, 1 / 50, 0.3
#: The cap on the colour cost, so that a change of light alone never ends a track.
_MOST_COLOUR_COST = 0.9
#: The seconds over which velocity and appearance are averaged.
_VELOCITY_MEMORY, _APPEARANCE_MEMORY = 0.25, 0.6

#: A track's state at the time when it was last `seen`. `x` and `y` are the neck's position.
_TRACK = np.dtype(
    [
        *((name, "f8") for name in ("seen", "x", "y", "height", "speed_x", "speed_y")),
        ("observations", "i8"),
        ("number", "i8"),
        ("appearance", "f4", (int(np.prod(APPEARANCE_SHAPE)),)),
    ]
)


class Tracker:
    """Matches each frame's people to tracks by predicted position, size and colours."""

    def __init__(self) -> None:
        self._count = 0
        self.forget()

    def forget(self) -> None:
        """End all tracks, as at a cut."""
        self._tracks, self._previous = np.empty(0, _TRACK), -np.inf

    def follow(self, people: Array, time: float) -> list[int]:
        """Match the next frame's `observations` to tracks, and return each one's track number."""
        from scipy.optimize import linear_sum_assignment  # late: it is slow to import

        # A track always survives to the next processed frame, however far away that is.
        oldest, self._previous = min(time - MAX_GAP, self._previous), time
        if not len(people):
            return []
        tracks = self._tracks
        gains, numbers = _gains(tracks, people, oldest), [-1] * len(people)
        for track, row in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[track, row] > 0:
                numbers[row] = _update(tracks, track, people, row)
        if new := [row for row, number in enumerate(numbers) if number < 0]:
            for row in new:
                people["number"][row] = numbers[row] = self._count
                self._count += 1
            self._tracks = np.concatenate([tracks[tracks["seen"] >= oldest], people[new]])
        return numbers


def observations(times: Array, necks: Array, heights: Array, appearances: Array) -> Array:
    """Describe N people for `Tracker.follow`, each as a track with one observation."""
    people = np.zeros(len(times), _TRACK)
    people["seen"], people["height"], people["observations"] = times, heights, 1
    people["x"], people["y"] = necks.T
    people["appearance"] = appearances.reshape(people["appearance"].shape)
    return people


@kernel
def _gains(tracks: Array, people: Array, oldest: float) -> Array:
    """The gain of matching each track (row) to each person (column); 0 outside the gate."""
    gains = np.zeros((len(tracks), len(people)))
    for row, track in enumerate(tracks):
        for column, person in enumerate(people):
            gap = min(person.seen - track.seen, MAX_GAP)
            x = person.x - track.x - track.speed_x * min(gap, MAX_GAP / 2)
            y = person.y - track.y - track.speed_y * min(gap, MAX_GAP / 2)
            cost = 2 * np.hypot(x, y) / (track.height + person.height)
            cost += _SIZE_WEIGHT * abs(np.log(person.height / track.height))
            colours = np.abs(person.appearance - track.appearance).mean()
            cost += min(_COLOUR_WEIGHT * colours, _MOST_COLOUR_COST)
            if track.seen >= oldest and cost < _GATE + _GATE_GROWTH * gap:
                worth = _GATE + _GATE_GROWTH * MAX_GAP + 2 * _STALE_WEIGHT - cost
                gains[row, column] = worth - _STALE_WEIGHT * (gap + 1 / track.observations)
    return gains


@kernel
def _update(tracks: Array, row: int, people: Array, column: int) -> int:
    """Add an observation to a track, and return its number."""
    track, person = tracks[row], people[column]
    gap = max(person.seen - track.seen, 1e-3)
    share = max(1 - np.exp(-gap / _VELOCITY_MEMORY), 0.5 / track.observations)
    track.speed_x += share * ((person.x - track.x) / gap - track.speed_x)
    track.speed_y += share * ((person.y - track.y) / gap - track.speed_y)
    share = min(gap / _APPEARANCE_MEMORY, 0.25)
    for i in range(len(track.appearance)):
        track.appearance[i] += share * (person.appearance[i] - track.appearance[i])
    track.seen, track.x, track.y, track.height = person.seen, person.x, person.y, person.height
    track.observations += 1
    return int(track.number)
