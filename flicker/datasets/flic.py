"""FLIC's layout: `examples.mat` beside `images/`, and optionally `people.csv`."""

from __future__ import annotations

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from flicker.datasets.dataset import Dataset, Footage, Person, Region, Split
from flicker.datasets.skeletons import arranged, missing_joints
from flicker.datasets.tables import read_table
from flicker.errors import FlickerError, reason
from flicker.files import check_version, require_file
from flicker.poses import Array, torso_of
from flicker.skeleton import SHOULDERS, UPPER_BODY, Skeleton

#: The joints in the first columns of `coords`. Its other columns are for midpoints, and unused.
_COLUMN_NAMES = (
    "left_shoulder left_elbow left_wrist right_shoulder right_elbow right_wrist "
    "left_hip left_knee left_ankle right_hip right_knee right_ankle "
    "left_eye right_eye left_ear right_ear nose"
).split()
_COLUMN_COUNT = 29
_FIELDS = ("moviename", "coords", "filepath", "torsobox", "istrain", "istest")
_ALL_FIELDS = "poselet_hit_idx moviename coords filepath imgdims currframe torsobox istrain istest"
#: The version of the variables that flicker adds beside `examples`.
_FORMAT_VERSION = 3
_VALIDATION_EVERY = 6
_BOX_COLUMNS = ("x1", "y1", "x2", "y2")


def load_flic(path: Path, images: Path | None = None) -> Dataset:
    """Read `examples.mat`, counting coordinates from 0.

    The training people of every sixth film in name order are the validation part, unless flicker
    wrote the file and stated that part. A training person in a test frame belongs to no part.
    """
    images = images or path.parent / "images"
    rows, origins, details = _read_examples(path)
    films = sorted({str(row["moviename"]) for row in rows})
    held_out = set(films[::_VALIDATION_EVERY]) if len(films) > 1 and not any(origins) else set()
    people = []
    try:
        test_frames = {str(row["filepath"]) for row in rows if row["istest"]}
        for index, row in enumerate(rows):
            name = str(row["filepath"])
            split = None
            if row["istest"]:
                split = Split.TEST
            elif row["istrain"] and name not in test_frames:
                split = Split.VALIDATION if str(row["moviename"]) in held_out else Split.TRAIN
            joints = _joints(row, UPPER_BODY)
            torso = np.asarray(row["torsobox"], np.float64).reshape(4) - 1
            scored = all((box[2:] > box[:2]).all() for box in (torso, torso_of(joints)))
            people.append(
                Person(
                    index,
                    images / name,
                    joints,
                    torso,
                    split,
                    scored,
                    origins[index],
                    _footage(row),
                )
            )
    except (ValueError, TypeError) as error:
        raise FlickerError(f"{path}: example {len(people)} is not in FLIC's form") from error
    dataset = Dataset(path, "flic", tuple(people), {})
    try:
        dataset = _with_details(dataset, rows, json.loads(details), images) if details else dataset
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise FlickerError(f"{path}: its `details` don't fit its examples") from error
    return _with_boxes(dataset, _read_boxes(path.with_name("people.csv"), images))


def _joints(row: Array, skeleton: Skeleton) -> Array:
    coords = np.asarray(row["coords"], np.float64).reshape(2, _COLUMN_COUNT).T
    return arranged(coords[: len(_COLUMN_NAMES)], _COLUMN_NAMES, skeleton) - 1


def _without_column(skeleton: Skeleton) -> list[int]:
    """The joints that `coords` has no column for. They are stored in `details` instead."""
    return list(missing_joints(_COLUMN_NAMES, skeleton))


def _with_details(dataset: Dataset, rows: Array, details: dict[str, Any], images: Path) -> Dataset:
    """Add what `save_flic` stores beside the examples."""
    skeleton = Skeleton(**details["skeleton"]) if "skeleton" in details else UPPER_BODY
    people, extra = [], _without_column(skeleton)
    for person, row, stored in zip(dataset.people, rows, details["people"], strict=True):
        joints = _joints(row, skeleton)
        joints[extra] = np.reshape(stored.get("extra_joints", []), (len(extra), 2))
        if not {*stored["unknown"], *stored["unreviewed"]} <= set(range(len(skeleton))):
            raise ValueError("no such joint")
        held_out = stored["validation"] and person.split is Split.TRAIN
        people.append(
            replace(
                person,
                joints=joints,
                split=Split.VALIDATION if held_out else person.split,
                review_id=int(stored["id"]),
                unknown=tuple(stored["unknown"]),
                unreviewed=tuple(stored["unreviewed"]),
            )
        )
    boxes, regions = (
        {images / name: np.array(found, float).reshape(-1, 4) for name, found in details[k].items()}
        for k in ("boxes", "regions")
    )
    ignored = {picture: list(map(Region.of, found)) for picture, found in regions.items()}
    return replace(dataset, people=tuple(people), boxes=boxes, regions=ignored, skeleton=skeleton)


def _with_boxes(dataset: Dataset, boxes: dict[Path, Array]) -> Dataset:
    """Add the boxes of `people.csv`. A box that holds no labelled person's neck is a region."""
    regions = dict(dataset.regions)
    for picture, rows in dataset.by_picture().items():
        if (found := boxes.get(picture)) is not None:
            necks = np.stack([dataset.people[row].joints[SHOULDERS].mean(0) for row in rows])
            inside: Array = (found[:, None, :2] < necks) & (necks < found[:, None, 2:])
            holds = np.any(inside.all(2), axis=1)
            regions[picture] = list(map(Region.of, found[~holds]))
    return replace(dataset, boxes={**dataset.boxes, **boxes}, regions=regions)


def _footage(row: Array) -> Footage | None:
    if not set(_ALL_FIELDS.split()) <= set(row.dtype.names or ()):
        return None
    height, width = np.ravel(row["imgdims"])[:2].astype(int).tolist()
    hits = tuple(np.ravel(row["poselet_hit_idx"]).astype(int).tolist())
    return Footage(str(row["moviename"]), int(row["currframe"]), width, height, hits)


def save_flic(dataset: Dataset, path: Path) -> None:
    """Write `examples` in FLIC's form, each row's `origins`, and all else as JSON in `details`."""
    people, skeleton = dataset.people, dataset.skeleton
    in_columns, extra = skeleton.indices(_COLUMN_NAMES), _without_column(skeleton)
    columns = [_COLUMN_NAMES.index(skeleton.names[joint]) for joint in in_columns]
    examples = np.zeros((1, len(people)), [(name, object) for name in _ALL_FIELDS.split()])
    tested = {person.picture for person in people if person.split is Split.TEST}
    for column, person in enumerate(people):
        assert person.footage is not None
        film, frame, width, height, hits = person.footage
        coords, is_test = np.full((2, _COLUMN_COUNT), np.nan), person.split is Split.TEST
        coords[:, columns] = person.joints[in_columns].T + 1
        examples[0, column] = (
            np.array(hits, np.uint16).reshape(-1, 1),
            film,
            coords,
            person.picture.name,
            np.array([[height, width, 3]], float),
            float(frame),
            (person.torso[None] + 1).astype(np.float32),
            not is_test and (person.split is not None or person.picture in tested),
            is_test,
        )
    origins = np.array([person.origin for person in people], object)
    details = {
        "skeleton": asdict(skeleton),
        "people": [
            {"validation": p.split is Split.VALIDATION, "unknown": p.unknown}
            | {"unreviewed": p.unreviewed, "id": p.review_id or p.id}
            | ({"extra_joints": p.joints[extra]} if extra else {})
            for p in people
        ],
        "boxes": {picture.name: found.round(2) for picture, found in dataset.boxes.items()},
        "regions": {
            picture.name: [region.box.round(2) for region in found]
            for picture, found in dataset.regions.items()
        },
    }
    variables = {"examples": examples, "origins": origins, "flicker_format": _FORMAT_VERSION}
    variables["details"] = json.dumps(details, default=np.ndarray.tolist)
    with path.open("wb") as file:
        scipy.io.savemat(file, variables, do_compression=True)


def _read_examples(path: Path) -> tuple[Array, list[str], str]:
    require_file(path)
    try:
        wanted = ["examples", "origins", "details", "flicker_format"]
        contents = scipy.io.loadmat(path, squeeze_me=True, variable_names=wanted)
    except Exception as error:  # scipy's exception depends on where the file is broken
        raise FlickerError(f"{path}: is not a MATLAB 5 to 7 file ({reason(error)})") from error
    rows: Array = np.ravel(contents.get("examples", []))
    if missing := [name for name in _FIELDS if name not in (rows.dtype.names or ())]:
        raise FlickerError(f"{path}: has no `examples` with the field {missing[0]}")
    if "flicker_format" not in contents:
        return rows, [""] * len(rows), ""
    check_version(path, contents["flicker_format"], _FORMAT_VERSION)
    origins = [str(o) if np.size(o) else "" for o in np.ravel(contents.get("origins", []))]
    if len(origins) != len(rows) and any(origins):
        raise FlickerError(f"{path}: has {len(rows)} examples but {len(origins)} origins")
    return rows, origins if any(origins) else [""] * len(rows), str(contents.get("details", ""))


def _read_boxes(path: Path, images: Path) -> dict[Path, Array]:
    boxes: dict[str, list[list[float]]] = {}
    if path.exists():
        for row in read_table(path, ("filepath", *_BOX_COLUMNS)):
            box = [row.number(column) for column in _BOX_COLUMNS]
            if np.isnan(box).any():
                raise FlickerError(f"{row.place}: the box has an empty cell")
            boxes.setdefault(row.cells["filepath"], []).append(box)
    return {images / name: np.array(found) for name, found in boxes.items()}
