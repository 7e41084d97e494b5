"""How torsos are encoded in the built-in detector's output grid.

A cell fires when a neck (the middle of the shoulders) is near, since a close-up shows the neck
when the torso's centre is out of frame. Its other values place that person's torso and give its
direction.
"""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array, box_centre, box_height, upward

STRIDE = 8
_USUAL_HEIGHT = 64.0


def cell_centres(rows: Array, columns: Array) -> Array:
    """The pixel coordinates (... x 2) of the centres of cells."""
    return np.stack([columns, rows], axis=-1) * STRIDE + (STRIDE - 1) / 2


def encode(torso: Array, angle: float, centres: Array) -> Array:
    """The regression targets (K x 5) of a torso, for cells with these centres (K x 2).

    They are the offset to the torso's centre in torso heights, its log height, and its upward
    unit vector.
    """
    height = box_height(torso)
    shape = np.tile([np.log(height / _USUAL_HEIGHT), *upward(angle)], (len(centres), 1))
    return np.hstack([(box_centre(torso) - centres) / height, shape])


@kernel
def decode(maps: Array, min_score: float, turns: int, width: int, height: int) -> Array:
    """The inverse of `encode`: the neck, the pelvis and the score (K x 5) of each cell that fires.

    Args:
        maps: The network's output.
        min_score: The minimum score.
        turns: How many times `np.rot90` was applied to the network's input.
        width, height: The size of the picture, in whose pixels the points are given.
    """
    _, rows, columns = maps.shape
    votes, count, min_logit = np.empty((rows * columns, 5)), 0, np.log(min_score / (1 - min_score))
    for row in range(rows):
        for column in range(columns):
            cell = maps[:, row, column]
            if cell[0] < min_logit:
                continue
            size = _USUAL_HEIGHT * np.exp(cell[3]) / STRIDE
            up_x, up_y = np.float64(cell[4]), np.float64(cell[5])
            for end in range(2):
                reach = (0.5 - end) / (np.hypot(up_x, up_y) + 1e-9)
                x = (column + 0.5 + size * (cell[1] + reach * up_x)) / columns
                y = (row + 0.5 + size * (cell[2] + reach * up_y)) / rows
                for _ in range(turns):
                    x, y = 1 - y, x
                votes[count, 2 * end], votes[count, 2 * end + 1] = x * width - 0.5, y * height - 0.5
            votes[count, 4], count = 1 / (1 + np.exp(-cell[0])), count + 1
    return votes[:count]
