"""Reading another program's predictions for a dataset's people."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flicker.datasets.coco import read_json
from flicker.datasets.dataset import Dataset
from flicker.datasets.skeletons import arranged
from flicker.datasets.tables import Row, as_name, read_table
from flicker.errors import FlickerError
from flicker.poses import Array
from flicker.skeleton import COCO_JOINT_NAMES, UPPER_BODY, WHOLE_BODY, Skeleton

#: FLIC's abbreviations of the joints' names.
FLIC_NAMES = dict(
    zip(
        WHOLE_BODY.names,
        "lsho lelb lwri rsho relb rwri lhip rhip leye reye nose "
        "lear rear lkne rkne lank rank".split(),
        strict=True,
    )
)


class ScoredPoses(NamedTuple):
    """The poses that a method found in one picture: K x J x 2 joints, and K scores."""

    joints: Array
    scores: Array


class Predictions(NamedTuple):
    """The contents of a predictions file. Joints that it doesn't give are NaN.

    Attributes:
        skeleton: The dataset's skeleton, or the upper body if the file gives no other joint.
        by_person: From a CSV, each person's joints (J x 2) by id.
        by_picture: From a COCO results file, the poses in each picture.
    """

    skeleton: Skeleton
    by_person: Mapping[int, Array]
    by_picture: Mapping[Path, ScoredPoses]


def load_predictions(path: Path, dataset: Dataset) -> Predictions:
    """Read a CSV or a COCO results file of predictions for a dataset."""
    is_coco = path.suffix.lower() == ".json"
    by_person = {} if is_coco else load_table(path, dataset)
    by_picture = load_coco_results(path, dataset) if is_coco else {}
    upper = len(UPPER_BODY)
    poses = [*by_person.values(), *(found.joints for found in by_picture.values())]
    if any(np.isfinite(joints[..., upper:, :]).any() for joints in poses):
        return Predictions(dataset.skeleton, by_person, by_picture)
    return Predictions(
        UPPER_BODY,
        {person: joints[:upper] for person, joints in by_person.items()},
        {picture: ScoredPoses(j[:, :upper], scores) for picture, (j, scores) in by_picture.items()},
    )


def load_table(path: Path, dataset: Dataset) -> dict[int, Array]:
    """Joints (J x 2, NaN if not given) by person's id, from a CSV with a row for each.

    Pixels are counted as in the dataset's own file: from 1 for FLIC, and otherwise from 0.
    """
    people = {person.id: person for person in dataset.people}
    if len(people) < len(dataset.people):
        raise FlickerError(
            f"{dataset.path}: uses an annotation id twice; name just one of its files"
        )
    first_pixel = 1 if dataset.layout == "flic" else 0
    found: dict[int, Array] = {}
    columns = None
    for row in read_table(path, ["example"]):
        columns = columns or joint_columns(path, row, dataset.skeleton)
        example = row.number("example")
        if example not in people:
            raise FlickerError(
                f"{row.place}: {dataset.path} has no example {row.cells['example']!r}"
            )
        if example in found:
            raise FlickerError(f"{row.place}: example {example:.0f} is there twice")
        picture = people[int(example)].picture.name
        if (named := row.cells.get("filepath")) and not named.lower().endswith(picture.lower()):
            raise FlickerError(f"{row.place}: example {example:.0f} is in {picture}, not {named}")
        joints = found[int(example)] = np.full((len(dataset.skeleton), 2), np.nan)
        for joint, name in columns.items():
            joints[joint] = np.array([row.number(f"{name}_{axis}") for axis in "xy"]) - first_pixel
    if not found:
        raise FlickerError(f"{path}: has no predictions")
    return found


def joint_columns(path: Path, row: Row, skeleton: Skeleton = UPPER_BODY) -> dict[int, str]:
    """For each joint that has an `_x` and a `_y` column, those columns' prefix."""
    columns = {}
    for joint, full_name in enumerate(skeleton.names):
        for name in (FLIC_NAMES.get(full_name, full_name), as_name(full_name)):
            missing = [f"{name}_{axis}" for axis in "xy" if f"{name}_{axis}" not in row.cells]
            if len(missing) == 1:
                raise FlickerError(f"{path}: the header has no column {missing[0]}")
            if not missing:
                columns[joint] = name
    if not columns:
        raise FlickerError(f"{path}: has no joint columns, such as lelb_x or left_elbow_x")
    return columns


def load_coco_results(path: Path, dataset: Dataset) -> dict[Path, ScoredPoses]:
    """The poses in each picture, from a COCO keypoint results file. (0, 0, 0) becomes NaN."""
    if not dataset.pictures:
        raise FlickerError(
            f"{path}: COCO results need a COCO file whose images have an id each; or use a CSV"
        )
    found: dict[Path, list[tuple[Array, float]]] = {}
    entries = read_json(path)
    if not isinstance(entries, list) or not entries:
        raise FlickerError(f"{path}: is not a list of COCO keypoint results")
    for number, entry in enumerate(entries, 1):
        try:
            picture = dataset.pictures.get(int(entry["image_id"]))
            values = np.array(entry["keypoints"], float).reshape(len(COCO_JOINT_NAMES), 3)
            score = float(entry.get("score", 1))
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise FlickerError(
                f"{path}: result {number} needs image_id and 51 keypoints"
            ) from error
        if np.isinf(values).any() or not np.isfinite(score):
            raise FlickerError(f"{path}: result {number} has a number that is not finite")
        if picture is not None:
            points = np.where(values.any(axis=1, keepdims=True), values[:, :2], np.nan)
            joints = arranged(points, COCO_JOINT_NAMES, dataset.skeleton)
            found.setdefault(picture, []).append((joints, score))
    if not found:
        raise FlickerError(f"{path}: none of its image ids is in {dataset.path}")
    return {
        picture: ScoredPoses(*map(np.array, zip(*poses, strict=True)))
        for picture, poses in found.items()
    }
