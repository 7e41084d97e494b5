"""All that differs between fitting armlets on the papers' features and on learned channels."""

from __future__ import annotations

from dataclasses import dataclass

from flicker.armlets.features import ArmFeatures, ArmMaps, arm_maps
from flicker.estimation.model import Model, Patch


@dataclass(frozen=True)
class Settings:
    """How to fit armlets on one kind of features.

    Attributes:
        views, back_views: How often a person is seen, and one who faces away, as those are rare.
        most_arms: Larger datasets are thinned. An arm takes up to 116 kB.
        quantum: The value of a step of the maps, which are stored in 8 bits.
        blind: Whether MODEC can't tell front from back, so that the armlets must.
        window, shares: `Combination.windows`, and the `Combination.shares` to choose from.
    """

    views: int
    back_views: int
    most_arms: int
    quantum: float
    blind: bool
    window: float | None
    shares: tuple[float, ...]


_ON_HOG = Settings(2, 7, 36_000, 1 / 127, True, None, (0.0, 0.1, 0.25, 0.5, 0.7, 0.85, 0.95, 1.0))
#: Learned marginals already weigh the far alternatives, so there the armlets only fine-tune. With a
#: longer window or a smaller share for MODEC, joints jitter more than without armlets.
_ON_CHANNELS = Settings(1, 1, 10_000, 1 / 8, False, 1.5, (0.6, 0.7, 0.85, 1.0))


@dataclass(frozen=True)
class Recipe:
    """A model whose MODEC is done, and what its armlets read: as in `Refiner`."""

    model: Model
    arm_features: ArmFeatures | None

    @property
    def settings(self) -> Settings:
        """Those for its kind of features."""
        return _ON_HOG if self.arm_features else _ON_CHANNELS

    def maps(self, patch: Patch) -> ArmMaps:
        """What the armlets read of a patch."""
        return arm_maps(self.arm_features, patch, self.model.grid)
