"""What labellers see and do, apart from HTTP."""

from __future__ import annotations

import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from flicker.annotation.labels import REVIEW, SETTLED, Label, Labels, Status, as_joints, key_of
from flicker.annotation.merging.consensus import Consensus, consensus
from flicker.annotation.merging.history import decided_times
from flicker.annotation.merging.publishing import bystanders
from flicker.annotation.review.images import thumbnail_box
from flicker.annotation.workspace import MANIFEST, Workspace, is_added
from flicker.errors import FlickerError, UsageError
from flicker.estimation.estimator import PoseEstimator
from flicker.pictures import read_picture
from flicker.poses import MODEL_LABELLED, torso_box

#: For this long, those whom a labeller has opened go to the end of the others' queues.
_CLAIM_SECONDS = 600
_SHORTEST_TORSO = 4


class StaleLabel(FlickerError):
    """A page tried to save over a label that it hasn't seen."""


class ReviewSession:
    """Hands people to labellers, least certain first. Several sessions can share a folder.

    One thread at a time may call it, after `refresh`.

    Args:
        wanted: How many labellers should see each person.
        settle: Hand out the disputed people instead, and store decisions that end disputes.
    """

    def __init__(self, workspace: Workspace, wanted: int = 1, *, settle: bool = False) -> None:
        self.workspace, self.settle, self._wanted = workspace, settle, wanted
        self._store, self._built = Labels(workspace.folder), self._manifest_time()
        self._labels = self._store.by_person()  # a damaged file is reported before the page opens
        self._merged: dict[int, Consensus] = {}
        self._damaged: set[int] = set()
        self._order: list[int] = []
        self._decided: dict[int, dict[str, float]] = {}
        self._update(self._labels.keys())

    def _manifest_time(self) -> int:
        return (self.workspace.folder / MANIFEST).stat().st_mtime_ns

    def refresh(self) -> None:
        """Catch up with what other labellers, merges and builds have written."""
        changed = self._store.refresh()
        if self._built != (built := self._manifest_time()):
            self.workspace, self._built = Workspace.read(self.workspace.folder), built
            self._order = []
        if changed or not self._order:
            self._update(changed)

    def _update(self, changed: Collection[int]) -> None:
        for person in changed:
            self._merged.pop(person, None)
            self._decided[person] = decided_times(self._labels[person])
        if any(map(is_added, changed)) or not self._order:
            self.workspace.read_added()
            people = self.workspace.people
            present = (n for n in people if not is_added(n) or self._labels.get(n))
            self._order = sorted(present, key=lambda n: people[n].certainty)

    def merged(self, person: int) -> Consensus:
        """What a merge would make of a person now."""
        if person not in self._merged:
            labels = self._labels.get(person, {}).values()
            self._merged[person] = consensus(self.workspace.people[person], labels)
        return self._merged[person]

    def _key(self, labeller: str) -> str:
        return SETTLED if self.settle else key_of(labeller)

    def _is_done(self, person: int) -> bool:
        decided = self._decided.get(person, ())
        return len(decided) >= self._wanted or SETTLED in decided

    def _is_disputed(self, person: int) -> bool:
        return len(self._decided.get(person, ())) > 1 and bool(self.merged(person).disputed)

    def _waiting(self, key: str) -> list[int]:
        """Those whom a labeller has yet to decide on: first any that they began and left."""
        if self.settle:
            return list(filter(self._is_disputed, self._order))
        begun, others = [], []
        for person in self._order:
            if key not in self._decided.get(person, ()):
                if key in self._labels.get(person, ()):
                    begun.append(person)
                elif not self._is_done(person):
                    others.append(person)
        return begun + others

    def progress(self, labeller: str) -> dict[str, int]:
        """How many people there are, and how many are done, the labeller's and damaged."""
        key = self._key(labeller)
        yours = sum(key in self._decided.get(person, ()) for person in self._order)
        people, done = len(self._order), sum(map(self._is_done, self._order))
        if self.settle:
            people, done = yours + len(self._waiting(key)), yours
        return {"people": people, "done": done, "yours": yours, "damaged": len(self._damaged)}

    def next(self, labeller: str, skipped: Collection[int], current: int | None) -> int | None:
        """Who should follow `current`. The `skipped` come when nobody else is left."""
        key = self._key(labeller)
        claims = list(self._others_claims(key_of(labeller)))

        def rank(person: int) -> tuple[int, bool]:
            given = 0 if self.settle else len(self._decided.get(person, ()))
            busy = person in claims and given + claims.count(person) >= self._wanted
            return turns.get(person, 0), busy

        turns = {person: turn for turn, person in enumerate(skipped, 1)}
        waiting = sorted((n for n in self._waiting(key) if n != current), key=rank)
        person = next(filter(self._is_readable, waiting), None)
        with suppress(OSError):  # a claim only spares double work
            (folder := self.workspace.work / "claims").mkdir(parents=True, exist_ok=True)
            (folder / key_of(labeller)).write_text(f"{current or 0} {person or 0}")
        return person

    def _others_claims(self, key: str) -> Iterator[int]:
        for path in self.workspace.work.glob("claims/*"):
            with suppress(OSError, ValueError):
                if path.name != key and time.time() - path.stat().st_mtime < _CLAIM_SECONDS:
                    yield from map(int, path.read_text().split())

    def _is_readable(self, person: int) -> bool:
        try:
            read_picture(self.workspace.picture(self.workspace.people[person]))
        except FlickerError:
            self._damaged.add(person)
            return False
        self._damaged.discard(person)
        return True

    def describe(self, labeller: str, person: int) -> dict[str, Any]:
        """All that the page shows of a person.

        While their own opinion is wanted, a labeller sees only the model's pose. Otherwise they
        see the others' labels too, and without one of their own they correct the consensus.
        """
        if (seen := self.workspace.people.get(person)) is None:
            raise UsageError(f"there is no person {person}")
        key, labels = self._key(labeller), self._labels.get(person, {})
        merged, own = self.merged(person), labels.get(key)
        shared = self.settle or self._is_done(person)
        others = [label for label in merged.labels if label.key != key] if shared else []
        start = as_joints(merged.joints if others and merged.joints is not None else seen.pose)
        places = as_joints(seen.joints)
        for label in reversed([each for each in others if each.status is Status.ACCEPTED]):
            placed = {name: at for name, at in label.joints.items() if at}
            places |= placed
            start |= label.joints if merged.joints is None else {}
            start |= {name: at for name, at in placed.items() if name in merged.disputed}
        in_image = [n for n in self._order if self._is_beside(n, person)]
        boxes = [self.workspace.people[number].box for number in {person, *in_image}]
        return {
            "id": person,
            "image": seen.image,
            "added": is_added(person),
            "size": seen.size,
            "torso": seen.torso.tolist(),
            "damaged": not self._is_readable(person),
            "places": places,
            "start": start,
            "label": own and own.fields(),
            "revision": own and own.time,
            "corrects": decided_times(labels) if others and not own else {},
            "others": [label.fields() for label in others],
            "disputed": merged.disputed if shared else (),
            "state": self._state(person),
            "neighbours": [
                {"id": number, "joints": self._pose(key, number)}
                for number in in_image
                if number != person
            ],
            "regions": [box.tolist() for box in bystanders(self.workspace, seen.image, boxes)],
        }

    def _is_beside(self, other: int, person: int) -> bool:
        one, two = self.workspace.people[other], self.workspace.people[person]
        return one.frame == two.frame and one.film == two.film

    def _pose(self, key: str, person: int) -> dict[str, list[float] | None]:
        """A person's joints as far as a labeller may know them; none if they are rejected."""
        own = self._labels.get(person, {}).get(key)
        if own and not self._is_done(person):
            return {} if own.status is Status.REJECTED else own.joints
        if not self._is_done(person):
            return as_joints(self.workspace.people[person].pose)
        return {} if (joints := self.merged(person).joints) is None else as_joints(joints)

    def _state(self, person: int) -> str:
        if not self._is_done(person):
            return "open"
        if (merged := self.merged(person)).disputed:
            return "disputed"
        if merged.joints is None:
            return "rejected"
        return "open" if merged.origin == MODEL_LABELLED else "accepted"

    def listing(self, labeller: str, show: str, film: str) -> list[int]:
        """The people that a filter lets through: by id, or a labeller's own from the latest."""
        key, people = self._key(labeller), self.workspace.people
        tests: dict[str, Callable[[int], bool]] = {
            "all": lambda person: True,
            "mine": lambda person: key in self._labels.get(person, ()),
            "disputed": self._is_disputed,
        }
        test = tests.get(show, lambda person: self._state(person) == show)
        ids = sorted(n for n in self._order if film in ("", people[n].film) and test(n))
        if show == "mine":
            ids.sort(key=lambda person: -self._labels[person][key].time)
        return ids

    def rows(self, labeller: str, ids: list[int]) -> list[dict[str, Any]]:
        """What the list shows of these people."""
        key, people = self._key(labeller), self.workspace.people
        return [
            {"id": person, "state": self._state(person), "image": people[person].image}
            | {"box": thumbnail_box(people[person]), "joints": self._pose(key, person)}
            for person in ids
        ]

    def save(
        self, labeller: str, person: int, fields: dict[str, Any] | None, revision: float | None
    ) -> float | None:
        """Store a label, or with None take it back. Returns the new `revision`.

        Args:
            fields: Its status, joints, reason, and whom it corrects.
            revision: The time of the labeller's label as the page knows it, if there is one.
        """
        if person not in self.workspace.people:
            raise UsageError(f"there is no person {person}")
        key, labels = self._key(labeller), self._labels.get(person, {})
        if revision != (labels[key].time if key in labels else None):
            raise StaleLabel(f"person {person} was changed elsewhere; this is how they are now")
        if fields is None:
            self._store.remove(key, person)
        else:
            now = max([time.time(), *(label.time + 1e-3 for label in labels.values())])
            ours = {"person": person, "labeller": labeller, "time": now, "unchanged": ()}
            label = Label.of(fields | ours | {"source": SETTLED if self.settle else REVIEW})
            if label.status is Status.ACCEPTED and not any(label.joints.values()):
                raise UsageError("every joint is hidden; show one, or reject the person")
            self._store.save(label)
        self.refresh()
        return own.time if (own := self._labels.get(person, {}).get(key)) else None

    def add(self, beside: int, neck: list[float], hips: list[float]) -> int:
        """A missed person in another's frame, with the model's pose. They exist once labelled."""
        frame, ends = self.workspace.people[beside], np.array([neck, hips], float).reshape(2, 2)
        height = np.hypot(*(ends[0] - ends[1]))
        if not (height >= _SHORTEST_TORSO and np.abs(ends).max() < 3 * max(frame.size)):
            raise UsageError("drag from between the shoulders to between the hips")
        torso = torso_box(ends.mean(0), height).round(2)
        right, down = ends[0] - ends[1]
        picture = read_picture(self.workspace.picture(frame))
        poses = self._estimator(picture, [torso], [np.arctan2(right, -down)])
        joints, confidence = (a[0].astype(float).round(2) for a in (poses.joints, poses.confidence))
        return self.workspace.add(replace(frame, torso=torso, joints=joints, confidence=confidence))

    @cached_property
    def _estimator(self) -> PoseEstimator:
        return PoseEstimator()
