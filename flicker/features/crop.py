"""The square of cells around a torso, and the conversions between cells and pixels."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from flicker.poses import Array, box_centre, box_height

#: A torso that leans less than this, in radians, is cut out unturned, which is quicker.
_UPRIGHT = 0.2


def crop_angle(angle: float) -> float:
    """How far a crop is turned for a torso's direction: not at all, and then smoothly in full."""
    angle = (float(angle) + np.pi) % (2 * np.pi) - np.pi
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

    def around(self, torso: Array) -> Crop:
        """This grid laid over one torso box. Only the box's centre and height matter."""
        step = float(box_height(torso)) / self.torso_cells
        return Crop(box_centre(torso) - self.centre * step, step, self.cells)

    def mirror(self, points: Array) -> Array:
        """Where cell coordinates (... x 2) land when the maps are mirrored."""
        return np.asarray(points * [-1, 1] + [self.cells - 1, 0])


@dataclass(frozen=True, eq=False)
class Crop:
    """A grid on a picture: the pixel at the centre of its first cell, and a cell's side."""

    origin: Array
    step: float
    cells: int

    def to_cells(self, pixels: Array) -> Array:
        """Picture coordinates (... x 2) in cells."""
        return np.asarray((pixels - self.origin) / self.step)

    def to_pixels(self, cells: Array) -> Array:
        """Cell coordinates (... x 2) in the picture."""
        return np.asarray(cells * self.step + self.origin)

    def box(self, margin: int) -> Array:
        """The grid's outer edges in the picture, with `margin` more cells on every side."""
        edges = np.array([[-0.5 - margin] * 2, [self.cells - 0.5 + margin] * 2])
        return self.to_pixels(edges).ravel()

    def frame(self, picture: Array) -> Array:
        """The picture's outer edges in cells, as x1, y1, x2, y2."""
        return self.to_cells(np.array([(0, 0), picture.shape[1::-1]]) - 0.5).ravel()
