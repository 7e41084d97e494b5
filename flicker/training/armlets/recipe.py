"""The settings for fitting armlets on the papers' features and on learned channels."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

from flicker.estimation.parsers.upper_body import UpperBodyModec


@dataclass(frozen=True)
class Settings:
    """How to fit armlets on one kind of features.

    Attributes:
        views, back_views: The number of views of each person, and of each who faces away, as those
            are rare.
        max_arms: Datasets with more arms are subsampled. An arm takes up to 116 kB.
        quantum: The quantisation step of the maps, which are stored in 8 bits.
        blind: Whether MODEC can't tell front from back, so that the armlets must.
        shares: The values of `Combination.shares` to choose from.
    """

    views: int
    back_views: int
    max_arms: int
    quantum: float
    blind: bool
    shares: tuple[float, ...]


ON_HOG = Settings(2, 7, 36_000, 1 / 127, True, (0.0, 0.1, 0.25, 0.5, 0.7, 0.85, 0.95, 1.0))
#: Learned marginals already weigh distant alternatives, so there the armlets only make small
#: corrections. With a wider window or a smaller share for MODEC, joints jitter more than without
#: armlets.
ON_CHANNELS = Settings(1, 1, 10_000, 1 / 8, False, (0.6, 0.7, 0.85, 1.0))
WINDOW = 1.5


class Recipe(NamedTuple):
    """A model with a trained MODEC, and the settings for fitting armlets on its features."""

    model: UpperBodyModec[Any]
    settings: Settings
