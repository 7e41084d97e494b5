"""What the models with MODEC and armlets on the upper body have in common."""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

import numpy as np

from flicker.armlets.features import ArmMaps
from flicker.detection.builtin import TorsoDetector
from flicker.detection.calling import TorsoFinder
from flicker.estimation.clip import Clip
from flicker.estimation.pose import Parse, Pose
from flicker.estimation.readout import Readout
from flicker.estimation.unverified import detect_and_parse
from flicker.features.crop import Crop, Grid
from flicker.features.pyramid import Pyramid
from flicker.modec.cascade import Cascade
from flicker.modec.decoding import Estimate
from flicker.modec.model import Modec
from flicker.poses import Array, Torso
from flicker.skeleton import UPPER_BODY, Skeleton


class Patch(Protocol):
    """The features of a crop."""

    @property
    def crop(self) -> Crop: ...

    def appearance(self, grid: Grid) -> Array: ...


AnyPatch = TypeVar("AnyPatch", bound=Patch)


@dataclass(frozen=True, eq=False)
class UpperBodyModec(ABC, Generic[AnyPatch]):
    """The stages up to MODEC's estimate, without refinement or confidences. They are fitted first.

    Attributes:
        grid: How a person is framed.
        cascade, modec: They choose modes, and parse in them.
    """

    skeleton: Skeleton
    grid: Grid
    cascade: Cascade
    modec: Modec

    def __post_init__(self) -> None:
        if self.skeleton != UPPER_BODY:
            raise ValueError("the skeleton is not the upper body")
        if self.modec.shapes.cells != self.grid.cells:
            raise ValueError("the parts don't fit the grid")
        if self.cascade.scorer.n_modes != self.modec.n_modes:
            raise ValueError("the cascade doesn't fit the modes")

    @abstractmethod
    def cut(self, picture: Pyramid, crop: Crop) -> AnyPatch:
        """The features of a picture under a crop."""

    @abstractmethod
    def decode(self, patch: AnyPatch, cascade: Cascade | None) -> Estimate:
        """MODEC's answer in the modes that the cascade keeps, or without one in all modes."""

    @abstractmethod
    def arm_maps(self, patch: AnyPatch) -> ArmMaps:
        """What the armlets read of a patch."""

    def arm_maps_at(self, picture: Pyramid, crop: Crop) -> ArmMaps:
        """What the armlets read of a picture under a crop."""
        return self.arm_maps(self.cut(picture, crop))


class Refiner(Protocol):
    """The armlets of a model, as they refine both arms."""

    def refine(self, estimate: Estimate, maps: ArmMaps, grid: Grid) -> Estimate: ...


class UnverifiedParser(Generic[AnyPatch]):
    """The parser of a model without a verifier, which takes every torso as it is given.

    Args:
        cascade, refiner: None leaves that stage out.
    """

    def __init__(
        self,
        model: UpperBodyModec[AnyPatch],
        cascade: Cascade | None,
        refiner: Refiner | None,
        readout: Readout,
    ) -> None:
        self._model, self._cascade, self._refiner, self._readout = model, cascade, refiner, readout

    def estimate(self, picture: Pyramid, torso: Torso) -> Parse[AnyPatch]:
        """The parse of a torso, before its readout."""
        model = self._model
        patch = model.cut(picture, model.grid.around(torso))
        estimate = model.decode(patch, self._cascade)
        if self._refiner is None:
            return Parse(patch, estimate)
        began = time.perf_counter()
        estimate = self._refiner.refine(estimate, model.arm_maps(patch), model.grid)
        return Parse(patch, estimate, time.perf_counter() - began)

    def parse(self, picture: Pyramid, torso: Torso) -> Pose:
        (patch, estimate, seconds), grid = self.estimate(picture, torso), self._model.grid
        joints, confidence = self._readout(estimate, patch.crop, picture.shown, grid)
        return Pose.of(estimate, joints, confidence, patch.appearance(grid), seconds)

    def parse_any_way_up(self, picture: Pyramid, torso: Torso) -> Pose:
        """Without a verifier, directions can't be compared, so the torso is taken as upright."""
        return self.parse(picture, torso)

    def find(self, clip: Clip, detector: TorsoDetector) -> list[list[Pose]]:
        return detect_and_parse(clip, TorsoFinder(detector), self)

    def warm_up(self) -> None:
        for picture, torso in warm_up_cases():
            self.parse(picture, torso)


def warm_up_cases() -> list[tuple[Pyramid, Torso]]:
    """A blank picture with an upright torso and with a turned one, which run different kernels."""
    picture = Pyramid.of(np.full((64, 64, 3), 99, np.uint8))
    return [(picture, Torso(32, 32, 200, angle)) for angle in (0, 1)]
