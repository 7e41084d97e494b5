"""Matching labels that were made elsewhere to a dataset's people."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from flicker.annotation.labels import Label, Status, checked_name, key_of
from flicker.annotation.merging.consensus import Verdict
from flicker.annotation.merging.tables import Submission, read_submissions
from flicker.annotation.workspace import Entry, Workspace
from flicker.datasets.coco import load_coco
from flicker.errors import FlickerError
from flicker.poses import JOINT_NAMES, MIRRORED, Array

#: In torso heights: how far a label without a person's number may be from its person.
_REACH = 0.6
#: In pixels: what rounding by another program may do to a joint that nobody moved.
_UNMOVED = 0.75
#: How far outside its picture a joint may be, in the picture's longer sides.
_FAR_OUTSIDE = 1.0


class Imported(NamedTuple):
    """A file's labels, and how many people it left unchanged or didn't match."""

    labels: list[Label]
    unchanged: int
    unmatched: int


def import_labels(
    path: Path,
    workspace: Workspace,
    verdicts: dict[int, Verdict],
    labeller: str | None,
    accept_unchanged: bool,
) -> Imported:
    """Read a CSV or a COCO keypoint file.

    Args:
        verdicts: What the dataset says now. A label that only repeats it, or the model, is no
            sign that anyone looked, so it counts only with `accept_unchanged`.
        labeller: For rows that name none; by default the file's name.
    """
    is_coco, name = path.suffix.lower() == ".json", checked_name(labeller or path.stem)
    submissions, shown = _read_coco(path) if is_coco else (read_submissions(path), set())
    if not submissions:
        raise FlickerError(f"{path}: has no labels")
    points = [point for each in submissions for point in each.joints.values() if point]
    if points and np.abs(points).max() <= 1.5:
        raise FlickerError(f"{path}: the joints are shares of the picture; give them in pixels")
    labels, unchanged, now = [], 0, time.time()
    matched = list(_matched(submissions, workspace, name))
    if not matched:
        raise FlickerError(f"{path}: none of its labels is on a person of {workspace.folder}")
    for number, found in matched:
        _check_inside(found, workspace.people[number])
        earlier = (workspace.people[number].joints, verdicts[number].joints)
        repeats = any(joints is not None and _is_same(found, joints) for joints in earlier)
        if repeats and not (accept_unchanged or found.rejection):
            unchanged += 1
            continue
        reason = found.rejection or ("" if any(found.joints.values()) else "no joints")
        status, who = Status.REJECTED if reason else Status.ACCEPTED, found.labeller or name
        labels.append(
            Label(number, checked_name(who), status, found.joints, reason, path.name, now)
        )
    present = {number for number, _ in matched}
    labels += [
        Label(number, name, Status.REJECTED, {}, "deleted", path.name, now)
        for number, person in workspace.people.items()
        if person.image in shown and number not in present and verdicts[number].joints is not None
    ]
    return Imported(labels, unchanged, len(submissions) - len(matched))


def _read_coco(path: Path) -> tuple[list[Submission], set[str]]:
    """The file's people, and the names of its images. Ids are ignored: CVAT gives new ones."""
    dataset = load_coco(path)
    submissions = []
    for person in dataset.people:
        points = [None if np.isnan(point[0]) else point for point in person.joints.tolist()]
        image, joints = _name(person.picture), dict(zip(JOINT_NAMES, points, strict=True))
        submissions.append(Submission(f"{path}, annotation {person.id}", None, image, None, joints))
    return submissions, set(map(_name, dataset.pictures.values()))


def _name(picture: Path) -> str:
    return PureWindowsPath(picture.name).name.lower()


def _matched(
    submissions: Sequence[Submission], workspace: Workspace, labeller: str
) -> Iterator[tuple[int, Submission]]:
    in_image: dict[str, list[int]] = {}
    for number, person in workspace.people.items():
        in_image.setdefault(person.image, []).append(number)
    unnumbered: dict[tuple[str, str], list[Submission]] = {}
    numbered: dict[tuple[int, str], Submission] = {}
    for found in submissions:
        who, image = key_of(found.labeller or labeller), (found.image or "").lower()
        if found.person is None:
            unnumbered.setdefault((image, who), []).append(found)
        elif found.person not in workspace.people:
            raise FlickerError(f"{found.place}: the dataset has no person {found.person}")
        elif image not in ("", its_own := workspace.people[found.person].image):
            raise FlickerError(f"{found.place}: person {found.person} is in {its_own}, not {image}")
        elif (first := numbered.setdefault((found.person, who), found)) is found:
            yield found.person, found
        elif (first.joints, first.rejection) != (found.joints, found.rejection):
            raise FlickerError(f"{found.place}: this labeller has person {found.person} twice")
    for (image, who), group in unnumbered.items():
        numbers = [number for number in in_image.get(image, []) if (number, who) not in numbered]
        costs = np.array([[_apart(each, workspace.people[n]) for n in numbers] for each in group])
        if len(numbers) == 1 and len(group) == 1 and not any(group[0].joints.values()):
            costs[:] = 0
        for row, column in zip(*linear_sum_assignment(np.minimum(costs, _REACH)), strict=True):
            if costs[row, column] < _REACH:
                yield numbers[column], group[row]


def _joints(found: Submission) -> Array:
    return np.array([found.joints.get(name) or (np.nan, np.nan) for name in JOINT_NAMES], float)


def _apart(found: Submission, person: Entry) -> float:
    """The median distance of the joints in torso heights, whichever way the sides are named."""
    joints = _joints(found)
    if not (given := ~np.isnan(joints[:, 0])).any():
        return np.inf
    both = np.stack([person.joints, person.joints[MIRRORED]])
    distances = np.linalg.norm(both - joints, axis=-1)[:, given]
    return float(np.median(distances, axis=1).min() / person.height)


def _is_same(found: Submission, joints: Array) -> bool:
    asked = [name in found.joints for name in JOINT_NAMES]
    return np.allclose(_joints(found)[asked], joints[asked], rtol=0, atol=_UNMOVED, equal_nan=True)


def _check_inside(found: Submission, person: Entry) -> None:
    (width, height), slack = person.size, _FAR_OUTSIDE * max(person.size)
    for name, point in found.joints.items():
        if point and not (-slack < point[0] < width + slack and -slack < point[1] < height + slack):
            raise FlickerError(f"{found.place}: {name} is far outside the {width} x {height} image")
