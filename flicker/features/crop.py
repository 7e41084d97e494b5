"""The square of cells around a torso, and the conversions between cells and pixels."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flicker.features.pyramid import Pyramid
from flicker.features.resample import resample
from flicker.jit import kernel
from flicker.poses import Array, Torso

#: A torso that leans less than this, in radians, gets an axis-aligned crop.
_UPRIGHT = 0.2


def crop_angle(angle: float) -> float:
    """A crop's rotation: 0 for a torso's angle up to `_UPRIGHT`, the full angle from twice that."""
    angle = math.remainder(angle, math.tau)
    return angle * min(max(abs(angle) / _UPRIGHT - 1, 0), 1)


@dataclass(frozen=True)
class Grid:
    """How a model frames a person. Cell coordinates are (x, y) from the top-left cell's centre.

    Attributes:
        cells: The number of cells along a side of the channel maps.
        torso_cells: The torso's height in cells.
        torso_row: The y of the torso's centre. Its x is the middle of the grid.
    """

    cells: int = 32
    torso_cells: float = 9.0
    torso_row: float = 15.0

    def __post_init__(self) -> None:
        holds_torso = 0 < self.torso_cells <= self.cells and 0 <= self.torso_row <= self.cells
        if not (4 <= self.cells <= 256 and holds_torso):
            raise ValueError("the grid's size is out of range")

    @cached_property
    def centre(self) -> Array:
        """The torso's centre in cells."""
        return np.array([(self.cells - 1) / 2, self.torso_row])

    def around(self, torso: Torso | Array, aspect: float = 1.0) -> Crop:
        """The crop that places this grid on a torso or a torso box, rotated with the torso.

        Args:
            aspect: A cell's width over its height.
        """
        x, y, height, angle = torso if isinstance(torso, Torso) else Torso.of_box(torso)
        step, angle = height / self.torso_cells, crop_angle(angle)
        cos, sin = step * math.cos(angle), step * math.sin(angle)
        u, v = aspect * (self.cells - 1) / 2, self.torso_row
        matrix = [
            [aspect * cos, -sin, x - cos * u + sin * v],
            [aspect * sin, cos, y - sin * u - cos * v],
        ]
        return Crop(np.array(matrix), self.cells)

    def mirror(self, points: Array) -> Array:
        """Where cell coordinates (... x 2) land when the maps are mirrored."""
        mirrored = np.array(points)
        mirrored[..., 0] = self.cells - 1 - mirrored[..., 0]
        return mirrored


@dataclass(frozen=True, eq=False)
class Crop:
    """A grid of `cells` x `cells` on a picture, by the affine map (2 x 3) from cells to pixels."""

    matrix: Array
    cells: int

    def to_cells(self, pixels: Array) -> Array:
        """Picture coordinates (... x 2) in cells."""
        return np.asarray((pixels - self.matrix[:, 2]) @ np.linalg.inv(self.matrix[:, :2]).T)

    def to_pixels(self, cells: Array) -> Array:
        """Cell coordinates (... x 2) in the picture."""
        return np.asarray(cells @ self.matrix[:, :2].T + self.matrix[:, 2])

    def from_torso(self, x: float, y: float, grid: Grid) -> tuple[float, float]:
        """The point (x, y) torso heights from the grid's torso centre, in the picture."""
        (a, b, left), (c, d, top) = self.matrix.tolist()
        x, y = (grid.cells - 1) / 2 + x * grid.torso_cells, grid.torso_row + y * grid.torso_cells
        return a * x + b * y + left, c * x + d * y + top

    def to_source(self, cell: int, margin: int = 0) -> Array:
        """The affine map (2 x 3) from the crop's pixels to the picture's.

        The crop has `cell` pixels per cell, and `margin` extra cells on each side.
        """
        (a, b, x), (c, d, y) = self.matrix.tolist()
        first = 0.5 / cell - 0.5 - margin
        return np.array(
            [[a / cell, b / cell, x + (a + b) * first], [c / cell, d / cell, y + (c + d) * first]]
        )

    def planes(self, picture: Pyramid, cell: int, margin: int = 0) -> Array:
        """The crop's RGB planes. Axis-aligned crops are resampled from the full-size picture."""
        matrix, side = self.to_source(cell, margin), (self.cells + 2 * margin) * cell
        if matrix[0, 1] == matrix[1, 0] == 0 and (matrix.diagonal() > 0).all():
            box = np.outer([-0.5, side - 0.5], matrix.diagonal()) + matrix[:, 2]
            return resample(picture.picture, box.ravel(), side, side)
        pixels = picture.warp(matrix, side, side)[..., :3]
        return np.ascontiguousarray(pixels.transpose(2, 0, 1), np.float32)

    def fill_outside(self, maps: Array, size: tuple[int, int], value: Array | float) -> None:
        """Set the cells of `maps` (n x n x channels) that lie outside the picture to `value`.

        Args:
            size: The picture's height and width.
        """
        values = np.full(maps.shape[2], value, maps.dtype)
        _fill_outside(maps, self.matrix, self.cells / len(maps), size[1], size[0], values)


@kernel
def _fill_outside(
    maps: Array, matrix: Array, step: float, width: int, height: int, values: Array
) -> None:
    for row in range(len(maps)):
        for column in range(len(maps)):
            u, v = (column + 0.5) * step - 0.5, (row + 0.5) * step - 0.5
            x = matrix[0, 0] * u + matrix[0, 1] * v + matrix[0, 2] + 0.5
            y = matrix[1, 0] * u + matrix[1, 1] * v + matrix[1, 2] + 0.5
            if not (0 <= x < width and 0 <= y < height):
                for c in range(len(values)):
                    maps[row, column, c] = values[c]
