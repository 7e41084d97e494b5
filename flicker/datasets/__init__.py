"""Reading and writing labelled pictures, with one module each for FLIC, COCO and YOLO.

All three are read into the `Dataset` of `dataset.py`. `load_dataset` chooses the reader.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flicker.datasets.coco import load_coco, named_split
from flicker.datasets.dataset import SPLIT_NAMES, Dataset, Person, Split
from flicker.datasets.flic import load_flic
from flicker.datasets.negatives import load_negatives
from flicker.datasets.yolo import load_yolo
from flicker.errors import FlickerError

__all__ = ["Dataset", "Person", "Split", "load_dataset", "load_negatives"]

_LOADERS = {".mat": load_flic, ".json": load_coco, ".yaml": load_yolo, ".yml": load_yolo}


def load_dataset(path: Path, images: Path | None = None) -> Dataset:
    """Read labelled people, with the skeleton that their file states or implies.

    Args:
        path: A file of labels, or a folder with one such file or with a COCO file for each part.
        images: The folder of the pictures, if it isn't in a usual place.
    """
    if not path.exists():
        raise FlickerError(f"{path}: no such file or folder")
    files = _labels_in(path) if path.is_dir() else [path]
    if (loader := _LOADERS.get(files[0].suffix.lower())) is None:
        raise FlickerError(
            f"{path}: labels must be FLIC's examples.mat, a COCO .json file or YOLO's data.yaml"
        )
    parts = [loader(file, images) for file in files]
    return parts[0] if len(parts) == 1 else _joined(path, parts)


def _labels_in(folder: Path) -> list[Path]:
    if (folder / "examples.mat").exists():
        return [folder / "examples.mat"]
    places = [folder, folder / "annotations", *(folder / name for name in SPLIT_NAMES)]
    found = sorted(path for place in places for path in place.glob("[!.]*.json"))
    found = [path for path in found if "keypoints" in path.name] or found
    if (folder / "data.yaml").exists():
        found = [folder / "data.yaml"]
    found = found or sorted(folder.glob("[!.]*.y*ml"))
    if not found:
        raise FlickerError(f"{folder}: holds no examples.mat, COCO .json file or data.yaml")
    if len(found) > 1 and not all(path.suffix == ".json" and named_split(path) for path in found):
        raise FlickerError(f"{folder}: holds several files of labels; name one, such as {found[0]}")
    return found


def _joined(folder: Path, parts: Sequence[Dataset]) -> Dataset:
    """Join several files into one dataset, with the largest of their skeletons.

    A picture that is listed in two parts goes to test before validation, and to that before train.
    """
    skeleton = max((part.skeleton for part in parts), key=len)
    if not all(set(part.skeleton.names) <= set(skeleton.names) for part in parts):
        raise FlickerError(f"{folder}: its files have different joints; name one of them")
    parts = [part.with_skeleton(skeleton) for part in parts]
    order = [None, *Split]
    listed = [entry for part in parts for entry in part.splits.items()]
    splits = dict(sorted(listed, key=lambda entry: order.index(entry[1])))
    numbered = [entry for part in parts for entry in part.pictures.items()]
    people = [person for part in parts for person in part.people]
    return replace(
        parts[0],
        path=folder,
        people=tuple(person for person in people if person.split is splits[person.picture]),
        boxes={picture: found for part in parts for picture, found in part.boxes.items()},
        pictures=dict(numbered) if len(dict(numbered)) == len(set(numbered)) else {},
        empty=tuple(p for part in parts for p in part.empty if splits[p] is Split.TRAIN),
        regions={picture: found for part in parts for picture, found in part.regions.items()},
        splits=splits,
    )
