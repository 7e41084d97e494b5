"""Following people from frame to frame within a shot."""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array

#: The colours that describe a person to the tracker: rows and columns from head to hips.
LOOK_SHAPE = (3, 4, 2)
#: A track survives this many seconds without its person.
MAX_GAP = 1.0
#: The costs that bar a match: one between consecutive frames, and what each missed second adds.
_GATE, _GATE_GROWTH = 1.3, 0.8
_SIZE_WEIGHT, _LOOK_WEIGHT, _STALE_WEIGHT = 0.8, 1 / 60, 0.3
#: The seconds over which velocity and appearance are averaged.
_VELOCITY_MEMORY, _LOOK_MEMORY = 0.25, 0.6

#: A track is a row: when it was last seen, with the neck's place and the torso's height then; its
#: velocity, its sightings and its number; and from `_LOOK` on, the colours from head to waist.
_SEEN, _X, _Y, _HEIGHT, _SPEED_X, _SPEED_Y, _SIGHTINGS, _NUMBER, _LOOK = range(9)
_COLOURS = int(np.prod(LOOK_SHAPE))


class Tracker:
    """Matches each frame's people to tracks by predicted place, size and colours."""

    def __init__(self) -> None:
        self._count = 0
        self.forget()

    def forget(self) -> None:
        """End all tracks, as at a cut."""
        self._tracks, self._previous = np.empty((0, _LOOK + _COLOURS)), -np.inf

    def follow(self, torsos: Array, looks: Array, time: float) -> list[int]:
        """The track of each person in the next frame. Tracks are numbered as they begin."""
        from scipy.optimize import linear_sum_assignment  # late: workers only need the shape

        # However sparsely the frames are sampled, a track reaches from one to the next.
        oldest, self._previous = min(time - MAX_GAP, self._previous), time
        tracks = self._tracks[self._tracks[:, _SEEN] >= oldest]
        people = np.zeros((len(torsos), tracks.shape[1]))
        people[:, _LOOK:] = looks.reshape(-1, _COLOURS)
        _place(people, torsos.astype(np.float64), time)
        gains, numbers = _gains(tracks, people), [-1] * len(people)
        for track, row in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if gains[track, row] > 0:
                _update(tracks[track], people[row])
                numbers[row] = int(tracks[track, _NUMBER])
        for row, number in enumerate(numbers):
            if number < 0:
                people[row, _NUMBER] = numbers[row] = self._count
                tracks, self._count = np.vstack([tracks, people[row]]), self._count + 1
        self._tracks = tracks
        return numbers


@kernel
def _place(people: Array, torsos: Array, time: float) -> None:
    """Make each row a track that has been seen once."""
    for row in range(len(people)):
        person, torso = people[row], torsos[row]
        person[_SEEN], person[_SIGHTINGS], person[_HEIGHT] = time, 1, torso[3] - torso[1]
        person[_X], person[_Y] = (torso[0] + torso[2]) / 2, torso[1]


@kernel
def _gains(tracks: Array, people: Array) -> Array:
    """Tracks x people: how much better a match is than none, or 0 if it is barred."""
    gains = np.zeros((len(tracks), len(people)))
    for row, track in enumerate(tracks):
        for column, person in enumerate(people):
            gap = min(person[_SEEN] - track[_SEEN], MAX_GAP)
            x = person[_X] - track[_X] - track[_SPEED_X] * min(gap, MAX_GAP / 2)
            y = person[_Y] - track[_Y] - track[_SPEED_Y] * min(gap, MAX_GAP / 2)
            cost = 2 * np.hypot(x, y) / (track[_HEIGHT] + person[_HEIGHT])
            cost += _SIZE_WEIGHT * abs(np.log(person[_HEIGHT] / track[_HEIGHT]))
            for colour in range(_LOOK, len(track)):
                cost += _LOOK_WEIGHT * abs(person[colour] - track[colour]) / _COLOURS
            if cost < _GATE + _GATE_GROWTH * gap:
                worth = _GATE + _GATE_GROWTH * MAX_GAP + 2 * _STALE_WEIGHT - cost
                gains[row, column] = worth - _STALE_WEIGHT * (gap + 1 / track[_SIGHTINGS])
    return gains


@kernel
def _update(track: Array, person: Array) -> None:
    """Add a sighting."""
    gap = max(person[_SEEN] - track[_SEEN], 1e-3)
    share = max(1 - np.exp(-gap / _VELOCITY_MEMORY), 0.5 / track[_SIGHTINGS])
    track[_SPEED_X] += share * ((person[_X] - track[_X]) / gap - track[_SPEED_X])
    track[_SPEED_Y] += share * ((person[_Y] - track[_Y]) / gap - track[_SPEED_Y])
    for colour in range(_LOOK, len(track)):
        track[colour] += min(gap / _LOOK_MEMORY, 0.25) * (person[colour] - track[colour])
    for column in (_SEEN, _X, _Y, _HEIGHT):
        track[column] = person[column]
    track[_SIGHTINGS] += 1
