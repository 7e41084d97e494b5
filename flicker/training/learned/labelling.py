"""Model-made labels for the people whom a dataset's frames show but don't label."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from flicker.datasets import Person
from flicker.estimation.estimator import PoseEstimator
from flicker.estimation.model import Model
from flicker.features.learned import CELL
from flicker.pictures import read_picture
from flicker.poses import (
    MIRRORED,
    MODEL_LABELLED,
    N_JOINTS,
    Array,
    box_centre,
    box_height,
    torso_box,
    torso_of,
)
from flicker.skeleton import SHOULDERS, WRISTS
from flicker.training.checkpoint import Checkpoint
from flicker.training.threads import in_threads

#: In torso heights: a torso this near a labelled one is that person's, and opinions this near
#: their median agree.
_SAME_PERSON, _AGREEING = 0.4, 0.12
_WIDER = 1.15


def label_others(
    people: Sequence[Person], teacher: Model, shipped: Model, checkpoint: Checkpoint, progress: bool
) -> list[Person]:
    """Those whom the detector finds beside `people`, with the joints that the models agree on."""
    frames: dict[Path, list[Person]] = defaultdict(list)
    for person in people:
        frames[person.picture].append(person)
    groups = list(frames.values())
    large, small = (PoseEstimator(model, refine=False) for model in (teacher, shipped))

    def label(row: int) -> list[tuple[int, Array]]:
        picture = read_picture(groups[row][0].picture)
        known = torso_of(np.stack([person.joints for person in groups[row]]))
        found = []
        for torso in small.detect(picture).boxes.astype(np.float64):
            apart = np.linalg.norm(box_centre(known) - box_centre(torso), axis=1)
            usable = box_height(torso) > shipped.grid.torso_cells * CELL
            if usable and (apart > _SAME_PERSON * box_height(known)).all():
                joints = agreed(_opinions(large, small, picture, torso), torso, picture)
                if not np.isnan(joints[SHOULDERS]).any() and not np.isnan(joints[WRISTS]).all():
                    found.append((row, joints))
        return found

    def label_all() -> dict[str, Array]:
        made = [x for xs in in_threads(label, range(len(groups)), "labels", progress) for x in xs]
        joints = np.reshape([joints for _, joints in made], (-1, N_JOINTS, 2))
        return {"rows": np.array([row for row, _ in made], int), "joints": joints}

    made = checkpoint.once("labels", label_all)
    return [
        replace(groups[row][0], joints=joints, torso=np.full(4, np.nan), origin=MODEL_LABELLED)
        for row, joints in zip(made["rows"], made["joints"], strict=True)
    ]


def _opinions(
    teacher: PoseEstimator, shipped: PoseEstimator, picture: Array, torso: Array
) -> Array:
    """Each model's joints on the picture and on its mirror image, and one more on a wider crop."""

    def mirror(points: Array) -> Array:
        return np.asarray(points * [-1, 1] + [picture.shape[1] - 1, 0])

    centre, height = box_centre(torso), box_height(torso)
    mirrored = np.ascontiguousarray(picture[:, ::-1]), [torso_box(mirror(centre), height)]
    opinions = [shipped(picture, [torso_box(centre, _WIDER * height)]).joints[0]]
    for model in (teacher, shipped):
        opinions += [
            model(picture, [torso]).joints[0],
            mirror(model(*mirrored).joints[0, MIRRORED]),
        ]
    return np.stack(opinions)


def agreed(opinions: Array, torso: Array, picture: Array) -> Array:
    """The median joints (11 x 2); NaN where two opinions differ from it, or outside the picture."""
    joints = np.median(opinions, axis=0)
    differing = np.linalg.norm(opinions - joints, axis=-1) >= _AGREEING * box_height(torso)
    inside = ((joints > 0) & (joints < picture.shape[1::-1])).all(1)
    return np.where(((differing.sum(0) < 2) & inside)[:, None], joints, np.nan)
