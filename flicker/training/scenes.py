"""Whole training pictures with their labelled people and person boxes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from flicker.datasets import Dataset
from flicker.pictures import read_picture
from flicker.poses import Array
from flicker.skeleton import SHOULDERS, UPPER_BODY
from flicker.training.people import sizes

_STORED_PIXELS = 130_000


@dataclass(frozen=True)
class Scene:
    """A picture and its labels.

    Attributes:
        picture: RGB, uint8.
        joints: N x 11 x 2, of the people with both shoulders labelled, largest first.
        boxes: K x 4, the bounding boxes of all people; None if the dataset has none.
        unlabelled: K, whether each box is of someone who is not in `joints`.
        scale: The factor by which the picture was resized from its file.
    """

    picture: Array
    joints: Array
    boxes: Array | None
    unlabelled: Array
    scale: float = 1.0


class SceneFile(NamedTuple):
    """A scene that has not been read yet.

    Attributes:
        posed: Those of `boxes` that a dataset gives as the boxes of people in `joints`.
    """

    path: Path
    joints: Array
    boxes: Array | None
    posed: Sequence[Array] = ()

    def load(self) -> Scene:
        """Read the picture, at a size that lets tens of thousands fit in memory."""
        original = Image.fromarray(read_picture(self.path))
        scale = min(1.0, np.sqrt(_STORED_PIXELS / (original.width * original.height)))
        size = (round(original.width * scale), round(original.height * scale))
        picture = np.array(original.resize(size, Image.Resampling.BICUBIC))
        joints = (self.joints[sizes(self.joints) > 0] + 0.5) * scale - 0.5
        joints = joints[np.argsort(-sizes(joints))]
        if self.boxes is None:
            return Scene(picture, joints, None, np.empty(0, bool), scale)
        boxes = self.boxes * scale
        is_posed = (self.boxes[:, None] == np.reshape(self.posed, (-1, 4))).all(2).any(1)
        return Scene(picture, joints, boxes, _unmatched_boxes(boxes, joints) & ~is_posed, scale)


def scene_files(datasets: Sequence[Dataset], negatives: Sequence[Path]) -> list[SceneFile]:
    """A scene for each picture. Several datasets may label people in the same one."""
    people: dict[Path, list[Array]] = defaultdict(list)
    posed: dict[Path, list[Array]] = defaultdict(list)
    boxes: dict[Path, Array] = {}
    for dataset in datasets:
        for person in dataset.people:
            people[path := person.picture.resolve()].append(person.joints)
            if person.box is not None and sizes(person.joints[None])[0] > 0:
                posed[path].append(person.box)
        boxes |= {path.resolve(): found for path, found in dataset.boxes.items()}
    empty = [*negatives, *(path for dataset in datasets for path in dataset.empty)]
    return [
        *(
            SceneFile(path, np.stack(joints), boxes.get(path), posed[path])
            for path, joints in people.items()
        ),
        *(SceneFile(path, np.empty((0, len(UPPER_BODY), 2)), np.empty((0, 4))) for path in empty),
    ]


def _unmatched_boxes(boxes: Array, joints: Array) -> Array:
    """For each box, whether it matches none of the labelled people."""
    x1, y1, x2, y2 = boxes.T[..., None]
    (x, y), size = joints[:, SHOULDERS].mean(1).T, sizes(joints)
    centred = (x1 < x) & (x < x2) & (abs((x1 + x2) / 2 - x) < 0.7 * size) & (x2 - x1 < 2.8 * size)
    fits_vertically = (y - y1 > 0.2 * size) & (y - y1 < 1.3 * size) & (y2 - y1 < 4.5 * size)
    return np.asarray(~(centred & fits_vertically).any(1))
