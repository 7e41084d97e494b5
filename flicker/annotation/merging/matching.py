"""Matching the labels of an imported file to the dataset's people."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from flicker.annotation.labels import as_pose, key_of
from flicker.annotation.merging.history import History
from flicker.annotation.merging.submissions import Submission
from flicker.annotation.workspace import Workspace
from flicker.errors import FlickerError
from flicker.poses import Array
from flicker.skeleton import Skeleton

#: A label without a person's id matches a person within this many torso heights.
_MAX_DISTANCE = 0.6


def match(
    submissions: Sequence[Submission], workspace: Workspace, history: History, labeller: str
) -> Iterator[tuple[int | None, Submission]]:
    """Yield each submission once, with the id of its person, or None if it matches nobody."""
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
    in_image, count = {}, 0
    for (image, who), group in unnumbered.items():
        if count != len(workspace.people):  # the caller may have added unmatched people
            in_image, count = workspace.by_image(), len(workspace.people)
        numbers = [number for number in in_image.get(image, []) if (number, who) not in numbered]
        costs = np.zeros((len(group), len(numbers)))
        if costs.size != 1 or any(group[0].joints.values()):
            for column, number in enumerate(numbers):
                person = workspace.people[number]
                known = np.stack([person.joints, *(each.joints for each in history.of(number))])
                costs[:, column] = [
                    _distance(each, known, person.skeleton) / person.height for each in group
                ]
        pairs = zip(*linear_sum_assignment(np.minimum(costs, _MAX_DISTANCE)), strict=True)
        matched = {
            row: numbers[column] for row, column in pairs if costs[row, column] < _MAX_DISTANCE
        }
        yield from ((matched.get(row), found) for row, found in enumerate(group))


def _distance(found: Submission, known: Array, skeleton: Skeleton) -> float:
    """The median joint distance to the nearest known pose, with its sides swapped or not."""
    both = np.concatenate([known, known[:, skeleton.mirrored]])
    distances = np.linalg.norm(both - as_pose(found.joints, skeleton), axis=-1)
    shared = (row[~np.isnan(row)] for row in distances)
    return min((float(np.median(row)) for row in shared if len(row)), default=np.inf)
