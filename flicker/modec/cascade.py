"""Cascaded mode filtering (MODEC, section 3.2)."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real
from typing import TypeVar

import numpy as np

from flicker.errors import UsageError
from flicker.jit import Length, kernel
from flicker.jit.lanes import greatest, larger, load, repeated, square, store, total
from flicker.modec.arms import ARM_PARTS
from flicker.modec.densities import exponentials
from flicker.modec.model import Modec, ModeScorer
from flicker.poses import Array
from flicker.records import require_shapes

#: How far a mode's parts are from their means, in cells, and the least that a far cell counts.
_SPREAD, _LEAST_SHARE = 2.5, 1e-4

Scores = TypeVar("Scores", Array, float)


@kernel
def threshold(best: Scores, mean: Scores, alpha: float) -> Scores:
    """The max-mean threshold, from the best and the mean of the modes' scores."""
    return alpha * best + (1 - alpha) * mean


@dataclass(frozen=True, eq=False)
class PartScorer:
    """Scores M modes by how much of P parts' probability, each alone, is near the mode's means.

    Attributes:
        filters: P x channels, each part's for all modes.
        windows: P x 2 x M x cells, how near each column and each row is to the mode's mean.
    """

    filters: Array
    windows: Array

    def __post_init__(self) -> None:
        parts, channels = self.filters.shape
        require_shapes(
            self, filters=(parts, channels), windows=(parts, 2, *self.windows.shape[-2:])
        )

    @classmethod
    def of(cls, model: Modec) -> PartScorer:
        """For the shoulder, elbow and wrist of a model that answers with marginals."""
        means = model.shapes.means[:, ARM_PARTS].transpose(1, 2, 0)
        windows = np.exp(-(((np.arange(model.shapes.cells) - means[..., None]) / _SPREAD) ** 2) / 2)
        windows = np.maximum(windows, _LEAST_SHARE).astype(np.float32, order="C")
        return cls(model.filters[:, ARM_PARTS, 0, 0].mean(0), windows)

    def __call__(self, maps: Array) -> Array:
        cells, channels = self.windows.shape[-1], self.filters.shape[-1]
        if maps.shape != (cells, cells, channels):
            raise ValueError("the cascade doesn't fit the maps")
        return _nearness(maps, self.filters, self.windows, (0,) * cells, (0,) * channels)


@kernel
def _nearness(maps: Array, filters: Array, windows: Array, side: Length, channels: Length) -> Array:
    scores, odds = np.zeros(windows.shape[2]), square(side)
    for p in range(len(filters)):
        weights, tops = load(filters, (p, 0), channels), repeated(-np.inf, side)
        for y in range(len(maps)):
            for x in range(len(maps)):
                odds[y, x] = total(load(maps, (y, x, 0), channels) * weights)
        for y in range(len(maps)):
            tops = larger(tops, load(odds, (y, 0), side))
        for y in range(len(maps)):
            store(odds, (y, 0), exponentials(load(odds, (y, 0), side) - greatest(tops)))
        for mode in range(len(scores)):
            columns = repeated(0, side)
            for y in range(len(maps)):
                columns += load(odds, (y, 0), side) * windows[p, 1, mode, y]
            scores[mode] += np.log(total(columns * load(windows, (p, 0, mode, 0), side)))
    return scores


@dataclass(frozen=True, eq=False)
class Cascade:
    """A cheap score for each mode (Eq. 6), and how hard to prune by it.

    An alpha of 0 keeps the modes above the mean score, and one of 1 only the best. If there are
    `parts`, they score instead: a linear scorer can't tell where a part is likeliest.
    """

    scorer: ModeScorer
    alpha: float
    parts: PartScorer | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.alpha, Real) and 0 <= float(self.alpha) <= 1):
            raise UsageError(f"alpha must be from 0 to 1, not {self.alpha!r}")

    def keep(self, maps: Array) -> Array:
        """The modes that survive on one side's maps, in order; never none."""
        return _survivors((self.parts or self.scorer)(maps), float(self.alpha))


@kernel
def _survivors(scores: Array, alpha: float) -> Array:
    best, mean, count = -np.inf, 0.0, 0
    for score in scores:
        best, mean = max(best, score), mean + score / len(scores)
    least, kept = min(threshold(best, mean, alpha), best), np.empty(len(scores), np.int64)
    for mode in range(len(scores)):
        if not scores[mode] < least:  # so that scores of NaN leave some modes too
            kept[count], count = mode, count + 1
    return kept[:count]
