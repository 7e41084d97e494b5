"""Draft the labels of `cast.py` with DETR and `large`. Correct them on that benchmark's sheets."""

from __future__ import annotations

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer

from benchmarks.cast import film_name, labelled_frames
from flicker.datasets import Split
from flicker.detection import load_detector
from flicker.poses import Array
from flicker.training.corpus.boxes import distinct
from flicker.training.corpus.films import films_of
from flicker.training.corpus.teacher import Teacher
from flicker.training.mining import shipped_large

_CORNERS = ("x1", "y1", "x2", "y2")
#: DETR's score from which a box is a person's even if `large` finds nobody in it.
_SURE = 0.9
#: Half the side of a head's box, in torso heights.
_HEAD = 0.4


def main(data: Path, output: Path) -> None:
    """Write a row for each person in the validation and test frames. Needs the `detr` plugin."""
    detector = load_detector("detr", {"threshold": 0.3, "size": 576})
    teacher = Teacher(shipped_large())
    with output.open("x", encoding="utf-8", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["film", "frame", *_CORNERS, *(f"head_{name}" for name in _CORNERS)])
        for split in (Split.VALIDATION, Split.TEST):
            for film in films_of(data / "films", split):
                for index, picture in labelled_frames(film):
                    found = distinct(detector.detect(picture))
                    rows = people(teacher, picture, found.boxes, found.scores)
                    table.writerows([film_name(film), index, *row.tolist()] for row in rows)


def people(teacher: Teacher, picture: Array, boxes: Array, scores: Array) -> Iterator[Array]:
    """Each person's box and their head's. Without a pose, the head may be anywhere in the box."""
    found, _ = teacher.sightings(picture, boxes)
    for sighting, box, score in zip(found, boxes, scores, strict=True):
        head = box
        if sighting:
            reach = _HEAD * sighting.pose.torso.height
            head = np.append(sighting.head - reach, sighting.head + reach)
        if sighting or score >= _SURE:
            yield np.append(box, head).clip(0, np.tile(picture.shape[1::-1], 4)).round().astype(int)


if __name__ == "__main__":
    typer.run(main)
