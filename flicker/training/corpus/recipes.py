"""The steps that each source goes through, with and without model labels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from flicker.datasets import Split, load_dataset
from flicker.pictures import list_pictures, read_picture
from flicker.training.corpus import sources
from flicker.training.corpus.blazepose import BlazePose
from flicker.training.corpus.boxes import with_detected_boxes
from flicker.training.corpus.pictures import Label, Picture
from flicker.training.corpus.teacher import Teacher

HUMAN_SOURCES = ("coco2014", "lsp", "mpii")
ALL_SOURCES = (*HUMAN_SOURCES, "jhmdb", "flickr8k", "capston2", "bystanders")
#: The teacher labels a picture's largest few people, if their boxes are this long in pixels.
_MAX_PEOPLE, _MIN_BOX_SIDE = 3, 85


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
    teacher = Teacher(BlazePose(data / "pose_landmark_heavy.tflite"))
    if name in HUMAN_SOURCES:
        return _corrected(teacher, _upper_bodies(human_labels(data, name, frames)))
    if name == "flickr8k":
        return _searched(teacher, sources.flickr(data / name, frames))
    if name == "capston2":
        boxed = sources.capston2(data / name, frames, _coco_ids(data))
    elif name == "bystanders":
        boxed = sources.bystanders(load_dataset(data / "flic"))
    else:
        boxed = with_detected_boxes(sources.jhmdb(data / name, frames))
    return _labelled(teacher, boxed)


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


def _searched(teacher: Teacher, pictures: Iterable[Picture]) -> Iterator[Picture]:
    for picture in pictures:
        yield replace(picture, people=teacher.search(read_picture(picture.path)))


def _labelled(teacher: Teacher, pictures: Iterable[Picture]) -> Iterator[Picture]:
    for picture in pictures:
        pixels, people = read_picture(picture.path), picture.people
        people.sort(key=_longer_side, reverse=True)
        for row, label in enumerate(people[:_MAX_PEOPLE]):
            if label.box is not None and _longer_side(label) >= _MIN_BOX_SIDE:
                people[row] = teacher.label(pixels, label.box, "" if row else picture.view)
        yield picture


def _longer_side(label: Label) -> float:
    return 0 if label.box is None else float((label.box[2:] - label.box[:2]).max())
