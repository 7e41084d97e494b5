"""Other programs' predictions for a dataset's people."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np

from flicker.datasets.coco import read_json
from flicker.datasets.dataset import Dataset
from flicker.datasets.tables import Row, read_table
from flicker.errors import FlickerError
from flicker.poses import COCO_PLACES, N_JOINTS, Array
from flicker.skeleton import COCO_JOINT_NAMES, JOINT_NAMES

SHORT_NAMES = "lsho lelb lwri rsho relb rwri lhip rhip leye reye nose".split()


def load_table(path: Path, dataset: Dataset) -> dict[int, Array]:
    """Joints (11 x 2, NaN if not given) by person's id, from a CSV with a row for each.

    Coordinates count as the dataset's own do: from 1 for FLIC and from 0 for COCO.
    """
    people = {person.id: person for person in dataset.people}
    if len(people) < len(dataset.people):
        raise FlickerError(f"{dataset.path}: has an annotation's id twice; name one file of it")
    first_pixel = 1 if dataset.layout == "flic" else 0
    found: dict[int, Array] = {}
    columns = None
    for row in read_table(path, ["example"]):
        columns = columns or joint_columns(path, row)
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
        joints = found[int(example)] = np.full((N_JOINTS, 2), np.nan)
        for joint, name in columns.items():
            joints[joint] = np.array([row.number(f"{name}_{axis}") for axis in "xy"]) - first_pixel
    if not found:
        raise FlickerError(f"{path}: has no predictions")
    return found


def joint_columns(path: Path, row: Row) -> dict[int, str]:
    """For each joint that has an `_x` and a `_y` column, the start of their names."""
    columns = {}
    for joint, names in enumerate(zip(SHORT_NAMES, JOINT_NAMES, strict=True)):
        for name in names:
            missing = [f"{name}_{axis}" for axis in "xy" if f"{name}_{axis}" not in row.cells]
            if len(missing) == 1:
                raise FlickerError(f"{path}: the header has no column {missing[0]}")
            if not missing:
                columns[joint] = name
    if not columns:
        raise FlickerError(f"{path}: has no joint columns, such as lelb_x or left_elbow_x")
    return columns


class ScoredPoses(NamedTuple):
    """Everyone whom a method finds in one picture: K x 11 x 2 joints, and K scores."""

    joints: Array
    scores: Array


def load_coco_results(path: Path, dataset: Dataset) -> dict[Path, Array]:
    """The poses (K x 11 x 2) in each picture, from a list in COCO's format for keypoint results."""
    return {picture: found.joints for picture, found in load_scored_poses(path, dataset).items()}


def load_scored_poses(path: Path, dataset: Dataset) -> dict[Path, ScoredPoses]:
    """The poses of a COCO results file with their scores."""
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
        if picture is not None:
            given = values[COCO_PLACES].any(axis=1, keepdims=True)
            joints = np.where(given, values[COCO_PLACES, :2], np.nan)
            found.setdefault(picture, []).append((joints, score))
    if not found:
        raise FlickerError(f"{path}: none of its image ids is in {dataset.path}")
    return {
        picture: ScoredPoses(*map(np.array, zip(*poses, strict=True)))
        for picture, poses in found.items()
    }
