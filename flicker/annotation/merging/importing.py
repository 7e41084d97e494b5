"""From a labeller's file to labels: what it changes, whom it adds and whom it deletes."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from flicker.annotation.labels import Import, Joints, Label, Status, as_pose, key_of
from flicker.annotation.merging.history import History
from flicker.annotation.merging.matching import match
from flicker.annotation.merging.submissions import LabelFile, Submission, read_label_file
from flicker.annotation.workspace import Instance, Workspace, is_added
from flicker.errors import FlickerError
from flicker.poses import Array, box_centre, box_height, torso_box, torso_of
from flicker.skeleton import JOINT_NAMES

#: In pixels: what rounding by another program may do to a joint that nobody moved.
_UNMOVED = 0.75
#: How far outside its picture a joint may be, in the picture's longer sides.
_FAR_OUTSIDE = 1.0
#: A new person needs this many joints. Fewer are more likely a stray label of somebody else.
_LEAST_JOINTS = 3


@dataclass
class Imported:
    """A file's labels, and how many of its people are `unchanged`, `added` or `unmatched`."""

    labels: list[Label] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


class Importer:
    """Reads files one after another, and stores nothing.

    People whom a file adds enter `workspace` under negative ids, so that later files find them.

    Args:
        earlier, withdrawn: The imports that the dataset has, and those that it no longer counts.
        current: Its latest labels.
        accept_unchanged: Take it that the labellers looked at whatever they left as it was.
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
        file, imported = read_label_file(path), Imported()
        if file.predicted and not self._accept_unchanged:
            imported.counts["unchanged"] = len(file.submissions)
            return imported
        self._time = max(time.time(), self._time + 1e-3)
        blank = Label(0, labeller, Status.ACCEPTED, {}, "", path.name, self._time)
        frames = {person.image: person for person in self._workspace.people.values()}
        present = set()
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
            elif (changed := self._label(label, found)) and self._is_news(changed):
                imported.labels.append(changed)
            else:
                imported.counts["unchanged"] += 1
        if not present:
            raise FlickerError(
                f"{path}: none of its labels is on a person of {self._workspace.folder}"
            )
        if not file.predicted:
            imported.labels += filter(self._is_news, self._deletions(file, present, blank))
        self._remember(imported.labels)
        return imported

    def _label(self, label: Label, found: Submission) -> Label | None:
        """What a row changes in the revision that it was made from; None if nothing."""
        size, revisions = self._workspace.people[label.person].size, self._history.of(label.person)
        named = [each for each in revisions if each.origin == found.origin]
        moves = [_moved(found.joints, each.joints, size) for each in named or revisions]
        base, moved = min(
            zip(named or revisions, moves, strict=True), key=lambda pair: len(pair[1])
        )
        seen: dict[str, float] = {}
        if named or len(moved) < len(found.joints):  # so it wasn't labelled from scratch
            for each in named or revisions:
                if np.array_equal(each.joints, base.joints, equal_nan=True):
                    seen |= each.labels
        all_hidden = len(found.joints) == len(JOINT_NAMES) and not any(found.joints.values())
        if reason := found.rejection or ("no joints" if all_hidden and moved else ""):
            return replace(label, status=Status.REJECTED, reason=reason, corrects=seen)
        label = replace(label, joints=found.joints, corrects=seen if moved else {})
        if self._accept_unchanged:
            return label
        if moved:
            return replace(label, unchanged=frozenset(found.joints.keys() - moved))
        # Going back to an earlier file's values looks like repeating what they were published as.
        earlier = self._earlier.get((label.person, label.key), [])
        earlier = earlier + ([] if named else self._withdrawn.get(label.person, []))
        again = next((each for each in earlier if each.joints == label.joints), None)
        return again and replace(label, unchanged=again.unchanged)

    def _is_news(self, label: Label) -> bool:
        """A file that comes again mustn't undo what was done since."""
        if not (earlier := self._earlier.get((label.person, label.key))):
            return True
        last = earlier[-1]
        same = (last.status, last.reason, last.joints) == (label.status, label.reason, label.joints)
        return not (same and last.unchanged <= label.unchanged)

    def _add(self, found: Submission, frame: Instance) -> int | None:
        pose = as_pose(found.joints)
        placed = ~np.isnan(pose[:, 0])
        if found.rejection or placed.sum() < _LEAST_JOINTS:
            return None
        if not box_height(torso := torso_of(pose)) >= 1:
            torso = torso_box(pose[placed].mean(0), np.ptp(pose[placed], axis=0).max(initial=1))
        joints = np.where(placed[:, None], pose, box_centre(torso))
        number = min(0, *self._workspace.people) - 1
        person = replace(frame, torso=torso.round(2), joints=joints, confidence=1.0 * placed)
        self._workspace.people[number] = person
        return number

    def _deletions(self, file: LabelFile, present: set[int], blank: Label) -> Iterator[Label]:
        """Those who are gone from a listed image, unless the file can't have had them."""
        for number, person in self._workspace.people.items():
            if person.image not in file.images or number in present:
                continue
            labels, centre = self._current.get(number, {}), box_centre(person.torso)
            if is_added(number) and (number, key_of(blank.labeller)) not in self._earlier:
                continue
            passed_over = file.images[person.image]
            if any(((box[:2] <= centre) & (centre <= box[2:])).all() for box in passed_over):
                continue
            if not any(label.status is Status.REJECTED for label in labels.values()):
                yield replace(blank, person=number, status=Status.REJECTED, reason="deleted")


def _moved(joints: Joints, base: Array, size: tuple[int, int]) -> set[str]:
    """The joints that differ from a pose. Formats that can't hold one outside the frame hide it."""
    pose = as_pose(joints)
    absent = ~((base >= 0) & (base < size)).all(1)
    same = (np.abs(pose - base) <= _UNMOVED).all(1) | (np.isnan(pose[:, 0]) & absent)
    return {name for name, kept in zip(JOINT_NAMES, same, strict=True) if not kept} & joints.keys()


def _check_inside(found: Submission, person: Instance) -> None:
    (width, height), slack = person.size, _FAR_OUTSIDE * max(person.size)
    for name, point in found.joints.items():
        if point and not (-slack < point[0] < width + slack and -slack < point[1] < height + slack):
            raise FlickerError(f"{found.place}: {name} is far outside the {width} x {height} image")
