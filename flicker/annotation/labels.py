"""Labellers' work: `labels/NAME/PERSON.json` from the review page, and `imports/*.json`.

Each file has one writer and is replaced atomically, so labellers can share a folder.
"""

from __future__ import annotations

import hashlib
import math
import os
import re
import secrets
import time
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from flicker.annotation.workspace import store, stored
from flicker.errors import UsageError
from flicker.poses import Array
from flicker.skeleton import Skeleton

_FORMAT = "flicker-labels"
_MAX_TEXT_LENGTH, _MAX_COORDINATE = 200, 1e6
#: The `source` of labels from the review page, and of decisions made there with `--settle`.
REVIEW, SETTLED = "review", "settled"
#: In seconds. A folder that changes twice within this time may keep the same modification time.
_MTIME_RESOLUTION = 2.0

#: Each joint's [x, y] by name, or None if it is hidden. A label has no opinion on unlisted joints.
Joints: TypeAlias = dict[str, list[float] | None]


class Status(StrEnum):
    """A labeller's decision. An `EDITED` label is a draft, which a merge ignores."""

    EDITED = "edited"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Label:
    """One labeller's label of one person.

    Attributes:
        source: `REVIEW`, `SETTLED`, or the name of the imported file.
        time: When it was made or imported, in seconds since 1970.
        unchanged: The joints that an imported file left as they were published.
        corrects: The labels that the labeller was shown and corrected, as a `time` by `key`.
        unreviewed: Those of `unchanged` that were untouched cells of a published table. Nobody
            saw them on the picture, so they are no vote.
    """

    person: int
    labeller: str
    status: Status
    joints: Joints
    reason: str
    source: str
    time: float
    unchanged: frozenset[str] = frozenset()
    corrects: Mapping[str, float] = field(default_factory=dict)
    unreviewed: frozenset[str] = frozenset()

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Label:
        """Parse JSON fields. Raises ValueError, KeyError or TypeError if they are invalid."""
        joints = {name: None if at is None else _point(at) for name, at in fields["joints"].items()}
        unchanged = frozenset(fields.get("unchanged", ())) & joints.keys()
        return cls(
            int(fields["person"]),
            checked_name(fields["labeller"]),
            Status(fields["status"]),
            joints,
            str(fields["reason"])[:_MAX_TEXT_LENGTH],
            str(fields["source"]),
            float(fields["time"]),
            unchanged,
            {str(key): float(seen) for key, seen in fields.get("corrects", {}).items()},
            frozenset(fields.get("unreviewed", ())) & unchanged,
        )

    def fields(self) -> dict[str, Any]:
        """The label as JSON fields."""
        return {
            "person": self.person,
            "labeller": self.labeller,
            "status": self.status,
            "joints": self.joints,
            "reason": self.reason,
            "source": self.source,
            "time": self.time,
            "unchanged": sorted(self.unchanged),
            "corrects": dict(self.corrects),
            "unreviewed": sorted(self.unreviewed),
        }

    def without(self, names: Collection[str]) -> Joints:
        """The label's joints, except those with these names."""
        return {name: at for name, at in self.joints.items() if name not in names}

    @property
    def key(self) -> str:
        """The label's owner. A person has one label by each labeller, and one settlement."""
        return SETTLED if self.source == SETTLED else key_of(self.labeller)

    def has_seen(self, other: Label) -> bool:
        """Whether the labeller was shown the current version of another's label."""
        return other.key != self.key and other.time <= self.corrects.get(other.key, -math.inf)


def as_pose(joints: Joints, skeleton: Skeleton) -> Array:
    """The joints as a J x 2 array, with NaN for those that are hidden or not listed."""
    return np.array([joints.get(name) or (np.nan, np.nan) for name in skeleton.names], float)


def as_joints(pose: Array, skeleton: Skeleton) -> Joints:
    """The inverse of `as_pose`, with every joint listed."""
    points = (None if math.isnan(point[0]) else point for point in pose.round(2).tolist())
    return dict(zip(skeleton.names, points, strict=True))


def decided_times(labels: Mapping[str, Label]) -> dict[str, float]:
    """The time of each label that is not a draft: the `corrects` of a label that has seen all."""
    return {key: label.time for key, label in labels.items() if label.status is not Status.EDITED}


def _point(values: Any) -> list[float]:
    x, y = map(float, values)
    if not math.hypot(x, y) < _MAX_COORDINATE:
        raise ValueError("a joint is not at a finite place")
    return [round(x, 2), round(y, 2)]


def checked_name(labeller: str) -> str:
    """Normalise a labeller's name. Raises UsageError if it is empty, too long or unprintable."""
    name = unicodedata.normalize("NFC", " ".join(labeller.split()))
    if not 0 < len(name) <= _MAX_TEXT_LENGTH or {"Cc", "Cs"} & set(map(unicodedata.category, name)):
        raise UsageError(
            f"a labeller's name must have 1 to {_MAX_TEXT_LENGTH} printable characters"
        )
    return name


@cache
def key_of(labeller: str) -> str:
    """A safe file name for a labeller. Names that differ only in case get the same one."""
    name = checked_name(labeller).casefold()
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"{re.sub(r'[^a-z0-9]+', '_', name)[:30]}-{digest}"


def latest(labels: Iterable[Label]) -> dict[str, Label]:
    """Each labeller's last label of a person, with unlisted joints taken from earlier ones."""
    found: dict[str, Label] = {}
    for label in sorted(labels, key=lambda label: label.time):
        earlier = found.get(label.key)
        if earlier and earlier.status is label.status is Status.ACCEPTED:
            reviewed = earlier.without(earlier.unreviewed) | label.without(label.unreviewed)
            placed = earlier.without(earlier.unchanged) | label.without(label.unchanged)
            joints = earlier.joints | label.joints | reviewed | placed
            label = replace(
                label,
                joints=joints,
                unchanged=frozenset(joints.keys() - placed.keys()),
                unreviewed=frozenset(joints.keys() - reviewed.keys()),
                corrects={**earlier.corrects, **label.corrects},
            )
        found[label.key] = label
    return found


class Import(NamedTuple):
    """The dataset's stored copy of an imported file.

    Attributes:
        origin: The file's original path. Version 1 kept only its name, as the labels' `source`.
        labeller: The labeller's name, if it was derived from that path.
    """

    path: Path
    origin: str | None
    labeller: str | None
    labels: list[Label]


class Labels:
    """All of a dataset's labels. Repeated reads parse only the files that have changed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._folders: dict[Path, int | None] = {}
        self._files: dict[Path, dict[str, tuple[object, list[Label]]]] = {}
        self._people: dict[int, dict[tuple[Path, str], list[Label]]] = {}
        self._latest: dict[int, dict[str, Label]] = {}

    def by_person(self) -> dict[int, dict[str, Label]]:
        """For each person, the `latest` labels by their `key`."""
        self.refresh()
        return self._latest

    def refresh(self) -> set[int]:
        """Read the files that have changed. Returns the people whose labels have changed."""
        folders = {self._folder / "imports", *self._folder.glob("labels/*/"), *self._files}
        changed: set[int] = set()
        try:
            for folder in sorted(folders):
                self._read_folder(folder, changed)
        finally:
            for person in changed:
                files = self._people[person].values()
                self._latest[person] = latest(label for labels in files for label in labels)
        return changed

    def _read_folder(self, folder: Path, changed: set[int]) -> None:
        stamps, modified, began = {}, None, time.time()
        with suppress(FileNotFoundError):
            if self._folders.get(folder) == (modified := folder.stat().st_mtime_ns):
                return
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.name.endswith(".json") and not entry.name.startswith("."):
                        with suppress(FileNotFoundError):  # its labeller has just undone it
                            status = entry.stat()
                            stamps[entry.name] = status.st_ino, status.st_ctime_ns, status.st_size
        known = self._files.setdefault(folder, {})
        for name in [name for name, (stamp, _) in known.items() if stamps.get(name) != stamp]:
            for label in known.pop(name)[1]:
                self._people[label.person].pop((folder, name), None)
                changed.add(label.person)
        for name in stamps.keys() - known.keys():
            known[name] = stamps[name], _read(folder / name).labels
            for label in known[name][1]:
                files = self._people.setdefault(label.person, {})
                files.setdefault((folder, name), []).append(label)
                changed.add(label.person)
        at_rest = modified is not None and began - modified / 1e9 > _MTIME_RESOLUTION
        self._folders[folder] = modified if at_rest else None

    def _path(self, key: str, person: int) -> Path:
        return self._folder / "labels" / key / f"{person}.json"

    def save(self, label: Label) -> None:
        """Write a label from the review page."""
        store(self._path(label.key, label.person), _FORMAT, {"labels": [label.fields()]})

    def remove(self, key: str, person: int) -> None:
        """Delete a label from the review page."""
        self._path(key, person).unlink(missing_ok=True)

    def imports(self, *, withdrawn: bool = False) -> list[Import]:
        """The current imports, or else the withdrawn ones, oldest first."""
        folder = self._folder / ("imports/withdrawn" if withdrawn else "imports")
        found = [_read(path) for path in folder.glob("[!.]*.json")]
        return sorted((each for each in found if each.labels), key=lambda e: e.labels[0].time)

    def add(
        self, labels: Sequence[Label], origin: str | None = None, labeller: str | None = None
    ) -> None:
        """Store an imported file's labels."""
        if labels:
            fields = {"origin": origin, "labeller": labeller}
            path = self._folder / "imports" / f"{secrets.token_hex(8)}.json"
            store(path, _FORMAT, fields | {"labels": [label.fields() for label in labels]})

    def withdraw(self, imported: Import) -> None:
        """Move an import to `imports/withdrawn/`, where merges ignore it."""
        (folder := self._folder / "imports" / "withdrawn").mkdir(exist_ok=True)
        imported.path.replace(folder / imported.path.name)


def _read(path: Path) -> Import:
    with stored(path, _FORMAT) as document:
        labels = [Label.of(fields) for fields in document["labels"]]
        if document["format_version"] < 3:
            labels = list(map(_from_version_2, labels))
        return Import(path, document.get("origin"), document.get("labeller"), labels)


def _from_version_2(label: Label) -> Label:
    """Fill in `unreviewed`. A row counts as an edit of the published table if half is unchanged."""
    visible = {name for name, at in label.joints.items() if at}
    is_edit = 2 * len(visible & label.unchanged) >= len(visible)
    is_table = not label.source.lower().endswith(".json")
    return replace(label, unreviewed=label.unchanged) if is_table and is_edit else label
