"""From one torso to one pose: the crop, the cascade, MODEC, the armlets and the confidences."""

from __future__ import annotations

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flicker.armlets.features import arm_maps
from flicker.armlets.refinement import is_movable, own_sides, refine, unrefined
from flicker.armlets.second_look import doubts, wider_crop
from flicker.estimation.clip import Clip
from flicker.estimation.model import Model, Patch
from flicker.estimation.verification import is_misaligned, verified_torso
from flicker.features.learned import PERSON, LearnedPatch
from flicker.modec.cascade import Cascade
from flicker.modec.decoding import Estimate, decode
from flicker.poses import Array, Torso
from flicker.skeleton import HIPS, SHOULDERS

#: How often a crop may be cut anew where the verifier puts the torso.
_REALIGNMENTS = 2
#: A pose that fits worse than this is tried other ways up, which must then fit so much better.
_POOR_FIT, _BETTER_FIT = 0.45, 0.1
#: The cascade of a second look.
_SECOND_ALPHA = 0.3
_NO_ARMLETS = np.full(2, -1)


class Pose(NamedTuple):
    """One row of `Poses`, less the detector's part, and the person's colours."""

    joints: Array
    confidence: Array
    modes: Array
    armlets: Array
    appearance: Array

    @property
    def torso(self) -> Torso:
        """The torso between its shoulders and its hips."""
        joints = self.joints.tolist()
        neck, pelvis = (
            [(a + b) / 2 for a, b in zip(joints[left], joints[right], strict=True)]
            for left, right in (SHOULDERS, HIPS)
        )
        return Torso.between(neck, pelvis)

    @property
    def fit(self) -> float:
        """The mean confidence of its shoulders and hips."""
        return float(self.confidence[SHOULDERS + HIPS].mean())

    @property
    def direction(self) -> float:
        """Its torso's angle; upright if it fits too poorly to tell."""
        return self.torso.angle if self.fit >= _POOR_FIT else 0.0


class Parse(NamedTuple):
    """An estimate in a patch's cells. Its sides are exchanged if it is `from_behind`."""

    patch: Patch
    estimate: Estimate
    modes: Array
    armlets: Array
    from_behind: bool = False
    refining: float = 0.0


class PersonParser:
    """A model, set to run with or without its cascade and its armlets."""

    def __init__(self, model: Model, cascade: Cascade | None, refine: bool) -> None:
        self.model, self._cascade = model, cascade
        self._mildest = cascade and replace(cascade, alpha=min(cascade.alpha, _SECOND_ALPHA))
        self._refiner = model.refiner if refine else None

    def warm_up(self) -> None:
        """Compile or load all the kernels that parsing may need."""
        clip = Clip.still(np.full((64, 64, 3), 99, np.uint8))
        refiner = self._refiner
        if refiner and refiner.unsure is not None:  # so that every arm takes the longest way
            combination = replace(refiner.combination, windows=None)
            refiner = replace(refiner, unsure=0.0, combination=combination)
        parser = PersonParser(replace(self.model, refiner=refiner), self._cascade, refine=True)
        for angle in (0, 1):
            parser.parse(clip, 0, parser.cut(clip, 0, Torso(32, 32, 200, angle)))

    def cut(self, clip: Clip, at: int, torso: Torso, least_presence: float = -np.inf) -> Patch:
        """The features around a torso in a frame, cut anew if the verifier finds the person askew.

        It doesn't trouble to where the logit of a person is under `least_presence`.
        """
        picture, grid, began = clip.picture(at), self.model.grid, time.perf_counter()
        patch = self.model.features.cut(picture, grid.around(torso))
        for _ in range(_REALIGNMENTS):
            verdict = patch.verdict
            if verdict is None or verdict[PERSON] < least_presence or not is_misaligned(verdict):
                break
            patch = self.model.features.cut(
                picture, grid.around(verified_torso(verdict, patch.crop, grid))
            )
        clip.parsing[at] += time.perf_counter() - began
        return patch

    def parse(self, clip: Clip, at: int, patch: Patch, *, mirror: bool = True) -> Pose:
        """The pose in a patch of a frame. With `mirror`, a doubtful arm gets a look in one."""
        began = time.perf_counter()
        patch, estimate, modes, armlets, turned, refining = self.estimate(clip, at, patch, mirror)
        joints, confidence = (self._refiner or self.model).readout(
            estimate, patch.crop, patch.verdict, clip.picture(at).shown, self.model.grid
        )
        clip.parsing[at] += time.perf_counter() - began - refining
        clip.refining[at] += refining
        order = -1 if turned else 1
        return Pose(
            own_sides(joints, turned),
            own_sides(confidence, turned),
            modes[::order],
            armlets[::order],
            patch.appearance(self.model.grid),
        )

    def parse_any_way_up(self, clip: Clip, at: int, torso: Torso) -> Pose:
        """The pose of a torso whose direction is unknown: upright, unless that fits badly."""
        pose = self.parse(clip, at, self.cut(clip, at, torso))
        if self.model.verifies and pose.fit < _POOR_FIT:
            turned = (torso._replace(angle=turn * np.pi / 2) for turn in (-1, 1, 2))
            patches = (self.cut(clip, at, each) for each in turned)
            held = (p for p in patches if p.verdict is not None and p.verdict[PERSON] > 0)
            others = (self.parse(clip, at, patch) for patch in held)
            best = max(others, key=lambda other: other.fit, default=pose)
            if best.fit > pose.fit + _BETTER_FIT:
                return best
        return pose

    def estimate(self, clip: Clip, at: int, patch: Patch, mirror: bool = True) -> Parse:
        """What MODEC, and then the armlets, make of a patch of a frame."""
        model, refiner, grid = self.model, self._refiner, self.model.grid
        decoded = decode(model.modec, patch.sides, self._cascade, grid)
        if refiner is None:
            return Parse(patch, decoded.estimate, decoded.modes, _NO_ARMLETS)
        began, wanted = time.perf_counter(), [True, True]
        if refiner.unsure is not None:
            if wider := wider_crop(decoded.estimate, patch.crop, clip.picture(at).shown, grid):
                patch = model.features.cut(clip.picture(at), wider)
                decoded = decode(model.modec, patch.sides, self._cascade, grid)
            assert isinstance(patch, LearnedPatch)
            wanted = [mirror and each >= refiner.unsure for each in doubts(decoded.estimate, patch)]
            if any(wanted):
                patch = patch.with_mirror_image()
                decoded = decode(model.modec, patch.sides, self._mildest, grid)
                for side in (0, 1):
                    wanted[side] &= is_movable(decoded.estimate, side, refiner.combination)
        if any(wanted):
            maps = arm_maps(refiner.arm_features, patch, grid)
            refined = refine(refiner.armlets, refiner.combination, maps, decoded, grid, wanted)
        else:
            refined = unrefined(refiner.armlets, decoded.estimate, grid)
        estimate, armlets, turned = refined
        return Parse(patch, estimate, decoded.modes, armlets, turned, time.perf_counter() - began)
