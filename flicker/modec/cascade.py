"""Cascaded mode filtering (MODEC, section 3.2)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import TypeVar

import numpy as np

from flicker.errors import UsageError
from flicker.jit import Length, kernel
from flicker.jit.lanes import greatest, larger, load, repeated, square, store, total
from flicker.modec.densities import exponentials
from flicker.modec.model import Modec, ModeScorer
from flicker.modec.trees import Tree
from flicker.poses import Array
from flicker.records import require_shapes

#: The standard deviation of a mode's parts around their means, in cells, and the floor of that
#: Gaussian.
_SPREAD, _MIN_WEIGHT = 2.5, 1e-4

Scores = TypeVar("Scores", Array, float)


@kernel
def threshold(best: Scores, mean: Scores, alpha: float) -> Scores:
    """The max-mean threshold, from the best and the mean of the modes' scores."""
    return alpha * best + (1 - alpha) * mean


@dataclass(frozen=True, eq=False)
class PartScorer:
    """Scores M modes by the probability that each of P parts, taken alone, is near its mean.

    Attributes:
        filters: P x channels, each part's filter, averaged over the modes.
        windows: P x 2 x M x cells, Gaussian weights of the columns and the rows around the part's
            mean position in each mode.
    """

    filters: Array
    windows: Array

    def __post_init__(self) -> None:
        parts, channels = self.filters.shape
        require_shapes(
            self, filters=(parts, channels), windows=(parts, 2, *self.windows.shape[-2:])
        )

    @classmethod
    def of(cls, model: Modec, tree: Tree) -> PartScorer:
        """The scorer on a tree's mode-defining parts, for a model with 1 x 1 filters."""
        means = model.shapes.means[:, tree.mode_parts].transpose(1, 2, 0)
        windows = np.exp(-(((np.arange(model.shapes.cells) - means[..., None]) / _SPREAD) ** 2) / 2)
        windows = np.maximum(windows, _MIN_WEIGHT).astype(np.float32, order="C")
        return cls(model.filters[:, tree.mode_parts, 0, 0].mean(0), windows)

    @property
    def n_modes(self) -> int:
        """The number of modes that it scores."""
        return self.windows.shape[2]

    def __call__(self, maps: Array) -> Array:
        cells, channels = self.windows.shape[-1], self.filters.shape[-1]
        if maps.shape != (cells, cells, channels):
            raise ValueError("the cascade doesn't fit the maps")
        return _mode_scores(maps, self.filters, self.windows, (0,) * cells, (0,) * channels)


@kernel
def _mode_scores(
    maps: Array, filters: Array, windows: Array, side: Length, channels: Length
) -> Array:
    scores, potentials = np.zeros(windows.shape[2]), square(side)
    for p in range(len(filters)):
        weights, tops = load(filters, (p, 0), channels), repeated(-np.inf, side)
        for y in range(len(maps)):
            for x in range(len(maps)):
                potentials[y, x] = total(load(maps, (y, x, 0), channels) * weights)
        for y in range(len(maps)):
            tops = larger(tops, load(potentials, (y, 0), side))
        for y in range(len(maps)):
            store(potentials, (y, 0), exponentials(load(potentials, (y, 0), side) - greatest(tops)))
        for mode in range(len(scores)):
            columns = repeated(0, side)
            for y in range(len(maps)):
                columns += load(potentials, (y, 0), side) * windows[p, 1, mode, y]
            scores[mode] += np.log(total(columns * load(windows, (p, 0, mode, 0), side)))
    return scores


@dataclass(frozen=True, eq=False)
class Cascade:
    """A cheap score for each mode (Eq. 6), and how hard to prune by it.

    An alpha of 0 keeps the modes above the mean score, and an alpha of 1 only the best. The paper's
    scorer is linear. On learned channels a `PartScorer` does better, since it uses each part's heat
    map.
    """

    scorer: ModeScorer | PartScorer
    alpha: float

    def __post_init__(self) -> None:
        if not (isinstance(self.alpha, Real) and 0 <= float(self.alpha) <= 1):
            raise UsageError(f"alpha must be from 0 to 1, not {self.alpha!r}")

    def at(self, alpha: float | None) -> Cascade:
        """The cascade with another alpha, or unchanged if `alpha` is None."""
        return self if alpha is None else Cascade(self.scorer, alpha)

    def keep(self, maps: Array) -> Array:
        """The modes that survive pruning on one side's maps, in order. At least one does."""
        return _survivors(self.scorer(maps), float(self.alpha))


def modes_to_try(
    model: Modec, sides: Sequence[Array] | Array, cascade: Cascade | None
) -> list[Array]:
    """For each side's maps, the modes that the cascade keeps; without a cascade, all modes."""
    return [cascade.keep(maps) if cascade else np.arange(model.n_modes) for maps in sides]


@kernel
def _survivors(scores: Array, alpha: float) -> Array:
    best, mean, count = -np.inf, 0.0, 0
    for score in scores:
        best, mean = max(best, score), mean + score / len(scores)
    cutoff, kept = min(threshold(best, mean, alpha), best), np.empty(len(scores), np.int64)
    for mode in range(len(scores)):
        if not scores[mode] < cutoff:  # unlike >=, this keeps modes whose scores are NaN
            kept[count], count = mode, count + 1
    return kept[:count]
