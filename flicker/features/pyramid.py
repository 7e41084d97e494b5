"""An image pyramid, so that cropping a large person reads few pixels."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from flicker.features.bars import between_bars
from flicker.features.warping import halved, packed, warp
from flicker.poses import Array

#: A warp reads the smallest level in which an output pixel still spans this many pixels. That is
#: its only anti-aliasing.
_MIN_STEP = 0.85
#: Black bars are detected in the smallest level whose shorter side has at least this many pixels.
_MIN_LINES = 160
_EVERYWHERE = (-math.inf, -math.inf, math.inf, math.inf)
_IDENTITY = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)


class Pyramid:
    """A picture and its pyramid levels, with four bytes per pixel. Each is computed on first use.

    The levels may keep a film's stored orientation and pixel aspect, since a warp corrects both at
    no extra cost.

    Args:
        size: The picture's height and width.
        whole: Returns the full-size RGB picture.
        make_level: Returns a level, or None to have it computed by halving the previous one.
        to_stored: The six coefficients of the affine map from the picture to level 0, with the
            origins at the outer top-left corners. It may scale, flip or transpose the axes.
    """

    def __init__(
        self,
        size: tuple[int, int],
        whole: Callable[[], Array],
        make_level: Callable[[int], Array | None] = lambda _: None,
        to_stored: tuple[float, ...] = _IDENTITY,
    ) -> None:
        self.size, self._whole, self._to_stored = size, whole, to_stored
        self._make_level, self._levels = make_level, dict[int, Array]()
        a, b, _, c, d, _ = to_stored
        height, width = size
        self._stored_size = round(abs(a * width + b * height)), round(abs(c * width + d * height))

    @classmethod
    def of(cls, picture: Array) -> Pyramid:
        """The pyramid of height x width x 3 bytes."""
        return cls(picture.shape[:2], partial(np.ascontiguousarray, picture))

    @cached_property
    def picture(self) -> Array:
        """Height x width x 3 bytes, RGB."""
        return self._whole()

    def level(self, halvings: int) -> Array:
        """The stored pixels, halved in size this many times."""
        if halvings not in self._levels:
            if (level := self._make_level(halvings)) is None:
                level = halved(self.level(halvings - 1)) if halvings else packed(self.picture)
            self._levels[halvings] = level
        return self._levels[halvings]

    def _reduced(self, max_factor: float) -> tuple[Array, int]:
        """The smallest level that is reduced by at most `max_factor`, and its reduction factor."""
        halvings = int(math.log2(max(min(max_factor, *self._stored_size), 1)))
        return self.level(halvings), 1 << halvings

    @property
    def edges(self) -> Array:
        """The picture's outer edges, 2 x 2: top left and bottom right."""
        return np.array([(0, 0), self.size[::-1]]) - 0.5

    @cached_property
    def shown(self) -> Array:
        """As `edges`, without the black bars."""
        (width, height), (a, b, x, c, d, y) = self._stored_size, self._to_stored
        level, k = self._reduced(min(width, height) / _MIN_LINES)
        left, top, right, bottom = between_bars(level)
        right = width if right == level.shape[1] else right * k
        bottom = height if bottom == len(level) else bottom * k
        across = sorted([(left * k - x) / (a or b) - 0.5, (right - x) / (a or b) - 0.5])
        down = sorted([(top * k - y) / (c or d) - 0.5, (bottom - y) / (c or d) - 0.5])
        return np.array([across, down] if a else [down, across]).T.copy()

    def warp(self, inverse: Array, width: int, height: int, within: Array | None = None) -> Array:
        """An affine warp as in `warping.warp`, from the level that avoids aliasing.

        Args:
            inverse: The affine map (2 x 3) from the output's pixels to the picture's.
            within: The edges (2 x 2) outside which the output is zero. By default the border is
                replicated.
        """
        (a, b, x), (c, d, y) = inverse.tolist()
        e, f, u, g, h, v = self._to_stored
        level, k = self._reduced(math.sqrt(abs((a * d - b * c) * (e * h - f * g))) / _MIN_STEP)
        e, f, g, h = e / k, f / k, g / k, h / k
        u, v = u / k + (e + f - 1) / 2, v / k + (g + h - 1) / 2
        matrix: tuple[float, ...] = (e * a + f * c, e * b + f * d, e * x + f * y + u)
        matrix += (g * a + h * c, g * b + h * d, g * x + h * y + v)
        if within is None:
            return warp(level, matrix, width, height, _EVERYWHERE)
        (x1, y1), (x2, y2) = within.tolist()
        left, right = sorted([e * x1 + f * y1 + u, e * x2 + f * y2 + u])
        top, bottom = sorted([g * x1 + h * y1 + v, g * x2 + h * y2 + v])
        return warp(level, matrix, width, height, (left, top, right, bottom))
