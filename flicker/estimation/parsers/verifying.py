"""The `default` model: a small network that verifies and frames a person, and makes channels."""

from __future__ import annotations

import math
import time
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

from flicker.armlets.refinement import LocalRefiner, unrefined
from flicker.detection.builtin import TorsoDetector
from flicker.estimation.clip import Clip
from flicker.estimation.following import FollowingSettings, follow
from flicker.estimation.parsers.channels import MarginalModec
from flicker.estimation.parsers.upper_body import warm_up_cases
from flicker.estimation.pose import Parse, Pose
from flicker.estimation.readout import VisibilityReadout
from flicker.estimation.second_look import SecondLook
from flicker.estimation.verification import Calibration, Verification, verified_torso
from flicker.features.crop import Crop
from flicker.features.learned import VerifiedPatch, VerifyingNetwork
from flicker.features.pyramid import Pyramid
from flicker.modec.cascade import Cascade
from flicker.poses import Torso

#: How many times a crop may be cut again where the verifier puts the torso.
_REALIGNMENTS = 2
#: A pose that is another way up replaces the upright one if its fit is this much better.
_BETTER_FIT = 0.1


@dataclass(frozen=True, eq=False)
class VerifyingModec(MarginalModec[VerifiedPatch]):
    """The network and its MODEC."""

    network: VerifyingNetwork

    def cut(self, picture: Pyramid, crop: Crop) -> VerifiedPatch:
        return self.network.cut(picture, crop)


@dataclass(frozen=True, eq=False)
class VerifyingModel(VerifyingModec):
    """The whole model.

    Attributes:
        min_doubt: As in `SecondLook`.
        readout, refined_readout: For estimates without the second look and the armlets, and with.
    """

    KIND: ClassVar[str] = "verifying"

    calibration: Calibration
    min_doubt: float
    readout: VisibilityReadout
    refiner: LocalRefiner
    refined_readout: VisibilityReadout

    def parser(
        self, refine: bool = True, alpha: float | None = None, cascade: bool = True
    ) -> VerifyingParser:
        return VerifyingParser(self, self.cascade.at(alpha) if cascade else None, refine)


class VerifyingParser:
    """Runs a `VerifyingModel`. It is also the `Verifier` for following."""

    def __init__(self, model: VerifyingModel, cascade: Cascade | None, refine: bool) -> None:
        self._model, self._cascade, self._refine = model, cascade, refine
        self._readout = model.refined_readout if refine else model.readout
        self._second_look = SecondLook(
            model.network, model.decode, model.grid, cascade, model.min_doubt
        )
        self.calibration = model.calibration

    def find(self, clip: Clip, detector: TorsoDetector) -> list[list[Pose]]:
        return follow(clip, detector, self, FollowingSettings())

    def verify(self, picture: Pyramid, torso: Torso, min_logit: float) -> Verification:
        patch = self.aligned(picture, torso, min_logit)
        found = verified_torso(patch.verdict, patch.crop, self._model.grid)
        return Verification(patch.verdict.person, found, partial(self._parse_patch, patch))

    def parse(self, picture: Pyramid, torso: Torso) -> Pose:
        return self._parse_patch(self.aligned(picture, torso), picture)

    def parse_any_way_up(self, picture: Pyramid, torso: Torso) -> Pose:
        """The upright pose, unless that fits poorly and a turned one fits clearly better."""
        upright = self.parse(picture, torso)
        if not upright.fits_poorly:
            return upright
        turned = (torso._replace(angle=turn * math.pi / 2) for turn in (-1, 1, 2))
        patches = (self.aligned(picture, each) for each in turned)
        others = [self._parse_patch(each, picture) for each in patches if each.verdict.person > 0]
        best = max(others, key=lambda other: other.fit, default=upright)
        chosen = best if best.fit > upright.fit + _BETTER_FIT else upright
        chosen.refine_seconds = sum(pose.refine_seconds for pose in (upright, *others))
        return chosen

    def warm_up(self) -> None:
        model = self._model
        for picture, torso in warm_up_cases():
            self._parse_patch(patch := self.aligned(picture, torso), picture)
            if self._refine:  # the armlets seldom run, so run them here
                estimate = model.decode(patch, self._cascade)
                model.refiner.refine(estimate, model.arm_maps(patch), model.grid)

    def aligned(
        self, picture: Pyramid, torso: Torso, min_logit: float = -math.inf
    ) -> VerifiedPatch:
        """The patch around a torso, cut again if the verifier finds the person off its centre."""
        model, grid = self._model, self._model.grid
        patch = model.cut(picture, grid.around(torso))
        for _ in range(_REALIGNMENTS):
            verdict = patch.verdict
            if verdict.person < min_logit or not self.calibration.is_misaligned(verdict):
                break
            patch = model.cut(picture, grid.around(verified_torso(verdict, patch.crop, grid)))
        return patch

    def estimate(
        self, picture: Pyramid, patch: VerifiedPatch, mirror: bool = True
    ) -> Parse[VerifiedPatch]:
        """The parse of a patch, before its readout. `mirror` allows the mirrored pass."""
        model, grid, refiner = self._model, self._model.grid, self._model.refiner
        estimate = model.decode(patch, self._cascade)
        if not self._refine:
            return Parse(patch, estimate)
        began = time.perf_counter()
        patch, estimate, doubted = self._second_look(picture, patch, estimate, mirror)
        if sides := [side for side in doubted if refiner.can_move(estimate, side)]:
            estimate = refiner.refine(estimate, model.arm_maps(patch), grid, sides)
        else:
            estimate = unrefined(refiner.armlets, estimate, grid)
        return Parse(patch, estimate, time.perf_counter() - began)

    def _parse_patch(self, patch: VerifiedPatch, picture: Pyramid, mirror: bool = True) -> Pose:
        patch, estimate, seconds = self.estimate(picture, patch, mirror)
        grid, verdict = self._model.grid, patch.verdict
        joints, confidence = self._readout(
            estimate, patch.crop, picture.shown, grid, verdict.shows, verdict.away
        )
        return Pose.of(estimate, joints, confidence, patch.appearance(grid), seconds)
