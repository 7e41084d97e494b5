"""Finding which of a dataset's people a file's labels are of."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from flicker.annotation.labels import as_pose, key_of
from flicker.annotation.merging.history import History
from flicker.annotation.merging.submissions import Submission
from flicker.annotation.workspace import Workspace
from flicker.errors import FlickerError
from flicker.poses import MIRRORED, Array

#: In torso heights: how far a label without a person's number may be from its person.
_REACH = 0.6


def match(
    submissions: Sequence[Submission], workspace: Workspace, history: History, labeller: str
) -> Iterator[tuple[int | None, Submission]]:
    """Each submission once, with its person's id, or None if it is on nobody."""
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
        if count != len(workspace.people):  # the caller may add those who were on nobody
            in_image, count = workspace.by_image(), len(workspace.people)
        numbers = [number for number in in_image.get(image, []) if (number, who) not in numbered]
        costs = np.zeros((len(group), len(numbers)))
        if costs.size != 1 or any(group[0].joints.values()):
            for column, number in enumerate(numbers):
                person = workspace.people[number]
                known = np.stack([person.joints, *(each.joints for each in history.of(number))])
                costs[:, column] = [_apart(each, known) / person.height for each in group]
        pairs = zip(*linear_sum_assignment(np.minimum(costs, _REACH)), strict=True)
        matched = {row: numbers[column] for row, column in pairs if costs[row, column] < _REACH}
        yield from ((matched.get(row), found) for row, found in enumerate(group))


def _apart(found: Submission, known: Array) -> float:
    """The joints' median distance from the nearest known pose, however its sides are named."""
    both = np.concatenate([known, known[:, MIRRORED]])
    distances = np.linalg.norm(both - as_pose(found.joints), axis=-1)
    shared = (row[~np.isnan(row)] for row in distances)
    return min((float(np.median(row)) for row in shared if len(row)), default=np.inf)
