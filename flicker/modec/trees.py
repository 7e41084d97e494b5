"""MODEC's trees of parts, and the joints that the parts stand for.

A person has two sides, and one tree describes both: the second side is parsed on mirrored maps.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flicker.features.crop import Grid
from flicker.poses import Array
from flicker.skeleton import WHOLE_BODY


@dataclass(frozen=True, eq=False)
class Tree:
    """The P parts of one side.

    Attributes:
        names: Each part's joint, without its side. An empty name is a part halfway between the
            parts before and after it.
        parents: Each part's parent. Parents come first, and the root's is -1.
        mode_parts: The three parts whose layout defines a mode.
    """

    names: tuple[str, ...]
    parents: Array
    mode_parts: list[int]

    @cached_property
    def joint_parts(self) -> Array:
        """The parts that are joints."""
        return np.flatnonzero([bool(name) for name in self.names])

    @cached_property
    def joints(self) -> Array:
        """The skeleton's indices of the `joint_parts`, in a row for the left and the right."""
        names = [name for name in self.names if name]
        sides = ([n if n == "nose" else f"{side}_{n}" for n in names] for side in ("left", "right"))
        return np.array([WHOLE_BODY.indices(side) for side in sides])

    @cached_property
    def on_limbs(self) -> Array:
        """For each of `joint_parts`, whether it is on the body and not on the head."""
        return np.array([name not in ("nose", "eye", "ear") for name in self.names if name])

    def parts_of(self, joints: Array, grid: Grid) -> Array:
        """Both sides' parts (2 x P x 2), each in its own maps' cells, from joints in cells."""
        parts = np.empty((2, len(self.names), 2))
        parts[:, self.joint_parts] = joints[self.joints]
        parts[1] = grid.mirror(parts[1])
        for part in (part for part, name in enumerate(self.names) if not name):
            parts[:, part] = (parts[:, part - 1] + parts[:, part + 1]) / 2
        return parts


_CHAIN = ("nose", "", "shoulder", "", "elbow", "", "wrist")
NOSE_PART, ARM_PARTS = 0, [2, 4, 6]
#: The paper's tree: a chain from the nose to the wrist.
ARM_CHAIN = Tree(_CHAIN, np.arange(-1, 6), ARM_PARTS)
#: `default`'s tree adds a hip and an eye.
ARM_TREE = Tree((*_CHAIN, "hip", "eye"), np.array([*range(-1, 6), 2, 0]), ARM_PARTS)
#: `large` has two trees for each side, each with its own modes. The first adds an ear to
#: `default`'s.
HEAD_AND_ARM_TREE = Tree((*ARM_TREE.names, "ear"), np.array([*ARM_TREE.parents, 8]), ARM_PARTS)
LEG_TREE = Tree(("hip", "", "knee", "", "ankle"), np.arange(-1, 4), [0, 2, 4])
