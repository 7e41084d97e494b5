"""A tiny colour thumbnail of a person, by which tracking tells people apart."""

from __future__ import annotations

from functools import cache

import numpy as np

from flicker.features.crop import Grid
from flicker.jit import kernel
from flicker.poses import Array

#: The thumbnail's channels, rows and columns.
APPEARANCE_SHAPE = (3, 4, 2)
#: It covers the head to the waist: x1, y1, x2, y2 in torso heights from the torso's centre.
_BOX = np.array([[-0.23, -1.0], [0.23, 0.3]])


def appearance(pixels: Array, grid: Grid, cell: int) -> Array:
    """A person's thumbnail, from a crop (channels last) with `cell` pixels per cell."""
    return _block_means(pixels, _corners(grid, cell, len(pixels)))


@cache
def _corners(grid: Grid, cell: int, side: int) -> Array:
    return (grid.centre + 0.5 + _BOX * grid.torso_cells) * cell + (side - grid.cells * cell) / 2


@kernel
def _block_means(pixels: Array, corners: Array) -> Array:
    out, last = np.empty(APPEARANCE_SHAPE, np.uint8), len(pixels) - 1
    width = max(int((corners[1, 0] - corners[0, 0]) / APPEARANCE_SHAPE[2]), 1)
    height = max(int((corners[1, 1] - corners[0, 1]) / APPEARANCE_SHAPE[1]), 1)
    for row in range(APPEARANCE_SHAPE[1]):
        for column in range(APPEARANCE_SHAPE[2]):
            left, top = int(corners[0, 0]) + column * width, int(corners[0, 1]) + row * height
            red = green = blue = np.float32(0)
            for y in range(top, top + height):
                for x in range(left, left + width):
                    at = min(max(y, 0), last), min(max(x, 0), last)
                    red += pixels[at[0], at[1], 0]
                    green += pixels[at[0], at[1], 1]
                    blue += pixels[at[0], at[1], 2]
            out[0, row, column] = red / (width * height)
            out[1, row, column] = green / (width * height)
            out[2, row, column] = blue / (width * height)
    return out
