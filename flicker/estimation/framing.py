"""The torso that a crop is cut by, so that it holds the person's arms."""

from __future__ import annotations

import numpy as np

from flicker.poses import Array, Torso, upward
from flicker.skeleton import LEFT_ARM, RIGHT_ARM, UPPER_BODY

#: In framing heights: how far a joint may lie beside, above and below the torso's centre, and how
#: long an arm and how wide the shoulders may be.
_BESIDE, _ABOVE, _BELOW, _ARM, _SHOULDERS = 1.25, 1.48, 1.05, 1.4, 1.0


def holding_arms(torso: Torso, joints: Array) -> Torso:
    """A person's torso, made taller until a crop around it holds their upper body's joints.

    A torso that leans towards the camera is far shorter than the size of the body would suggest.
    NaN joints are ignored.
    """
    joints = joints[: len(UPPER_BODY)]
    offsets, arms = joints - torso[:2], joints[[LEFT_ARM, RIGHT_ARM]]
    above, beside = offsets @ upward(torso.angle), offsets @ upward(torso.angle + np.pi / 2)
    lengths = np.nansum(np.linalg.norm(np.diff(arms, axis=1), axis=2), axis=1)
    width = np.linalg.norm(arms[0, 0] - arms[1, 0])
    needed = (abs(beside) / _BESIDE, above / _ABOVE, -above / _BELOW, lengths / _ARM)
    height = np.fmax.reduce(np.hstack([*needed, width / _SHOULDERS]))
    return torso._replace(height=float(np.maximum(torso.height, height)))
