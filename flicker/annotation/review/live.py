"""The current state of a dataset under review, which other processes may be changing."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from flicker.annotation.labels import SETTLED, Label, Labels, decided_times
from flicker.annotation.merging.consensus import Consensus, consensus
from flicker.annotation.workspace import MANIFEST, Instance, Workspace, is_added, store, stored
from flicker.errors import FlickerError, UsageError
from flicker.pictures import read_picture
from flicker.poses import MODEL_LABELLED

_SETTINGS, _SETTINGS_FORMAT = "review.json", "flicker-review"


class LiveDataset:
    """A dataset's people, labels and consensus, as of the last `refresh`.

    Args:
        labellers: How many labellers should label each person. It is stored in the dataset, and
            by default the stored number applies.

    Attributes:
        order: The ids of the people to review, least certain first.
        damaged: The ids of those whose images could not be read.
    """

    def __init__(self, workspace: Workspace, labellers: int | None = None) -> None:
        self.workspace, self.store = workspace, Labels(workspace.folder)
        self.labellers, self.order, self.damaged = 1, list[int](), set[int]()
        self._manifest_time = self._read_manifest_time()
        self._labels = self.store.by_person()  # a damaged file is reported before the page opens
        self._merged: dict[int, Consensus] = {}
        self._decided: dict[int, dict[str, float]] = {}
        self._readable: dict[str, int] = {}
        if labellers:
            store(workspace.folder / _SETTINGS, _SETTINGS_FORMAT, {"labellers": labellers})
        self._update(self._labels.keys())
        self.refresh()

    def _read_manifest_time(self) -> int:
        return (self.workspace.folder / MANIFEST).stat().st_mtime_ns

    def refresh(self) -> None:
        """Read what other labellers, merges and builds have written."""
        if (path := self.workspace.folder / _SETTINGS).exists():
            with stored(path, _SETTINGS_FORMAT) as document:
                self.labellers = max(int(document["labellers"]), 1)
        if self._manifest_time != (modified := self._read_manifest_time()):
            self.workspace, self._manifest_time = Workspace.read(self.workspace.folder), modified
            self.order = []
        self._update(self.store.refresh())

    def _update(self, changed: Collection[int]) -> None:
        for person in changed:
            self._merged.pop(person, None)
            self._decided[person] = decided_times(self._labels[person])
        if any(map(is_added, changed)) or not self.order:
            self.workspace.read_added()
            people = self.workspace.people
            present = (n for n in people if not is_added(n) or self._labels.get(n))
            self.order = sorted(present, key=lambda n: people[n].certainty)

    def instance(self, person: int) -> Instance:
        """The person with this id. Raises UsageError if there is none."""
        if person not in self.workspace.people:
            raise UsageError(f"there is no person {person}")
        return self.workspace.people[person]

    def labels(self, person: int) -> Mapping[str, Label]:
        """A person's labels by key, drafts included."""
        return self._labels.get(person, {})

    def decided(self, person: int) -> Mapping[str, float]:
        """The times of a person's acceptances and rejections, by key."""
        return self._decided.get(person, {})

    def merged(self, person: int) -> Consensus:
        """What a merge would publish for a person now."""
        if person not in self._merged:
            self._merged[person] = consensus(self.instance(person), self.labels(person).values())
        return self._merged[person]

    def is_done(self, person: int) -> bool:
        """Whether a person has all the labels that they need."""
        decided = self.decided(person)
        return len(decided) >= self.labellers or SETTLED in decided

    def is_disputed(self, person: int) -> bool:
        """Whether a person's labels lack a majority on anything."""
        return len(self.decided(person)) > 1 and bool(self.merged(person).disputed)

    def state(self, person: int) -> str:
        """`open`, `disputed`, `rejected` or `accepted`."""
        if not self.is_done(person):
            return "open"
        if (merged := self.merged(person)).disputed:
            return "disputed"
        if merged.joints is None:
            return "rejected"
        return "open" if merged.origin == MODEL_LABELLED else "accepted"

    def is_readable(self, person: int) -> bool:
        """Whether a person's image can be decoded. Keeps `damaged` up to date."""
        path = self.workspace.picture(self.instance(person))
        try:
            if self._readable.get(path.name) != (modified := path.stat().st_mtime_ns):
                read_picture(path)
                self._readable[path.name] = modified
        except (FlickerError, OSError):
            self.damaged.add(person)
            return False
        self.damaged.discard(person)
        return True
