"""Cascaded mode filtering (MODEC, section 3.2)."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

import numpy as np

from flicker.errors import UsageError
from flicker.modec.model import ModeScorer
from flicker.poses import Array


def threshold(scores: Array, alpha: float) -> Array:
    """The max-mean threshold of mode scores (... x M)."""
    return np.asarray(alpha * scores.max(-1) + (1 - alpha) * scores.sum(-1) / scores.shape[-1])


@dataclass(frozen=True, eq=False)
class Cascade:
    """A cheap score for each mode (Eq. 6), and how hard to prune by it.

    An alpha of 0 keeps the modes above the mean score, and one of 1 only the best.
    """

    scorer: ModeScorer
    alpha: float

    def __post_init__(self) -> None:
        if not (isinstance(self.alpha, Real) and 0 <= float(self.alpha) <= 1):
            raise UsageError(f"alpha must be from 0 to 1, not {self.alpha!r}")

    def keep(self, maps: Array) -> Array:
        """The modes that survive on one side's maps, in order; never none."""
        scores = self.scorer(maps)
        return (scores >= min(threshold(scores, self.alpha), scores.max())).nonzero()[0]
