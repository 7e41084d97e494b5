"""Locating joints at the peaks of both sides' marginals."""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.modec.densities import densest, logit
from flicker.poses import Array

#: Cells with less probability than this are skipped.
_MIN_PROBABILITY = 1e-5


@kernel
def joint_peaks(
    first: Array,
    second: Array,
    parts: Array,
    on_limbs: Array,
    bandwidth: float,
    radius: float,
    min_rival: float,
) -> Array:
    """The results of `densest` for the given parts of each side: 2 x parts x 4.

    When it is unclear which way a person faces, a left and a right joint can peak on the same limb.
    The less confident one then moves to its second peak, if that has a probability of at least
    `min_rival`.

    Args:
        first, second: Each side's marginals, P x cells x cells. The second's are mirrored.
        on_limbs: For each of `parts`, whether that rule applies to it.
    """
    peaks, last = np.empty((2, len(parts), 4)), first.shape[1] - 1
    for number, part in enumerate(parts):
        left = densest(first[part], bandwidth, radius)
        right = densest(second[part], bandwidth, radius)
        if on_limbs[number] and np.hypot(left[0] + right[0] - last, left[1] - right[1]) < radius:
            moves_left = left[2] < right[2]
            taken, rest = (left, first[part].copy()) if moves_left else (right, second[part].copy())
            for row in range(last + 1):
                for column in range(last + 1):
                    squared = (column - taken[0]) ** 2 + (row - taken[1]) ** 2
                    rest[row, column] *= squared > 2 * radius**2
            rival = densest(rest, bandwidth, radius)
            if rival[2] >= min_rival:
                left, right = (rival, right) if moves_left else (left, rival)
        for k in range(4):
            peaks[0, number, k], peaks[1, number, k] = left[k], right[k]
    return peaks


@kernel
def add_joints(
    side: int,
    parts: Array,
    joints: Array,
    peaks: Array,
    density: Array,
    maps: Array,
    presence: Array,
    out: Array,
) -> None:
    """Add one side's joints to `out`, which has one row per joint and starts as zeros.

    A row holds x and y in unmirrored cells, the logit of the marginal's mass near that point, the
    mass's scatter, and the logit and the log-probability that the part is visible. The nose is in
    both sides' trees, so it gets the mean of the two.

    Args:
        parts, joints: As `Tree.joint_parts` and `Tree.joints`.
    """
    cells, _, channels = maps.shape
    for number in range(len(parts)):
        part, joint = parts[number], joints[side, number]
        x, y, mass, scatter = peaks[number, 0], peaks[number, 1], peaks[number, 2], peaks[number, 3]
        visible = np.float64(presence[part, channels])
        for row in range(cells):
            for column in range(cells):
                if density[part, row, column] > _MIN_PROBABILITY:
                    score = np.float32(0)
                    for c in range(channels):
                        score += maps[row, column, c] * presence[part, c]
                    visible += density[part, row, column] * score
        log_probability = min(visible, 0.0) - np.log1p(np.exp(-abs(visible)))
        values = (cells - 1 - x if side else x, y, logit(mass), scatter, visible, log_probability)
        shared = joint == joints[1 - side, number]
        for column in range(len(values)):
            out[joint, column] += values[column] / 2 if shared else values[column]
