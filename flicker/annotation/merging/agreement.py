"""How well labellers agree, and whose labels were outvoted."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from flicker.annotation.labels import SETTLED, Label, Status, as_pose
from flicker.annotation.merging.consensus import NEAR, REJECTION, SIDES, Consensus
from flicker.annotation.merging.sides import reordered, side_order
from flicker.annotation.workspace import Instance

#: A labeller whose agreement is below this share of the median labeller's is an outlier.
_OUTLIER = 0.7


def agreement(
    people: Mapping[int, Instance], labels: Mapping[int, Mapping[str, Label]]
) -> list[dict[str, Any]]:
    """Each labeller's counts, and the distance of their joints from the median of the others'."""
    names: dict[str, str] = {}
    counts: dict[str, Counter[Status]] = defaultdict(Counter)
    errors: dict[str, list[float]] = defaultdict(list)
    for number, person in people.items():
        given = [label for key, label in labels.get(number, {}).items() if key != SETTLED]
        for label in given:
            names[label.key] = label.labeller
            counts[label.key][label.status] += 1
        accepted = [label for label in given if label.status is Status.ACCEPTED]
        if len(accepted) > 1:
            poses = np.stack([as_pose(label.joints, person.skeleton) for label in accepted])
            order = side_order(poses, person)[0]
            for pose, label in zip(poses, accepted, strict=True):
                pose[person.skeleton.indices(label.unreviewed)] = np.nan
            poses = reordered(poses, order) / person.height
            for row, label in enumerate(accepted):
                others = np.sort(np.delete(poses, row, 0), axis=0)  # which puts NaN last
                count = (~np.isnan(others)).sum(0, keepdims=True)
                middle = np.vstack([(count - 1) // 2, count // 2])
                median = np.take_along_axis(others, middle, 0).mean(0)
                apart = np.linalg.norm(poses[row] - median, axis=-1)
                errors[label.key] += apart[~np.isnan(apart)].tolist()
    agreed = {key: 100 * np.mean(np.array(found) <= NEAR) for key, found in errors.items() if found}
    typical = np.median(list(agreed.values())) if len(agreed) > 2 else 0
    return [
        {
            "labeller": name,
            **{status.value: counts[key][status] for status in Status},
            "agreement": float(agreed.get(key, np.nan)),
            "median_distance": float(100 * np.median(errors[key] or np.nan)),
            "outlier": bool(agreed.get(key, np.inf) < _OUTLIER * typical),
        }
        for key, name in sorted(names.items())
    ]


def outvoted(person: Instance, merged: Consensus) -> Iterator[dict[str, Any]]:
    """The labels of one person that a majority outvoted, and on which joints."""
    if len(merged.labels) < 3 or REJECTION in merged.disputed:
        return
    winner = Status.REJECTED if merged.joints is None and not merged.disputed else Status.ACCEPTED
    found = [(label, [REJECTION], False) for label in merged.labels if label.status is not winner]
    if merged.joints is not None:
        accepted = [label for label in merged.labels if label.status is Status.ACCEPTED]
        poses = np.stack([as_pose(label.joints, person.skeleton) for label in accepted])
        for label, pose, order in zip(accepted, poses, side_order(poses, person)[0], strict=True):
            far = np.linalg.norm(pose[order] - merged.joints, axis=-1) > NEAR * person.height
            names = [person.skeleton.names[joint] for joint in order[far]]
            swapped = bool((order != np.arange(len(order))).any()) and SIDES not in merged.disputed
            found.append((label, [name for name in names if name not in label.unchanged], swapped))
    for label, what, swapped in found:
        if what or swapped:
            who = {"person": label.person, "labeller": label.labeller}
            yield who | {"joints": what, "sides_swapped": swapped}
