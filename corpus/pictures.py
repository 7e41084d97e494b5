"""A picture with its labels, and a dataset of them in COCO's layout."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from flicker.datasets import Split
from flicker.poses import N_JOINTS, Array
from flicker.skeleton import JOINT_NAMES

BEHIND = "ba"


@dataclass
class Label:
    """One person.

    Attributes:
        joints: 11 x 2; NaN where hidden or unknown.
        unknown: 11, the NaN joints that may well show.
        box: Around all of the person, where the source has one.
    """

    joints: Array = field(default_factory=lambda: np.full((N_JOINTS, 2), np.nan))
    unknown: Array = field(default_factory=lambda: np.ones(N_JOINTS, bool))
    box: Array | None = None
    origin: str = ""


@dataclass
class Picture:
    """A picture's file and its people. If it is `exhaustive`, nobody else is in it.

    Attributes:
        view: The side that its main person is seen from, in HMDB's words, if it is known.
    """

    path: Path
    split: Split
    people: list[Label]
    exhaustive: bool
    view: str = ""


def write_dataset(pictures: Iterable[Picture], path: Path) -> None:
    """Write a COCO keypoint file."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, picture in enumerate(pictures):
        image = {"id": number, "file_name": str(picture.path.absolute()), "split": picture.split}
        images.append(image | {"exhaustive": picture.exhaustive})
        for label in picture.people:
            annotations.append({"id": len(annotations), "image_id": number} | _annotation(label))
    categories = [{"id": 1, "name": "person", "keypoints": JOINT_NAMES}]
    document = {"images": images, "annotations": annotations, "categories": categories}
    path.write_text(json.dumps(document), encoding="utf-8")


def _annotation(label: Label) -> dict[str, Any]:
    annotation: dict[str, Any] = {"category_id": 1, "origin": label.origin}
    if label.box is not None:
        annotation["bbox"] = np.append(label.box[:2], label.box[2:] - label.box[:2]).tolist()
    if (known := ~np.isnan(label.joints[:, 0])).any():
        keypoints = np.column_stack([np.nan_to_num(label.joints).round(2), 2 * known])
        annotation["keypoints"] = keypoints.ravel().tolist()
        annotation["unknown_keypoints"] = np.array(JOINT_NAMES)[label.unknown & ~known].tolist()
    return annotation
