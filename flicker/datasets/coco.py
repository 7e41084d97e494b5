"""COCO keypoint files."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from flicker.datasets.dataset import Dataset, Person, Split
from flicker.datasets.tables import as_name, read_text
from flicker.errors import FlickerError, reason
from flicker.export.coco import CATEGORY, HIDDEN, VISIBLE, box_around
from flicker.poses import (
    COCO_JOINT_NAMES,
    COCO_PLACES,
    JOINT_NAMES,
    N_JOINTS,
    Array,
    box_height,
    torso_of,
)

#: People with a shorter torso, in pixels, are not scored.
MIN_TORSO = 50
_SPLIT_BY_LAST_DIGIT = {0: Split.TEST, 5: Split.TEST, 1: Split.VALIDATION}


def read_json(path: Path) -> Any:
    """The value in a JSON file."""
    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise FlickerError(f"{path}: is not valid JSON ({reason(error)})") from error


def load_coco(path: Path, images: Path | None = None) -> Dataset:
    """Read a COCO keypoint file. Joints are found by name, and torsos come from the labels.

    An image's `split` names its part. Without one, ids that end in 0 or 5 are the test part, and
    those that end in 1 the validation part. An image's `exhaustive` says whether everyone in it has
    a box; without it, that holds for the images with any box. An annotation's `unknown_keypoints`
    name the unlabelled joints that may well show.
    """
    document = read_json(path)
    try:
        return _parse(path, document, images)
    except KeyError as error:
        raise FlickerError(f"{path}: is not a COCO keypoint file (no {error})") from error
    except (TypeError, ValueError, AttributeError, OverflowError) as error:
        raise FlickerError(f"{path}: is not a COCO keypoint file ({reason(error)})") from error


def _parse(path: Path, document: Any, images: Path | None) -> Dataset:
    names = {int(image["id"]): str(image["file_name"]) for image in document["images"]}
    splits = {int(image["id"]): _split(image) for image in document["images"]}
    skeletons = {
        int(category["id"]): [as_name(name) for name in category["keypoints"]]
        for category in document["categories"]
        if category.get("keypoints")
    }
    skeletons = {key: joints for key, joints in skeletons.items() if set(joints) & {*JOINT_NAMES}}
    if not skeletons:
        raise FlickerError(f"{path}: no category names keypoints such as {JOINT_NAMES[0]}")
    images = images or _find_images(path, next(iter(names.values()), ""))
    people = []
    boxes: dict[Path, list[list[float]]] = {}
    for label in document["annotations"]:
        skeleton = skeletons.get(int(label["category_id"]))
        if skeleton is None:
            continue
        image_id = int(label["image_id"])
        if image_id not in names:
            raise ValueError(f"annotation {label['id']} is of image {image_id}, which isn't listed")
        picture = images / names[image_id]
        if label.get("bbox"):
            x, y, width, height = map(float, label["bbox"])
            boxes.setdefault(picture, []).append([x, y, x + width, y + height])
        if int(label.get("iscrowd", 0)) or not label.get("keypoints"):
            continue
        joints = _joints(label, skeleton)
        torso = torso_of(joints)
        described = set(skeleton) - set(label.get("unknown_keypoints", ()))
        unknown = tuple(j for j, name in enumerate(JOINT_NAMES) if name not in described)
        scored = bool(box_height(torso) >= MIN_TORSO)
        origin = str(label.get("origin", ""))
        number, split = int(label["id"]), splits[image_id]
        people.append(Person(number, picture, joints, torso, split, scored, origin, None, unknown))
    arrays = {picture: np.array(found) for picture, found in boxes.items()}
    pictures = {image_id: images / name for image_id, name in names.items()}
    empty = []
    for image in document["images"]:
        picture, exhaustive = pictures[int(image["id"])], image.get("exhaustive")
        if exhaustive is False:
            arrays.pop(picture, None)
        elif exhaustive and picture not in arrays and _split(image) is Split.TRAIN:
            empty.append(picture)
    return Dataset(path, "coco", tuple(people), arrays, pictures, tuple(empty))


def _split(image: Any) -> Split:
    if "split" in image:
        return Split(image["split"])
    return _SPLIT_BY_LAST_DIGIT.get(int(image["id"]) % 10, Split.TRAIN)


def _joints(label: Any, skeleton: list[str]) -> Array:
    values = np.array(label["keypoints"], np.float64)
    if values.size != 3 * len(skeleton):
        raise ValueError(
            f"annotation {label['id']} has {values.size} keypoint numbers, not {3 * len(skeleton)}"
        )
    if np.isinf(values).any():
        raise ValueError(f"annotation {label['id']} has an infinite keypoint")
    joints = np.full((N_JOINTS, 2), np.nan)
    for name, (x, y, visibility) in zip(skeleton, values.reshape(-1, 3), strict=True):
        if name in JOINT_NAMES and visibility > 0:
            joints[JOINT_NAMES.index(name)] = x, y
    return joints


def save_coco(people: Sequence[Person], path: Path) -> None:
    """Write people from films. An image's id ends in 0 if it is for testing, and otherwise in 2."""
    images: dict[Path, dict[str, Any]] = {}
    labels = []
    for person in people:
        assert person.footage is not None
        _, _, width, height, _ = person.footage
        number = 10 * person.id + (0 if person.split is Split.TEST else 2)
        image = {"id": number, "file_name": person.picture.name, "width": width, "height": height}
        joints, known = person.joints, ~np.isnan(person.joints[:, 0])
        inside = ((joints >= 0) & (joints < (width, height))).all(1)
        keypoints = np.zeros((len(COCO_JOINT_NAMES), 3))
        keypoints[COCO_PLACES, :2] = np.nan_to_num(joints).round(2)
        keypoints[COCO_PLACES, 2] = known * np.where(inside, VISIBLE, HIDDEN)
        box = box_around(joints[known], person.torso, width, height)
        labels.append(
            {
                "id": person.id,
                "image_id": images.setdefault(person.picture, image)["id"],
                "category_id": CATEGORY["id"],
                "iscrowd": 0,
                "origin": person.origin,
                "bbox": box,
                "area": round(box[2] * box[3], 2),
                "num_keypoints": int(known.sum()),
                "keypoints": [v for x, y, seen in keypoints.tolist() for v in (x, y, int(seen))],
            }
        )
    info = {"description": "Upper-body poses from films", "flicker_format": 1}
    document = {"info": info, "licenses": [], "categories": [CATEGORY]}
    document |= {"images": list(images.values()), "annotations": labels}
    path.write_text(json.dumps(document), encoding="utf-8")


def _find_images(path: Path, example: str) -> Path:
    """The first of the usual places that has the picture `example`."""
    here, subset = path.parent, path.stem.rpartition("_")[2]  # val2017, or CVAT's `default`
    above = path.absolute().parent.parent
    places = [here / "images", here, here / subset]
    places += [above / subset, above / "images" / subset, above / "images"]
    return next((place for place in places if (place / example).is_file()), places[0])
