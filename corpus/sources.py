"""Readers of the public datasets, each as its makers or its mirror lay it out.

Those that take `frames` write pictures there: frames of clips, or photographs in a truer shape.
"""

from __future__ import annotations

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import scipy.io
from PIL import Image

from corpus.pictures import BEHIND, Label, Picture
from flicker.datasets import Dataset, Split
from flicker.pictures import list_pictures, read_picture
from flicker.poses import COCO_PLACES, N_JOINTS, Array
from flicker.skeleton import FACE, SHOULDERS
from flicker.video.source import open_source

#: Where our first eight joints are among LSP's, and their names in MPII.
_LSP_PLACES = [9, 10, 11, 8, 7, 6, 3, 2]
_MPII_NAMES = [f"{s} {j}" for s in "lr" for j in ("shoulder", "elbow", "wrist")] + [
    "l hip",
    "r hip",
]
_FRAME_STEP, _BACK_VIEW_STEP = 9, 3
_LONGEST_COCO_SIDE = 640


def split_at(position: int, test_every: int = 10) -> Split:
    """The part of the picture or the source video at this position in name order."""
    if position % test_every == 0:
        return Split.TEST
    return Split.VALIDATION if position % 10 == 1 else Split.TRAIN


def _faceless(body: Array) -> Label:
    """A label from the eight joints below the neck."""
    return Label(np.vstack([body, np.full((3, 2), np.nan)]), np.isin(range(N_JOINTS), FACE))


def lsp(folder: Path) -> Iterator[Picture]:
    """LSP-extended: `images/` and `joints.mat`."""
    people = scipy.io.loadmat(folder / "joints.mat")["joints"].transpose(2, 0, 1)[:, _LSP_PLACES]
    for row, path in enumerate(list_pictures(folder / "images")):
        label = _faceless(np.where(people[row, :, 2:] > 0, people[row, :, :2] - 1, np.nan))
        label.unknown[:] = True  # its labellers also left out joints that show
        yield Picture(path, split_at(row), [label], exhaustive=False)


def mpii(folder: Path) -> Iterator[Picture]:
    """MPII: `images/` and `mpii_dataset.csv`."""
    with (folder / "mpii_dataset.csv").open(encoding="utf-8") as file:
        rows = {row["NAME"]: row for row in csv.DictReader(file)}
    paths = [path for path in list_pictures(folder / "images") if path.name in rows]
    for position, path in enumerate(paths):
        row = rows[path.name]
        body = np.array([[row[f"{name}_X"], row[f"{name}_Y"]] for name in _MPII_NAMES], float)
        label = _faceless(np.where((body > 0).all(1, keepdims=True), body - 1, np.nan))
        yield Picture(path, split_at(position), [label], exhaustive=False)


def _reshaped(source: Path, size: tuple[int, int], frames: Path) -> Path:
    path = frames / source.name
    picture = Image.fromarray(read_picture(source))
    picture.resize(size, Image.Resampling.BICUBIC).save(path, quality=95)
    return path


def _yolo_rows(path: Path) -> list[Array]:
    lines = path.read_text(encoding="utf-8").splitlines() if path.exists() else []
    return [np.array(line.split()[1:], float) for line in lines if line.strip()]


def _yolo_box(row: Array, size: tuple[int, int]) -> Array:
    return np.append(row[:2] - row[2:4] / 2, row[:2] + row[2:4] / 2) * np.tile(size, 2) - 0.5


def original_side(shares: Array) -> int | None:
    """The length of which these shares, rounded to six digits, are whole numbers of pixels."""
    sides = np.arange(_LONGEST_COCO_SIDE, 200, -1)
    pixels = shares[:, None] * sides
    fitting = sides[(abs(pixels - pixels.round()) < 1e-3).all(0)]
    return int(fitting[0]) if len(fitting) else None


def squeezed_coco(folder: Path, frames: Path, taken: set[int]) -> Iterator[Picture]:
    """COCO photographs squeezed to squares in `data/*/`, with YOLO's labels in `labels/train2017`.

    COCO's keypoints are whole pixels, so their shares give away a photograph's true shape.
    Photographs with the ids in `taken` are left out.
    """
    for source in sorted(folder.glob("data/*resized2014/*.jpg")):
        number = source.stem.rpartition("_")[2]
        if int(number) in taken:
            continue
        rows = _yolo_rows(folder / "labels" / "train2017" / f"{number}.txt")
        points = np.reshape([row[4:] for row in rows], (-1, 3))
        width, height = (original_side(shares) if rows else None for shares in points.T[:2])
        aspect = np.clip(width / height if width and height else 4 / 3, 0.5, 2)
        size = (round(256 * max(aspect, 1)), round(256 / min(aspect, 1)))
        people = []
        for row in rows:
            points = row[4:].reshape(-1, 3)[COCO_PLACES]
            joints = np.where(points[:, 2:] > 0, points[:, :2] * size - 0.5, np.nan)
            people.append(Label(joints, np.zeros(N_JOINTS, bool), _yolo_box(row, size)))
        yield Picture(_reshaped(source, size, frames), Split.TRAIN, people, exhaustive=True)


def boxed(folder: Path, frames: Path, taken: set[int]) -> Iterator[Picture]:
    """Capston2: squares with YOLO's boxes. It repeats each picture, so one version is taken."""
    size, originals = (512, 400), dict[str, Path]()
    for source in sorted(folder.glob("*/images/*.jpg")):
        originals.setdefault(source.name.partition("_jpg.rf.")[0], source)
    for name, source in originals.items():
        if not (name.isdigit() and int(name) in taken):
            rows = _yolo_rows(source.parents[1] / "labels" / f"{source.stem}.txt")
            people = [Label(box=_yolo_box(row, size)) for row in rows if len(row) == 4]
            yield Picture(_reshaped(source, size, frames), Split.TRAIN, people, exhaustive=False)


def flickr(folder: Path, frames: Path) -> Iterator[Picture]:
    """Flickr8k, squeezed to squares. Most were wider than tall."""
    for source in list_pictures(folder):
        yield Picture(_reshaped(source, (264, 224), frames), Split.TRAIN, [], exhaustive=False)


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
        view = clip.stem.split("_")[-3]
        step = _BACK_VIEW_STEP if view == BEHIND else _FRAME_STEP
        if split is Split.TRAIN:
            with open_source(clip) as film:
                for frame in film.frames():
                    if frame.index % step == step // 2:
                        path = frames / f"{number:03}-{frame.index:03}.jpg"
                        Image.fromarray(frame.picture()).save(path, quality=95)
                        yield Picture(path, split, [], exhaustive=False, view=view)


def bystanders(flic: Dataset) -> Iterator[Picture]:
    """The boxes in every other of FLIC's training frames that hold no labelled person's neck."""
    train = flic.part(Split.TRAIN)
    for path, rows in list(train.by_picture().items())[::2]:
        necks = np.stack([train.people[row].joints[SHOULDERS].mean(0) for row in rows])
        boxes = flic.boxes.get(path, np.empty((0, 4)))
        holds = ((boxes[:, None, :2] < necks) & (necks < boxes[:, None, 2:])).all(2).any(1)
        if people := [Label(box=box) for box in boxes[~holds]]:
            yield Picture(path, Split.TRAIN, people, exhaustive=False)
