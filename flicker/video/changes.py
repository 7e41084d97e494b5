"""The measurements of each frame's thumbnail that shot detection works from."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence

import numpy as np

from flicker.jit import kernel
from flicker.jit.lanes import load, total
from flicker.poses import Array

#: The side of a block, and how far its match is looked for, in pixels of the thumbnail.
_BLOCK, _REACH = 6, 3
_BLOCK_BYTES = (0,) * (3 * _BLOCK)
#: Keeps noise in flat or dark frames from counting as a change, in grey levels.
_NOISE = 6.0
#: The rows and columns of an outline: the thumbnail in grey, at a third of its size.
OUTLINE_SHAPE = (12, 21)


def measure(thumbnails: Sequence[Array]) -> tuple[list[float], list[Array]]:
    """The change and the outline of each of consecutive thumbnails.

    The change is the difference from the thumbnail before, allowing for small motion: about 0 for
    the same picture, about 1 for an unrelated one, and NaN for the first.
    """
    lines = (thumbnail.reshape(len(thumbnail), -1) for thumbnail in thumbnails)
    changes = [_difference(later, earlier) for earlier, later in itertools.pairwise(lines)]
    return [math.nan, *changes], list(map(_outline, thumbnails))


@kernel
def _difference(first: Array, second: Array) -> float:
    """The mean colour difference after block matching, divided by the pictures' contrast."""
    height, width = first.shape
    inner = width - 6 * _REACH
    columns = inner // (3 * _BLOCK)
    best = np.full((height // _BLOCK, columns), np.inf, np.float32)
    sums = np.empty(inner, np.float32)
    for row in range(len(best)):
        for dy in range(-_REACH, _REACH + 1):
            for dx in range(2 * _REACH + 1):
                for x in range(inner):
                    apart = np.uint16(0)
                    for y in range(row * _BLOCK, (row + 1) * _BLOCK):
                        a = first[y, np.uintp(x + 3 * _REACH)]
                        b = second[np.uintp(min(max(y + dy, 0), height - 1)), np.uintp(x + 3 * dx)]
                        apart = np.uint16(apart + np.uint8(max(a, b) - min(a, b)))
                    sums[x] = apart
                for column in range(columns):
                    block = total(load(sums, (3 * _BLOCK * column,), _BLOCK_BYTES))
                    best[row, column] = min(best[row, column], block)
    contrast = (_contrast(first) + _contrast(second)) / 2
    return float(best.mean() / (3 * _BLOCK * _BLOCK) / (contrast + _NOISE))


@kernel
def _contrast(lines: Array) -> float:
    """The mean difference between pixels half a block apart, across and down."""
    apart, gap = 0, _BLOCK // 2
    for y in range(len(lines) - gap):
        a, b, c = lines[y], lines[y, 3 * gap :], lines[y + gap]
        for x in range(len(b)):
            apart += max(a[x], b[x]) - min(a[x], b[x]) + max(a[x], c[x]) - min(a[x], c[x])
    return apart / (2 * (len(lines) - gap) * (lines.shape[1] - 3 * gap))


@kernel
def _outline(thumbnail: Array) -> Array:
    """A thumbnail in grey, at a third of its size."""
    out = np.empty(OUTLINE_SHAPE, np.uint8)
    for row in range(OUTLINE_SHAPE[0]):
        for column in range(OUTLINE_SHAPE[1]):
            block = thumbnail[3 * row : 3 * row + 3, 3 * column : 3 * column + 3]
            out[row, column] = (block.sum() + 13) // 27
    return out
