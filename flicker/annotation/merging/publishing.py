"""Writing a dataset's merged labels in FLIC's format, in COCO's, and as a table."""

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
from flicker.annotation.workspace import Instance, Workspace, is_added, store, stored
from flicker.datasets.coco import save_coco
from flicker.datasets.dataset import Dataset, Footage, Person, Region
from flicker.datasets.flic import save_flic
from flicker.files import file_digest, writing
from flicker.poses import MODEL_LABELLED, Array, box_height, overlap, torso_of

#: The digests of the published files, by which edits in place are detected.
_RECORD, _FORMAT = ".published.json", "flicker-published"
#: People who are rejected for these reasons don't exist, so they become no region to ignore.
_NOBODY = ("not a person", "duplicate")
#: The least intersection over union between a person's box and their own detection.
_SAME_PERSON = 0.5


class Published(NamedTuple):
    """Each person's consensus, the dataset, and a line for each file that had been edited."""

    merged: dict[int, Consensus]
    dataset: Dataset
    notes: list[str]


def combine(
    workspace: Workspace, labels: Mapping[int, Mapping[str, Label]]
) -> dict[int, Consensus]:
    """Each person's consensus. An added person is included only while a label of theirs counts."""
    merged = {n: consensus(p, labels.get(n, {}).values()) for n, p in workspace.people.items()}
    return {n: found for n, found in merged.items() if found.labels or not is_added(n)}


def dataset_of(workspace: Workspace, merged: Mapping[int, Consensus]) -> Dataset:
    """The people who are kept, with their merged labels. Everyone else is a region to ignore."""
    people: list[Person] = []
    boxes, regions = {}, {}
    for image, numbers in workspace.by_image().items():
        numbers = [number for number in numbers if number in merged]
        kept = [_person(workspace, n, merged[n]) for n in numbers if merged[n].joints is not None]
        if not kept:
            continue
        listed = {number: workspace.people[number] for number in numbers}
        ignored = [
            person.box
            for number, person in listed.items()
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
    return Dataset(
        workspace.folder, "coco", tuple(people), boxes, regions=regions, skeleton=workspace.skeleton
    )


def bystanders(workspace: Workspace, image: str, listed: Iterable[Instance]) -> list[Array]:
    """The boxes of an image's detections, without the one that matches each listed person."""
    detections = workspace.detections.get(image, np.empty((0, 4)))
    for person in listed:
        # The detections may be from a model without legs.
        overlaps = np.maximum(*(overlap(detections, b) for b in (person.box, person.upper_box)))
        if overlaps.max(initial=0) >= _SAME_PERSON:
            detections = np.delete(detections, overlaps.argmax(), 0)
    return list(detections)


def _person(workspace: Workspace, number: int, merged: Consensus) -> Person:
    seen, joints = workspace.people[number], merged.joints
    assert joints is not None
    unknown = [j for j, name in enumerate(seen.skeleton.names) if name in merged.disputed]
    unreviewed = merged.unreviewed
    if is_added(number):
        joints, unknown, unreviewed = joints.copy(), sorted([*unknown, *unreviewed]), ()
        joints[unknown] = np.nan
    own = torso_of(joints)
    scored = bool(box_height(own) >= 1)
    moved_away = scored and (is_added(number) or overlap(own, seen.torso) < _SAME_PERSON / 2)
    return Person(
        number,
        workspace.picture(seen),
        joints,
        own if moved_away else seen.torso,
        workspace.split(seen),
        scored,
        merged.origin,
        Footage(seen.film, seen.frame, *seen.size),
        tuple(unknown),
        unreviewed,
    )


def counts_of(merged: Mapping[int, Consensus]) -> dict[str, Any]:
    """Count the people who are reviewed, still model-labelled, and left out for each reason."""
    rejected = Counter(each.origin for each in merged.values() if each.joints is None)
    kept = [each.origin for each in merged.values() if each.joints is not None]
    waiting = kept.count(MODEL_LABELLED)
    return {"reviewed": len(kept) - waiting, "model_labelled": waiting, "rejected": dict(rejected)}


def publish(workspace: Workspace, labels: Labels | None = None) -> Published:
    """Merge the labels and write the three files. A file edited in place is renamed first."""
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
            digests[name] = [file_digest(partial), old]  # after a crash, either may be there
            store(record, _FORMAT, {"digests": digests})
    return Published(merged, dataset, notes)


def _save_table(dataset: Dataset, path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table, names = csv.writer(file), dataset.skeleton.names
        columns = [f"{name}_{axis}" for name in names for axis in "xy"]
        table.writerow(["person", "image", "split", "origin", "reject", *columns, "unreviewed"])
        for person in dataset.people:
            head = [person.id, person.picture.name, person.split, person.origin, ""]
            cells = ["" if np.isnan(value) else f"{value:.2f}" for value in person.joints.ravel()]
            table.writerow([*head, *cells, " ".join(names[j] for j in person.unreviewed)])


_SAVERS: dict[str, Callable[[Dataset, Path], None]] = {
    "examples.mat": save_flic,
    "person_keypoints.json": save_coco,
    "joints.csv": _save_table,
}
