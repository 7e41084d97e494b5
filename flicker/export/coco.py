"""COCO keypoints: an image for each frame and an annotation for each person.

COCO's tools assume its own 17 joints, so ours take their places among them.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO, TypeAlias

import numpy as np

from flicker.poses import (
    BONES,
    COCO_JOINT_NAMES,
    COCO_PLACES,
    MIN_CONFIDENCE,
    MODEL_LABELLED,
    Array,
)
from flicker.results.reader import Results

Record: TypeAlias = dict[str, Any]

UNLABELLED, HIDDEN, VISIBLE = 0, 1, 2
CATEGORY = {
    "id": 1,
    "name": "person",
    "supercategory": "person",
    "keypoints": COCO_JOINT_NAMES,
    "skeleton": [[COCO_PLACES[a] + 1, COCO_PLACES[b] + 1] for a, b in BONES],
}


def write_coco(
    path: Path, info: Record, images: Iterable[Record], annotations: Iterable[Record]
) -> None:
    """Write a keypoint file, a record at a time."""
    head = {"info": info, "licenses": [], "categories": [CATEGORY]}
    with path.open("w", encoding="utf-8") as file:
        file.write(json.dumps(head).removesuffix("}"))
        _write_list(file, "images", images)
        _write_list(file, "annotations", annotations)
        file.write("}\n")


def annotation(
    number: int, image: Record, joints: Array, visibility: Array, torso: Array, **extras: Any
) -> Record:
    """A person's record. A joint whose visibility is `UNLABELLED` is written as COCO's zeros.

    Args:
        image: The picture's record, with its `id`, `width` and `height`.
        joints, visibility: 11 x 2 and 11.
    """
    labelled = visibility != UNLABELLED
    box = box_around(joints[~np.isnan(joints[:, 0])], torso, image["width"], image["height"])
    keypoints: list[float] = [0] * (3 * len(COCO_JOINT_NAMES))
    points = joints.astype(float).round(3).tolist()
    for place, point, seen in zip(COCO_PLACES, points, visibility.tolist(), strict=True):
        if seen != UNLABELLED:
            keypoints[3 * place : 3 * place + 3] = *point, int(seen)
    return {
        "id": number,
        "image_id": image["id"],
        "category_id": CATEGORY["id"],
        "iscrowd": 0,
        "bbox": box,
        "area": round(box[2] * box[3], 2),
        "num_keypoints": int(labelled.sum()),
        "keypoints": keypoints,
        **extras,
    }


def is_inside(joints: Array, image: Record) -> Array:
    """Which joints (... x 2) lie in a picture."""
    return np.asarray(((joints >= 0) & (joints < (image["width"], image["height"]))).all(-1))


def save_coco(results: Results, path: Path) -> None:
    """Write results. An image's id is its frame's index."""
    source = Path(results.attrs["source"])
    info = {
        "description": f"Poses in {source.name}, model-labelled by flicker",
        "version": results.attrs["flicker_version"],
    }
    write_coco(path, info, _images(results, source.stem), _annotations(results))


def _write_list(file: TextIO, key: str, records: Iterable[Record]) -> None:
    file.write(f',\n"{key}": [')
    for number, record in enumerate(records):
        file.write(("," if number else "") + "\n" + json.dumps(record))
    file.write("]")


def _images(results: Results, film: str) -> Iterator[Record]:
    columns = (
        results.frames[name].tolist() for name in ("index", "width", "height", "time", "shot")
    )
    for index, width, height, time, shot in zip(*columns, strict=True):
        yield {
            "id": index,
            "file_name": f"{film}-{index:08}.jpg",
            "width": width,
            "height": height,
            "time": time,
            "shot": shot,
        }


def _annotations(results: Results) -> Iterator[Record]:
    frames, people = results.frames, results.people
    for person, row in enumerate(frames["index"].searchsorted(people["frame"])):
        image = {name: int(frames[name][row]) for name in ("width", "height")}
        image["id"] = int(frames["index"][row])
        joints, confidence = people["joints"][person], people["confidence"][person]
        scores = np.zeros(len(COCO_JOINT_NAMES))
        scores[COCO_PLACES] = confidence
        yield annotation(
            person + 1,
            image,
            joints,
            is_inside(joints, image) * np.where(confidence >= MIN_CONFIDENCE, VISIBLE, HIDDEN),
            people["torso"][person],
            origin=MODEL_LABELLED,
            track_id=int(people["track"][person]),
            score=round(float(people["score"][person]), 4),
            keypoint_scores=scores.round(4).tolist(),
        )


def box_around(joints: Array, torso: Array, width: int, height: int) -> list[float]:
    """x, y, width and height of what the frame shows of the joints and the torso."""
    points = np.clip(np.vstack([joints, torso.reshape(2, 2)], dtype=float), 0, [width, height])
    low = points.min(0)
    return np.append(low, np.maximum(points.max(0) - low, 1)).round(2).tolist()
