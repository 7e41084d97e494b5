"""YOLO's layout for poses: `data.yaml`, and a text file under `labels/` for each picture.

A line is a class, a box's centre and size, and the keypoints, all normalised to the picture's size.
"""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path

import numpy as np
import yaml
from PIL import ExifTags, Image

from flicker.datasets.dataset import Dataset, Person, Region, Split
from flicker.datasets.skeletons import arranged, missing_joints
from flicker.datasets.tables import read_lines
from flicker.datasets.yolo_config import FORMAT_VERSION, read_config
from flicker.errors import FlickerError, reason
from flicker.poses import Array, box_centre, box_height, torso_of
from flicker.skeleton import COCO_JOINT_NAMES, UPPER_BODY

#: The folders of the parts, under `images/` and `labels/`.
FOLDERS = {Split.TRAIN: "train", Split.VALIDATION: "val", Split.TEST: "test"}
_VISIBLE = 2


def load_yolo(path: Path, images: Path | None = None) -> Dataset:
    """Read the parts that a `data.yaml` names. A box without an upper-body joint is a region."""
    if images:
        raise FlickerError(f"{path}: names its own pictures, so it takes no --images")
    person_class, names, values, skeleton, splits = read_config(path)
    unknown = missing_joints(names, skeleton)
    people: list[Person] = []
    boxes, regions, empty = {}, dict[Path, list[Region]](), []
    for picture, split in splits.items():
        rows = _read_rows(labels_path(picture), 5 + len(names) * values)
        if not len(rows := rows[rows[:, 0] == person_class]):
            empty += [picture] * (split is Split.TRAIN)
            continue
        size = _size(picture)
        centres, halves = rows[:, 1:3] * size, rows[:, 3:5] * size / 2
        boxes[picture] = np.hstack([centres - halves, centres + halves])
        for box, row in zip(boxes[picture], rows, strict=True):
            joints = arranged(_points(row[5:].reshape(-1, values)), names, skeleton) * size - 0.5
            if np.isnan(joints[: len(UPPER_BODY)]).all():
                regions.setdefault(picture, []).append(Region.of(box))
                continue
            torso, number = torso_of(joints), len(people)
            scored = bool(box_height(torso) >= 1)
            people.append(
                Person(number, picture, joints, torso, split, scored, unknown=unknown, box=box)
            )
    if not people:
        raise FlickerError(f"{path}: none of its pictures has keypoints in a labels/ folder")
    return Dataset(
        path, "yolo", tuple(people), boxes, {}, tuple(empty), regions, splits, skeleton=skeleton
    )


def labels_path(picture: Path) -> Path:
    """A picture's label file: its path with the last `images` replaced by `labels`, and `.txt`."""
    parts = list(picture.absolute().with_suffix(".txt").parts)
    if "images" in parts:
        parts[-1 - parts[::-1].index("images")] = "labels"
    return Path(*parts)


def _read_rows(path: Path, width: int) -> Array:
    rows = []
    lines = read_lines(path) if path.exists() and path.stat().st_size else []
    for number, line in enumerate(lines, 1):
        try:
            row = [float(word) for word in line.split()]
        except ValueError as error:
            raise FlickerError(f"{path}, line {number}: holds more than plain numbers") from error
        if len(row) not in (0, 5, width) or not np.isfinite(row).all():
            raise FlickerError(f"{path}, line {number}: needs {width} numbers")
        if max(row[1:5], default=0) > 2:
            raise FlickerError(f"{path}, line {number}: must be normalised, from 0 to 1")
        if row:
            rows.append(row + [0] * (width - len(row)))
    return np.array(rows).reshape(-1, width)


def _size(picture: Path) -> Array:
    """A picture's width and height after EXIF rotation, read without decoding it."""
    try:
        with Image.open(picture) as image:
            turned = image.getexif().get(ExifTags.Base.Orientation, 1) > 4
            return np.array(image.size[::-1] if turned else image.size)
    except (OSError, Image.DecompressionBombError) as error:
        raise FlickerError(f"{picture}: can't read the picture ({reason(error)})") from error


def _points(keypoints: Array) -> Array:
    """The positions (K x 2) of keypoints with or without a visibility flag; NaN if unlabelled."""
    if keypoints.shape[1] > 2:
        labelled = keypoints[:, 2] > 0
    else:
        labelled = (keypoints.max(1) > 0) & (keypoints.min(1) >= 0)
    return np.where(labelled[:, None], keypoints[:, :2], np.nan)


def save_yolo(dataset: Dataset, folder: Path) -> None:
    """Write `data.yaml` and `labels/` for people from films.

    YOLO has no regions to ignore, so each becomes a person without keypoints. A skeleton with
    COCO's joints is written in COCO's order, which Ultralytics assumes for any 17 keypoints.
    """
    skeleton = dataset.skeleton
    names = COCO_JOINT_NAMES if set(skeleton.names) == set(COCO_JOINT_NAMES) else skeleton.names
    order = skeleton.indices(names)
    for picture, rows in dataset.by_picture().items():
        first = dataset.people[rows[0]]
        assert first.footage is not None
        assert first.split is not None
        size = np.array([first.footage.width, first.footage.height])
        people = [(dataset.people[row].region.box, dataset.people[row].joints) for row in rows]
        no_joints = np.full((len(skeleton), 2), np.nan)
        people += [(region.box, no_joints) for region in dataset.regions.get(picture, ())]
        path = folder / "labels" / FOLDERS[first.split] / f"{picture.stem}.txt"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(_line(box, joints[order], size) for box, joints in people))
    present = {person.split for person in dataset.people}
    parts = {name: f"images/{name}" for split, name in FOLDERS.items() if split in present}
    if "train" in parts:
        parts.setdefault("val", parts["train"])  # YOLO requires `val`; never use the test part
    settings = parts | {
        "kpt_shape": [len(skeleton), 3],
        "flip_idx": [order.index(skeleton.mirrored[joint]) for joint in order],
        "names": {0: "person"},
        "kpt_names": {0: list(names)},
        "flicker_format": FORMAT_VERSION,
        "flicker_skeleton": asdict(skeleton),
    }
    text = yaml.safe_dump(settings, default_flow_style=None, sort_keys=False)
    (folder / "data.yaml").write_text(text)


def _line(box: Array, joints: Array, size: Array) -> str:
    normalised = (joints + 0.5) / size
    inside = ((normalised >= 0) & (normalised <= 1)).all(1, keepdims=True)
    keypoints = np.where(inside, np.column_stack([normalised, np.full(len(joints), _VISIBLE)]), 0)
    values = [0, *box_centre(box) / size, *(box[2:] - box[:2]) / size, *keypoints.ravel()]
    return " ".join(f"{round(value, 6):g}" for value in values) + "\n"
