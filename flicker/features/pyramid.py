"""A picture at halving sizes, so that cutting out a large person reads few pixels."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property, partial

import numpy as np

from flicker.features.bars import between_bars
from flicker.features.warping import halved, packed, warp
from flicker.poses import Array

#: The least step through a level, in its pixels for each new one. A warp has no other filter.
_LEAST_STEP = 0.85
#: Black bars are sought in a level of at least so many lines.
_FEWEST_LINES = 160
_EVERYWHERE = (-math.inf, -math.inf, math.inf, math.inf)
_SAME = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)


class Pyramid:
    """A picture and its levels of four-byte pixels, each made when it is first wanted.

    The levels may lie as a film stores them, unstretched and unturned, since a warp does both free.

    Args:
        size: The picture's height and width.
        whole: Gives the picture.
        make_level: Gives a level, or None if it has no quicker way than halving the one before.
        to_stored: The two rows of the affine map from the picture to the first level, from their
            outer corners. It keeps the axes or exchanges them.
    """

    def __init__(
        self,
        size: tuple[int, int],
        whole: Callable[[], Array],
        make_level: Callable[[int], Array | None] = lambda _: None,
        to_stored: tuple[float, ...] = _SAME,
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
        """The stored pixels, halved so often."""
        if halvings not in self._levels:
            if (level := self._make_level(halvings)) is None:
                level = halved(self.level(halvings - 1)) if halvings else packed(self.picture)
            self._levels[halvings] = level
        return self._levels[halvings]

    def _reduced(self, most: float) -> tuple[Array, int]:
        """The smallest level that is at most so many times smaller, and how many times it is."""
        halvings = int(math.log2(max(min(most, *self._stored_size), 1)))
        return self.level(halvings), 1 << halvings

    @property
    def edges(self) -> Array:
        """The picture's outer edges, 2 x 2: top left and bottom right."""
        return np.array([(0, 0), self.size[::-1]]) - 0.5

    @cached_property
    def shown(self) -> Array:
        """As `edges`, less the black bars."""
        (width, height), (a, b, x, c, d, y) = self._stored_size, self._to_stored
        level, k = self._reduced(min(width, height) / _FEWEST_LINES)
        left, top, right, bottom = between_bars(level)
        right = width if right == level.shape[1] else right * k
        bottom = height if bottom == len(level) else bottom * k
        across = sorted([(left * k - x) / (a or b) - 0.5, (right - x) / (a or b) - 0.5])
        down = sorted([(top * k - y) / (c or d) - 0.5, (bottom - y) / (c or d) - 0.5])
        return np.array([across, down] if a else [down, across]).T.copy()

    def warp(self, inverse: Array, width: int, height: int, within: Array | None = None) -> Array:
        """As the function `warp`, but without aliasing.

        Args:
            inverse: The map (2 x 3) from the new pixels to the picture's.
            within: The edges of what counts as inside; by default there are none.
        """
        (a, b, x), (c, d, y) = inverse.tolist()
        e, f, u, g, h, v = self._to_stored
        level, k = self._reduced(math.sqrt(abs((a * d - b * c) * (e * h - f * g))) / _LEAST_STEP)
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
