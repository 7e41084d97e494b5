"""Data augmentation: affine views, colour changes, motion blur and compression."""

from __future__ import annotations

import io
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL import Image

from flicker.features.pyramid import Pyramid
from flicker.features.warping import unpacked
from flicker.jit import kernel
from flicker.poses import Array
from flicker.skeleton import UPPER_BODY, Skeleton

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)


@dataclass(frozen=True)
class View:
    """An affine map (2 x 3) from a picture's coordinates to those of a new picture."""

    matrix: Array

    @classmethod
    def placing(
        cls,
        source: Array,
        target: Array,
        scale: float = 1.0,
        aspect: float = 1.0,
        angle: float = 0.0,
        mirror: bool = False,
    ) -> View:
        """The view that maps the point `source` to `target`, and scales and rotates about it."""
        cos, sin = scale * math.cos(angle), scale * math.sin(angle)
        wide = -aspect if mirror else aspect
        matrix = np.array([[cos * wide, -sin, 0], [sin * wide, cos, 0]])
        matrix[:, 2] = target - matrix[:, :2] @ source
        return cls(matrix)

    @cached_property
    def inverse(self) -> Array:
        """The inverse map (2 x 3)."""
        (a, b, x), (c, d, y) = self.matrix.tolist()
        adjugate = [[d, -b, b * y - d * x], [-c, a, c * x - a * y]]
        return np.array(adjugate, np.float32) / np.float32(a * d - b * c)

    def points(self, points: Array) -> Array:
        """Transform points (... x 2)."""
        return np.asarray(points @ self.matrix[:, :2].T + self.matrix[:, 2])

    def joints(self, joints: Array, skeleton: Skeleton = UPPER_BODY) -> Array:
        """Transform poses (... x J x 2), swapping left and right joints if the view mirrors."""
        return self.points(joints)[..., self.sides(np.arange(len(skeleton)), skeleton), :]

    def sides(self, values: Array, skeleton: Skeleton = UPPER_BODY) -> Array:
        """A value for each joint, with left and right exchanged if the view mirrors."""
        (a, b, _), (c, d, _) = self.matrix
        return values[skeleton.mirrored] if a * d < b * c else values

    def boxes(self, boxes: Array) -> Array:
        """The axis-aligned boxes (K x 4) around the transformed boxes."""
        corners = self.points(boxes[:, [[0, 1], [0, 3], [2, 1], [2, 3]]])
        return np.concatenate([corners.min(1), corners.max(1)], axis=1)

    def picture(self, picture: Array, width: int, height: int, *, extend: bool) -> Array:
        """The warped RGB picture. Outside the source it is black unless `extend` is set."""
        pyramid = Pyramid.of(picture)
        return unpacked(
            pyramid.warp(self.inverse, width, height, None if extend else pyramid.edges)
        )


def recolour(picture: Array, rng: np.random.Generator) -> Array:
    """The picture with a random colour grade: tinted, faded, dark or black and white."""
    grey = rng.random() < 0.2
    gain = np.exp(rng.normal(-0.05, 0.18) + rng.normal(0, 0.02 if grey else 0.08, (3, 1)))
    if rng.random() < 0.1:
        gain *= np.exp(rng.triangular(-2.4, -0.6, -0.5))
    fog = rng.uniform(0, 0.25) if rng.random() < 0.18 else 0.0
    curves = gain * _LEVELS ** np.exp(rng.normal(0, 0.22))
    curves = np.clip(255 * (fog + (1 - fog) * curves) + 0.5, 0, 255).astype(np.uint8)
    return _grade(picture, 0.0 if grey else rng.uniform(0.5, 1.4), curves)


def degrade(picture: Array, rng: np.random.Generator) -> Array:
    """The picture, sometimes with motion blur or heavy JPEG compression."""
    if rng.random() < 0.12:
        picture = _motion_blur(picture, *rng.normal(0, 2.5, 2))
    if rng.random() < 0.1:
        packed = io.BytesIO()
        Image.fromarray(picture).save(packed, "JPEG", quality=int(rng.integers(15, 60)))
        picture = np.array(Image.open(packed))
    return picture


@kernel
def _motion_blur(picture: Array, dx: float, dy: float) -> Array:
    """Blur the picture along the vector (dx, dy)."""
    height, width, _ = picture.shape
    lines, steps = picture.reshape(height, -1), int(max(abs(dx), abs(dy))) + 2
    sums = np.zeros(lines.shape, np.float32)
    for share in np.linspace(-0.5, 0.5, steps):
        across, down = 3 * round(share * dx), round(share * dy)
        for y in range(height):
            line, total = lines[min(max(y + down, 0), height - 1)], sums[y]
            for x in range(3 * width):
                total[x] += line[np.uintp(x + across if 0 <= x + across < 3 * width else x)]
    return (sums / steps + 0.5).astype(np.uint8).reshape(picture.shape)


@kernel
def _grade(picture: Array, saturation: float, curves: Array) -> Array:
    out = np.empty_like(picture)
    source, target, vivid = picture.reshape(-1, 3), out.reshape(-1, 3), int(256 * saturation)
    for i in range(len(source)):
        luma = (77 * source[i, 0] + 150 * source[i, 1] + 29 * source[i, 2]) >> 8
        for c in range(3):
            value = luma + ((vivid * (np.int64(source[i, c]) - luma)) >> 8)
            target[i, c] = curves[c, np.uintp(min(max(value, 0), 255))]
    return out
