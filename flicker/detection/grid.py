"""How the built-in detector's output cells stand for torsos.

A cell fires when a neck (the middle of the shoulders) is near, since a close-up shows the neck
when the torso's centre is out of frame. Its other values place that person's torso and give its
direction.
"""

from __future__ import annotations

import numpy as np

from flicker.poses import Array, box_centre, box_height, torso_box, upward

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
    """The inverse of `encode`: a torso and an upward vector for each row of values (K x 5)."""
    height = _USUAL_HEIGHT * np.exp(values[:, 2])
    return torso_box(centres + values[:, :2] * height[:, None], height), values[:, 3:]


def rescale(torsos: Array, scale: Array) -> Array:
    """Torsos (K x 4) in the same picture enlarged by (x, y) factors."""
    return torso_box((box_centre(torsos) + 0.5) * scale - 0.5, box_height(torsos) * scale[1])
