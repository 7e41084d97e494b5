"""Smaller pictures straight from a decoder's planes, without converting the whole frame."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from typing import TypeAlias

import numpy as np

from flicker.features.warping import as_bytes
from flicker.jit import kernel
from flicker.poses import Array

#: The pixel formats that can be read this way, with their chroma subsampling and bit depth.
PLANAR = {
    name: (chroma, bits)
    for chroma in (420, 422, 444)
    for name, bits in ((f"yuv{chroma}p", 8), (f"yuvj{chroma}p", 8), (f"yuv{chroma}p10le", 10))
}
#: By FFmpeg's number for a colour matrix, the shares of red and of blue in luma.
LUMA_SHARES = {
    1: (0.2126, 0.0722),
    4: (0.30, 0.11),
    5: (0.299, 0.114),
    6: (0.299, 0.114),
    7: (0.212, 0.087),
    9: (0.2627, 0.0593),
}
_BLACK, _WHITE = np.float32(0), np.float32(255)

Factors: TypeAlias = tuple[tuple[np.float32, ...], ...]


class Planes:
    """A frame's luma and chroma, each halved as often as is wanted.

    Args:
        lines: For each plane, its lines of bytes.
        size: The frame's width and height.
        form, matrix: FFmpeg's pixel format, and its number for the colour matrix.
        full: Whether the samples are full-range.
    """

    def __init__(
        self, lines: Sequence[Array], size: tuple[int, int], form: str, matrix: int, full: bool
    ) -> None:
        chroma, bits = PLANAR[form]
        if chroma == 422:
            lines = lines[0], lines[1][::2].copy(), lines[2][::2].copy()
        self._size, self._factors = size, _factors(bits, matrix, full or form.startswith("yuvj"))
        self._halvings = [
            {int(number > 0 and chroma != 444): _samples(plane, bits)}
            for number, plane in enumerate(lines)
        ]

    def pixels(self, halvings: int) -> Array:
        """The frame as RGB with four bytes a pixel, halved in size this often (at least once)."""
        width, height = self._size
        for made in self._halvings:
            for times in range(max(made) + 1, halvings + 1):
                made[times] = _read_only(_halved(made[times - 1], width >> times, height >> times))
        luma, blue, red = (made[halvings] for made in self._halvings)
        return as_bytes(_coloured(luma, blue, red, self._factors))


def halved_planes(lines: Sequence[Array], form: str) -> tuple[Array, ...]:
    """The lines of a frame of half the width and height, in the same `PLANAR` format."""
    planes = (_samples(plane, PLANAR[form][1]) for plane in lines)
    return tuple(_halved(each, each.shape[1] // 2, len(each) // 2).view("u1") for each in planes)


def _samples(lines: Array, bits: int) -> Array:
    return _read_only(lines.view("<u2" if bits > 8 else "u1"))


def _read_only(plane: Array) -> Array:
    """Mark a plane read-only like shared ones, or numba would compile each kernel twice."""
    plane.setflags(write=False)
    return plane


@cache
def _factors(bits: int, matrix: int, full: bool) -> Factors:
    """For red, green and blue: the factors of luma and of the two chromas, and an offset."""
    (red, blue), unit = LUMA_SHARES[matrix], 1 << bits - 8
    luma, (pure_red, _, pure_blue) = np.array([red, 1 - red - blue, blue]), np.eye(3)
    encoding = [luma, (pure_blue - luma) / (2 - 2 * blue), (pure_red - luma) / (2 - 2 * red)]
    black, spans = (0, 256 * unit - 1) if full else (16 * unit, unit * np.array([219, 224, 224]))
    factors = np.linalg.inv(encoding) * 255 / spans
    offsets = 0.5 - factors @ [black, 128 * unit, 128 * unit]
    return tuple(map(tuple, np.column_stack([factors, offsets]).astype(np.float32)))


@kernel
def _halved(plane: Array, width: int, height: int) -> Array:
    out = np.empty((height, width), plane.dtype)
    for y in range(height):
        for x in range(width):
            upper = plane[2 * y, np.uintp(2 * x)] + plane[2 * y, np.uintp(2 * x + 1)]
            lower = plane[2 * y + 1, np.uintp(2 * x)] + plane[2 * y + 1, np.uintp(2 * x + 1)]
            out[y, x] = np.uint16(upper + lower + 2) >> 2
    return out


@kernel
def _coloured(luma: Array, blue: Array, red: Array, factors: Factors) -> Array:
    words = np.empty(luma.shape, np.uint32)
    for y in range(len(luma)):
        for x in range(luma.shape[1]):
            own, word = (np.float32(luma[y, x]), np.float32(blue[y, x]), np.float32(red[y, x])), 0
            for c in range(3):
                a, b, d, offset = factors[c]
                value = min(max(a * own[0] + b * own[1] + d * own[2] + offset, _BLACK), _WHITE)
                word |= int(np.int32(value)) << 8 * c
            words[y, x] = word
    return words
