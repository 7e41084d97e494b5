"""Cropping and resizing an axis-aligned box of a picture."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array


def resample(picture: Array, box: Sequence[float] | Array, width: int, height: int) -> Array:
    """Scale a box of a picture with a tent filter, widened when shrinking so as not to alias.

    Args:
        picture: RGB, rows x columns x 3, uint8, C-contiguous.
        box: x1, y1, x2, y2 of the outer edges, so a whole picture starts at (-0.5, -0.5). Outside
            the picture, the border pixels are replicated.
        width, height: The size of the result.

    Returns:
        Colour planes, 3 x height x width, float32 from 0 to 255.
    """
    columns = _taps(float(box[0]), float(box[2]), width, picture.shape[1])
    rows = _taps(float(box[1]), float(box[3]), height, picture.shape[0])
    return _resample(picture.reshape(len(picture), -1), *rows, *columns)


@kernel
def _taps(low: float, high: float, count: int, limit: int) -> tuple[Array, Array]:
    """For each output pixel, the index of its first source pixel, and its filter weights."""
    step = (high - low) / count
    reach = min(max(step, 1.0), limit)
    taps = min(int(np.ceil(2 * reach)), limit)
    firsts, weights = np.empty(count, np.int64), np.zeros((count, taps), np.float32)
    for i in range(count):
        centre = min(max(low + (i + 0.5) * step, -reach), limit + reach)
        start = int(np.floor(centre - reach)) + 1
        firsts[i] = min(max(start, 0), limit - taps)
        total = 0.0
        for source in range(start, start + int(np.ceil(2 * reach))):
            weight = max(1 - abs(source - centre) / reach, 0.0)
            weights[i, min(max(source, 0), limit - 1) - firsts[i]] += weight
            total += weight
        for tap in range(taps):
            weights[i, tap] /= total
    return firsts, weights


@kernel
def _resample(
    lines: Array, tops: Array, row_weights: Array, lefts: Array, column_weights: Array
) -> Array:
    """Filter vertically first, which vectorises over whole rows, and then horizontally."""
    out = np.empty((3, len(tops), len(lefts)), np.float32)
    taps = column_weights.shape[1]
    start, stop = 3 * lefts[0], 3 * (lefts[-1] + taps)
    blended = np.empty(stop - start, np.float32)
    for y in range(len(tops)):
        blended[:] = 0
        for tap in range(row_weights.shape[1]):
            weight, line = row_weights[y, tap], lines[tops[y] + tap, start:stop]
            if weight > 0:
                for i in range(len(blended)):
                    blended[i] += weight * np.float32(line[i])
        for x in range(len(lefts)):
            red = green = blue = np.float32(0)
            at = 3 * lefts[x] - start
            for tap in range(taps):
                weight = column_weights[x, tap]
                red += weight * blended[np.uintp(at + 3 * tap)]
                green += weight * blended[np.uintp(at + 3 * tap + 1)]
                blue += weight * blended[np.uintp(at + 3 * tap + 2)]
            out[0, y, x], out[1, y, x], out[2, y, x] = red, green, blue
    return out
