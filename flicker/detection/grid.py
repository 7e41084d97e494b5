"""How the built-in detector's output cells stand for torsos.

A cell fires when a neck (the middle of the shoulders) is near, since a close-up shows the neck
when the torso's centre is out of frame. Its other values place that person's torso and give its
direction.
"""

from __future__ import annotations

import numpy as np

from flicker.poses import Array, box_centre, box_height, upward

STRIDE = 8
_USUAL_HEIGHT = 64.0


def cell_centres(rows: Array, columns: Array) -> Array:
    """The pixel coordinates (... x 2) of the centres of cells."""
    return np.stack([columns, rows], axis=-1) * STRIDE + (STRIDE - 1) / 2


def encode(torso: Array, angle: float, centres: Array) -> Array:
    """A torso as seen from cell centres (K x 2): offset in heights, log height, upward vector."""
    height = box_height(torso)
    shape = np.tile([np.log(height / _USUAL_HEIGHT), *upward(angle)], (len(centres), 1))
    return np.hstack([(box_centre(torso) - centres) / height, shape])


def decode(values: Array, centres: Array) -> tuple[Array, Array]:
    """The inverse of `encode`: a neck and a pelvis (K x 2 each) for rows of values (K x 5)."""
    height = _USUAL_HEIGHT * np.exp(values[:, 2:3])
    middle, up = centres + values[:, :2] * height, values[:, 3:]
    half = height / 2 * up / (np.hypot(up[:, :1], up[:, 1:]) + 1e-9)
    return middle + half, middle - half


def unturned(points: Array, turns: int, size: Array) -> Array:
    """Points (... x 2) of a picture after `np.rot90`, in the picture of this width and height."""
    for done in reversed(range(turns)):
        points = np.stack([size[done % 2] - 1 - points[..., 1], points[..., 0]], axis=-1)
    return points
