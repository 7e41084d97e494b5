"""Between the skeleton's joints and the parts of MODEC's two sides.

A side is a chain of nose, shoulder, elbow and wrist, with a part halfway along each link. That is
all of the paper's model, which can't tell front from back: its first side is always the arm that
a person facing the camera would call left. The learned model adds a hip and an eye, and its first
side is the person's own left.
"""

from __future__ import annotations

import numpy as np

from flicker.features.crop import Grid
from flicker.poses import N_JOINTS, TURNED, Array
from flicker.skeleton import ELBOWS, EYES, HIPS, LEFT_ARM, NOSE, RIGHT_ARM, SHOULDERS

PARENTS = np.array([-1, 0, 1, 2, 3, 4, 5, 2, 0])
#: The first parts, which make the paper's chain.
CHAIN = 7
NOSE_PART, ARM_PARTS = 0, [2, 4, 6]
#: The parts that are joints, and on each side the joints that they are.
JOINT_PARTS = [NOSE_PART, *ARM_PARTS, 7, 8]
SIDE_JOINTS = np.array([[NOSE, *LEFT_ARM, HIPS[0], EYES[0]], [NOSE, *RIGHT_ARM, HIPS[1], EYES[1]]])


def seen_from_behind(joints: Array) -> bool:
    """Whether the left shoulder and elbow are, on the whole, left of the right ones."""
    left, right = joints[[SHOULDERS, ELBOWS], 0].T
    return bool(np.nansum(left - right) < 0)


def as_frontal(joints: Array) -> Array:
    """The pose (11 x 2) labelled as MODEC sees it."""
    return joints[TURNED] if seen_from_behind(joints) else joints


def parts_of(joints: Array, grid: Grid) -> Array:
    """Both sides' parts (2 x 9 x 2), each in its own maps' cells, from joints in cells."""
    parts = np.empty((2, len(PARENTS), 2))
    parts[:, JOINT_PARTS] = joints[SIDE_JOINTS]
    parts[1] = grid.mirror(parts[1])
    parts[:, 1:CHAIN:2] = (parts[:, : CHAIN - 1 : 2] + parts[:, 2:CHAIN:2]) / 2
    return parts


def parsed_joints(first: Array, second: Array, grid: Grid) -> Array:
    """The joints (11 x 2) from the two sides' parts (P x 2 each); NaN if not parsed."""
    parts, second = [part for part in JOINT_PARTS if part < len(first)], grid.mirror(second)
    joints = np.full((N_JOINTS, 2), np.nan)
    joints[SIDE_JOINTS[:, : len(parts)]] = first[parts], second[parts]
    joints[NOSE] = (first[NOSE_PART] + second[NOSE_PART]) / 2
    return joints
