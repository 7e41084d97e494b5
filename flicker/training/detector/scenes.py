"""The detector's training pictures, held in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from tqdm import tqdm

from flicker.datasets import Dataset
from flicker.pictures import read_picture
from flicker.poses import N_JOINTS, SHOULDERS, Array
from flicker.training.people import sizes

_STORED_PIXELS = 190_000


@dataclass(frozen=True)
class Scene:
    """A picture and who is in it.

    Attributes:
        picture: RGB, uint8.
        joints: N x 11 x 2, of the people with both shoulders labelled, largest first.
        boxes: K x 4, around everyone; None if unknown.
        unlabelled: K, whether each box is of someone who is not in `joints`.
    """

    picture: Array
    joints: Array
    boxes: Array | None
    unlabelled: Array


def load_scenes(
    datasets: Sequence[Dataset], negatives: Sequence[Path], progress: bool
) -> list[Scene]:
    """A scene for each picture of the datasets, and for each picture without people."""
    sources = [
        (path, np.stack([dataset.people[row].joints for row in rows]), dataset.boxes.get(path))
        for dataset in datasets
        for path, rows in dataset.by_picture().items()
    ]
    sources += [(path, np.empty((0, N_JOINTS, 2)), np.empty((0, 4))) for path in negatives]
    return [_load(*s) for s in tqdm(sources, "pictures", unit="picture", disable=not progress)]


def _load(path: Path, joints: Array, boxes: Array | None) -> Scene:
    original = Image.fromarray(read_picture(path))
    scale = min(1.0, np.sqrt(_STORED_PIXELS / (original.width * original.height)))
    size = (round(original.width * scale), round(original.height * scale))
    picture = np.array(original.resize(size, Image.Resampling.BICUBIC))
    joints = (joints[sizes(joints) > 0] + 0.5) * scale - 0.5
    joints = joints[np.argsort(-sizes(joints))]
    if boxes is None:
        return Scene(picture, joints, None, np.empty(0, bool))
    return Scene(picture, joints, boxes * scale, _surround(boxes * scale, joints).sum(1) == 0)


def _surround(boxes: Array, joints: Array) -> Array:
    """For each box and each labelled person, whether the box is plausibly that person's."""
    x1, y1, x2, _ = boxes.T[..., None]
    (x, y), size = joints[:, SHOULDERS].mean(1).T, sizes(joints)
    centred = (x1 < x) & (x < x2) & (abs((x1 + x2) / 2 - x) < 0.5 * size) & (x2 - x1 < 2.2 * size)
    return np.asarray(centred & (y - y1 > 0.2 * size) & (y - y1 < 1.1 * size))
