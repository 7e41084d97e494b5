"""The `paper` model: the best parse on HOG, refined by armlets on the papers' four features."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

from flicker.armlets.features import ArmFeatures, ArmMaps
from flicker.armlets.refinement import FacingRefiner
from flicker.estimation.parsers.upper_body import UnverifiedParser, UpperBodyModec
from flicker.estimation.readout import RegressingReadout
from flicker.features.crop import Crop
from flicker.features.patch import HogPatch
from flicker.features.pyramid import Pyramid
from flicker.modec.cascade import Cascade
from flicker.modec.decoding import Estimate, best_parse
from flicker.modec.model import ModeScorer


@dataclass(frozen=True, eq=False)
class HogModec(UpperBodyModec[HogPatch]):
    """The paper's MODEC, with what the armlets' features have learned.

    Attributes:
        classifier: The SVM over modes behind the `mean-cluster` baseline.
    """

    classifier: ModeScorer
    arm_features: ArmFeatures

    def cut(self, picture: Pyramid, crop: Crop) -> HogPatch:
        return HogPatch.cut(picture, crop)

    def decode(self, patch: HogPatch, cascade: Cascade | None) -> Estimate:
        return best_parse(self.modec, patch.sides, cascade, self.grid)

    def arm_maps(self, patch: HogPatch) -> ArmMaps:
        return self.arm_features.maps(patch, self.grid)


@dataclass(frozen=True, eq=False)
class HogModel(HogModec):
    """The two papers as published.

    Attributes:
        readout, refined_readout: For estimates without refinement, and with it.
    """

    KIND: ClassVar[str] = "hog"

    readout: RegressingReadout
    refiner: FacingRefiner
    refined_readout: RegressingReadout

    def parser(
        self, refine: bool = True, alpha: float | None = None, cascade: bool = True
    ) -> UnverifiedParser[HogPatch]:
        pruning = self.cascade.at(alpha) if cascade else None
        if refine:
            return UnverifiedParser(self, pruning, self.refiner, self.refined_readout)
        return UnverifiedParser(self, pruning, None, self.readout)
