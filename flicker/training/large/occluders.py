"""Laying pieces of other pictures over a training crop."""

from __future__ import annotations

import numpy as np
from PIL import Image, ImageDraw

from flicker.poses import Array
from flicker.skeleton import WHOLE_BODY
from flicker.training.large.cutouts import Cutout

#: The strokes that make a rough silhouette: two joints, and a width in torso heights.
_STROKES = [
    (WHOLE_BODY.indices(name.format(side, other) for name in (start, end)), width)
    for side, other in (("left", "right"), ("right", "left"))
    for start, end, width in (
        ("{0}_shoulder", "{0}_elbow", 0.26),
        ("{0}_elbow", "{0}_wrist", 0.22),
        ("{0}_shoulder", "{1}_shoulder", 0.3),
        ("{0}_shoulder", "{0}_hip", 0.3),
        ("{0}_shoulder", "{1}_hip", 0.35),
        ("{0}_hip", "{0}_knee", 0.32),
        ("{0}_knee", "{0}_ankle", 0.26),
        ("nose", "nose", 0.55),
    )
]


def with_block(crop: Array, other: Cutout, torso: float, rng: np.random.Generator) -> Array:
    """An RGB crop with a rectangle of another picture on it, of up to nearly a torso's size."""
    source, covered = other.stored[0], crop.copy()
    height, width = size = np.minimum(rng.uniform(0.25, 0.9, 2) * torso, source.shape[:2]).astype(
        int
    )
    y, x = rng.integers(np.array(crop.shape[:2]) - size + 1)
    top, left = rng.integers(np.array(source.shape[:2]) - size + 1)
    covered[y : y + height, x : x + width] = source[top : top + height, left : left + width]
    return covered


def with_neighbour(crop: Array, other: Cutout, place: Array) -> Array:
    """An RGB crop with another person's silhouette on it, their torso's centre at `place`."""
    pixels, joints, torso = other.stored
    mask = Image.new("L", pixels.shape[1::-1])
    pen = ImageDraw.Draw(mask)
    for ends, width in _STROKES:
        if not np.isnan(points := joints[ends]).any():
            pen.line(points.ravel().tolist(), 255, int(width * torso.height))
            for point in points:
                radius = 0.55 * width * torso.height
                pen.ellipse([*(point - radius), *(point + radius)], 255)
    covered, (x, y) = Image.fromarray(crop), (place - torso[:2]).astype(int).tolist()
    covered.paste(Image.fromarray(pixels), (x, y), mask)
    return np.array(covered)
