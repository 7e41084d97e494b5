"""The built-in describer."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from flicker.cast.protocol import View
from flicker.poses import Array, box_height
from flicker.skeleton import SHOULDERS


class ClothesDescriber:
    """Knows people by their clothes, hair and build."""

    same_within, different_beyond, same_in_scene = 0.3, math.inf, 0.6

    def describe(self, views: Sequence[View]) -> Array | None:
        vectors = []
        for view in views:
            neck, height = view.pose.joints[0, SHOULDERS].mean(0), box_height(view.pose.torso)[0]
            pixels = view.cut(neck + np.array([0, 0.15 * height]), 0.5 * height, 24).reshape(-1, 4)
            bins = (pixels[pixels[:, 3] > 0, :3] // 52) @ (25, 5, 1)
            vectors.append(np.sqrt(np.bincount(bins, minlength=125) / max(len(bins), 1)))
        return np.mean(vectors, 0)
