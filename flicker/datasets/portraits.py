"""A square picture of one person with poses drawn on it, for sheets and lists."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from PIL import Image

from flicker.poses import Array, Poses, box_centre, box_height
from flicker.rendering.drawing import draw_poses
from flicker.skeleton import UPPER_BODY, Skeleton

#: In torso heights: the portrait's minimum side, and the margin that it leaves around any joint.
_SIDE, _MARGIN = 2.6, 0.2


def portrait(
    picture: Array,
    torso: Array,
    poses: Mapping[int, Array],
    side: int,
    skeleton: Skeleton = UPPER_BODY,
) -> Image.Image:
    """Crop the person around a torso box, and draw poses on them.

    Args:
        poses: The joints (J x 2) to draw, keyed by the index of their colour.
        side: The portrait's width and height in pixels.
    """
    centre, height = box_centre(torso), max(float(box_height(torso)), 1)
    joints = np.array(list(poses.values())).reshape(len(poses), -1, 2)
    reach = np.nan_to_num(np.abs(joints - centre)).max(initial=0) + _MARGIN * height
    half = float(np.clip(reach, _SIDE / 2 * height, _SIDE * height))
    box = np.round([*(centre - half), *(centre + half)]).astype(int)
    tile = Image.fromarray(picture).crop(tuple(box.tolist())).resize((side, side))
    scale = side / (box[2:] - box[:2])
    drawn = replace(
        Poses.blank(len(poses), skeleton),
        joints=(joints + 0.5 - box[:2]) * scale - 0.5,
        confidence=1.0 * ~np.isnan(joints[..., 0]),
        torso=np.tile([0, 0, 0, height * scale[1]], (len(poses), 1)),
    )
    return draw_poses(np.asarray(tile), drawn, np.array(list(poses)), 0.5)
