"""Turning a labeller's file into labels: the people whom it changes, adds and deletes."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from flicker.annotation.labels import Import, Label, Status, as_pose, key_of
from flicker.annotation.merging.history import History
from flicker.annotation.merging.matching import match
from flicker.annotation.merging.submissions import LabelFile, Submission, read_label_file
from flicker.annotation.workspace import Instance, Workspace, is_added
from flicker.errors import FlickerError
from flicker.poses import Array, box_centre, box_height, torso_box, torso_of

#: A joint within this many pixels of where it was published has only been rounded, not moved.
_ROUNDING = 0.75
#: How far outside its picture a joint may be, as a multiple of the picture's longer side.
_MAX_OUTSIDE = 1.0
#: A new person needs this many joints. Fewer are more likely a stray label of somebody else.
_MIN_JOINTS = 3


@dataclass
class Imported:
    """A file's labels, and counts of people: `unchanged`, `added`, `unmatched` and `unreached`."""

    labels: list[Label] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


class Importer:
    """Reads files one after another, without writing to the disk.

    People whom a file adds enter `workspace` under negative ids, so that later files find them.

    Args:
        earlier, withdrawn: The dataset's current imports, and its withdrawn ones.
        current: The dataset's latest labels.
        accept_unchanged: Count the people and joints that a file leaves unchanged as reviewed.
    """

    def __init__(
        self,
        workspace: Workspace,
        history: History,
        earlier: list[Import],
        withdrawn: list[Import],
        current: Mapping[int, Mapping[str, Label]],
        accept_unchanged: bool,
    ) -> None:
        self._workspace, self._history, self._current = workspace, history, current
        self._accept_unchanged = accept_unchanged
        self._earlier: dict[tuple[int, str], list[Label]] = {}
        times = [label.time for labels in current.values() for label in labels.values()]
        self._time = max(times, default=0)  # another machine's clock may be ahead
        for imported in earlier:
            self._remember(imported.labels)
        self._withdrawn: dict[int, list[Label]] = {}
        for label in (label for imported in withdrawn for label in imported.labels):
            self._withdrawn.setdefault(label.person, []).append(label)

    def _remember(self, labels: list[Label]) -> None:
        for label in labels:
            self._earlier.setdefault((label.person, label.key), []).append(label)

    def read(self, path: Path, labeller: str) -> Imported:
        """Read a CSV or a COCO file. `labeller` is for the rows that name none."""
        file, imported = read_label_file(path, self._workspace), Imported()
        if file.predicted and not self._accept_unchanged:
            imported.counts["unchanged"] = len(file.submissions)
            return imported
        self._time = max(time.time(), self._time + 1e-3)
        blank = Label(0, labeller, Status.ACCEPTED, {}, "", path.name, self._time)
        frames = {person.image: person for person in self._workspace.people.values()}
        present, prefilled = set(), list[bool]()
        for number, found in match(file.submissions, self._workspace, self._history, labeller):
            known = frames.get((found.image or "").lower())
            frame = known if number is None else self._workspace.people[number]
            if frame:
                _check_inside(found, frame)
            if number is None and not (frame and (number := self._add(found, frame))):
                imported.counts["unmatched"] += 1
                continue
            is_new = frame is not self._workspace.people[number]
            label = replace(blank, person=number, labeller=found.labeller or labeller)
            present.add(number)
            imported.counts["added"] += is_new
            if is_new:
                imported.labels.append(replace(label, joints=found.joints))
                continue
            prefilled.append(self._is_prefilled(label, found))
            if (changed := self._label(label, found)) and file.is_table and prefilled[-1]:
                changed = replace(changed, unreviewed=changed.unchanged)
            if changed and self._differs_from_last(changed):
                imported.labels.append(changed)
            else:
                imported.counts["unchanged"] += 1
        if not present:
            raise FlickerError(
                f"{path}: none of its labels is on a person of {self._workspace.folder}"
            )
        if not file.predicted:
            # A label that was drawn from scratch may match a published pose by chance.
            may_delete = 2 * sum(prefilled) > len(prefilled)
            reviewed = _reached_images(file, frames.keys()) if may_delete else set()
            for deletion in self._deletions(file, present, blank):
                if self._workspace.people[deletion.person].image not in reviewed:
                    imported.counts["unreached"] += 1
                elif self._differs_from_last(deletion):
                    imported.labels.append(deletion)
        self._remember(imported.labels)
        return imported

    def _is_prefilled(self, label: Label, found: Submission) -> bool:
        """Whether a label began as a published pose, rather than being drawn from scratch.

        It did if it names its origin, has a joint exactly as published, or half of them nearly so.
        Poses that were published from the same labeller's earlier work are no evidence.
        """
        person = self._workspace.people[label.person]
        placed = {name for name, at in found.joints.items() if at}
        pose = as_pose(found.joints, person.skeleton)
        return bool(found.origin) or any(
            (pose == each.joints).all(1).any()
            or 2 * len(placed & _moved(found, each.joints, person)) <= len(placed)
            for each in self._history.of(label.person)
            if label.key not in each.labels
        )

    def _label(self, label: Label, found: Submission) -> Label | None:
        """The label for a row, compared with the revision it was made from; None if unchanged."""
        person, revisions = self._workspace.people[label.person], self._history.of(label.person)
        named = [each for each in revisions if each.origin == found.origin]
        moves = [_moved(found, each.joints, person) for each in named or revisions]
        base, moved = min(
            zip(named or revisions, moves, strict=True), key=lambda pair: len(pair[1])
        )
        seen: dict[str, float] = {}
        if named or len(moved) < len(found.joints):  # so it wasn't labelled from scratch
            for each in named or revisions:
                if np.array_equal(each.joints, base.joints, equal_nan=True):
                    seen |= each.labels
        all_hidden = len(found.joints) == len(person.skeleton) and not any(found.joints.values())
        if reason := found.rejection or ("no joints" if all_hidden and moved else ""):
            return replace(label, status=Status.REJECTED, reason=reason, corrects=seen)
        label = replace(label, joints=found.joints, corrects=seen if moved else {})
        if self._accept_unchanged:
            return label
        if moved:
            return replace(label, unchanged=frozenset(found.joints.keys() - moved))
        # The row equals a published revision. It still counts if the labeller is returning to the
        # values of their own earlier file.
        earlier = self._earlier.get((label.person, label.key), [])
        earlier = earlier + ([] if named else self._withdrawn.get(label.person, []))
        again = next((each for each in earlier if each.joints == label.joints), None)
        return again and replace(label, unchanged=again.unchanged)

    def _differs_from_last(self, label: Label) -> bool:
        """False if a label repeats the labeller's last import, which must not undo later work."""
        if not (earlier := self._earlier.get((label.person, label.key))):
            return True
        last = earlier[-1]
        same = (last.status, last.reason, last.joints) == (label.status, label.reason, label.joints)
        return not (same and last.unchanged <= label.unchanged)

    def _add(self, found: Submission, frame: Instance) -> int | None:
        pose = as_pose(found.joints, frame.skeleton)
        placed = ~np.isnan(pose[:, 0])
        if found.rejection or placed.sum() < _MIN_JOINTS:
            return None
        if not box_height(torso := torso_of(pose)) >= 1:
            torso = torso_box(pose[placed].mean(0), np.ptp(pose[placed], axis=0).max(initial=1))
        joints = np.where(placed[:, None], pose, box_centre(torso))
        number = min(0, *self._workspace.people) - 1
        person = replace(frame, torso=torso.round(2), joints=joints, confidence=1.0 * placed)
        self._workspace.people[number] = person
        return number

    def _deletions(self, file: LabelFile, present: set[int], blank: Label) -> Iterator[Label]:
        """A rejection of each person who is missing from a listed image and was handed out."""
        for number, person in self._workspace.people.items():
            if person.image not in file.images or number in present:
                continue
            labels, centre = self._current.get(number, {}), box_centre(person.torso)
            if is_added(number) and (number, key_of(blank.labeller)) not in self._earlier:
                continue
            regions = file.images[person.image]
            if any(((box[:2] <= centre) & (centre <= box[2:])).all() for box in regions):
                continue
            if not any(label.status is Status.REJECTED for label in labels.values()):
                yield replace(blank, person=number, status=Status.REJECTED, reason="deleted")


def _reached_images(file: LabelFile, known: Collection[str]) -> set[str]:
    """The images of a COCO file that its labeller has reached.

    An image without annotations either had its people deleted, or is still to do. The file is
    taken as unfinished if half its images are empty, or its last two in name order.
    """
    listed = sorted(image for image in file.images if image in known)
    annotated = {found.image for found in file.submissions} & {*listed}
    finished = 2 * len(annotated) > len(listed) and annotated & {*listed[-2:]}
    return {image for image in listed if finished or image in annotated}


def _moved(found: Submission, base: Array, person: Instance) -> set[str]:
    """The names of the submitted joints that differ from a published pose.

    Hiding a joint that is outside the frame is no change, because some formats can't hold one.
    """
    pose = as_pose(found.joints, person.skeleton)
    absent = ~((base >= 0) & (base < person.size)).all(1)
    near = (np.abs(pose - base) <= _ROUNDING * max(found.scale, 1)).all(1)
    moved = np.flatnonzero(~(near | (np.isnan(pose[:, 0]) & absent)))
    return {person.skeleton.names[joint] for joint in moved} & found.joints.keys()


def _check_inside(found: Submission, person: Instance) -> None:
    (width, height), slack = person.size, _MAX_OUTSIDE * max(person.size)
    for name, point in found.joints.items():
        if point and not (-slack < point[0] < width + slack and -slack < point[1] < height + slack):
            raise FlickerError(f"{found.place}: {name} is far outside the {width} x {height} image")
