"""Every pose that was ever published, to tell what a labeller's returned file has changed."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from flicker.annotation.labels import Label, as_joints, as_pose, decided_times
from flicker.annotation.merging.consensus import Consensus
from flicker.annotation.workspace import Workspace, is_added, store, stored
from flicker.datasets.coco import load_coco
from flicker.errors import FlickerError
from flicker.poses import MODEL_LABELLED, Array

_FILE, _FORMAT = "history.json", "flicker-history"


class Revision(NamedTuple):
    """A published pose, its origin, and the labels behind it as in `Label.corrects`."""

    joints: Array
    origin: str
    labels: Mapping[str, float]


class History:
    """Each person's revisions, oldest first."""

    def __init__(self, workspace: Workspace, labels: Mapping[int, Mapping[str, Label]]) -> None:
        self._workspace, self._path = workspace, workspace.folder / _FILE
        self._revisions: dict[int, list[Revision]] = {}
        skeleton = workspace.skeleton
        if self._path.exists():
            with stored(self._path, _FORMAT) as document:
                for person, found in document["people"].items():
                    self._revisions[int(person)] = [
                        Revision(
                            as_pose(each["joints"], skeleton),
                            str(each["origin"]),
                            {**each["labels"]},
                        )
                        for each in found
                    ]
        else:
            self._start_from_files(labels)

    def _start_from_files(self, labels: Mapping[int, Mapping[str, Label]]) -> None:
        """Version 1 kept no history, so start from the COCO file that it last published."""
        with suppress(FlickerError):
            dataset = load_coco(self._workspace.folder / "person_keypoints.json")
            dataset = dataset.with_skeleton(self._workspace.skeleton)
            written = dataset.path.stat().st_mtime
            for person in dataset.people:
                times = decided_times(labels.get(person.id, {}))
                seen = {key: time for key, time in times.items() if time <= written}
                self._add(person.id, Revision(person.joints, person.origin, seen))

    def of(self, person: int) -> list[Revision]:
        """A person's revisions: the model's label, then every published one."""
        seen = self._workspace.people[person]
        pose = as_pose({}, seen.skeleton) if is_added(person) else seen.pose
        model = Revision(pose, MODEL_LABELLED, {})
        return [model, *self._revisions.get(person, ())]

    def record(
        self, merged: Mapping[int, Consensus], labels: Mapping[int, Mapping[str, Label]]
    ) -> None:
        """Store what is about to be published."""
        for person, found in merged.items():
            if found.joints is not None:
                seen = decided_times(labels.get(person, {}))
                self._add(person, Revision(found.joints.round(2), found.origin, seen))
        skeleton = self._workspace.skeleton
        people = {
            person: [
                each._asdict() | {"joints": as_joints(each.joints, skeleton)} for each in found
            ]
            for person, found in self._revisions.items()
        }
        store(self._path, _FORMAT, {"people": people})

    def _add(self, person: int, new: Revision) -> None:
        if new.origin != MODEL_LABELLED:
            found = self._revisions.setdefault(person, [])
            if not (
                found
                and (found[-1].origin, found[-1].labels) == (new.origin, new.labels)
                and np.array_equal(found[-1].joints, new.joints, equal_nan=True)
            ):
                found.append(new)
