"""The median of the labellers, and how well they agree."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from flicker.annotation.labels import Label, Status, key_of
from flicker.annotation.workspace import Entry
from flicker.poses import JOINT_NAMES, MIRRORED, MODEL_LABELLED, N_JOINTS, Array

#: Two places for a joint agree within this many torso heights.
NEAR = 0.2
#: A labeller is an outlier with less than this share of the typical labeller's agreement.
_OUTLIER = 0.7


class Verdict(NamedTuple):
    """What the labellers together make of a person.

    Attributes:
        joints: 11 x 2, NaN where hidden or disputed; None for a rejected person.
        origin: Who said so. For a rejected person, the commonest reason.
        disputed: The joints whose median is near nobody's label.
    """

    joints: Array | None
    origin: str
    disputed: tuple[str, ...] = ()


def placed(label: Label) -> Array:
    """A label's joints, 11 x 2, with NaN for those that it doesn't place."""
    return np.array([label.joints.get(name) or (np.nan, np.nan) for name in JOINT_NAMES], float)


def _median(poses: Array) -> Array:
    return np.asarray(np.ma.median(np.ma.masked_invalid(poses), axis=0).filled(np.nan))


def verdict(person: Entry, labels: Iterable[Label]) -> Verdict:
    """Half of the labellers can reject a person, and more than half can hide a joint."""
    labels = sorted(labels, key=lambda label: label.labeller)
    accepted = [label for label in labels if label.status is Status.ACCEPTED]
    reasons = Counter(label.reason for label in labels if label.status is Status.REJECTED)
    if reasons and reasons.total() >= len(accepted):
        return Verdict(None, reasons.most_common(1)[0][0] or "no reason")
    if not accepted:
        return Verdict(person.joints, MODEL_LABELLED)
    poses = np.stack([placed(label) for label in accepted])
    asked = np.array([[name in label.joints for name in JOINT_NAMES] for label in accepted]).sum(0)
    given, joints = (~np.isnan(poses[..., 0])).sum(0), _median(poses)
    shown = (given > 0) & (2 * given >= asked)
    backed = (np.linalg.norm(poses - joints, axis=-1) <= NEAR * person.height).any(0)
    joints[~(shown & backed)] = np.nan
    origin = "labelled by " + ", ".join(f"{each.labeller} ({each.source})" for each in accepted)
    return Verdict(joints, origin, tuple(np.array(JOINT_NAMES)[shown & ~backed].tolist()))


def agreement(
    people: Mapping[int, Entry], labels: Mapping[int, Mapping[str, Label]]
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Each labeller's figures against the median of the others, and the labels that stray.

    A label strays if, among three or more, it has joints far from the median of all.
    """
    names: dict[str, str] = {}
    counts: dict[str, Counter[Status]] = defaultdict(Counter)
    misses: dict[str, list[float]] = defaultdict(list)
    strays = []
    for number, person in people.items():
        for key, label in labels.get(number, {}).items():
            names[key] = label.labeller
            counts[key][label.status] += 1
        accepted = [e for e in labels.get(number, {}).values() if e.status is Status.ACCEPTED]
        if len(accepted) > 1:
            poses = np.stack([placed(label) for label in accepted]) / person.height
            for row, label in enumerate(accepted):
                apart = np.linalg.norm(poses[row] - _median(np.delete(poses, row, 0)), axis=-1)
                misses[key_of(label.labeller)] += apart[~np.isnan(apart)].tolist()
            strays += _strays(accepted, poses) if len(accepted) > 2 else []
    agreed = {key: 100 * np.mean(np.array(found) <= NEAR) for key, found in misses.items() if found}
    typical = np.median(list(agreed.values())) if len(agreed) > 2 else 0
    table = [
        {
            "labeller": name,
            **{status.value: counts[key][status] for status in Status},
            "agreement": float(agreed.get(key, np.nan)),
            "median_distance": float(100 * np.median(misses[key] or np.nan)),
            "outlier": bool(agreed.get(key, np.inf) < _OUTLIER * typical),
        }
        for key, name in sorted(names.items())
    ]
    return table, strays


def _strays(labels: Sequence[Label], poses: Array) -> list[dict[str, Any]]:
    strays, median = [], _median(poses)
    for label, pose in zip(labels, poses, strict=True):
        far, far_if_swapped = (
            np.linalg.norm(joints - median, axis=-1) > NEAR for joints in (pose, pose[MIRRORED])
        )
        if far.any():
            stray = {"person": label.person, "labeller": label.labeller}
            joints = [JOINT_NAMES[joint] for joint in range(N_JOINTS) if far[joint]]
            swapped = bool(2 * far_if_swapped.sum() < far.sum())
            strays.append(stray | {"joints": joints, "sides_swapped": swapped})
    return strays
