"""Reading joints off the marginals of both sides."""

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
    """What `densest` gives for some parts of each side: 2 x parts x 4.

    Where front and back are in doubt, a joint and its twin can peak on the same limb. The less sure
    one then moves to its second peak, if that has a probability of `min_rival`.

    Args:
        first, second: Each side's marginals, P x cells x cells. The second's are mirrored.
        on_limbs: For each of `parts`, whether it is kept off its twin in that way.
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
    """Add one side's joints to `out`, which has a row a joint and starts as zeros.

    A row is x and y in unmirrored cells; the logit of the marginal's mass near there, and that
    mass's scatter; and the logit and the log-probability that the part shows. A joint that both
    sides have, the nose, gets half from each.

    Args:
        parts, joints: As `Tree.joint_parts` and `Tree.joints`.
    """
    cells, _, channels = maps.shape
    for number in range(len(parts)):
        part, joint = parts[number], joints[side, number]
        x, y, mass, scatter = peaks[number, 0], peaks[number, 1], peaks[number, 2], peaks[number, 3]
        shows = np.float64(presence[part, channels])
        for row in range(cells):
            for column in range(cells):
                if density[part, row, column] > _MIN_PROBABILITY:
                    score = np.float32(0)
                    for c in range(channels):
                        score += maps[row, column, c] * presence[part, c]
                    shows += density[part, row, column] * score
        log_probability = min(shows, 0.0) - np.log1p(np.exp(-abs(shows)))
        values = (cells - 1 - x if side else x, y, logit(mass), scatter, shows, log_probability)
        shared = joint == joints[1 - side, number]
        for column in range(len(values)):
            out[joint, column] += values[column] / 2 if shared else values[column]
