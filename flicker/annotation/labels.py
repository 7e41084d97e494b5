"""Labellers' work: `labels/NAME/PERSON.json` from the review page, and `imports/*.json`.

A file has one writer and is replaced whole, so labellers can share a folder and nothing tears.
"""

from __future__ import annotations

import hashlib
import json
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from flicker.annotation.workspace import store, stored
from flicker.errors import UsageError
from flicker.poses import JOINT_NAMES

_FORMAT = "flicker-labels"
_LONGEST_TEXT, _FARTHEST = 200, 1e6


class Status(StrEnum):
    """What a labeller made of a person. Only the last two count in a merge."""

    EDITED = "edited"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


@dataclass(frozen=True)
class Label:
    """One labeller's view of one person.

    Attributes:
        joints: By name, (x, y), or None if hidden. A joint that isn't listed was not asked about.
        source: `review`, or the name of the imported file.
        time: When it was made or imported, in seconds since 1970.
    """

    person: int
    labeller: str
    status: Status
    joints: dict[str, list[float] | None]
    reason: str
    source: str
    time: float

    @classmethod
    def of(cls, fields: dict[str, Any]) -> Label:
        """From JSON. Raises ValueError, KeyError or TypeError if that isn't a label."""
        joints = {name: None if at is None else _point(at) for name, at in fields["joints"].items()}
        if not joints.keys() <= set(JOINT_NAMES):
            raise ValueError("a joint's name is unknown")
        return cls(
            int(fields["person"]),
            checked_name(fields["labeller"]),
            Status(fields["status"]),
            joints,
            str(fields["reason"])[:_LONGEST_TEXT],
            str(fields["source"]),
            float(fields["time"]),
        )


def _point(values: Any) -> list[float]:
    x, y = map(float, values)
    if not math.hypot(x, y) < _FARTHEST:
        raise ValueError("a joint is not at a finite place")
    return [round(x, 2), round(y, 2)]


def checked_name(labeller: str) -> str:
    """A labeller's name without stray spaces."""
    name = unicodedata.normalize("NFC", " ".join(labeller.split()))
    if not 0 < len(name) <= _LONGEST_TEXT or {"Cc", "Cs"} & set(map(unicodedata.category, name)):
        raise UsageError(f"a labeller's name must have 1 to {_LONGEST_TEXT} printable characters")
    return name


def key_of(labeller: str) -> str:
    """A name as a file's name. Names that differ only in case are one labeller."""
    name = checked_name(labeller).casefold()
    digest = hashlib.sha256(name.encode()).hexdigest()[:8]
    return f"{re.sub(r'[^a-z0-9]+', '_', name)[:30]}-{digest}"


class Labels:
    """All of a dataset's labels. Asking again reads only the files that have changed."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._read: dict[Path, tuple[object, list[Label]]] = {}

    def by_person(self) -> dict[int, dict[str, Label]]:
        """For each person, every labeller's latest label under their `key_of`."""
        paths = [
            *self._folder.glob("labels/*/[!.]*.json"),
            *self._folder.glob("imports/[!.]*.json"),
        ]
        labels = [label for path in sorted(paths) for label in self._file(path)]
        keys = {name: key_of(name) for name in {label.labeller for label in labels}}
        latest: dict[int, dict[str, Label]] = {}
        for label in sorted(labels, key=lambda label: label.time):
            latest.setdefault(label.person, {})[keys[label.labeller]] = label
        return latest

    def _file(self, path: Path) -> list[Label]:
        try:
            status = path.stat()
        except FileNotFoundError:  # its labeller has just undone it
            return []
        stamp = (status.st_ino, status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        if path not in self._read or self._read[path][0] != stamp:
            with stored(path, _FORMAT) as document:
                self._read[path] = stamp, [Label.of(fields) for fields in document["labels"]]
        return self._read[path][1]

    def _path(self, labeller: str, person: int) -> Path:
        return self._folder / "labels" / key_of(labeller) / f"{person}.json"

    def save(self, label: Label) -> None:
        """Put a label from the review page on the disk."""
        store(self._path(label.labeller, label.person), _FORMAT, {"labels": [asdict(label)]})

    def withdraw(self, labeller: str, person: int) -> None:
        """Take back a labeller's label from the review page."""
        self._path(labeller, person).unlink(missing_ok=True)

    def add(self, labels: Sequence[Label]) -> None:
        """Keep an imported file's labels. The same ones a second time change nothing."""
        timeless = json.dumps([asdict(replace(label, time=0)) for label in labels])
        digest = hashlib.sha256(timeless.encode()).hexdigest()[:16]
        if labels and not (path := self._folder / "imports" / f"{digest}.json").exists():
            store(path, _FORMAT, {"labels": [asdict(label) for label in labels]})
