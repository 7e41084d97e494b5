"""COCO keypoints: an image for each frame and an annotation for each person.

COCO's tools assume its own 17 keypoints, so a file always lists those first, in COCO's order.
"""

from __future__ import annotations

import itertools
import json
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any, TextIO, TypeAlias

import numpy as np

from flicker.export.subset import Subset
from flicker.poses import MODEL_LABELLED, Array
from flicker.rendering.overlay import as_processed
from flicker.results.layout import film_name
from flicker.skeleton import COCO_JOINT_NAMES, Skeleton
from flicker.video.seeking import frames_at

Record: TypeAlias = dict[str, Any]

#: The pattern of a picture's name after its `picture_stem`.
PICTURES = r"-\d{8}\.jpg"
PICTURE_FOLDER = "images"
_JPEG_QUALITY = 92
#: A file from `save_coco` has its `info` and its first image within so many bytes.
_HEAD_BYTES = 1 << 15

UNLABELLED, HIDDEN, VISIBLE = 0, 1, 2
_CATEGORY_ID = 1


@cache
def keypoint_names(skeleton: Skeleton) -> tuple[str, ...]:
    """The keypoints of a file: COCO's 17, then any of the skeleton's joints that COCO lacks."""
    return tuple(dict.fromkeys([*COCO_JOINT_NAMES, *skeleton.names]))


@cache
def keypoint_places(skeleton: Skeleton) -> list[int]:
    """The index of each of the skeleton's joints in `keypoint_names`."""
    return [keypoint_names(skeleton).index(name) for name in skeleton.names]


def write_coco(
    path: Path,
    info: Record,
    images: Iterable[Record],
    annotations: Iterable[Record],
    skeleton: Skeleton,
) -> None:
    """Write a keypoint file, a record at a time."""
    places = keypoint_places(skeleton)
    category = {
        "id": _CATEGORY_ID,
        "name": "person",
        "supercategory": "person",
        "keypoints": keypoint_names(skeleton),
        "skeleton": [[places[a] + 1, places[b] + 1] for a, b in skeleton.bones],
    }
    info = info | {"flicker_skeleton": asdict(skeleton)}
    head = {"info": info, "licenses": [], "categories": [category]}
    with path.open("w", encoding="utf-8") as file:
        file.write(json.dumps(head).removesuffix("}"))
        _write_list(file, "images", images)
        _write_list(file, "annotations", annotations)
        file.write("}\n")


def annotation(
    number: int,
    image: Record,
    joints: Array,
    visibility: Array,
    torso: Array,
    skeleton: Skeleton,
    **extras: Any,
) -> Record:
    """A person's record. A joint whose visibility is `UNLABELLED` is written as COCO's zeros.

    Args:
        image: The picture's record, with its `id`, `width` and `height`.
        joints, visibility: J x 2 and J, in the skeleton's order.
    """
    labelled = visibility != UNLABELLED
    box = box_around(joints[~np.isnan(joints[:, 0])], torso, image["width"], image["height"])
    keypoints: list[float] = [0] * (3 * len(keypoint_names(skeleton)))
    points = joints.astype(float).round(3).tolist()
    for place, point, seen in zip(
        keypoint_places(skeleton), points, visibility.tolist(), strict=True
    ):
        if seen != UNLABELLED:
            keypoints[3 * place : 3 * place + 3] = *point, int(seen)
    return {
        "id": number,
        "image_id": image["id"],
        "category_id": _CATEGORY_ID,
        "iscrowd": 0,
        "segmentation": [],  # CVAT refuses an annotation without it
        "bbox": box,
        "area": round(box[2] * box[3], 2),
        "num_keypoints": int(labelled.sum()),
        "keypoints": keypoints,
        **extras,
    }


def is_inside(joints: Array, image: Record) -> Array:
    """Which joints (... x 2) lie inside an image."""
    return np.asarray(((joints >= 0) & (joints < (image["width"], image["height"]))).all(-1))


def save_coco(film: Subset, path: Path, stem: str) -> None:
    """Write results. An image's id is its frame's index, and its name starts with `stem`."""
    info = {
        "description": f"Poses in {film.film}, model-labelled by flicker",
        "version": film.results.attrs["flicker_version"],
        "film_digest": film.results.attrs["settings"]["film_digest"],
    }
    write_coco(path, info, _images(film, stem), _annotations(film), film.skeleton)


def save_pictures(film: Subset, video: Path, folder: Path, stem: str) -> None:
    """Write the pictures that `save_coco` names."""
    frames = frames_at(video, film.frames["index"], film.frames["time"])
    for image, frame in zip(_images(film, stem), frames, strict=True):
        picture = as_processed(frame, (image["width"], image["height"]))
        picture.save(folder / image["file_name"], quality=_JPEG_QUALITY)


def picture_stem(film: Subset, output: Path) -> str:
    """What the names of the pictures of an export to `output` start with.

    That is the film's name, followed by `-2`, `-3` and so on if another export in the same folder
    already has pictures of that name.
    """
    name = film.results.film
    stem = name if film_name(film.results.path) == name else Path(name).stem
    choices = itertools.chain([stem], (f"{stem}-{number}" for number in itertools.count(2)))
    return next(choice for choice in choices if not _is_taken(choice, film, output))


def _is_taken(stem: str, film: Subset, output: Path) -> bool:
    """Whether another export names the pictures with this stem, which exist or soon will.

    An export that writes no pictures may use another's, if they are of the same film.
    """
    folder, picture = output.with_name(PICTURE_FOLDER), re.compile(re.escape(stem) + PICTURES, re.I)
    exist = folder.is_dir() and any(map(picture.fullmatch, os.listdir(folder)))
    if not (exist or film.options.pictures):
        return False
    mention = re.compile(re.escape(json.dumps(stem).removesuffix('"')) + PICTURES, re.I)
    digest = json.dumps(film.results.attrs["settings"]["film_digest"])
    for other in output.parent.glob("[!.]*"):
        if other.suffix in (".json", output.suffix) and other != output and other.is_file():
            with other.open(encoding="utf-8", errors="replace") as file:
                head = file.read(_HEAD_BYTES)
            if mention.search(head) and ((exist and film.options.pictures) or digest not in head):
                return True
    return False


def _write_list(file: TextIO, key: str, records: Iterable[Record]) -> None:
    file.write(f',\n"{key}": [')
    for number, record in enumerate(records):
        file.write(("," if number else "") + "\n" + json.dumps(record))
    file.write("]")


def _images(film: Subset, stem: str) -> Iterator[Record]:
    columns = (film.frames[n].tolist() for n in ("index", "width", "height", "time", "shot"))
    for index, width, height, time, shot in zip(*columns, strict=True):
        yield {
            "id": index,
            "file_name": f"{stem}-{index:08}.jpg",
            "width": width,
            "height": height,
            "time": time,
            "shot": shot,
        }


def _annotations(film: Subset) -> Iterator[Record]:
    frames, people = film.frames, film.people
    for person, row in enumerate(people["row"]):
        image = {name: int(frames[name][row]) for name in ("width", "height")}
        image["id"] = int(frames["index"][row])
        joints, confidence = people["joints"][person], people["confidence"][person]
        scores = np.zeros(len(keypoint_names(film.skeleton)))
        scores[keypoint_places(film.skeleton)] = confidence
        labelled, track = (
            is_inside(joints, image) & film.is_wanted(confidence),
            people["track"][person],
        )
        yield annotation(
            person + 1,
            image,
            joints,
            labelled * np.where(film.is_sure(confidence), VISIBLE, HIDDEN),
            people["torso"][person],
            film.skeleton,
            origin=MODEL_LABELLED,
            track_id=int(track),
            attributes={"track_id": int(track), "keyframe": True},  # CVAT needs both for a track
            **({"track_name": film.names[track]} if track in film.names else {}),
            score=round(float(people["score"][person]), 4),
            keypoint_scores=scores.round(4).tolist(),
        )


def box_around(joints: Array, torso: Array, width: int, height: int) -> list[float]:
    """The COCO box (x, y, width, height) around the joints and the torso, clipped to the image."""
    points = np.clip(np.vstack([joints, torso.reshape(2, 2)], dtype=float), 0, [width, height])
    low = points.min(0)
    return np.append(low, np.maximum(points.max(0) - low, 1)).round(2).tolist()
