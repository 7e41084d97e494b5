"""The square of cells around a torso, and the conversions between cells and pixels."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from flicker.features.resample import resample, warp
from flicker.jit import kernel
from flicker.poses import Array, Torso

#: A torso that leans less than this, in radians, is cut out unturned, which is quicker.
_UPRIGHT = 0.2


def crop_angle(angle: float) -> float:
    """How far a crop is turned for a torso's direction: not at all, and then smoothly in full."""
    angle = math.remainder(angle, math.tau)
    return angle * min(max(abs(angle) / _UPRIGHT - 1, 0), 1)


@dataclass(frozen=True)
class Grid:
    """How a model frames a person. Cell coordinates are (x, y) from the top-left cell's centre.

    Attributes:
        cells: The cells along a side of the channel maps.
        torso_cells: The torso's height in cells.
        torso_row: The y of the torso's centre. Its x is the middle of the grid.
    """

    cells: int = 32
    torso_cells: float = 9.0
    torso_row: float = 15.0

    def __post_init__(self) -> None:
        if not (4 <= self.cells <= 256 and self.torso_cells > 0):
            raise ValueError("the grid's size is out of range")

    @property
    def centre(self) -> Array:
        """The torso's centre in cells."""
        return np.array([(self.cells - 1) / 2, self.torso_row])

    def around(self, torso: Torso | Array, aspect: float = 1.0) -> Crop:
        """This grid laid upright over a torso, or over a torso's box.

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
        return np.asarray(points * [-1, 1] + [self.cells - 1, 0])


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

    def planes(self, picture: Array, cell: int, margin: int = 0) -> Array:
        """The RGB planes under the grid and `margin` more cells, with `cell` pixels to a cell."""
        (a, b, x), (c, d, y) = self.matrix.tolist()
        side, middle, reach = (
            (self.cells + 2 * margin) * cell,
            (self.cells - 1) / 2,
            self.cells / 2 + margin,
        )
        x, y = x + (a + b) * middle, y + (c + d) * middle
        if b == c == 0 and a > 0 and d > 0:
            box = (x - a * reach, y - d * reach, x + a * reach, y + d * reach)
            return resample(picture, box, side, side)
        # Shrinking first and turning afterwards keeps fine detail from aliasing.
        pixel = math.hypot(b, d) / cell
        width, height = (math.ceil(reach * (abs(p) + abs(q)) / pixel) for p, q in ((a, b), (c, d)))
        box = (x - width * pixel, y - height * pixel, x + width * pixel, y + height * pixel)
        turn = self.matrix[:, :2] / (pixel * cell)
        return warp(resample(picture, box, 2 * width, 2 * height), turn, side)

    def fill_outside(self, maps: Array, size: tuple[int, int], value: Array | float) -> None:
        """Overwrite the maps (n x n x channels, over the grid) where the picture has ended.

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
