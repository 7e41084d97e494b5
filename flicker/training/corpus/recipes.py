"""The steps that each source goes through, with and without model labels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from flicker.datasets import Split, load_dataset
from flicker.pictures import list_pictures, read_picture
from flicker.training.corpus import sources
from flicker.training.corpus.boxes import with_detected_boxes
from flicker.training.corpus.films import training_frames
from flicker.training.corpus.pictures import Picture
from flicker.training.corpus.teacher import Teacher
from flicker.training.mining import shipped_large

HUMAN_SOURCES = ("coco2014", "lsp", "mpii")
#: The readers of the sources that have no labels at all. DETR gives them boxes.
_UNLABELLED = {
    "films": training_frames,
    "cinemanet": sources.cinemanet,
    "jhmdb": sources.jhmdb,
    "flickr8k": sources.flickr,
}
ALL_SOURCES = (*HUMAN_SOURCES, *_UNLABELLED, "capston2", "bystanders")


def human_labels(data: Path, name: str, frames: Path) -> Iterator[Picture]:
    """The pictures of one of `HUMAN_SOURCES`, with its own labels of the whole body."""
    if name == "coco2014":
        return sources.squeezed_coco(data / name, frames, _coco_ids(data))
    return {"lsp": sources.lsp, "mpii": sources.mpii}[name](data / name)


def model_labels(data: Path, name: str, frames: Path) -> Iterator[Picture]:
    """The pictures of any source with labels of the upper body, as `default` is trained on them.

    Only training pictures get labels from the teacher, and COCO's labels are left as they are.
    """
    if name == "coco2014":
        return _upper_bodies(human_labels(data, name, frames))
    teacher = Teacher(shipped_large())
    if name in HUMAN_SOURCES:
        return _corrected(teacher, _upper_bodies(human_labels(data, name, frames)))
    if name == "capston2":
        boxed = sources.capston2(data / name, frames, _coco_ids(data))
    elif name == "bystanders":
        boxed = sources.bystanders(load_dataset(data / "flic"))
    else:
        boxed = with_detected_boxes(_UNLABELLED[name](data / name, frames))
    if name == "jhmdb":  # someone is in every frame, even where DETR finds nobody
        boxed = (picture for picture in boxed if picture.people)
    return _labelled(teacher, boxed, anyone=name != "bystanders")


def _coco_ids(data: Path) -> set[int]:
    """The COCO ids in `coco/` and `no-people/`. Some are for testing, so no source may use them."""
    paths = [*list_pictures(data / "coco" / "images"), *data.glob("no-people/coco-*.jpg")]
    return {int(path.stem.removeprefix("coco-")) for path in paths}


def _upper_bodies(pictures: Iterable[Picture]) -> Iterator[Picture]:
    for picture in pictures:
        yield replace(picture, people=[label.upper_body() for label in picture.people])


def _corrected(teacher: Teacher, pictures: Iterable[Picture]) -> Iterator[Picture]:
    for picture in pictures:
        if picture.split is Split.TRAIN:
            teacher.correct(read_picture(picture.path), picture.people[0])
        yield picture


def _labelled(teacher: Teacher, pictures: Iterable[Picture], *, anyone: bool) -> Iterator[Picture]:
    """The pictures with joints in their boxes. With `anyone`, missing boxes are added."""
    for picture in pictures:
        boxes = np.reshape([label.box for label in picture.people], (-1, 4))
        labels = teacher.label(read_picture(picture.path), boxes)
        yield replace(picture, people=labels if anyone else labels[: len(boxes)])
