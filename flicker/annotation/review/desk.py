"""What a labeller sees and does, apart from HTTP."""

from __future__ import annotations

import threading
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from flicker.annotation.labels import Label, Labels, Status, key_of
from flicker.annotation.workspace import Workspace
from flicker.poses import JOINT_NAMES

#: For this long, someone whom a labeller has opened goes to the end of the others' queues.
_CLAIM_SECONDS = 600


class Desk:
    """Hands people to labellers, least certain first. Several desks can share a folder.

    Args:
        wanted: How many labellers should see each person.
    """

    def __init__(self, workspace: Workspace, wanted: int) -> None:
        self._workspace, self._wanted = workspace, wanted
        self._labels, self._lock = Labels(workspace.folder), threading.Lock()
        self._labels.by_person()  # a damaged file is reported before the page opens
        self._claims = workspace.work / "claims"
        self._claims.mkdir(parents=True, exist_ok=True)
        self._order = sorted(workspace.people, key=lambda n: workspace.people[n].certainty)

    def picture(self, person: int) -> Path:
        """The file of a person's frame. KeyError if there is none inside the dataset."""
        path = self._workspace.picture(self._workspace.people[person]).resolve()
        if not (path.is_relative_to(self._workspace.folder.resolve()) and path.is_file()):
            raise KeyError(person)
        return path

    def open(self, labeller: str, person: int | None, skipped: Collection[int]) -> dict[str, Any]:
        """A given person, or else the labeller's next; and the progress."""
        with self._lock:
            key, labels = key_of(labeller), self._labels.by_person()
            progress = self._progress(key, labels)
            person = person or self._next(key, labels, skipped)
            if person is None:
                return {"person": None, "progress": progress}
            entry, own = self._workspace.people[person], labels.get(person, {}).get(key)
            (self._claims / key).write_text(str(person))
        model = dict(zip(JOINT_NAMES, entry.joints.tolist(), strict=True))
        shown = {"id": person, "image": entry.image, "size": entry.size, "model": model}
        shown |= {"torso": entry.torso.tolist(), "label": own and own.fields()}
        return {"person": shown, "progress": progress}

    def save(self, labeller: str, person: int, fields: dict[str, Any] | None) -> dict[str, Any]:
        """Store a label's status, joints and reason, or with None withdraw it."""
        if person not in self._workspace.people:
            raise KeyError(person)
        with self._lock:
            if fields is None:
                self._labels.remove(key_of(labeller), person)
            else:
                ours = {"person": person, "labeller": labeller, "source": "review"}
                self._labels.save(Label.of(fields | ours | {"time": time.time()}))
            return {"progress": self._progress(key_of(labeller), self._labels.by_person())}

    def _next(
        self, key: str, labels: Mapping[int, Mapping[str, Label]], skipped: Collection[int]
    ) -> int | None:
        claims, best = self._others_claims(key), None
        for person in self._order:
            given = labels.get(person, {})
            decided = _decided(given)
            if key in decided or person in skipped:
                continue
            if key in given:  # begun and left
                return person
            if len(decided) < self._wanted:
                busy = len(decided) + claims.count(str(person)) >= self._wanted
                best = (busy, person) if best is None or busy < best[0] else best
        return best and best[1]

    def _others_claims(self, key: str) -> list[str]:
        claims = []
        for path in self._claims.iterdir():
            with suppress(OSError):
                if path.name != key and time.time() - path.stat().st_mtime < _CLAIM_SECONDS:
                    claims.append(path.read_text())
        return claims

    def _progress(self, key: str, labels: Mapping[int, Mapping[str, Label]]) -> dict[str, int]:
        decided = [_decided(labels.get(person, {})) for person in self._order]
        return {
            "people": len(decided),
            "done": sum(len(keys) >= self._wanted for keys in decided),
            "yours": sum(key in keys for keys in decided),
        }


def _decided(labels: Mapping[str, Label]) -> list[str]:
    return [key for key, label in labels.items() if label.status is not Status.EDITED]
