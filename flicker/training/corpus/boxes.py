"""Person boxes for pictures that have no labels, from the `detr` detector plugin."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from flicker.detection import Detections, load_detector
from flicker.pictures import read_picture
from flicker.poses import overlap
from flicker.training.corpus.pictures import Label, Picture

#: The threshold is low, so that whatever lies outside the boxes can be taken for background.
_DETR_OPTIONS = {"threshold": 0.5, "size": 288}
#: A box that overlaps a better one by more than this is a duplicate.
_MAX_OVERLAP = 0.65


def with_detected_boxes(pictures: Iterable[Picture]) -> Iterator[Picture]:
    """The pictures, each with a box for every person in it."""
    import torch  # late, because the human labels don't need it

    torch.set_num_threads(1)
    detector = load_detector("detr", _DETR_OPTIONS)
    for picture in pictures:
        with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
            found = detector.detect(read_picture(picture.path))
        people = [Label(box=box) for box in distinct(found).boxes]
        yield replace(picture, people=people, exhaustive=True)


def distinct(found: Detections) -> Detections:
    """The boxes, best first, without those that repeat a better one."""
    kept: list[int] = []
    for row in np.argsort(-found.scores).tolist():
        if not (overlap(found.boxes[kept], found.boxes[row]) > _MAX_OVERLAP).any():
            kept.append(row)
    return Detections(found.boxes[kept], found.scores[kept], whole_people=True)
