"""Cross-correlating linear filters with channel maps, each in a small search window."""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array

_CACHE_LINE = 64


def correlate(maps: Array, filters: Array, chosen: Array, corners: Array, span: int) -> Array:
    """Score each chosen filter at every position in its own search window.

    Args:
        maps: rows x columns x channels, float32.
        filters: F x height x width x channels, float32.
        chosen: K indices into `filters`.
        corners: K x 2, the (x, y) of the filter's top-left cell at each window's first position.
        span: The number of positions along a window's side. Cells outside the maps count as zeros.

    Returns:
        K x span x span scores, by row and column.
    """
    if maps.shape[2] != filters.shape[3]:
        raise ValueError(f"filters of {filters.shape[3]} channels can't read {maps.shape[2]}")
    return _correlate(maps, filters, chosen, corners, span)


@kernel
def _aligned(size: int) -> Array:
    """A float32 buffer aligned to a cache line, since loads across two lines take twice as long."""
    block = np.empty(size + _CACHE_LINE // 4, np.float32)
    start = -np.int64(block.ctypes.data) % _CACHE_LINE // 4
    return block[start : start + size]


@kernel
def _correlate(maps: Array, filters: Array, chosen: Array, corners: Array, span: int) -> Array:
    count, height, width, channels = filters.shape
    rows, columns, _ = maps.shape
    line, size = width * channels, height * width * channels
    out = np.empty((len(chosen), span, span), np.float32)
    if len(chosen) == 0:
        return out
    left, right = corners[:, 0].min(), corners[:, 0].max() + span
    top, bottom = corners[:, 1].min(), corners[:, 1].max() + span + height - 1
    if chosen.min() < 0 or chosen.max() >= count:
        raise ValueError("there is no such filter")
    # In a strip as wide as the filter, every patch is contiguous, so its score is one dot product.
    # All filters are applied to one strip before the next, which keeps the strip in the L1 cache.
    flat, strip = maps.reshape(rows, -1), _aligned((bottom - top) * line)
    weights = _aligned(len(chosen) * size)
    for k in range(len(chosen)):
        _copy(filters[chosen[k]].ravel(), weights[k * size : (k + 1) * size])
    for x in range(left, right):
        first, last = max(x, 0), max(min(x + width, columns), 0)
        if last - first < width or x == left:
            strip[:] = 0
        for y in range(max(top, 0), min(bottom, rows)):
            at = (y - top) * line + (first - x) * channels
            _copy(flat[y, first * channels : last * channels], strip[at:])
        for k in range(len(chosen)):
            column = x - corners[k, 0]
            if 0 <= column < span:
                patches = strip[(corners[k, 1] - top) * line :]
                _dots(weights[k * size : (k + 1) * size], patches, line, out[k, :, column])
    return out


@kernel
def _copy(source: Array, target: Array) -> None:
    for i in range(len(source)):  # numba's slice assignment is several times slower
        target[i] = source[i]


@kernel
def _dots(weights: Array, patches: Array, step: int, out: Array) -> None:
    """Dot products with patches `step` apart, four at a time to share the weights' loads."""
    blocked = len(out) - len(out) % 4
    for y in range(0, blocked, 4):
        first, second = patches[y * step :], patches[(y + 1) * step :]
        third, fourth = patches[(y + 2) * step :], patches[(y + 3) * step :]
        a = b = c = d = np.float32(0)
        for i in range(len(weights)):
            a += weights[i] * first[i]
            b += weights[i] * second[i]
            c += weights[i] * third[i]
            d += weights[i] * fourth[i]
        out[y], out[y + 1], out[y + 2], out[y + 3] = a, b, c, d
    for y in range(blocked, len(out)):
        first, a = patches[y * step :], np.float32(0)
        for i in range(len(weights)):
            a += weights[i] * first[i]
        out[y] = a
