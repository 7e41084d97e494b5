"""Finding cuts.

Workers measure how each frame's thumbnail differs from the few before it. A cut is a change that
motion doesn't explain, that stands out from the changes around it, and that lasts.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array

#: A frame is compared with this many before it, so a flash of one fewer frames is no cut.
LOOK_BACK = 3
_BLOCK, _REACH = 6, 3
#: Keeps noise in flat or dark frames from counting as a change, in grey levels.
_NOISE = 6.0
_LEAST_CHANGE, _STANDS_OUT, _NEIGHBOURS, _SHORTEST_SHOT = 0.3, 2.0, 6, 4


def changes(thumbnail: Array, earlier: Sequence[Array]) -> Array:
    """How far a thumbnail is from each of `LOOK_BACK` earlier ones (latest first); NaN if none."""
    found = np.full(LOOK_BACK, np.nan, np.float32)
    for back, other in enumerate(earlier[:LOOK_BACK]):
        found[back] = _difference(
            thumbnail.reshape(len(thumbnail), -1), other.reshape(len(other), -1)
        )
    return found


@kernel
def _difference(first: Array, second: Array) -> float:
    """The colour difference left after each block finds its best match, over the contrast."""
    height, width = first.shape
    inner = width - 6 * _REACH
    columns = inner // (3 * _BLOCK)
    best = np.full((height // _BLOCK, columns), 1 << 30, np.int32)
    sums = np.empty(inner, np.int32)
    for row in range(len(best)):
        for dy in range(-_REACH, _REACH + 1):
            for dx in range(2 * _REACH + 1):
                sums[:] = 0
                for y in range(row * _BLOCK, (row + 1) * _BLOCK):
                    a, b = first[y, 3 * _REACH :], second[min(max(y + dy, 0), height - 1), 3 * dx :]
                    for x in range(inner):
                        sums[x] += max(a[x], b[x]) - min(a[x], b[x])
                for column in range(columns):
                    total = 0
                    for x in range(3 * _BLOCK):
                        total += sums[np.uintp(3 * _BLOCK * column + x)]
                    best[row, column] = min(best[row, column], total)
    contrast = (_contrast(first) + _contrast(second)) / 2
    return float(best.mean() / (3 * _BLOCK * _BLOCK) / (contrast + _NOISE))


@kernel
def _contrast(lines: Array) -> float:
    """The mean difference between pixels half a block apart, across and down."""
    total, gap = 0, _BLOCK // 2
    for y in range(len(lines) - gap):
        a, b, c = lines[y], lines[y, 3 * gap :], lines[y + gap]
        for x in range(len(b)):
            total += max(a[x], b[x]) - min(a[x], b[x]) + max(a[x], c[x]) - min(a[x], c[x])
    return total / (2 * (len(lines) - gap) * (lines.shape[1] - 3 * gap))


def may_be_cuts(measured: Array) -> Array:
    """Which rows of `changes` differ enough from the frame before. All cuts are among them."""
    return np.asarray(measured[:, 0] > _LEAST_CHANGE)


def find_cuts(measured: Array) -> Array:
    """The rows that begin a new shot, given `changes` of consecutive frames (N x LOOK_BACK)."""
    step = np.nan_to_num(measured[:, 0])
    # Every pair of frames that straddles a cut differs. Around a flash, some pair doesn't.
    lasting = step.copy()
    for back in range(1, LOOK_BACK):
        for ahead in range(min(back + 1, len(step))):
            stop = len(step) - ahead
            lasting[:stop] = np.fmin(lasting[:stop], measured[ahead:, back])
    cuts: list[int] = []
    for row in np.flatnonzero(lasting > _LEAST_CHANGE).tolist():
        before = step[max(row - _NEIGHBOURS, 0) : row]
        around = np.sort(np.append(before, step[row + 1 : row + 1 + _NEIGHBOURS]))
        usual = around[(len(around) - 1) * 3 // 4] if len(around) else 0.0
        if row == 0 or lasting[row] < _STANDS_OUT * usual:
            continue
        if cuts and row - cuts[-1] < _SHORTEST_SHOT:
            cuts[-1] = max(cuts[-1], row, key=lambda cut: lasting[cut])
        else:
            cuts.append(row)
    return np.array(cuts, np.int64)
