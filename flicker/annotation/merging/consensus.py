"""Combining one person's labels. It takes a majority to publish anything."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from flicker.annotation.labels import SETTLED, Label, Status, as_pose
from flicker.annotation.workspace import Instance
from flicker.poses import MIRRORED, MODEL_LABELLED, N_JOINTS, Array
from flicker.skeleton import EYES, HIPS, JOINT_NAMES, LEFT_ARM, RIGHT_ARM

#: Two places for a joint agree within this many torso heights.
NEAR = 0.2
#: What else than a joint can be disputed: which side is left, and whether to keep the person.
SIDES, REJECTION = "sides", "rejection"
#: Labellers mistake left for right in each of these on its own.
_SIDED = (LEFT_ARM + RIGHT_ARM, HIPS, EYES)
#: How much a label says of a joint.
_SILENT, _UNCHANGED, _STATED = 0, 1, 2


class Consensus(NamedTuple):
    """What the labellers together make of a person.

    Attributes:
        joints: 11 x 2, NaN where hidden or disputed; None for a person who is left out.
        origin: Who said so. For a person who is left out, the commonest reason.
        disputed: Names of joints, `SIDES` and `REJECTION`, where there is no majority.
        unreviewed: The joints that no labeller was asked about, which are the model's.
        labels: Those that count: decided, and not corrected away.
    """

    joints: Array | None
    origin: str
    disputed: tuple[str, ...] = ()
    unreviewed: tuple[int, ...] = ()
    labels: tuple[Label, ...] = ()


def consensus(person: Instance, labels: Iterable[Label]) -> Consensus:
    """Combine the latest label of each labeller. Their order doesn't matter."""
    standing, weights = _standing(labels)
    if not standing:
        return Consensus(person.pose, MODEL_LABELLED)
    accepted = [row for row, label in enumerate(standing) if label.status is Status.ACCEPTED]
    reasons = Counter(label.reason for label in standing if label.status is Status.REJECTED)
    if reasons.total() > len(accepted):
        return Consensus(None, reasons.most_common(1)[0][0] or "no reason", labels=standing)
    if reasons.total() == len(accepted):
        return Consensus(None, "disputed", (REJECTION,), labels=standing)
    poses, weights = (
        np.stack([as_pose(standing[row].joints) for row in accepted]),
        weights[accepted],
    )
    poses[weights == _SILENT] = np.nan
    joints, asked, disputed = poses[0], weights[0] != _SILENT, []
    if len(accepted) > 1:
        order, sides_tied = side_order(poses, person.joints)
        poses, weights = reordered(poses, order), reordered(weights, order)
        joints, asked, disputed = (
            person.pose.copy(),
            weights.max(0) != _SILENT,
            [SIDES] * sides_tied,
        )
        for joint in np.flatnonzero(asked):
            votes = poses[weights[:, joint] == weights[:, joint].max(), joint]
            if (place := _place(votes, NEAR * person.height)) is None:
                disputed.append(JOINT_NAMES[joint])
            joints[joint] = np.nan if place is None else place
    if np.isnan(joints[asked]).all() and asked.all():
        return Consensus(None, "disputed" if disputed else "no joints", (*disputed,), (), standing)
    origin = ", ".join(f"{standing[row].labeller} ({standing[row].source})" for row in accepted)
    return Consensus(
        np.where(asked[:, None], joints, person.pose),
        f"labelled by {origin}",
        tuple(disputed),
        tuple(np.flatnonzero(~asked).tolist()),
        standing,
    )


def _standing(labels: Iterable[Label]) -> tuple[tuple[Label, ...], Array]:
    """The labels that count, and how much each says of each joint (L x 11).

    A settlement sets aside all who haven't seen it. Any label replaces what it states of the
    labels that its maker was shown.
    """
    decided = sorted((e for e in labels if e.status is not Status.EDITED), key=lambda e: e.key)
    if settlement := next((label for label in decided if label.key == SETTLED), None):
        decided = [label for label in decided if label is settlement or label.has_seen(settlement)]
    standing, weights = [], []
    for label in decided:
        later = [each for each in decided if each.has_seen(label) and each.time > label.time]
        replaced = {name for each in later for name in each.joints.keys() - each.unchanged}
        left = label.joints.keys() - replaced
        if not later or (left and all(e.status is Status.ACCEPTED for e in (label, *later))):
            standing.append(label)
            said = dict.fromkeys(left, _STATED) | dict.fromkeys(left & label.unchanged, _UNCHANGED)
            weights.append([said.get(name, _SILENT) for name in JOINT_NAMES])
    return tuple(standing), np.array(weights)


def side_order(poses: Array, model: Array) -> tuple[Array, bool]:
    """For poses (L x 11 x 2), the order of each one's joints (L x 11) that names the sides alike.

    The naming is the majority's. In a tie, which is also returned, it is that nearer the model's.
    """
    order, tied = np.tile(np.arange(N_JOINTS), (len(poses), 1)), False
    for group in _SIDED:
        twins = np.array(MIRRORED)[group]
        named, exchanged = poses[:, group], poses[:, twins]
        rows = np.flatnonzero(~np.isnan(named + exchanged)[..., 0].all(1))
        if len(rows) < 2:
            continue
        named, exchanged = named[rows], exchanged[rows]
        as_named, as_exchanged = (_apart(each[:, None], named) for each in (named, exchanged))
        typical = np.minimum(as_named, as_exchanged).sum(0).argmin()
        swapped = 2 * as_exchanged[:, typical] < as_named[:, typical]
        if tie := 2 * swapped.sum() == len(rows):
            wrong = _apart(exchanged[typical], model[group]) < _apart(named[typical], model[group])
        else:
            wrong = 2 * swapped.sum() > len(rows)
        order[np.ix_(rows[swapped != wrong], group)] = twins
        tied |= bool(tie)
    return order, tied


def reordered(values: Array, order: Array) -> Array:
    """Each label's values (L x 11 x ...) in its own order of joints."""
    return values[np.arange(len(values))[:, None], order]


def _apart(first: Array, second: Array) -> Array:
    """The mean distance of the joints that both place; 0 if there are none."""
    distances = np.linalg.norm(first - second, axis=-1)
    return np.nansum(distances, -1) / np.maximum((~np.isnan(distances)).sum(-1), 1)


def _place(votes: Array, reach: float) -> Array | None:
    """The median of the places (V x 2) that most agree on; NaN if most hide it; else None."""
    places = votes[~np.isnan(votes[:, 0])]
    if 2 * len(places) <= len(votes):
        return np.full(2, np.nan) if 2 * len(places) < len(votes) else None
    distances = np.linalg.norm(places[:, None] - places, axis=-1)
    near = distances <= reach
    agreeing = places[near[np.lexsort((distances.sum(1), -near.sum(1)))[0]]]
    if 2 * len(agreeing) <= len(places):
        return None
    median = np.median(agreeing, axis=0)
    away = np.linalg.norm(agreeing - median, axis=-1)
    return median if away.min() <= reach / 2 else agreeing[away.argmin()]
