"""Reading YOLO's `data.yaml`: which keypoints the labels have, and each part's pictures."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from flicker.datasets.dataset import SPLIT_NAMES, Split
from flicker.datasets.skeletons import implied_skeleton
from flicker.datasets.tables import as_name, read_lines, read_text
from flicker.errors import FlickerError, reason
from flicker.files import check_version
from flicker.pictures import PICTURE_SUFFIXES
from flicker.skeleton import COCO_JOINT_NAMES, UPPER_BODY, Skeleton

#: The version of the keys that flicker adds. Version 2 added `flicker_skeleton`.
FORMAT_VERSION = 2
#: Both for the file, and for its contents with every alias expanded.
_MAX_BYTES = 200_000
_MAX_DEPTH = 20


class Config(NamedTuple):
    """What a `data.yaml` says.

    Attributes:
        person_class: The class number of people.
        names: Their keypoints' names, in the label files' order.
        values: The numbers that each keypoint has: 2, or 3 with a visibility flag.
        skeleton: The skeleton that the file states or implies.
        splits: Each picture's part.
    """

    person_class: int
    names: list[str]
    values: int
    skeleton: Skeleton
    splits: dict[Path, Split]


def read_config(path: Path) -> Config:
    """Read a `data.yaml`, and list its pictures."""
    try:
        settings = {str(key).lower(): value for key, value in _load_yaml(path).items()}
        if "flicker_format" in settings:
            check_version(path, settings["flicker_format"], FORMAT_VERSION)
        person_class, names = _person_keypoints(path, settings)
        count, values = settings["kpt_shape"]
        if len(names) != count or values not in (2, 3) or not set(names) & set(UPPER_BODY.names):
            raise FlickerError(
                f"{path}: needs COCO's 17 keypoints, or kpt_names such as left_shoulder"
            )
        stated = settings.get("flicker_skeleton")
        skeleton = Skeleton(**stated) if stated else implied_skeleton(names)
        return Config(person_class, names, int(values), skeleton, _splits(path, settings))
    except (
        yaml.YAMLError,
        KeyError,
        TypeError,
        ValueError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise FlickerError(f"{path}: is not YOLO's data.yaml of poses ({reason(error)})") from error


def _load_yaml(path: Path) -> Any:
    """Parse YAML. Aliases let a small file stand for gigabytes, so it is measured first."""
    too_large = f"{path}: is over the limit of {_MAX_BYTES // 1000} kB"
    if path.stat().st_size > _MAX_BYTES:
        raise FlickerError(too_large)
    text, size = read_text(path), 0
    anchor_sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []  # each collection's anchor, and the size before it
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, size))
            size += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            anchor_sizes[anchor] = size - before
        elif isinstance(event, yaml.ScalarEvent):
            anchor_sizes[event.anchor] = len(event.value) + 1
            size += len(event.value) + 1
        elif isinstance(event, yaml.AliasEvent):
            size += anchor_sizes.get(event.anchor, 0)
        if len(unclosed) > _MAX_DEPTH:
            raise FlickerError(f"{path}: is nested more than {_MAX_DEPTH} levels deep")
        if size > _MAX_BYTES:
            raise FlickerError(f"{too_large} with its aliases expanded")
    return yaml.safe_load(text)


def _person_keypoints(path: Path, settings: dict[str, Any]) -> tuple[int, list[str]]:
    """The class number of people, and their keypoints' names."""
    listed = settings.get("names") or ["person"]
    pairs = listed.items() if isinstance(listed, dict) else enumerate(listed)
    classes = {int(number): str(name) for number, name in pairs}
    people = [number for number, name in classes.items() if as_name(name) == "person"]
    if not people and len(classes) > 1:
        raise FlickerError(f"{path}: none of its classes is named person")
    person = next(iter(people or classes))
    given = settings.get("kpt_names")
    if isinstance(given, dict):  # by the class's number, quoted or not, or by its name
        by_text = {str(key): names for key, names in given.items()}
        given = by_text.get(str(person), by_text.get(classes[person]))
    names = list(given or COCO_JOINT_NAMES)
    return person, names if "flicker_skeleton" in settings else list(map(as_name, names))


def _splits(path: Path, settings: dict[str, Any]) -> dict[Path, Split]:
    """Each picture's part. For one that is listed twice, test wins, and then train."""
    splits: dict[Path, Split] = {}
    for split in (Split.VALIDATION, Split.TRAIN, Split.TEST):
        for key in (key for key, named in SPLIT_NAMES.items() if named is split):
            entries = settings.get(key) or []
            for entry in [entries] if isinstance(entries, str) else dict.fromkeys(entries):
                splits |= dict.fromkeys(_pictures(_located(path, settings, entry)), split)
    return splits


def _located(path: Path, settings: dict[str, Any], entry: str) -> Path:
    """A part's folder or list. Roboflow writes `../train/images` for a folder beside the file."""
    roots = path.parent / (settings.get("path") or ""), path.parent
    places = [root / name for name in (entry, entry.removeprefix("../")) for root in roots]
    if (found := next((place for place in places if place.exists()), None)) is None:
        raise FlickerError(f"{path}: names {entry}, but there is no {places[0]}")
    return found


def _pictures(place: Path) -> Iterator[Path]:
    """The pictures under a folder, or those that a text file lists."""
    if place.is_dir():
        found = sorted(place.rglob("[!.]*"))
    else:
        found = [_listed(place.parent, line.strip()) for line in read_lines(place) if line.strip()]
    return (path for path in found if path.suffix.lower() in PICTURE_SUFFIXES)


def _listed(folder: Path, name: str) -> Path:
    """A listed picture. CVAT begins each name with `data/`, though it makes no such folder."""
    return folder / (name if (folder / name).exists() else name.removeprefix("data/"))
