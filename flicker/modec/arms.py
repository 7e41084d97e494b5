"""Front and back views in the paper's model.

The paper's MODEC can't tell front from back: its first side is always the arm on the right of the
picture, which is the left arm of someone who faces the camera. In the models on learned channels,
the first side is the person's own left.
"""

from __future__ import annotations

import numpy as np

from flicker.features.crop import Grid
from flicker.modec.trees import ARM_CHAIN, NOSE_PART
from flicker.poses import Array
from flicker.skeleton import ELBOWS, NOSE, SHOULDERS, UPPER_BODY


def seen_from_behind(joints: Array) -> bool:
    """Whether the left shoulder and elbow are, on the whole, left of the right ones."""
    left, right = joints[[SHOULDERS, ELBOWS], 0].T
    return bool(np.nansum(left - right) < 0)


def swap_sides_if(from_behind: bool, values: Array) -> Array:
    """Per-joint values, with the left and right arms and hips swapped if `from_behind`."""
    return values[UPPER_BODY.turned] if from_behind else values


def as_frontal(joints: Array) -> Array:
    """The pose (11 x 2) relabelled as if the person faced the camera."""
    return swap_sides_if(seen_from_behind(joints), joints)


def chain_joints(first: Array, second: Array, grid: Grid) -> Array:
    """The joints (11 x 2) from the parts of both sides' chains. Hips and eyes are NaN."""
    parts, second = ARM_CHAIN.joint_parts, grid.mirror(second)
    joints = np.full((len(UPPER_BODY), 2), np.nan)
    joints[ARM_CHAIN.joints] = first[parts], second[parts]
    joints[NOSE] = (first[NOSE_PART] + second[NOSE_PART]) / 2
    return joints
