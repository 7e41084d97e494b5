"""The colours that tell one person from another."""

from __future__ import annotations

import numpy as np

from flicker.features.crop import Grid
from flicker.jit import kernel
from flicker.poses import Array

#: Colour planes of a few rows and columns.
APPEARANCE_SHAPE = (3, 4, 2)
#: They reach from the head to the waist: x1, y1, x2, y2 in torsos from the torso's centre.
_BOX = np.array([[-0.23, -1.0], [0.23, 0.3]])


def appearance(planes: Array, grid: Grid, cell: int) -> Array:
    """The mean colours of a person, from the planes of a crop with `cell` pixels to a cell."""
    margin = (planes.shape[1] - grid.cells * cell) / 2
    return _block_means(planes, (grid.centre + 0.5 + _BOX * grid.torso_cells) * cell + margin)


@kernel
def _block_means(planes: Array, corners: Array) -> Array:
    out, last = np.empty(APPEARANCE_SHAPE, np.uint8), planes.shape[1] - 1
    width = max(int((corners[1, 0] - corners[0, 0]) / APPEARANCE_SHAPE[2]), 1)
    height = max(int((corners[1, 1] - corners[0, 1]) / APPEARANCE_SHAPE[1]), 1)
    for c, row, column in np.ndindex(APPEARANCE_SHAPE):
        total = 0.0
        for y in range(height):
            line = planes[c, min(max(int(corners[0, 1]) + row * height + y, 0), last)]
            for x in range(width):
                total += line[min(max(int(corners[0, 0]) + column * width + x, 0), last)]
        out[c, row, column] = total / (width * height)
    return out
