"""Showing HDR frames (ITU-R BT.2100) in the ordinary range that the models know."""

from __future__ import annotations

from functools import cache

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array

#: Diffuse white in cd/m2 (BT.2408), and the multiple of it beyond which all is white.
_WHITE, _BRIGHTEST = 203.0, 4.0
_KNEE, _STEPS = 0.6, 16384
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)


def tone_map(picture: Array, transfer: str) -> Array:
    """An RGB picture coded as `pq` or `hlg` with BT.2020 primaries, as ordinary RGB."""
    return _apply(picture, _light(transfer), _display_curve())


@cache
def _light(transfer: str) -> Array:
    """The light of each code value, in steps of the display curve."""
    code = np.linspace(0, 1, 256)
    if transfer == "pq":
        power = code ** (1 / 78.84375)
        ratio = np.maximum(power - 0.8359375, 0) / (18.8515625 - 18.6875 * power)
        nits = 10000 * ratio ** (1 / 0.1593017578125)
    else:
        bright = (np.exp((code - 0.55991073) / 0.17883277) + 0.28466892) / 12
        nits = 1000 * np.where(code <= 0.5, code**2 / 3, bright) ** 1.2
    return np.asarray(nits / (_WHITE * _BRIGHTEST) * (_STEPS - 1), np.float32)


@cache
def _display_curve() -> Array:
    """Light is kept up to a knee, eased towards white above it, and given a display's gamma."""
    light = np.linspace(0, _BRIGHTEST, _STEPS)
    eased = _KNEE + (1 - _KNEE) * np.tanh((light - _KNEE) / (1 - _KNEE))
    return np.asarray(255 * np.where(light < _KNEE, light, eased) ** (1 / 2.2) + 0.5, np.uint8)


@kernel
def _apply(picture: Array, light: Array, curve: Array) -> Array:
    out, mix = np.empty(picture.shape, np.uint8), _BT2020_TO_BT709
    for y in range(picture.shape[0]):
        for x in range(picture.shape[1]):
            r, g, b = light[picture[y, x, 0]], light[picture[y, x, 1]], light[picture[y, x, 2]]
            for c in range(3):
                value = mix[c, 0] * r + mix[c, 1] * g + mix[c, 2] * b
                out[y, x, c] = curve[int(min(max(value + 0.5, 0), _STEPS - 1))]
    return out
