"""Writing a dataset's merged labels as FLIC, as COCO and as a table."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flicker.annotation.labels import Labels
from flicker.annotation.merging.consensus import Verdict, verdict
from flicker.annotation.workspace import Workspace, store, stored
from flicker.datasets.coco import save_coco
from flicker.datasets.dataset import Footage, Person, Split
from flicker.datasets.flic import save_flic
from flicker.files import file_digest, writing
from flicker.poses import JOINT_NAMES, MODEL_LABELLED, torso_of

#: The digests of the files as flicker left them.
_RECORD, _FORMAT = ".published.json", "flicker-published"


class Published(NamedTuple):
    """Each person's verdict, and a line for each file that had been edited in place."""

    verdicts: dict[int, Verdict]
    notes: list[str]


def verdicts_of(workspace: Workspace) -> dict[int, Verdict]:
    """Merge all the labels on the disk."""
    labels = Labels(workspace.folder).by_person()
    return {n: verdict(p, labels.get(n, {}).values()) for n, p in workspace.people.items()}


def people_of(workspace: Workspace, verdicts: dict[int, Verdict]) -> list[Person]:
    """Those who aren't rejected, with their merged labels."""
    return [
        Person(
            number,
            workspace.picture(person),
            joints,
            person.torso,
            Split.TEST if workspace.is_test(person) else Split.TRAIN,
            not np.isnan(torso_of(joints)).any(),
            verdicts[number].origin,
            Footage(person.film, person.frame, *person.size),
        )
        for number, person in workspace.people.items()
        if (joints := verdicts[number].joints) is not None
    ]


def counts_of(verdicts: dict[int, Verdict]) -> dict[str, Any]:
    """How many are reviewed, still model-labelled, and rejected for each reason."""
    rejected = Counter(each.origin for each in verdicts.values() if each.joints is None)
    kept = [each.origin for each in verdicts.values() if each.joints is not None]
    waiting = kept.count(MODEL_LABELLED)
    return {"reviewed": len(kept) - waiting, "model_labelled": waiting, "rejected": dict(rejected)}


def publish(workspace: Workspace) -> Published:
    """Write the three files. One that someone has edited in place is moved aside first."""
    verdicts, notes, digests = verdicts_of(workspace), [], {}
    people, record = people_of(workspace, verdicts), workspace.folder / _RECORD
    if record.exists():
        with stored(record, _FORMAT) as document:
            digests = dict(document["digests"])
    for name, save in _SAVERS.items():
        path = workspace.folder / name
        with writing(path, overwrite=True) as partial:
            save(people, partial)
            old = file_digest(path) if path.exists() and path.stat().st_size else None
            if old and old not in digests.get(name, ()):
                kept = path.replace(path.with_stem(f"{path.stem}.edited-{old[:8]}"))
                notes.append(f"{path}: had been edited; your version is now {kept.name}")
                old = None
            digests[name] = [file_digest(partial), old]  # a stop here leaves either
            store(record, _FORMAT, {"digests": digests})
    return Published(verdicts, notes)


def _save_table(people: Sequence[Person], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        columns = [f"{name}_{axis}" for name in JOINT_NAMES for axis in "xy"]
        table.writerow(["person", "image", "split", "origin", "reject", *columns])
        for person in people:
            cells = ["" if np.isnan(value) else f"{value:.2f}" for value in person.joints.ravel()]
            table.writerow(
                [person.id, person.picture.name, person.split, person.origin, "", *cells]
            )


_SAVERS: dict[str, Callable[[Sequence[Person], Path], None]] = {
    "examples.mat": save_flic,
    "person_keypoints.json": save_coco,
    "joints.csv": _save_table,
}
