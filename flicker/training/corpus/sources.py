"""Readers of the public datasets, each in the layout of its makers or its mirror.

A reader that takes `frames` writes pictures into that folder: frames of clips, or squeezed
photographs stretched back to shape. Joints are those of `WHOLE_BODY`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import scipy.io
from PIL import Image

from flicker.datasets import Dataset, Split
from flicker.datasets.skeletons import arranged
from flicker.datasets.tables import read_table
from flicker.files import require_file
from flicker.pictures import list_pictures, read_picture
from flicker.poses import Array
from flicker.skeleton import COCO_JOINT_NAMES, WHOLE_BODY
from flicker.training.corpus.pictures import Label, Picture
from flicker.video.source import open_source

#: The joints that LSP and MPII share with us, in LSP's order. Its neck and head top follow.
_LIMB_JOINTS = (
    "right_ankle right_knee right_hip left_hip left_knee left_ankle "
    "right_wrist right_elbow right_shoulder left_shoulder left_elbow left_wrist"
).split()
#: The columns of those joints in MPII's table, such as `r_ankle_x`.
_MPII_COLUMNS = [f"{j[0]}_{j.partition('_')[2]}_{axis}" for j in _LIMB_JOINTS for axis in "xy"]
#: JHMDB's word for a person who is seen from behind, and the frames from one label to the next.
_BEHIND, _FRAME_STEP, _BACK_VIEW_STEP = "ba", 9, 3
_LONGEST_COCO_SIDE = 640


def split_at(position: int, test_every: int = 10) -> Split:
    """The part of the picture or the source video at this position in name order."""
    if position % test_every == 0:
        return Split.TEST
    return Split.VALIDATION if position % 10 == 1 else Split.TRAIN


def _label(points: Array, labelled: Array, names: Sequence[str], box: Array | None = None) -> Label:
    """A label from a source's points (K x 2). Joints that the source never labels are unknown."""
    joints = arranged(np.where(labelled[:, None], points, np.nan), names, WHOLE_BODY)
    return Label(joints, ~np.isin(WHOLE_BODY.names, names), box)


def lsp(folder: Path) -> Iterator[Picture]:
    """LSP-extended: `images/` and `joints.mat`."""
    require_file(folder / "joints.mat")
    people = scipy.io.loadmat(folder / "joints.mat")["joints"].transpose(2, 0, 1)
    for row, path in enumerate(list_pictures(folder / "images")):
        keypoints = people[row, : len(_LIMB_JOINTS)]
        label = _label(keypoints[:, :2] - 1, keypoints[:, 2] > 0, _LIMB_JOINTS)
        label.unknown[:] = True  # its labellers also left out visible joints
        yield Picture(path, split_at(row), [label], exhaustive=False)


def mpii(folder: Path) -> Iterator[Picture]:
    """MPII: `images/` and `mpii_dataset.csv`."""
    table = read_table(folder / "mpii_dataset.csv", ["name", *_MPII_COLUMNS])
    rows = {row.cells["name"]: row for row in table}
    paths = [path for path in list_pictures(folder / "images") if path.name in rows]
    for position, path in enumerate(paths):
        points = np.reshape([rows[path.name].number(column) for column in _MPII_COLUMNS], (-1, 2))
        label = _label(points - 1, points.min(1) > 0, _LIMB_JOINTS)
        yield Picture(path, split_at(position), [label], exhaustive=False)


def _saved(picture: Image.Image, path: Path) -> Path:
    path.parent.mkdir(exist_ok=True)
    picture.save(path, quality=95)
    return path


def _reshaped(source: Path, size: tuple[int, int], frames: Path) -> Path:
    picture = Image.fromarray(read_picture(source))
    return _saved(picture.resize(size, Image.Resampling.BICUBIC), frames / source.name)


def _yolo_rows(path: Path) -> list[Array]:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return [np.array(line.split()[1:], float) for line in lines if line.strip()]


def _yolo_box(row: Array, size: tuple[int, int]) -> Array:
    return np.append(row[:2] - row[2:4] / 2, row[:2] + row[2:4] / 2) * np.tile(size, 2) - 0.5


def original_side(fractions: Array) -> int | None:
    """The longest side for which these normalised coordinates are whole numbers of pixels."""
    sides = np.arange(_LONGEST_COCO_SIDE, 200, -1)
    pixels = fractions[:, None] * sides
    fitting = sides[(abs(pixels - pixels.round()) < 1e-3).all(0)]
    return int(fitting[0]) if len(fitting) else None


def squeezed_coco(folder: Path, frames: Path, excluded: set[int]) -> Iterator[Picture]:
    """COCO photographs squeezed to squares in `data/*/`, with YOLO's labels in `labels/train2017`.

    COCO's keypoints are whole pixels, so their normalised values reveal a photograph's true shape.
    A photograph that is in both folders is taken once, and one with an `excluded` id not at all.
    """
    found = sorted(folder.glob("data/*resized2014/*.jpg"))
    for number, source in {path.stem.rpartition("_")[2]: path for path in found}.items():
        if int(number) in excluded:
            continue
        rows = _yolo_rows(folder / "labels" / "train2017" / f"{number}.txt")
        points = np.reshape([row[4:] for row in rows], (-1, 3))
        width, height = (original_side(fractions) if rows else None for fractions in points.T[:2])
        aspect = np.clip(width / height if width and height else 4 / 3, 0.5, 2)
        size = (round(256 * max(aspect, 1)), round(256 / min(aspect, 1)))
        people = []
        for row in rows:
            points, box = row[4:].reshape(-1, 3), _yolo_box(row, size)
            people.append(
                _label(points[:, :2] * size - 0.5, points[:, 2] > 0, COCO_JOINT_NAMES, box)
            )
        yield Picture(_reshaped(source, size, frames), Split.TRAIN, people, exhaustive=True)


def capston2(folder: Path, frames: Path, excluded: set[int]) -> Iterator[Picture]:
    """Capston2: squares with YOLO's boxes. It repeats each picture, so one version is taken."""
    size, originals = (512, 400), dict[str, Path]()
    for source in sorted(folder.glob("*/images/*.jpg")):
        originals.setdefault(source.name.partition("_jpg.rf.")[0], source)
    for name, source in originals.items():
        if not (name.isdigit() and int(name) in excluded):
            rows = _yolo_rows(source.parents[1] / "labels" / f"{source.stem}.txt")
            people = [Label(box=_yolo_box(row, size)) for row in rows if len(row) == 4]
            yield Picture(_reshaped(source, size, frames), Split.TRAIN, people, exhaustive=False)


def flickr(folder: Path, frames: Path) -> Iterator[Picture]:
    """Flickr8k, squeezed to squares. Most were wider than tall."""
    for source in list_pictures(folder):
        yield Picture(_reshaped(source, (264, 224), frames), Split.TRAIN, [], exhaustive=False)


def cinemanet(folder: Path, _: Path) -> Iterator[Picture]:
    """CinemaNet's stills of films, in a folder for each shot size."""
    for size in sorted(folder.glob("*/")):
        yield from (
            Picture(path, Split.TRAIN, [], exhaustive=False) for path in list_pictures(size)
        )


def sampled_frames(film: Path, step: int, prefix: Path) -> Iterator[Picture]:
    """One frame in every `step` of a training film, written as `prefix-INDEX.jpg`."""
    with open_source(film) as source:
        for frame in source.frames():
            if frame.index % step == step // 2:
                path = prefix.with_name(f"{prefix.name}-{frame.index:04}.jpg")
                _saved(Image.fromarray(frame.picture()), path)
                yield Picture(path, Split.TRAIN, [], exhaustive=False)


def jhmdb_clips(folder: Path) -> dict[Path, Split]:
    """The clips in the actions' folders, and their parts, which go by source video."""
    videos = {
        clip: clip.name.partition(f"_{clip.parent.name}_")[0]
        for clip in sorted(folder.glob("*/*.avi"))
    }
    order = sorted(set(videos.values()))
    return {clip: split_at(order.index(video), test_every=5) for clip, video in videos.items()}


def jhmdb(folder: Path, frames: Path) -> Iterator[Picture]:
    """Some frames of each of JHMDB's training clips, and more of those filmed from behind."""
    for number, (clip, split) in enumerate(jhmdb_clips(folder).items()):
        step = _BACK_VIEW_STEP if clip.stem.split("_")[-3] == _BEHIND else _FRAME_STEP
        if split is Split.TRAIN:
            yield from sampled_frames(clip, step, frames / f"{number:03}")


def bystanders(flic: Dataset) -> Iterator[Picture]:
    """The unlabelled people's boxes in every second training frame of FLIC."""
    for path in list(flic.part(Split.TRAIN).by_picture())[::2]:
        if people := [Label(box=region.box) for region in flic.regions.get(path, ())]:
            yield Picture(path, Split.TRAIN, people, exhaustive=False)
