"""MODEC's marginals on the channels of a network that has no verifier.

Models of format version 1 are of this kind, and so are those that were fine-tuned from them.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar, Protocol, TypeVar

from flicker.armlets.features import ArmMaps
from flicker.armlets.refinement import LocalRefiner
from flicker.estimation.parsers.upper_body import Patch, UnverifiedParser, UpperBodyModec
from flicker.estimation.readout import Readout
from flicker.features.crop import Crop
from flicker.features.learned import ChannelNetwork, ChannelPatch
from flicker.features.pyramid import Pyramid
from flicker.modec.cascade import Cascade
from flicker.modec.decoding import Estimate, marginal_peaks
from flicker.modec.trees import ARM_TREE
from flicker.poses import Array
from flicker.records import require_shapes


class LearnedPatch(Patch, Protocol):
    """A patch with the maps of a `ChannelPatch`."""

    @property
    def sides(self) -> Array: ...

    @property
    def fine(self) -> Array: ...


AnyLearnedPatch = TypeVar("AnyLearnedPatch", bound=LearnedPatch)


@dataclass(frozen=True, eq=False)
class MarginalModec(UpperBodyModec[AnyLearnedPatch]):
    """A MODEC that was trained by likelihood on a network's channels.

    Attributes:
        presence: As in `marginal_peaks`.
    """

    presence: Array

    def __post_init__(self) -> None:
        super().__post_init__()
        parts, channels = len(ARM_TREE.parents), self.modec.filters.shape[-1]
        require_shapes(self, presence=(parts, channels + 1))
        require_shapes(self.modec, filters=(self.modec.n_modes, parts, 1, 1, channels))

    def decode(self, patch: AnyLearnedPatch, cascade: Cascade | None) -> Estimate:
        return marginal_peaks(self.modec, self.presence, patch.sides, cascade, self.grid)

    def arm_maps(self, patch: AnyLearnedPatch) -> ArmMaps:
        return ArmMaps(patch.sides, patch.fine)


@dataclass(frozen=True, eq=False)
class ChannelModec(MarginalModec[ChannelPatch]):
    """The network and its MODEC."""

    network: ChannelNetwork

    def cut(self, picture: Pyramid, crop: Crop) -> ChannelPatch:
        return self.network.cut(picture, crop)


@dataclass(frozen=True, eq=False)
class ChannelModel(ChannelModec):
    """The whole model. The fields are as in `HogModel`."""

    KIND: ClassVar[str] = "channels"

    readout: Readout
    refiner: LocalRefiner
    refined_readout: Readout

    def parser(
        self, refine: bool = True, alpha: float | None = None, cascade: bool = True
    ) -> UnverifiedParser[ChannelPatch]:
        pruning = self.cascade.at(alpha) if cascade else None
        if refine:
            return UnverifiedParser(self, pruning, self.refiner, self.refined_readout)
        return UnverifiedParser(self, pruning, None, self.readout)
