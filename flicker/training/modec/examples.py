"""MODEC's training set: the HOG maps of augmented views, quantised to bytes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flicker.datasets import Person
from flicker.features import hog
from flicker.features.crop import Grid
from flicker.features.patch import HogPatch
from flicker.modec.arms import as_frontal
from flicker.modec.trees import ARM_CHAIN
from flicker.poses import Array
from flicker.skeleton import HIPS, LEFT_ARM, NOSE, RIGHT_ARM, SHOULDERS, UPPER_BODY
from flicker.training.threads import in_threads
from flicker.training.views import observe

#: The quantisation step of the stored maps.
QUANTUM = np.float32(1 / 400)


def quantise(maps: Array) -> Array:
    """Feature values as bytes."""
    return np.asarray(np.minimum(maps / QUANTUM + 0.5, 255).astype(np.uint8))


def parseable(person: Person) -> bool:
    """Whether MODEC can learn from the person: upright, with both arms labelled."""
    joints = person.joints
    if not person.scored or np.isnan(joints[LEFT_ARM + RIGHT_ARM]).any():
        return False
    across, down = joints[HIPS].mean(0) - joints[SHOULDERS].mean(0)
    return bool(abs(across) < 0.7 * down)


@dataclass(frozen=True, eq=False)
class Examples:
    """N views.

    Attributes:
        maps: N x 2 x cells x cells x 32, in units of `QUANTUM`.
        joints: N x 11 x 2 in cells, labelled as if everyone faced the camera.
        parts: N x 2 x 7 x 2, each side's in its own cells.
    """

    maps: Array
    joints: Array
    parts: Array

    def __len__(self) -> int:
        return len(self.maps)

    def sides(self, index: int) -> Array:
        """One view's maps as floats."""
        return np.asarray(self.maps[index] * QUANTUM)

    @classmethod
    def collect(
        cls, people: Sequence[Person], grid: Grid, each: int, seed: int, progress: bool
    ) -> Examples:
        """`each` views of every person, the first of them unchanged."""
        count = len(people) * each
        maps = np.empty((count, 2, grid.cells, grid.cells, hog.CHANNELS), np.uint8)
        joints, parts = (
            np.empty((count, len(UPPER_BODY), 2)),
            np.empty((count, 2, len(ARM_CHAIN.parents), 2)),
        )

        def fill(row: int) -> None:
            for at, seen in enumerate(
                observe(people[row], grid, each, seed, HogPatch.cut), row * each
            ):
                maps[at, 0], maps[at, 1] = map(quantise, seen.patch.sides)
                joints[at] = as_frontal(seen.joints)
                parts[at] = ARM_CHAIN.parts_of(with_nose(joints[at]), grid)

        for _ in in_threads(fill, range(len(people)), "features", progress):
            pass
        return cls(maps, joints, parts)


def with_nose(joints: Array) -> Array:
    """The pose, with an estimate of the head's centre in place of an unlabelled nose."""
    if not np.isnan(joints[NOSE]).any():
        return joints
    neck, filled = joints[SHOULDERS].mean(0), joints.copy()
    filled[NOSE] = neck + 0.35 * (neck - joints[HIPS].mean(0))
    return filled
