"""CIE Lab, in which skin and contours are measured."""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array

_STEPS = 4095
_CODES, _LIGHT = np.arange(4 * 255 + 1) / (4 * 255), np.arange(_STEPS + 2) / _STEPS
#: Look-up tables: from the sum of four sRGB values to linear light, and Lab's cube root.
_LINEAR = np.where(_CODES > 0.04045, ((_CODES + 0.055) / 1.055) ** 2.4, _CODES / 12.92)
_LINEAR = (_STEPS * _LINEAR).astype(np.float32)
_ROOT = np.where(_LIGHT > 0.008856, np.cbrt(_LIGHT), 7.787 * _LIGHT + 16 / 116).astype(np.float32)
#: From linear RGB to XYZ, relative to the D65 white point.
_XYZ = np.array(
    [[0.43395, 0.37621, 0.18984], [0.21267, 0.71516, 0.07217], [0.01776, 0.10948, 0.87276]],
    np.float32,
)


def half_size_lab(planes: Array) -> Array:
    """RGB planes (3 x height x width, 0 to 255) as Lab planes of half the height and width."""
    return _lab(4 * halve(planes), _LINEAR, _ROOT)


@kernel
def halve(planes: Array) -> Array:
    """The means of 2 x 2 pixels of each plane."""
    out = np.empty((len(planes), planes.shape[1] // 2, planes.shape[2] // 2), np.float32)
    for c in range(len(planes)):
        for y in range(out.shape[1]):
            upper, lower, line = planes[c, 2 * y], planes[c, 2 * y + 1], out[c, y]
            for x in range(len(line)):
                line[x] = (upper[2 * x] + upper[2 * x + 1] + lower[2 * x] + lower[2 * x + 1]) / 4
    return out


@kernel
def _lab(sums: Array, linear: Array, root: Array) -> Array:
    out = np.empty_like(sums)
    source, target, half = sums.reshape(3, -1), out.reshape(3, -1), np.float32(0.5)
    for i in range(source.shape[1]):
        r = linear[np.uint16(source[0, i] + half)]
        g = linear[np.uint16(source[1, i] + half)]
        b = linear[np.uint16(source[2, i] + half)]
        x = root[np.uint16(_XYZ[0, 0] * r + _XYZ[0, 1] * g + _XYZ[0, 2] * b + half)]
        y = root[np.uint16(_XYZ[1, 0] * r + _XYZ[1, 1] * g + _XYZ[1, 2] * b + half)]
        z = root[np.uint16(_XYZ[2, 0] * r + _XYZ[2, 1] * g + _XYZ[2, 2] * b + half)]
        target[0, i], target[1, i], target[2, i] = 116 * y - 16, 500 * (x - y), 200 * (y - z)
    return out
