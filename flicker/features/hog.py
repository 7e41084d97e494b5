"""Felzenszwalb's histograms of oriented gradients (MODEC, section 5).

A cell has 18 signed orientations, 9 unsigned ones and 4 texture channels. A 32nd channel is left
at zero for the caller's use, and makes a cell a whole number of vector registers.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array

CHANNELS = 32
UNSIGNED, SPARE = slice(18, 27), 31
#: The channel that each channel becomes when the picture is mirrored.
MIRRORED_CHANNELS = np.array(
    [(9 - i) % 18 for i in range(18)] + [18 + -i % 9 for i in range(9)] + [29, 30, 27, 28, 31]
)

# The slopes at the boundaries between orientation bins. The directions are rounded as in the
# authors' code, so that borderline gradients fall into the same bins.
_COS, _SIN = np.cos(np.arange(5) * np.pi / 9).round(4), np.sin(np.arange(5) * np.pi / 9).round(4)
_SLOPES = (-np.diff(_COS) / np.diff(_SIN)).astype(np.float32)
_CLIP, _EPSILON, _TEXTURE = np.float32(0.2), np.float32(1e-4), np.float32(0.2357)


class Gradients(NamedTuple):
    """Each pixel's gradient in its strongest colour channel: its magnitude and its bin of 18."""

    magnitude: Array
    orientation: Array


def gradients(planes: Array) -> Gradients:
    """The gradients of colour planes (3 x height x width, 0 to 255). The border has none."""
    if planes.ndim != 3 or len(planes) != 3:
        raise ValueError(f"planes must be 3 x height x width, not {planes.shape}")
    return Gradients(*_gradients(np.ascontiguousarray(planes, np.float32)))


def hog(found: Gradients, cell: int) -> Array:
    """The HOG of square cells of `cell` pixels, without the outer ring of cells.

    Returns:
        rows x columns x 32, float32.
    """
    height, width = found.magnitude.shape
    if height % cell or width % cell or min(height, width) < 3 * cell:
        raise ValueError(f"{width} x {height} pixels are not 3 or more whole cells of {cell}")
    return _normalise(histograms(found.magnitude, found.orientation, cell, 18))


def mirror(maps: Array, channels: Array = MIRRORED_CHANNELS) -> Array:
    """The maps (rows x columns x channels) of the mirrored picture."""
    return _mirror(maps, channels)


@kernel
def _mirror(maps: Array, channels: Array) -> Array:
    out = np.empty_like(maps)
    for y in range(maps.shape[0]):
        for x in range(maps.shape[1]):
            source = maps[y, maps.shape[1] - 1 - x]
            for c in range(maps.shape[2]):
                out[y, x, c] = source[np.uintp(channels[c])]
    return out


@kernel
def _gradients(planes: Array) -> tuple[Array, Array]:
    _, height, width = planes.shape
    magnitude = np.zeros((height, width), np.float32)
    orientation = np.zeros((height, width), np.uint8)
    dxs, dys = np.empty(max(width - 2, 0), np.float32), np.empty(max(width - 2, 0), np.float32)
    for y in range(1, height - 1):
        lengths = magnitude[y, 1 : width - 1]
        dxs[:] = dys[:] = 0
        for c in range(3):
            _keep_stronger(planes[c, y - 1], planes[c, y], planes[c, y + 1], dxs, dys, lengths)
        _snap(dxs, dys, orientation[y, 1 : width - 1])
        for x in range(len(lengths)):
            lengths[x] = np.sqrt(lengths[x])
    return magnitude, orientation


@kernel
def _keep_stronger(
    above: Array, line: Array, below: Array, dxs: Array, dys: Array, squares: Array
) -> None:
    for x in range(len(squares)):
        dx, dy = line[x + 2] - line[x], below[x + 1] - above[x + 1]
        old_dx, old_dy, old, new = dxs[x], dys[x], squares[x], dx * dx + dy * dy
        dxs[x] = dx if new > old else old_dx
        dys[x] = dy if new > old else old_dy
        squares[x] = new if new > old else old


@kernel
def _snap(dxs: Array, dys: Array, bins: Array) -> None:
    """The nearest of 18 directions. It is found in one quadrant, by four comparisons."""
    for x in range(len(bins)):
        dx, dy = dxs[x], dys[x]
        across, up = abs(dx), abs(dy)
        step = np.int32(up > _SLOPES[0] * across) + np.int32(up > _SLOPES[1] * across)
        step += np.int32(up > _SLOPES[2] * across) + np.int32(up > _SLOPES[3] * across)
        upward = dy < 0
        leftward = (dx < 0) | ((dx == 0) & upward)
        half = 9 - step if leftward else step
        bins[x] = 18 - half if upward & (half > 0) else half


@kernel
def histograms(magnitude: Array, orientation: Array, cell: int, bins: int) -> Array:
    """Vote each pixel's magnitude bilinearly into the four nearest cells: rows x columns x bins."""
    height, width = magnitude.shape
    rows, columns = height // cell, width // cell
    padded = np.zeros((rows + 2, (columns + 2) * bins), np.float32)
    line = np.empty(padded.shape[1], np.float32)
    places = (np.arange(max(height, width)) + 0.5) / cell + 0.5
    cells = places.astype(np.int64)
    shares = (places - cells).astype(np.float32)
    for y in range(height):
        line[:] = 0
        for phase in range(cell):  # a cell apart, so that successive sums don't wait on each other
            share, at = shares[phase], cells[phase] * bins
            for column in range(columns):
                x = np.uintp(column * cell + phase)
                slot = at + column * bins + np.int64(orientation[y, x])
                line[np.uintp(slot)] += magnitude[y, x] - share * magnitude[y, x]
                line[np.uintp(slot + bins)] += share * magnitude[y, x]
        upper, lower, share = padded[cells[y]], padded[cells[y] + 1], shares[y]
        for i in range(len(line)):
            upper[i] += line[i] - share * line[i]
            lower[i] += share * line[i]
    return padded.reshape(rows + 2, columns + 2, bins)[1:-1, 1:-1].copy()


@kernel
def _normalise(counts: Array) -> Array:
    """Divide each cell by the energy of its four 2 x 2 blocks, clip, and sum."""
    rows, columns, _ = counts.shape
    energy = np.zeros((rows, columns), np.float32)
    for y in range(rows):
        for x in range(columns):
            for i in range(9):
                energy[y, x] += (counts[y, x, i] + counts[y, x, i + 9]) ** 2
    gain = np.empty((rows - 1, columns - 1), np.float32)
    for y in range(rows - 1):
        for x in range(columns - 1):
            block = energy[y, x] + energy[y, x + 1] + energy[y + 1, x] + energy[y + 1, x + 1]
            gain[y, x] = np.float32(1) / np.sqrt(block + _EPSILON)
    out = np.zeros((rows - 2, columns - 2, CHANNELS), np.float32)
    half = np.float32(0.5)
    for y in range(rows - 2):
        for x in range(columns - 2):
            a, b, c, d = gain[y + 1, x + 1], gain[y, x + 1], gain[y + 1, x], gain[y, x]
            sum_a = sum_b = sum_c = sum_d = np.float32(0)
            for i in range(18):
                v = counts[y + 1, x + 1, i]
                va, vb, vc, vd = _clip(v * a), _clip(v * b), _clip(v * c), _clip(v * d)
                out[y, x, i] = half * (va + vb + vc + vd)
                sum_a, sum_b, sum_c, sum_d = sum_a + va, sum_b + vb, sum_c + vc, sum_d + vd
            for i in range(9):
                v = counts[y + 1, x + 1, i] + counts[y + 1, x + 1, i + 9]
                out[y, x, 18 + i] = half * (
                    _clip(v * a) + _clip(v * b) + _clip(v * c) + _clip(v * d)
                )
            out[y, x, 27], out[y, x, 28] = _TEXTURE * sum_a, _TEXTURE * sum_b
            out[y, x, 29], out[y, x, 30] = _TEXTURE * sum_c, _TEXTURE * sum_d
    return out


@kernel
def _clip(value: np.float32) -> np.float32:
    return value if value < _CLIP else _CLIP
