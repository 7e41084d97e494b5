"""Writing a dataset's merged labels as FLIC, as COCO and as a table."""

from __future__ import annotations

import csv
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flicker.annotation.labels import Label, Labels
from flicker.annotation.merging.consensus import Consensus, consensus
from flicker.annotation.merging.history import History
from flicker.annotation.workspace import Workspace, is_added, store, stored
from flicker.datasets.coco import save_coco
from flicker.datasets.dataset import Dataset, Footage, Person, Region
from flicker.datasets.flic import save_flic
from flicker.files import file_digest, writing
from flicker.poses import MODEL_LABELLED, Array, box_height, overlap, torso_of
from flicker.skeleton import JOINT_NAMES

#: The digests of the files as flicker left them.
_RECORD, _FORMAT = ".published.json", "flicker-published"
#: The reasons to reject that say that there is nobody to ignore.
_NOBODY = ("not a person", "duplicate")
#: A detection is of one of the dataset's people if their boxes overlap this much.
_SAME_PERSON = 0.5


class Published(NamedTuple):
    """Each person's consensus, the dataset, and a line for each file that had been edited."""

    merged: dict[int, Consensus]
    dataset: Dataset
    notes: list[str]


def combine(
    workspace: Workspace, labels: Mapping[int, Mapping[str, Label]]
) -> dict[int, Consensus]:
    """Each person's consensus. Someone who was added exists only while a labeller says so."""
    merged = {n: consensus(p, labels.get(n, {}).values()) for n, p in workspace.people.items()}
    return {n: found for n, found in merged.items() if found.labels or not is_added(n)}


def dataset_of(workspace: Workspace, merged: Mapping[int, Consensus]) -> Dataset:
    """Those who aren't left out, with their merged labels. Everyone else is a region to ignore."""
    people: list[Person] = []
    boxes, regions = {}, {}
    for image, numbers in workspace.by_image().items():
        numbers = [number for number in numbers if number in merged]
        kept = [_person(workspace, n, merged[n]) for n in numbers if merged[n].joints is not None]
        if not kept:
            continue
        listed = {number: workspace.people[number].box for number in numbers}
        ignored = [
            box
            for number, box in listed.items()
            if merged[number].joints is None and merged[number].origin not in _NOBODY
        ]
        ignored += bystanders(workspace, image, listed.values())
        ignored = [box for box in ignored if (box[2:] - box[:2] >= 1).all()]
        people += kept
        if ignored:
            regions[kept[0].picture] = list(map(Region.of, ignored))
        if image in workspace.detections:
            boxes[kept[0].picture] = np.array([*(person.region.box for person in kept), *ignored])
    people.sort(key=lambda person: person.id)
    return Dataset(workspace.folder, "coco", tuple(people), boxes, regions=regions)


def bystanders(workspace: Workspace, image: str, listed: Iterable[Array]) -> list[Array]:
    """The detections in an image that are left when each listed box has taken its own."""
    detections = workspace.detections.get(image, np.empty((0, 4)))
    for box in listed:
        if len(detections) and (overlaps := overlap(detections, box)).max() >= _SAME_PERSON:
            detections = np.delete(detections, overlaps.argmax(), 0)
    return list(detections)


def _person(workspace: Workspace, number: int, merged: Consensus) -> Person:
    seen, joints = workspace.people[number], merged.joints
    assert joints is not None
    unknown = [j for j, name in enumerate(JOINT_NAMES) if name in merged.disputed]
    unreviewed = merged.unreviewed
    if is_added(number):
        joints, unknown, unreviewed = joints.copy(), sorted([*unknown, *unreviewed]), ()
        joints[unknown] = np.nan
    own = torso_of(joints)
    scored = bool(box_height(own) >= 1)
    astray = scored and (is_added(number) or overlap(own, seen.torso) < _SAME_PERSON / 2)
    return Person(
        number,
        workspace.picture(seen),
        joints,
        own if astray else seen.torso,
        workspace.split(seen),
        scored,
        merged.origin,
        Footage(seen.film, seen.frame, *seen.size),
        tuple(unknown),
        unreviewed,
    )


def counts_of(merged: Mapping[int, Consensus]) -> dict[str, Any]:
    """How many are reviewed, still model-labelled, and left out for each reason."""
    rejected = Counter(each.origin for each in merged.values() if each.joints is None)
    kept = [each.origin for each in merged.values() if each.joints is not None]
    waiting = kept.count(MODEL_LABELLED)
    return {"reviewed": len(kept) - waiting, "model_labelled": waiting, "rejected": dict(rejected)}


def publish(workspace: Workspace, labels: Labels | None = None) -> Published:
    """Write the three files. One that someone has edited in place is moved aside first."""
    given, notes, digests = (labels or Labels(workspace.folder)).by_person(), [], {}
    merged, record = combine(workspace, given), workspace.folder / _RECORD
    dataset = dataset_of(workspace, merged)
    History(workspace, given).record(merged, given)
    if record.exists():
        with stored(record, _FORMAT) as document:
            digests = dict(document["digests"])
    for name, save in _SAVERS.items():
        path = workspace.folder / name
        with writing(path, overwrite=True) as partial:
            save(dataset, partial)
            old = file_digest(path) if path.exists() and path.stat().st_size else None
            if old and old not in digests.get(name, ()):
                kept = path.replace(path.with_stem(f"{path.stem}.edited-{old[:8]}"))
                notes.append(f"{path}: had been edited; your version is now {kept.name}")
                old = None
            digests[name] = [file_digest(partial), old]  # a stop here leaves either
            store(record, _FORMAT, {"digests": digests})
    return Published(merged, dataset, notes)


def _save_table(dataset: Dataset, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        columns = [f"{name}_{axis}" for name in JOINT_NAMES for axis in "xy"]
        table.writerow(["person", "image", "split", "origin", "reject", *columns, "unreviewed"])
        for person in dataset.people:
            head = [person.id, person.picture.name, person.split, person.origin, ""]
            cells = ["" if np.isnan(value) else f"{value:.2f}" for value in person.joints.ravel()]
            table.writerow([*head, *cells, " ".join(JOINT_NAMES[j] for j in person.unreviewed)])


_SAVERS: dict[str, Callable[[Dataset, Path], None]] = {
    "examples.mat": save_flic,
    "person_keypoints.json": save_coco,
    "joints.csv": _save_table,
}
