"""A trained pose model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol, TypeAlias

from flicker.armlets.features import ArmMaps, arm_maps
from flicker.armlets.refinement import Refiner
from flicker.features.crop import Crop, Grid
from flicker.features.learned import Channels, LearnedPatch
from flicker.features.patch import HogPatch
from flicker.features.pyramid import Pyramid
from flicker.modec.cascade import Cascade
from flicker.modec.model import Modec, ModeScorer
from flicker.modec.readout import Readout
from flicker.skeleton import UPPER_BODY, Skeleton

Patch: TypeAlias = HogPatch | LearnedPatch


class Features(Protocol):
    """What turns pixels into channel maps."""

    def cut(self, picture: Pyramid, crop: Crop) -> Patch:
        """The features of a picture under a crop."""
        ...


@dataclass(frozen=True, eq=False)
class Model:
    """Everything between a torso box and a pose.

    Attributes:
        grid: How a person is framed.
        cascade, modec: Choose modes, and parse in them.
        readout: Adds the other joints and the confidences to MODEC's answer.
        classifier: The SVM over modes behind the `mean-cluster` baseline, if on HOG.
        channels: The network that makes the maps; None for HOG.
        refiner: The armlets; None only while they are being trained.
    """

    grid: Grid
    cascade: Cascade
    modec: Modec
    readout: Readout
    classifier: ModeScorer | None = None
    channels: Channels | None = None
    refiner: Refiner | None = None

    def __post_init__(self) -> None:
        if self.modec.shapes.cells != self.grid.cells:
            raise ValueError("the parts don't fit the grid")
        parts, modes = self.cascade.parts, self.modec.n_modes
        if len(self.cascade.scorer.biases) != modes or (parts and parts.windows.shape[2] != modes):
            raise ValueError("the cascade doesn't fit the modes")
        if self.refiner and self.refiner.unsure is not None and self.channels is None:
            raise ValueError("only a network can take a second look")
        if self.refiner and (self.refiner.arm_features is None) == (self.channels is None):
            raise ValueError("the armlets don't fit the features")

    @property
    def skeleton(self) -> Skeleton:
        """The joints that it finds."""
        return UPPER_BODY

    @property
    def verifies(self) -> bool:
        """Whether its patches say if a person is there."""
        return self.channels is not None and self.channels.verifies

    @property
    def features(self) -> Features:
        """The network, or HOG."""
        return self.channels or HogPatch

    def arm_maps(self, picture: Pyramid, crop: Crop) -> ArmMaps:
        """The features that the model's armlets read there."""
        assert self.refiner is not None
        return arm_maps(self.refiner.arm_features, self.features.cut(picture, crop), self.grid)
