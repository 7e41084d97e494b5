"""The detector's target maps for a view of a scene."""

from __future__ import annotations

from functools import cache
from typing import NamedTuple

import numpy as np

from flicker.detection import grid
from flicker.jit import kernel
from flicker.poses import Array, angle_of, box_centre, torso_of
from flicker.skeleton import SHOULDERS
from flicker.training.augment import View
from flicker.training.people import sizes
from flicker.training.scenes import Scene

#: The range of torso heights that count as positives, in pixels of the network's input.
SMALLEST, LARGEST = 12.0, 700.0
#: A neck counts if it is outside the view by less than this, in torso heights: below it, where the
#: face still shows, and beside it.
_BELOW, _BESIDE = 0.28, 0.12
#: Each joint's map: 0 shoulders, 1 elbows, 2 wrists, 3 hips, 4 nose; none for the eyes.
_JOINT_MAP = (0, 1, 2, 0, 1, 2, 3, 3, -1, -1, 4)


class Targets(NamedTuple):
    """Maps of rows x columns (x channels). A weight of 0 marks cells that the loss ignores."""

    neck: Array
    neck_weight: Array
    torso: Array
    torso_weight: Array
    joints: Array
    joints_weight: Array
    person: Array
    person_weight: Array

    @classmethod
    def background(cls, cells: int) -> Targets:
        """The targets of a square picture without people."""

        def maps(value: float, *channels: int) -> Array:
            return np.full((cells, cells, *channels), value, np.float32)

        joints = maps(0, max(_JOINT_MAP) + 1)
        return cls(maps(0), maps(1), maps(0, 5), maps(0), joints, maps(1), maps(0), maps(1))


def mark(targets: Targets, scene: Scene, view: View) -> None:
    """Write the scene's people into background targets that cover the view."""
    centres = _cell_centres(targets.neck.shape)
    if scene.boxes is None:
        targets.neck_weight[:] = targets.joints_weight[:] = targets.person_weight[:] = 0
    elif len(scene.boxes):
        cells = np.clip(np.round(view.boxes(scene.boxes) / grid.STRIDE), 0, None).astype(int)
        for (x1, y1, x2, y2), unlabelled in zip(cells.tolist(), scene.unlabelled, strict=True):
            targets.person[y1:y2, x1:x2] = 1
            if unlabelled:
                targets.neck_weight[y1:y2, x1:x2] = targets.joints_weight[y1:y2, x1:x2] = 0
    people = view.joints(scene.joints)
    margins = np.maximum(_BELOW * sizes(people), 2 * grid.STRIDE)[:, None, None]
    people = people[((people > -margins) & (people < centres[-1, -1] + margins)).all(2).any(1)]
    if not len(people):
        return
    necks, torsos = people[:, SHOULDERS].mean(1), torso_of(people)
    rows = zip(people, necks, sizes(people), torsos, angle_of(people), strict=True)
    for joints, neck, size, torso, angle in rows:
        _mark_joints(targets.joints, centres, joints, size)
        weight = _mark_neck(targets.neck, targets.neck_weight, centres, neck, size)
        if (total := weight.sum()) and not np.isnan(torso[0]):
            near = weight > 0
            targets.torso[near] = grid.encode(torso, angle, centres[near])
            targets.torso_weight[near] = weight[near] / total
            pelvis = 2 * box_centre(torso) - neck  # the commonest false positive for a neck
            belly = np.linalg.norm(centres - pelvis, axis=-1) < 0.35 * size
            targets.neck_weight[belly & (targets.neck == 0) & (targets.torso_weight == 0)] = 1


@cache
def _cell_centres(shape: tuple[int, ...]) -> Array:
    return grid.cell_centres(*np.indices(shape))


@kernel
def _mark_joints(maps: Array, centres: Array, joints: Array, size: float) -> None:
    spread = max(0.7 * grid.STRIDE, 0.08 * size)
    for joint, kind in enumerate(_JOINT_MAP):
        if kind < 0 or np.isnan(joints[joint, 0]):
            continue
        for row in range(maps.shape[0]):
            for column in range(maps.shape[1]):
                dx = (centres[row, column, 0] - joints[joint, 0]) / spread
                dy = (centres[row, column, 1] - joints[joint, 1]) / spread
                squared = dx * dx + dy * dy
                if squared < 12:
                    maps[row, column, kind] = max(maps[row, column, kind], np.exp(-squared / 2))


@kernel
def _mark_neck(necks: Array, weights: Array, centres: Array, neck: Array, size: float) -> Array:
    """Mark a core of positive cells around a neck, a ring of ignored ones, and one of negatives.

    A neck slightly outside the view is moved to its edge, since the head is still visible.
    Returns each cell's weight for the torso regression.
    """
    x = min(max(neck[0], centres[0, 0, 0]), centres[-1, -1, 0])
    y = min(max(neck[1], centres[0, 0, 1]), centres[-1, -1, 1])
    out_x = (abs(neck[0] - x) - grid.STRIDE / 2) / size
    out_y = (abs(neck[1] - y) - grid.STRIDE / 2) / size
    valid = out_x < _BESIDE and out_y < (_BELOW if neck[1] > y else 0.01)
    valid = valid and SMALLEST <= size <= LARGEST
    torso_weights = np.zeros(necks.shape)
    if max(out_x, out_y) > 0.6:
        return torso_weights
    radius = max(0.75 * grid.STRIDE, 0.11 * size)
    distances = np.sqrt((centres[:, :, 0] - x) ** 2 + (centres[:, :, 1] - y) ** 2) / radius
    core_weight = 1.5 / np.sqrt(max((distances <= 1).sum(), 1))
    for (row, column), distance in np.ndenumerate(distances):
        if valid and distance <= 1:
            necks[row, column], weights[row, column] = 1, core_weight
        elif necks[row, column] == 0 and distance < 3.5:
            weights[row, column] = valid and distance > 1.9
        if valid and distance <= 1.9:
            torso_weights[row, column] = np.exp(-distance * distance / 2)
    return torso_weights
