"""Keeping a track's left and right from flipping.

A person who turns round passes through a profile, where the two sides meet. Sides that change
places at any other moment were misread, and the reading that most of the track supports holds.
"""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.poses import FACE, N_JOINTS, SHOULDERS, TURNED, Array

#: A flip that moves the joints by a torso's height costs as much as contradicting sure frames for
#: this many seconds.
_FLIP_SECONDS = 4.0
#: The shoulders say which way a person faces, so they count this many times.
_SHOULDER_WEIGHT = 3.0
#: Over a gap of this many seconds, a person can turn round unseen.
_TURN_SECONDS = 0.4
#: What is left of a face's confidence in a frame that was taken the wrong way round.
_MISREAD_FACE = 0.25
_TURNED, _BODY, (_LEFT, _RIGHT) = np.array(TURNED), N_JOINTS - len(FACE), SHOULDERS


@kernel
def misread(
    tracks: Array, times: Array, joints: Array, confidence: Array, heights: Array, settled: Array
) -> Array:
    """Which of N observations, sorted by track and time, have their sides exchanged, by Viterbi.

    Those that are `settled` stay as they are.
    """
    count = len(tracks)
    costs, came_from_other = np.zeros((count, 2)), np.zeros((count, 2), np.bool_)
    for n in range(count):
        gap = 0.04
        if n and tracks[n] == tracks[n - 1]:
            gap, flip, total = times[n] - times[n - 1], 0.0, 1e-6
            for j in range(_BODY):
                weight = confidence[n, j] + confidence[n, _TURNED[j]] + 0.1
                weight *= _SHOULDER_WEIGHT if j in (_LEFT, _RIGHT) else 1
                (x, y), now, twin = joints[n - 1, j], joints[n, j], joints[n, _TURNED[j]]
                same, turned = np.hypot(now[0] - x, now[1] - y), np.hypot(twin[0] - x, twin[1] - y)
                flip += weight * (min(turned / heights[n], 1) - min(same / heights[n], 1))
                total += weight
            flip *= _FLIP_SECONDS / total * max(1 - gap / _TURN_SECONDS, 0)
            for state in range(2):
                stay, change = costs[n - 1, state], costs[n - 1, 1 - state] + flip
                costs[n, state], came_from_other[n, state] = min(stay, change), change < stay
        sureness = (confidence[n, _LEFT] + confidence[n, _RIGHT]) / 2
        costs[n, 1] += 1e6 if settled[n] else min(gap, _TURN_SECONDS) * (sureness**2 + 0.02)
    states = np.zeros(count, np.bool_)
    for n in range(count - 1, -1, -1):
        if n == count - 1 or tracks[n] != tracks[n + 1]:
            states[n] = costs[n, 1] < costs[n, 0]
        else:
            states[n] = states[n + 1] ^ came_from_other[n + 1, int(states[n + 1])]
    return states


def exchange_sides(people: Array, rows: Array) -> None:
    """Exchange left and right in these `PERSON_ROW`s."""
    for name, order in (
        ("joints", TURNED),
        ("confidence", TURNED),
        ("modes", [1, 0]),
        ("armlets", [1, 0]),
    ):
        people[name][rows] = people[name][rows][:, order]
    people["confidence"][rows[:, None], FACE] *= _MISREAD_FACE
