"""A picture with its labels, and writing such pictures as a COCO keypoint file."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from flicker.datasets import Split
from flicker.poses import Array
from flicker.skeleton import UPPER_BODY, Skeleton


@dataclass
class Label:
    """One person. By default, an upper body of which nothing is known.

    Attributes:
        joints: J x 2; NaN where hidden or unknown.
        unknown: J booleans. True for a NaN joint that may be visible, and False for a hidden one.
        box: The whole person's box, if the source has one.
        origin: `model-labelled`, or empty for the source's own label.
    """

    joints: Array = field(default_factory=lambda: np.full((len(UPPER_BODY), 2), np.nan))
    unknown: Array = field(default_factory=lambda: np.ones(len(UPPER_BODY), bool))
    box: Array | None = None
    origin: str = ""

    def upper_body(self) -> Label:
        """The label without its ears and legs."""
        count = len(UPPER_BODY)
        return replace(self, joints=self.joints[:count], unknown=self.unknown[:count])


@dataclass
class Picture:
    """A picture's file and its people. If it is `exhaustive`, nobody else is in it."""

    path: Path
    split: Split
    people: list[Label]
    exhaustive: bool


def write_dataset(pictures: Iterable[Picture], skeleton: Skeleton, path: Path) -> None:
    """Write a COCO keypoint file. The labels must have the skeleton's joints."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for number, picture in enumerate(pictures):
        image = {"id": number, "file_name": str(picture.path.absolute()), "split": picture.split}
        images.append(image | {"exhaustive": picture.exhaustive})
        for label in picture.people:
            annotations.append(
                {"id": len(annotations), "image_id": number} | _annotation(label, skeleton)
            )
    categories = [{"id": 1, "name": "person", "keypoints": skeleton.names}]
    document = {"images": images, "annotations": annotations, "categories": categories}
    path.write_text(json.dumps(document), encoding="utf-8")


def _annotation(label: Label, skeleton: Skeleton) -> dict[str, Any]:
    annotation: dict[str, Any] = {"category_id": 1, "origin": label.origin}
    if label.box is not None:
        annotation["bbox"] = np.append(label.box[:2], label.box[2:] - label.box[:2]).tolist()
    if (known := ~np.isnan(label.joints[:, 0])).any():
        keypoints = np.column_stack([np.nan_to_num(label.joints).round(2), 2 * known])
        annotation["keypoints"] = keypoints.ravel().tolist()
        annotation["unknown_keypoints"] = np.array(skeleton.names)[label.unknown & ~known].tolist()
    return annotation
