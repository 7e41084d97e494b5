"""The armlets' training set: the arms of augmented views, with right arms mirrored."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flicker.armlets.features import to_fine
from flicker.armlets.model import JOINTS, configurations
from flicker.datasets import Person
from flicker.poses import Array, box_height, torso_of
from flicker.skeleton import ELBOWS, LEFT_ARM, RIGHT_ARM, UPPER_BODY
from flicker.training.armlets.recipe import Recipe
from flicker.training.armlets.svm import Stored
from flicker.training.threads import in_threads
from flicker.training.views import observe

#: In fine cells: the side of a part's filter, and its search radius around the joint in training.
PART_SIZE, PART_REACH = 9, 6
#: The quantisation step of the stored fine maps.
_QUANTUM = 1 / 127
_MIN_TORSO = 30


def usable_sides(person: Person) -> list[int]:
    """The fully labelled arms (0 left, 1 right) of a person whose torso is large enough."""
    true, given = box_height(torso_of(person.joints)), box_height(person.torso)
    if not (true >= _MIN_TORSO and given > 0):
        return []
    arms = enumerate((LEFT_ARM, RIGHT_ARM))
    return [side for side, arm in arms if not np.isnan(person.joints[arm]).any()]


@dataclass(frozen=True, eq=False)
class ArmExamples:
    """N arms, in the cells of their own maps.

    Attributes:
        maps: The N arms' whole maps.
        parts: 3 N squares of fine cells, centred on each arm's shoulder, elbow and wrist.
        points: N x 4 x 2, the configurations.
        other_elbows, torsos: N x 2 and N x 4.
    """

    maps: Stored
    parts: Stored
    points: Array
    other_elbows: Array
    torsos: Array

    def __len__(self) -> int:
        return len(self.points)

    @classmethod
    def collect(
        cls,
        people: Sequence[Person],
        recipe: Recipe,
        each: Array | int,
        seed: int,
        progress: bool,
    ) -> ArmExamples:
        """The usable arms of `each` views of every person, the first of them unchanged."""
        counts = np.broadcast_to(each, len(people))
        firsts = np.r_[0, np.cumsum(counts * [len(usable_sides(person)) for person in people])]
        model, count, reach = recipe.model, int(firsts[-1]), PART_SIZE // 2 + PART_REACH
        grid = model.grid
        (seen,) = observe(people[0], grid, 1, seed, model.cut)
        sides, fine = model.arm_maps(seen.patch)
        maps = Stored(np.empty((count, *sides[0].shape), np.int8), recipe.settings.quantum)
        shape = (JOINTS * count, 2 * reach + 1, 2 * reach + 1, fine[0].shape[2])
        parts = Stored(np.empty(shape, np.int8), _QUANTUM)
        made = cls(maps, parts, np.empty((count, 4, 2)), np.empty((count, 2)), np.empty((count, 4)))

        def fill(row: int) -> None:
            person, places = people[row], itertools.count(firsts[row])
            for seen in observe(person, grid, counts[row], seed, model.cut):
                described = model.arm_maps(seen.patch)
                for side, arm in zip(usable_sides(person), places, strict=False):
                    pose = grid.mirror(seen.joints[UPPER_BODY.mirrored]) if side else seen.joints
                    made.points[arm] = configurations(seen.joints, grid)[side]
                    maps.steps[arm] = maps.quantised(described.sides[side])
                    made.other_elbows[arm], made.torsos[arm] = pose[ELBOWS[1]], torso_of(pose)
                    for joint, centre in enumerate(to_fine(made.points[arm, :JOINTS])):
                        square = _square(described.fine[side], centre, reach)
                        parts.steps[JOINTS * arm + joint] = parts.quantised(square)

        for _ in in_threads(fill, range(len(people)), "arms", progress):
            pass
        return made


def _square(maps: Array, centre: Array, reach: int) -> Array:
    """The cells around the one nearest to `centre`, with zeros outside the maps."""
    xs, ys = np.round(centre).astype(int)[:, None] + np.arange(-reach, reach + 1)
    inside = ((ys >= 0) & (ys < len(maps)))[:, None] & (xs >= 0) & (xs < len(maps))
    return np.asarray(maps[ys[:, None] % len(maps), xs % len(maps)] * inside[..., None])
