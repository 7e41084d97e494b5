"""Corrects frames in which a tracked person's left and right are swapped.

A person who turns round passes through a profile view, in which the two sides meet. If the sides
change places at any other moment, the model has swapped them, and the majority of the track wins.
"""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.poses import FACE_ON_A_BACK, Array
from flicker.skeleton import FACE, SHOULDERS, Skeleton

#: A flip that moves the joints by one torso height costs as much as overruling this many seconds of
#: confident frames.
_FLIP_SECONDS = 4.0
#: The shoulders say which way a person faces, so they count this many times.
_SHOULDER_WEIGHT = 10.0
#: A person can turn round unseen in a gap of this many seconds.
_TURN_SECONDS = 0.4
_LEFT, _RIGHT = SHOULDERS


@kernel
def find_swapped_sides(
    tracks: Array,
    times: Array,
    joints: Array,
    confidence: Array,
    heights: Array,
    settled: Array,
    twins: Array,
) -> Array:
    """Decide by the Viterbi algorithm which observations have left and right swapped.

    The observations are sorted by track and time. Each is compared with the two before it, so a
    single frame in which the sides coincide is not taken for a turn. A state has two bits: whether
    this observation is swapped, and whether the previous one is.

    Args:
        settled: Marks the observations that are already decided and must not be swapped.
        twins: `Skeleton.turned`.
    """
    count = len(tracks)
    costs, sources = np.zeros((count, 4)), np.zeros((count, 4), np.int64)
    for n in range(count):
        follows, flips = n > 0 and tracks[n] == tracks[n - 1], np.zeros(2)
        for back in range(1, min(n, 2) + 1):
            if tracks[n] == tracks[n - back]:
                fading = max(1 - (times[n] - times[n - back]) / _TURN_SECONDS, 0)
                flips[back - 1] = fading * _flip_cost(
                    joints[n - back], joints[n], confidence[n], heights[n], twins
                )
        gap = min(times[n] - times[n - 1], _TURN_SECONDS) if follows else 0.04
        shoulder_confidence = (confidence[n, _LEFT] + confidence[n, _RIGHT]) / 2
        for state in range(4):
            now, last, best = state & 1, state >> 1, np.inf
            for older in range(2):
                cost = costs[n - 1, last + 2 * older] if follows else 0.0
                cost += flips[0] * (now != last) + flips[1] * (now != older)
                if cost < best:
                    best, sources[n, state] = cost, last + 2 * older
            costs[n, state] = best + now * (
                1e6 if settled[n] else gap * (shoulder_confidence**2 + 0.02)
            )
    exchanged, state = np.zeros(count, np.bool_), 0
    for n in range(count - 1, -1, -1):
        ends = n == count - 1 or tracks[n] != tracks[n + 1]
        state = costs[n].argmin() if ends else sources[n + 1, state]
        exchanged[n] = state & 1
    return exchanged


@kernel
def _flip_cost(
    earlier: Array, joints: Array, confidence: Array, height: float, twins: Array
) -> float:
    """The cost of the extra distance that the joints move if their sides are swapped in between.

    The neck's own move is left out, since a step can take one shoulder to where the other was.
    """
    flip, total = 0.0, 1e-6
    shift = (joints[_LEFT] + joints[_RIGHT] - earlier[_LEFT] - earlier[_RIGHT]) / 2
    for j in range(len(twins)):
        if twins[j] == j:
            continue
        weight = confidence[j] + confidence[twins[j]] + 0.1
        weight *= _SHOULDER_WEIGHT if j in (_LEFT, _RIGHT) else 1
        x, y = earlier[j, 0] + shift[0], earlier[j, 1] + shift[1]
        now, twin = joints[j], joints[twins[j]]
        same, turned = np.hypot(now[0] - x, now[1] - y), np.hypot(twin[0] - x, twin[1] - y)
        flip += weight * (min(turned / height, 1) - min(same / height, 1))
        total += weight
    return _FLIP_SECONDS / 2 * flip / total


def exchange_sides(people: Array, swapped: Array, skeleton: Skeleton) -> None:
    """Swap left and right where `swapped` is set. `people` are sorted by track and time.

    A back that was taken for a front has too sure a face, and a front that was taken for a back has
    too unsure a one, by up to `FACE_ON_A_BACK`. Within that factor, the face's confidence becomes
    that of the track's frames before and after.
    """
    rows = np.flatnonzero(swapped)
    for name, order in (
        ("joints", skeleton.turned),
        ("confidence", skeleton.turned),
        ("modes", [1, 0]),
        ("armlets", [1, 0]),
    ):
        people[name][rows] = people[name][rows][:, order]
    confidence, frames = people["confidence"], people["frame"]
    for track in set(people["track"][rows].tolist()):
        wrong, right = ((people["track"] == track) & each for each in (swapped, ~swapped))
        for joint in FACE:
            own = confidence[wrong, joint]
            around = np.interp(frames[wrong], frames[right], confidence[right, joint])
            confidence[wrong, joint] = around.clip(own * FACE_ON_A_BACK, own / FACE_ON_A_BACK)
