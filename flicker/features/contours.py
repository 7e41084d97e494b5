"""HOG of strong contours (Armlets, section 4.2).

The paper's gPb takes minutes a picture. This measure keeps its idea: a boundary is where
brightness, colour or texture differs between two sides, at more than one scale.
"""

from __future__ import annotations

import numpy as np

from flicker.features.colour import halve
from flicker.features.hog import histograms
from flicker.jit import kernel
from flicker.poses import Array

CHANNELS = 8
MIRRORED_CHANNELS = -np.arange(CHANNELS) % CHANNELS
#: The weights of the gradients of L, a, b and texture, at the finer and at the coarser scale.
_GAINS = np.array([[1, 4, 4, 0], [1.5, 6, 6, 6]], np.float32)
#: The contrast at which a contour's strength is 0.5, after subtracting the minimum contrast.
_HALF_STRENGTH, _MIN_CONTRAST = np.float32(10), np.float32(2)
_TAN = np.float32(np.tan(np.pi / 8))


def boundaries(lab: Array, magnitude: Array) -> tuple[Array, Array]:
    """Each pixel's strength as a boundary (0 to 1), and the bin of the boundary's normal.

    Args:
        lab: 3 x height x width.
        magnitude: The gradient magnitudes at twice that size. Their local mean measures texture.
    """
    planes = _smooth(np.concatenate([lab, np.sqrt(halve(magnitude[None]))]), 1)
    doubled = np.zeros((2, *lab.shape[1:]), np.float32)
    _add_gradients(planes, 1, _GAINS[0], doubled)
    _add_gradients(_smooth(planes, 2), 3, _GAINS[1], doubled)
    return _polar(doubled)


def contour_hog(lab: Array, magnitude: Array, cell: int) -> Array:
    """Histograms of `boundaries` in cells of `cell` pixels, without the outer ring of cells."""
    counts = histograms(*boundaries(lab, magnitude), cell, CHANNELS)
    energy = np.einsum("yxc,yxc->yx", counts, counts)
    energy = energy[:-2] + energy[1:-1] + energy[2:]
    energy = energy[:, :-2] + energy[:, 1:-1] + energy[:, 2:]
    return np.asarray(counts[1:-1, 1:-1] / np.sqrt(energy + cell**4 / 8)[..., None])


@kernel
def _smooth(planes: Array, gap: int) -> Array:
    """Filter along both axes with the taps 1, 2, 1, which are `gap` pixels apart."""
    count, height, width = planes.shape
    out, line = np.empty_like(planes), np.empty(width + 2 * gap, np.float32)
    middle, right = line[gap:], line[2 * gap :]
    for c in range(count):
        for y in range(height):
            above, below = planes[c, max(y - gap, 0)], planes[c, min(y + gap, height - 1)]
            here, target = planes[c, y], out[c, y]
            for x in range(width):
                middle[x] = above[x] + here[x] + here[x] + below[x]
            line[:gap], line[width + gap :] = middle[0], middle[width - 1]
            for x in range(width):
                target[x] = (line[x] + middle[x] + middle[x] + right[x]) * np.float32(1 / 16)
    return out


@kernel
def _add_gradients(planes: Array, gap: int, gains: Array, doubled: Array) -> None:
    """Sum gradients with doubled angles, so opposite ones add and perpendicular ones cancel."""
    count, height, width = planes.shape
    for c in range(count):
        for y in range(gap, height - gap):
            above, below = planes[c, y - gap, gap:], planes[c, y + gap, gap:]
            left, right, gain = planes[c, y], planes[c, y, 2 * gap :], gains[c]
            cosines, sines = doubled[0, y, gap:], doubled[1, y, gap:]
            for x in range(width - 2 * gap):
                dx, dy = right[x] - left[x], below[x] - above[x]
                cosines[x] += gain * (dx * dx - dy * dy)
                sines[x] += (gain + gain) * dx * dy


@kernel
def _polar(doubled: Array) -> tuple[Array, Array]:
    strength, bins = np.empty_like(doubled[0]), np.empty(doubled.shape[1:], np.uint8)
    for y in range(doubled.shape[1]):
        for x in range(doubled.shape[2]):
            cosine, sine = doubled[0, y, x], doubled[1, y, x]
            contrast = np.sqrt(np.sqrt(cosine * cosine + sine * sine)) - _MIN_CONTRAST
            contrast = contrast if contrast > 0 else np.float32(0)
            strength[y, x] = contrast / (contrast + _HALF_STRENGTH)
            rise, run = abs(sine), abs(cosine)
            step = np.int32(rise > _TAN * run) + np.int32(_TAN * rise > run)
            step = 4 - step if cosine < 0 else step
            bins[y, x] = (8 - step) & 7 if sine < 0 else step
    return strength, bins
