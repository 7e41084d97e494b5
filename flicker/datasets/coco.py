"""Reading and writing datasets as COCO keypoint files."""

from __future__ import annotations

import itertools
import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from flicker.datasets.dataset import SPLIT_NAMES, Dataset, Person, Region, Split
from flicker.datasets.skeletons import arranged, implied_skeleton, missing_joints
from flicker.datasets.tables import as_name, read_text
from flicker.errors import FlickerError, reason
from flicker.export.coco import VISIBLE, Record, annotation, is_inside, write_coco
from flicker.files import check_version
from flicker.poses import Array, box_height, torso_of
from flicker.skeleton import UPPER_BODY, Skeleton

#: People with a shorter torso, in pixels, are not scored, unless flicker made the dataset.
MIN_TORSO = 50
_SPLIT_BY_LAST_DIGIT = {0: Split.TEST, 5: Split.TEST, 1: Split.VALIDATION}
_LAST_DIGITS = {Split.TEST: 0, Split.VALIDATION: 1, Split.TRAIN: 2}
_COCOS_OWN = re.compile(r"person_keypoints_(train|val)20(14|17)")
_FORMAT_VERSION = 3
#: Regions are numbered from here, above every person's id.
_FIRST_REGION_ID = 10_000_001


def read_json(path: Path) -> Any:
    """The value in a JSON file."""
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise FlickerError(f"{path}: is not valid JSON ({reason(error)})") from error


def load_coco(path: Path, images: Path | None = None) -> Dataset:
    """Read a COCO keypoint file. Joints are found by name, and torsos come from the labels.

    An image's part is its `split`, or else the one in the file's name. In COCO's own files, and
    where neither is given, ids that end in 0 or 5 are for testing and those that end in 1 for
    validation. docs/evaluation.md lists the keys that flicker adds to the format.
    """
    document = read_json(path)
    try:
        return _parse(path, document, images)
    except KeyError as error:
        raise FlickerError(f"{path}: is not a COCO keypoint file (no {error})") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise FlickerError(f"{path}: is not a COCO keypoint file ({reason(error)})") from error


def named_split(path: Path) -> Split | None:
    """The part that a file's name or its folder's states, as in `val.json` or `test/a.json`."""
    if _COCOS_OWN.fullmatch(path.stem):
        return None
    named = {SPLIT_NAMES[w] for w in re.findall("[a-z]+", path.stem.lower()) if w in SPLIT_NAMES}
    if not named:
        return SPLIT_NAMES.get(path.absolute().parent.name.lower())
    return named.pop() if len(named) == 1 else None


def _parse(path: Path, document: Any, images: Path | None) -> Dataset:
    listed = {int(image["id"]): image for image in document["images"]}
    files = {number: str(image["file_name"]) for number, image in listed.items()}
    info = document["info"] if isinstance(document.get("info"), dict) else {}
    if (version := info.get("flicker_format")) is not None:
        check_version(path, version, _FORMAT_VERSION)
    stated = _stated_skeleton(info)
    categories = _person_categories(path, document, normalise="flicker_skeleton" not in info)
    skeleton = stated or implied_skeleton(itertools.chain(*categories.values()))
    images = images or _find_images(path, next(iter(files.values()), ""))
    pictures = {number: images / name for number, name in files.items()}
    named = None if version else named_split(path)
    splits = {pictures[number]: _split(image, named) for number, image in listed.items()}
    people, min_torso = [], 1 if version else MIN_TORSO
    boxes: dict[Path, list[Array]] = {}
    regions: dict[Path, list[Region]] = {}
    for label in document["annotations"]:
        if (names := categories.get(int(label["category_id"]))) is None:
            continue
        if (picture := pictures.get(int(label["image_id"]))) is None:
            raise ValueError(f"annotation {label['id']} is of an image that isn't listed")
        region = _region(label)
        if region:
            boxes.setdefault(picture, []).append(region.box)
        if label.get("keypoints") and not int(label.get("iscrowd", 0)):
            people.append(_person(label, names, skeleton, picture, splits[picture], min_torso))
        elif region:
            regions.setdefault(picture, []).append(region)
    empty = []
    for number, image in listed.items():
        picture, exhaustive = pictures[number], image.get("exhaustive")
        if exhaustive is False:
            boxes.pop(picture, None)
        elif exhaustive and picture not in boxes and splits[picture] is Split.TRAIN:
            empty.append(picture)
    states_splits = bool(version or named or _COCOS_OWN.fullmatch(path.stem)) or any(
        image.get("split") for image in listed.values()
    )
    arrays = {picture: np.array(found) for picture, found in boxes.items()}
    return Dataset(
        path,
        "coco",
        tuple(people),
        arrays,
        pictures,
        tuple(empty),
        regions,
        splits,
        states_splits,
        skeleton,
    )


def _stated_skeleton(info: Record) -> Skeleton | None:
    """The skeleton of a file that flicker wrote, or None. Older files have the upper body."""
    if "flicker_skeleton" in info:
        return Skeleton(**info["flicker_skeleton"])
    exported = str(info.get("description")).endswith("model-labelled by flicker")
    return UPPER_BODY if exported or "flicker_format" in info else None


def _person_categories(path: Path, document: Any, *, normalise: bool) -> dict[int, list[str]]:
    """The keypoints' names for each category that has an upper-body joint."""
    categories = {}
    for category in document["categories"]:
        names = [as_name(name) if normalise else name for name in category.get("keypoints") or ()]
        if set(names) & set(UPPER_BODY.names):
            categories[int(category["id"])] = names
    if not categories:
        raise FlickerError(f"{path}: no category names keypoints such as left_shoulder")
    return categories


def _split(image: Any, named: Split | None) -> Split:
    if not (stated := image.get("split")):
        return named or _SPLIT_BY_LAST_DIGIT.get(int(image["id"]) % 10, Split.TRAIN)
    if stated.lower() not in SPLIT_NAMES:
        raise ValueError(f"image {image['id']}'s split is not train, validation or test")
    return SPLIT_NAMES[stated.lower()]


def _region(label: Any) -> Region | None:
    if not label.get("bbox"):
        return None
    x, y, width, height = map(float, label["bbox"])
    area, crowd = float(label.get("area") or width * height), bool(int(label.get("iscrowd", 0)))
    if not np.isfinite([x + width, y + height, area]).all():
        raise ValueError(f"annotation {label['id']} has a box that is not finite")
    return Region(np.array([x, y, x + width, y + height]), area, crowd)


def _person(
    label: Any, names: list[str], skeleton: Skeleton, picture: Path, split: Split, min_torso: float
) -> Person:
    (joints, outside), region = _joints(label, names, skeleton), _region(label)
    torso, described = torso_of(joints), set(names) - set(label.get("unknown_keypoints", ()))
    return Person(
        int(label["id"]),
        picture,
        joints,
        torso,
        split,
        scored=bool(box_height(torso) >= min_torso),
        origin=str(label.get("origin", "")),
        unknown=missing_joints(described, skeleton),
        unreviewed=tuple(sorted(skeleton.indices(label.get("unreviewed_keypoints", ())))),
        box=region.box if region else None,
        area=region.area if region else None,
        outside=outside,
    )


def _joints(label: Any, names: list[str], skeleton: Skeleton) -> tuple[Array, tuple[int, ...]]:
    """An annotation's joints, and the indices of those that come from `outside_keypoints`."""
    values = np.array(label["keypoints"], np.float64)
    if values.size != 3 * len(names):
        raise ValueError(
            f"annotation {label['id']} has {values.size} keypoint numbers, not {3 * len(names)}"
        )
    keypoints = arranged(values.reshape(-1, 3), names, skeleton)
    joints, labelled = np.full((len(skeleton), 2), np.nan), keypoints[:, 2] > 0
    for name, point in label.get("outside_keypoints", {}).items():
        joints[skeleton.names.index(name)] = point
    outside = np.flatnonzero(~np.isnan(joints[:, 0]) & ~labelled)
    joints[labelled] = keypoints[labelled, :2]
    if np.isinf(joints).any():
        raise ValueError(f"annotation {label['id']} has an infinite keypoint")
    return joints, tuple(outside.tolist())


def save_coco(dataset: Dataset, path: Path) -> None:
    """Write people from films, and their pictures' regions as crowds, which other tools ignore.

    The last digit of an image's id encodes its part, as `load_coco` assumes for COCO's own files.
    """
    images, labels = [], []
    skeleton = dataset.skeleton
    region_ids, no_joints = itertools.count(_FIRST_REGION_ID), np.full((len(skeleton), 2), np.nan)
    for picture, rows in dataset.by_picture().items():
        first = dataset.people[rows[0]]
        assert first.footage is not None
        assert first.split is not None
        image = {"id": 10 * first.id + _LAST_DIGITS[first.split], "file_name": picture.name}
        image |= {"width": first.footage.width, "height": first.footage.height}
        images.append(image | {"split": first.split, "exhaustive": picture in dataset.boxes})
        labels += [_label(dataset.people[row], image, skeleton) for row in rows]
        for region in dataset.regions.get(picture, ()):
            labels.append(
                _annotation(next(region_ids), image, no_joints, region.box, skeleton)
                | {"iscrowd": 1}
            )
    info = {"description": "Poses from films", "flicker_format": _FORMAT_VERSION}
    write_coco(path, info, images, sorted(labels, key=lambda label: label["id"]), skeleton)


def _label(person: Person, image: Record, skeleton: Skeleton) -> Record:
    outside = ~is_inside(person.joints, image) & ~np.isnan(person.joints[:, 0])
    details = {
        "origin": person.origin,
        "unknown_keypoints": [skeleton.names[joint] for joint in person.unknown],
        "unreviewed_keypoints": [skeleton.names[joint] for joint in person.unreviewed],
        "outside_keypoints": {
            skeleton.names[joint]: person.joints[joint].round(2).tolist()
            for joint in np.flatnonzero(outside)
        },
    }
    label = _annotation(person.id, image, person.joints, person.region.box, skeleton)
    return label | {key: value for key, value in details.items() if value}


def _annotation(
    number: int, image: Record, joints: Array, box: Array, skeleton: Skeleton
) -> Record:
    return annotation(
        number, image, joints.round(2), VISIBLE * is_inside(joints, image), box, skeleton
    )


def _find_images(path: Path, example: str) -> Path:
    """The first of the usual image folders that holds the picture named `example`."""
    here, subset = path.parent, path.stem.rpartition("_")[2]  # val2017, or CVAT's `default`
    above = path.absolute().parent.parent
    places = [here / "images", here, here / subset]
    places += [above / subset, above / "images" / subset, above / "images"]
    return next((place for place in places if (place / example).is_file()), places[0])
