"""Frames as outlines, which are tiny grey pictures, and how two outlines are compared."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array

#: A frame whose edge strength is below this many grey levels is blank.
BLANK = 0.8
#: The largest shift of the whole outline that is tried, down and across, and the least overlap.
_MAX_DOWN, _MAX_ACROSS, _MIN_OVERLAP = 4, 9, 0.5
_BLOCK_HEIGHT, _BLOCK_WIDTH = 4, 4
#: Lines at the top and bottom that are no brighter than this are black bars.
_BAR_LEVEL = 8
#: Added to an outline's contrast, in grey levels, so that noise in a flat frame counts for little.
_NOISE = 3.0


class Outlines(NamedTuple):
    """Consecutive frames.

    Attributes:
        times: In seconds.
        changes: Each frame's change from the one before (see `video.changes`), or 0 if unknown.
        pixels: N x 12 x 21 grey levels.
        edges: Each frame's differences between neighbouring pixels, as a vector.
        strengths: The root mean square of each frame's edges.
    """

    times: Array
    changes: Array
    pixels: Array
    edges: Array
    strengths: Array

    @classmethod
    def of(cls, frames: Array) -> Outlines:
        """From `FRAME_ROW`s."""
        pixels = frames["outline"].astype(np.float32)
        edges = _edges(pixels)
        strengths = np.sqrt(np.vecdot(edges, edges) / edges.shape[1])
        times = frames["time"].astype(np.float64)
        return cls(times, np.nan_to_num(frames["change"]), pixels, edges, strengths)


@kernel
def _edges(outlines: Array) -> Array:
    """Differences across and down. Each line's mean is removed, so black bars make no edge."""
    count, height, width = outlines.shape
    edges = np.empty((count, height - 1, 2, width - 1), np.float32)
    for n in range(count):
        for y in range(height - 1):
            line, below, mean = outlines[n, y], outlines[n, y + 1], np.float32(0)
            for x in range(width - 1):
                edges[n, y, 0, x] = line[x + 1] - line[x]
                edges[n, y, 1, x] = below[x] - line[x]
                mean += edges[n, y, 1, x]
            for x in range(width - 1):
                edges[n, y, 1, x] -= mean / (width - 1)
    return edges.reshape(count, -1)


@kernel
def residual(first: Array, second: Array) -> float:
    """The difference between two outlines that neither motion nor lighting explains.

    The outlines are normalised in brightness and contrast, and aligned by one shift of the whole.
    Each block may then move by another pixel, or stay where it was, as a followed subject does.
    The result is a mean difference in units of contrast: about 0.3 for unrelated pictures.
    """
    top, bottom = 0, len(first)
    while top < 3 and max(first[top].max(), second[top].max()) <= _BAR_LEVEL:
        top += 1
    while bottom > 9 and max(first[bottom - 1].max(), second[bottom - 1].max()) <= _BAR_LEVEL:
        bottom -= 1
    a, b = _normalised(first[top:bottom]), _normalised(second[top:bottom])
    low, high = _half_pixel_range(b)
    height, width = a.shape
    best, down, across = np.inf, 0, 0
    for dy in range(-_MAX_DOWN, _MAX_DOWN + 1):
        for dx in range(-_MAX_ACROSS, _MAX_ACROSS + 1):
            overlap = (1 - abs(dy) / height) * (1 - abs(dx) / width)
            if overlap >= _MIN_OVERLAP:
                cost = _mismatch(a, low, high, (0, height, 0, width), dy, dx) / overlap
                if cost < best:
                    best, down, across = cost, dy, dx
    total, count = 0.0, 0
    top, bottom = max(-down, 0), height - max(down, 0)
    left, right = max(-across, 0), width - max(across, 0)
    rows, columns = max((bottom - top) // _BLOCK_HEIGHT, 1), (right - left) // _BLOCK_WIDTH
    for row in range(rows):
        for column in range(columns):
            block = (
                top + (bottom - top) * row // rows,
                top + (bottom - top) * (row + 1) // rows,
                left + (right - left) * column // columns,
                left + (right - left) * (column + 1) // columns,
            )
            cost = _mismatch(a, low, high, block, 0, 0)
            for dy in range(down - 1, down + 2):
                for dx in range(across - 1, across + 2):
                    cost = min(cost, _mismatch(a, low, high, block, dy, dx))
            total, count = total + cost, count + 1
    return total / count


@kernel
def _normalised(outline: Array) -> Array:
    return (outline - np.float32(outline.mean())) / np.float32(outline.std() + _NOISE)


@kernel
def _half_pixel_range(outline: Array) -> tuple[Array, Array]:
    """The least and greatest value within half a pixel, as in Birchfield and Tomasi (1998)."""
    low, high = outline.copy(), outline.copy()
    height, width = outline.shape
    for y in range(height):
        for x in range(width):
            for dy, dx in ((0, -1), (0, 1), (-1, 0), (1, 0)):
                if 0 <= y + dy < height and 0 <= x + dx < width:
                    halfway = (outline[y, x] + outline[y + dy, x + dx]) / 2
                    low[y, x], high[y, x] = min(low[y, x], halfway), max(high[y, x], halfway)
    return low, high


@kernel
def _mismatch(
    outline: Array, low: Array, high: Array, block: tuple[int, int, int, int], dy: int, dx: int
) -> float:
    """How far a block's pixels lie outside the shifted ranges, on average where they overlap."""
    height, width = outline.shape
    top, bottom = max(block[0], -dy), min(block[1], height - dy)
    left, right = max(block[2], -dx), min(block[3], width - dx)
    total = np.float32(0)
    for y in range(top, bottom):
        for x in range(left, right):
            value, at = outline[np.uintp(y), np.uintp(x)], (np.uintp(y + dy), np.uintp(x + dx))
            total += max(low[at] - value, value - high[at], np.float32(0))
    return float(total) / ((bottom - top) * (right - left))
