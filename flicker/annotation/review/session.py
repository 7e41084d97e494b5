"""The rules of a review: who gets which person, and which labels may be saved."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from typing import Any

from flicker.annotation.labels import REVIEW, SETTLED, Label, Status, checked_name, key_of, latest
from flicker.annotation.review.leases import Lease, Leases
from flicker.annotation.review.live import LiveDataset
from flicker.annotation.serving.server import Conflict
from flicker.annotation.workspace import Instance, Workspace, is_added
from flicker.errors import UsageError
from flicker.poses import overlap

#: Two labellers have added the same person if their torsos' intersection over union is this high.
_SAME_TORSO = 0.4


class ReviewSession:
    """Hands people to labellers, least certain first. Several sessions can share a folder.

    A labeller claims a person by having them open, or by leaving a draft. A person can have as
    many claims as they still need labels, or one if they are done. The claims of a labeller who
    has gone away yield to others, but only when nobody else is left.

    Call the methods inside a `transaction`, from one thread at a time.

    Args:
        labellers: How many labellers should label each person; by default as last time, or 1.
        settle: Hand out the disputed people instead, and store decisions that end disputes.
    """

    def __init__(
        self, workspace: Workspace, labellers: int | None = None, *, settle: bool = False
    ) -> None:
        self.dataset, self.settle = LiveDataset(workspace, labellers), settle
        self._leases = Leases(workspace.work / "leases")

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Lock other sessions out, and read what they have written."""
        with self._leases.locked():
            self.dataset.refresh()
            yield

    def key(self, labeller: str) -> str:
        """The key under which this session stores a labeller's labels."""
        return SETTLED if self.settle else key_of(labeller)

    def progress(self, labeller: str) -> dict[str, int]:
        """Count all people, those who are done, those the labeller decided, and damaged images."""
        dataset, key = self.dataset, self.key(labeller)
        yours = sum(key in dataset.decided(person) for person in dataset.order)
        people, done = len(dataset.order), sum(map(dataset.is_done, dataset.order))
        if self.settle:
            people, done = yours + sum(map(dataset.is_disputed, dataset.order)), yours
        return {"people": people, "done": done, "yours": yours, "damaged": len(dataset.damaged)}

    def matches(self, labeller: str, person: int, show: str) -> bool:
        """Whether a person passes one of the list's filters, or is `waiting` for the labeller."""
        dataset, key = self.dataset, self.key(labeller)
        match show:
            case "all":
                return True
            case "mine":
                return key in dataset.labels(person)
            case "waiting" if not self.settle:
                return key not in dataset.decided(person) and not dataset.is_done(person)
            case "waiting" | "disputed":
                return dataset.is_disputed(person)
        return dataset.state(person) == show

    def upcoming(
        self,
        labeller: str,
        skipped: Collection[int] = (),
        listed: Sequence[int] = (),
        show: str = "waiting",
    ) -> Iterator[int]:
        """The people whom a labeller may have next, in order.

        Args:
            skipped: Those whom the labeller has passed over. They come last.
            listed, show: The rest of the labeller's list and its filter. These people come first.
        """
        dataset, key, leases = self.dataset, self.key(labeller), self._leases.read()
        present, turns = set(dataset.order), {n: turn for turn, n in enumerate(skipped, 1)}
        from_list = (n for n in listed if n in present and self.matches(labeller, n, show))
        waiting = [n for n in dataset.order if self.matches(labeller, n, "waiting")]
        waiting.sort(key=lambda n: (turns.get(n, 0), key not in dataset.labels(n)))  # drafts first
        abandoned = []
        for person in chain(from_list, (n for n in waiting if n not in turns)):
            if len(self._claims(labeller, person, leases)) < self._capacity(person):
                yield person
            else:
                abandoned.append(person)
        last = (*abandoned, *(n for n in waiting if n in turns))
        yield from (person for person in last if not self._holder(labeller, person, leases))

    def open_first(self, labeller: str, people: Iterable[int]) -> int | None:
        """Lease the first of these people whose image is readable. Returns their id, or None."""
        person = next(filter(self.dataset.is_readable, people), None)
        self._leases.take(labeller, person)
        return person

    def open(self, labeller: str, person: int) -> str | None:
        """Lease a person. If another labeller has them, returns that labeller's name instead."""
        self.dataset.instance(person)
        holder = self._holder(labeller, person, self._leases.read())
        self._leases.take(labeller, None if holder else person)
        return holder

    def leave(self, labeller: str, person: int | None) -> None:
        """Note that a labeller has closed the page that showed this person."""
        self._leases.expire(labeller, person)

    def _capacity(self, person: int) -> int:
        """How many labellers may work on a person at once."""
        if self.settle or self.dataset.is_done(person):
            return 1
        return self.dataset.labellers - len(self.dataset.decided(person))

    def _claims(self, labeller: str, person: int, leases: Mapping[str, Lease]) -> list[Lease]:
        """The other labellers' claims that count towards a person's capacity."""
        dataset, own_key = self.dataset, key_of(labeller)
        own_lease, labels = leases.get(own_key), dataset.labels(person)
        if own_lease and own_lease.active and own_lease.person == person:
            return []
        claims = {key: lease for key, lease in leases.items() if lease.person == person}
        # Of two drafts the later one counts, or their labellers would lock each other out.
        since = own.time if (own := labels.get(self.key(labeller))) else 0
        for label in labels.values():
            is_draft = label.status is Status.EDITED and self.settle == (label.key == SETTLED)
            if is_draft and label.time >= since:
                key = key_of(label.labeller)
                claims[key] = leases.get(key, Lease(label.labeller, None, active=False))
        claims.pop(own_key, None)
        if self.settle:
            return list(claims.values())
        if dataset.is_done(person):  # only someone who is correcting them now is in the way
            return [claim for claim in claims.values() if claim.active and claim.person == person]
        decided = dataset.decided(person)  # the capacity already allows for these labellers
        return [] if own_key in decided else [c for k, c in claims.items() if k not in decided]

    def _holder(self, labeller: str, person: int, leases: Mapping[str, Lease]) -> str | None:
        """The name of an active labeller whose claim leaves no room for this one, or None."""
        active = [claim for claim in self._claims(labeller, person, leases) if claim.active]
        return active[0].labeller if len(active) >= self._capacity(person) else None

    def save(
        self, labeller: str, person: int, fields: dict[str, Any] | None, revision: float | None
    ) -> float | None:
        """Store a label, or with None delete it. Returns the new `revision`.

        Args:
            fields: The label's status, joints, reason and `corrects`. An undo also passes its
                `time`, so that whoever corrected that label still counts as having seen it.
            revision: The time of the labeller's current label as the page knows it, if any.

        Raises:
            Conflict: If another labeller has the person, or the page's view is out of date.
        """
        dataset, key = self.dataset, self.key(labeller)
        label = None if fields is None else self._parse(labeller, person, fields)
        if holder := self.open(labeller, person):
            raise Conflict(f"{holder} is working on them")
        own = dataset.labels(person).get(key)
        if revision != (own and own.time) or self._is_overtaken(key, person, label):
            raise Conflict("they were changed elsewhere, and this is how they are now")
        if label and label.source in (REVIEW, SETTLED):
            dataset.store.save(label)
        elif label and self._has_page_work(label):
            dataset.store.save(replace(label, source=REVIEW))
        else:  # an undo returns to no label, or to one from imported files alone
            dataset.store.remove(key, person)
        dataset.refresh()
        return own.time if (own := dataset.labels(person).get(key)) else None

    def _has_page_work(self, label: Label) -> bool:
        """Whether a label that an import last changed also holds earlier work from the page."""
        imported = (each for file in self.dataset.store.imports() for each in file.labels)
        alone = latest(each for each in imported if each.person == label.person).get(label.key)
        return bool(alone and (alone.joints, alone.unchanged) != (label.joints, label.unchanged))

    def _parse(self, labeller: str, person: int, fields: dict[str, Any]) -> Label:
        times = (label.time + 1e-3 for label in self.dataset.labels(person).values())
        now = max([time.time(), *times])  # another machine's clock may be ahead
        source = SETTLED if self.settle else fields.get("source", REVIEW)
        made = fields["time"] if 0 < fields.get("time", 0) < now else now
        ours = {"person": person, "labeller": checked_name(labeller), "source": source}
        label = Label.of(fields | ours | {"time": made})
        if label.key != self.key(labeller):
            raise UsageError("only `--settle` can settle a dispute")
        if unknown := label.joints.keys() - self.dataset.instance(person).skeleton.names:
            raise UsageError(f"the dataset has no joint {min(unknown)}")
        if label.status is Status.ACCEPTED and not any(label.joints.values()):
            raise UsageError("every joint is hidden; show one, or reject the person")
        return label

    def _is_overtaken(self, key: str, person: int, new: Label | None) -> bool:
        """Whether others have made decisions that the labeller of `new` should have seen first."""
        labels, decided = self.dataset.labels(person), self.dataset.decided(person)
        unseen = [labels[k] for k in decided if k != key and not (new and new.has_seen(labels[k]))]
        if key in decided:
            return any(label.has_seen(labels[key]) for label in unseen)
        return bool(new and unseen) and self.dataset.is_done(person)

    def add(self, labeller: str, missed: Instance) -> int:
        """Store a person whom the model missed, unless another labeller has added them already.

        Returns their id. A new person becomes part of the dataset with their first label.
        """
        workspace, own_key = self.dataset.workspace, key_of(labeller)
        workspace.read_added()
        leased = {lease.person for key, lease in self._leases.read().items() if key != own_key}
        overlaps = {
            number: float(overlap(person.torso, missed.torso))
            for number, person in workspace.people.items()
            if is_added(number)
            and person.image == missed.image
            and own_key not in (labels := self.dataset.labels(number))
            and (labels or number in leased)
        }
        if max(overlaps.values(), default=0) >= _SAME_TORSO:
            return max(overlaps, key=overlaps.__getitem__)
        return workspace.add(missed)
