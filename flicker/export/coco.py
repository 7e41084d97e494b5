"""COCO keypoints: an image for each frame and an annotation for each person.

COCO's tools assume its own 17 joints, so ours take their places among them.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TextIO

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

HIDDEN, VISIBLE = 1, 2
CATEGORY = {
    "id": 1,
    "name": "person",
    "supercategory": "person",
    "keypoints": COCO_JOINT_NAMES,
    "skeleton": [[COCO_PLACES[a] + 1, COCO_PLACES[b] + 1] for a, b in BONES],
}


def save_coco(results: Results, path: Path) -> None:
    """Write the file a record at a time. An image's id is its frame's index."""
    source = Path(results.attrs["source"])
    head = {
        "info": {
            "description": f"Poses in {source.name}, model-labelled by flicker",
            "version": results.attrs["flicker_version"],
        },
        "licenses": [],
        "categories": [CATEGORY],
    }
    with path.open("w", encoding="utf-8") as file:
        file.write(json.dumps(head).removesuffix("}"))
        _write_list(file, "images", _images(results, source.stem))
        _write_list(file, "annotations", _annotations(results))
        file.write("}\n")


def _write_list(file: TextIO, key: str, records: Iterable[dict[str, Any]]) -> None:
    file.write(f',\n"{key}": [')
    for number, record in enumerate(records):
        file.write(("," if number else "") + "\n" + json.dumps(record))
    file.write("]")


def _images(results: Results, film: str) -> Iterator[dict[str, Any]]:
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


def _annotations(results: Results) -> Iterator[dict[str, Any]]:
    frames, people = results.frames, results.people
    for person, row in enumerate(frames["index"].searchsorted(people["frame"])):
        joints, confidence = people["joints"][person].astype(float), people["confidence"][person]
        keypoints, scores = np.zeros((len(COCO_JOINT_NAMES), 3)), np.zeros(len(COCO_JOINT_NAMES))
        keypoints[COCO_PLACES, :2], scores[COCO_PLACES] = joints.round(3), confidence
        keypoints[COCO_PLACES, 2] = np.where(confidence >= MIN_CONFIDENCE, VISIBLE, HIDDEN)
        box = box_around(
            joints, people["torso"][person], frames["width"][row], frames["height"][row]
        )
        yield {
            "id": person + 1,
            "image_id": int(people["frame"][person]),
            "category_id": 1,
            "iscrowd": 0,
            "origin": MODEL_LABELLED,
            "track_id": int(people["track"][person]),
            "score": round(float(people["score"][person]), 4),
            "bbox": box,
            "area": round(box[2] * box[3], 2),
            "num_keypoints": len(COCO_PLACES),
            "keypoints": [v for x, y, seen in keypoints.tolist() for v in (x, y, int(seen))],
            "keypoint_scores": scores.round(4).tolist(),
        }


def box_around(joints: Array, torso: Array, width: int, height: int) -> list[float]:
    """x, y, width and height of what the frame shows of the joints and the torso."""
    points = np.clip(np.vstack([joints, torso.reshape(2, 2)]), 0, [width, height])
    low = points.min(0)
    return np.append(low, np.maximum(points.max(0) - low, 1)).round(2).tolist()
