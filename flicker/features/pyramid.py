"""A picture at halving sizes, so that cutting out a large person reads few pixels."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from flicker.features.bars import between_bars
from flicker.features.resample import resample, warp
from flicker.jit import kernel
from flicker.poses import Array

#: The least step through a level, in its pixels for each new one. Warping has no filter but the
#: level's own, so it takes a smaller level than resampling does.
_LEAST_WARP_STEP, _LEAST_RESAMPLING_STEP = 0.85, 0.95
#: Black bars are sought in a level of at least so many lines.
_FEWEST_LINES = 160


class Pyramid:
    """An RGB picture and its halvings, each made when it is first wanted.

    Args:
        size: The picture's height and width.
        makers: Give the picture, and any first halvings that are quicker to get without it.
    """

    def __init__(self, size: tuple[int, int], makers: Sequence[Callable[[], Array]]) -> None:
        self.size, self._makers, self._levels = size, makers, dict[int, Array]()

    @classmethod
    def of(cls, picture: Array) -> Pyramid:
        """The pyramid of height x width x 3 bytes."""
        return cls(picture.shape[:2], [lambda: np.ascontiguousarray(picture)])

    def level(self, halvings: int) -> Array:
        """The picture, halved so often. An odd last row or column is dropped each time."""
        if halvings not in self._levels:
            made = halvings < len(self._makers)
            self._levels[halvings] = (
                self._makers[halvings]() if made else _halve(self.level(halvings - 1))
            )
        return self._levels[halvings]

    def reduced(self, most: float) -> tuple[Array, int]:
        """The smallest level that is at most so many times smaller, and how many times it is."""
        halvings = int(math.log2(max(min(most, *self.size), 1)))
        return self.level(halvings), 1 << halvings

    @cached_property
    def shown(self) -> Array:
        """The outer edges (2 x 2: top left, bottom right) of the picture less its black bars."""
        level, factor = self.reduced(min(self.size) / _FEWEST_LINES)
        left, top, right, bottom = between_bars(level)
        height = self.size[0] if bottom == len(level) else bottom * factor
        width = self.size[1] if right == level.shape[1] else right * factor
        return np.array([[left * factor, top * factor], [width, height]]) - 0.5

    def resample(self, box: Sequence[float] | Array, width: int, height: int) -> Array:
        """As the function `resample`."""
        step = min((box[2] - box[0]) / width, (box[3] - box[1]) / height)
        level, factor = self.reduced(step / _LEAST_RESAMPLING_STEP)
        return resample(level, [(edge + 0.5) / factor - 0.5 for edge in box], width, height)

    def warp(self, inverse: Array, width: int, height: int, *, extend: bool) -> Array:
        """As the function `warp`, but without aliasing."""
        (a, b, x), (c, d, y) = inverse.tolist()
        level, k = self.reduced(math.sqrt(abs(a * d - b * c)) / _LEAST_WARP_STEP)
        matrix = (a / k, b / k, (x + 0.5) / k - 0.5, c / k, d / k, (y + 0.5) / k - 0.5)
        return warp(level, matrix, width, height, extend)


@kernel
def _halve(picture: Array) -> Array:
    height, width = len(picture) // 2, picture.shape[1] // 2
    out, sums = np.empty((height, width, 3), np.uint8), np.empty(6 * width, np.uint16)
    for y in range(height):
        upper, lower, line = picture[2 * y].ravel(), picture[2 * y + 1].ravel(), out[y].ravel()
        for i in range(6 * width):
            sums[i] = upper[i] + lower[i]
        for x in range(width):
            for c in range(3):
                line[3 * x + c] = np.uint16(sums[6 * x + c] + sums[6 * x + c + 3] + 2) >> 2
    return out
