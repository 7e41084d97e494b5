"""Affine warps of four-byte pixels, each of which is interpolated as one 32-bit word."""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array

#: A warped pixel's fourth byte, the mask, inside the picture. Outside it all four bytes are 0.
INSIDE = 128
#: Masks every other byte of a word, which leaves each byte room for a product or a sum.
_ALTERNATE = np.uint32(0x00FF00FF)


def packed(picture: Array) -> Array:
    """An RGB picture (height x width x 3) padded with an unused fourth byte."""
    return as_bytes(_packed(np.ascontiguousarray(picture).ravel()).reshape(picture.shape[:2]))


def unpacked(pixels: Array) -> Array:
    """The inverse of `packed`."""
    return np.dstack([pixels[..., colour] for colour in range(3)])


def as_words(pixels: Array) -> Array:
    """A view of height x width x 4 bytes as height x width words."""
    return pixels.view(np.uint32)[..., 0]


def as_bytes(words: Array) -> Array:
    """The inverse of `as_words`."""
    return words[..., None].view(np.uint8)


def mirrored(pixels: Array) -> Array:
    """The pixels flipped left to right."""
    return as_bytes(as_words(pixels)[:, ::-1].copy())


def halved(pixels: Array) -> Array:
    """The means of 2 x 2 pixels. An odd last row or column is dropped."""
    return as_bytes(_halved(as_words(pixels)))


def warp(
    pixels: Array, inverse: tuple[float, ...], width: int, height: int, shown: tuple[float, ...]
) -> Array:
    """An affine warp with bilinear interpolation and a replicated border.

    Args:
        inverse: The six coefficients of the affine map from output pixels to source pixels.
        shown: The left, top, right and bottom edges, in source pixels, outside which the output is
            0.
    """
    return as_bytes(_warped(as_words(pixels), inverse, width, height, shown))


@kernel
def _packed(colours: Array) -> Array:
    words = np.empty(len(colours) // 3, np.uint32)
    for i in range(len(words)):
        words[i] = np.uint32(colours[3 * i] + 256 * colours[3 * i + 1] + 65536 * colours[3 * i + 2])
    return words


@kernel
def _halved(words: Array) -> Array:
    out = np.empty((len(words) // 2, words.shape[1] // 2), np.uint32)
    for y in range(len(out)):
        for x in range(out.shape[1]):
            even = odd = np.uint32(0x00020002)
            for k in range(4):
                word = words[2 * y + k // 2, np.uintp(2 * x + k % 2)]
                even = np.uint32(even + (word & _ALTERNATE))
                odd = np.uint32(odd + (word >> 8 & _ALTERNATE))
            out[y, x] = (even >> 2 & _ALTERNATE) | (odd >> 2 & _ALTERNATE) << 8
    return out


@kernel
def _blend(first: np.uint32, second: np.uint32, share: np.uint32) -> np.uint32:
    """Interpolate linearly between two pixels, with the weight `share` / 256 on the second."""
    rest, half = np.uint32(256 - share), np.uint32(0x00800080)
    even = np.uint32((first & _ALTERNATE) * rest + (second & _ALTERNATE) * share + half)
    odd = np.uint32((first >> 8 & _ALTERNATE) * rest + (second >> 8 & _ALTERNATE) * share + half)
    return np.uint32((even >> 8 & _ALTERNATE) | (odd & _ALTERNATE << 8))


@kernel
def _in_256ths(place: np.float32, last: np.float32) -> np.int32:
    """A coordinate clipped to 0 to `last`, in fixed point with 8 fractional bits. NaN gives 0."""
    return np.int32(
        min(place if place > 0 else np.float32(0), last) * np.float32(256) + np.float32(0.5)
    )


@kernel
def _warped(
    words: Array, inverse: tuple[float, ...], width: int, height: int, shown: tuple[float, ...]
) -> Array:
    """Each row takes three loops, so that the two before and after the gather vectorise."""
    out, pitch, flat = np.empty((height, width), np.uint32), words.shape[1], words.ravel()
    last_x, last_y = np.float32(pitch - 1), np.float32(len(words) - 1)
    left, top = np.float32(shown[0]), np.float32(shown[1])
    right, bottom = np.float32(shown[2]), np.float32(shown[3])
    corners, shares = np.empty((4, width), np.uint32), np.empty(width, np.uint32)
    for row in range(height):
        for column in range(width):
            step = np.float32(np.int32(column))
            u = np.float32(inverse[0]) * step + np.float32(inverse[1] * row + inverse[2])
            v = np.float32(inverse[3]) * step + np.float32(inverse[4] * row + inverse[5])
            shows = (u >= left) & (u < right) & (v >= top) & (v < bottom)
            x, y = _in_256ths(u, last_x), _in_256ths(v, last_y)
            for k in range(4):
                across, down = x + 255 * (k % 2) >> 8, y + 255 * (k // 2) >> 8
                corners[k, column] = down * pitch + across
            shares[column] = (x & 255) | (y & 255) << 8 | shows << 16
        for k in range(4):
            for column in range(width):
                corners[k, column] = flat[corners[k, column]]
        for column in range(width):
            of_x, of_y = np.uint32(shares[column] & 255), np.uint32(shares[column] >> 8 & 255)
            upper = _blend(corners[0, column], corners[1, column], of_x)
            lower = _blend(corners[2, column], corners[3, column], of_x)
            pixel = _blend(upper, lower, of_y) & 0xFFFFFF | INSIDE << 24
            out[row, column] = pixel if shares[column] >> 16 else 0
    return out
