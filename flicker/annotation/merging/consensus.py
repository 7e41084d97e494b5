"""Combining one person's labels by majority vote."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from flicker.annotation.labels import SETTLED, Label, Status, as_pose
from flicker.annotation.merging.sides import reordered, side_order
from flicker.annotation.workspace import Instance
from flicker.poses import MODEL_LABELLED, Array
from flicker.skeleton import Skeleton

#: Two positions of a joint agree if they are within this many torso heights.
NEAR = 0.2
#: Besides joints, labellers can dispute which side is the left, and whether to keep the person.
SIDES, REJECTION = "sides", "rejection"
#: The weight of a label's vote on a joint: it doesn't list the joint, left it as it was handed
#: out, or placed it. Only the votes with a joint's highest weight are counted.
_NO_VOTE, _UNCHANGED, _PLACED = 0, 1, 2


class Consensus(NamedTuple):
    """The combined label of a person.

    Attributes:
        joints: J x 2, NaN where hidden or disputed; None for a person who is left out.
        origin: The labellers. For a person who is left out, the commonest reason.
        disputed: Names of joints, `SIDES` and `REJECTION`, where there is no majority.
        unreviewed: The joints that no labeller voted on. They keep the model's positions.
        labels: The labels that count: neither drafts nor replaced by corrections.
    """

    joints: Array | None
    origin: str
    disputed: tuple[str, ...] = ()
    unreviewed: tuple[int, ...] = ()
    labels: tuple[Label, ...] = ()


def consensus(person: Instance, labels: Iterable[Label]) -> Consensus:
    """Combine the latest label of each labeller. Their order doesn't matter."""
    skeleton = person.skeleton
    counted, weights = _counted_labels(labels, skeleton)
    if not counted:
        return Consensus(person.pose, MODEL_LABELLED)
    rows = [row for row, label in enumerate(counted) if label.status is Status.ACCEPTED]
    reasons = Counter(label.reason for label in counted if label.status is Status.REJECTED)
    if reasons.total() > len(rows):
        return Consensus(None, reasons.most_common(1)[0][0] or "no reason", labels=counted)
    if reasons.total() == len(rows):
        return Consensus(None, "disputed", (REJECTION,), labels=counted)
    accepted, weights = [counted[row] for row in rows], weights[rows]
    poses = np.stack([as_pose(label.joints, skeleton) for label in accepted])
    poses[weights == _NO_VOTE] = np.nan
    for row, label in enumerate(accepted):  # these stay in `poses`, to help align the sides
        weights[row, skeleton.indices(label.unreviewed)] = _NO_VOTE
    joints, disputed = poses[0], []
    if len(accepted) > 1:
        order, sides_tied = side_order(poses, person)
        poses, weights = reordered(poses, order), reordered(weights, order)
        joints, disputed = person.pose.copy(), [SIDES] * sides_tied
        for joint in np.flatnonzero(weights.any(0)):
            votes = poses[weights[:, joint] == weights[:, joint].max(), joint]
            if (position := _agreed_position(votes, NEAR * person.height)) is None:
                disputed.append(skeleton.names[joint])
            joints[joint] = np.nan if position is None else position
    reviewed = np.any(weights, axis=0)
    if np.isnan(joints).all() and reviewed.all():
        return Consensus(None, "disputed" if disputed else "no joints", (*disputed,), (), counted)
    origin = ", ".join(f"{label.labeller} ({label.source})" for label in accepted)
    return Consensus(
        np.where(reviewed[:, None], joints, person.pose),
        f"labelled by {origin}",
        tuple(disputed),
        tuple(np.flatnonzero(~reviewed).tolist()),
        counted,
    )


def _counted_labels(labels: Iterable[Label], skeleton: Skeleton) -> tuple[tuple[Label, ...], Array]:
    """The labels that count, and the weight of each one's vote on each joint (L x J).

    A settlement overrides every label whose labeller has not seen it. A correction replaces the
    joints that it places in the labels that its labeller was shown.
    """
    decided = sorted((e for e in labels if e.status is not Status.EDITED), key=lambda e: e.key)
    if settlement := next((label for label in decided if label.key == SETTLED), None):
        decided = [label for label in decided if label is settlement or label.has_seen(settlement)]
    counted, weights = [], []
    for label in decided:
        later = [each for each in decided if each.has_seen(label) and each.time > label.time]
        replaced = {name for each in later for name in each.joints.keys() - each.unchanged}
        left = label.joints.keys() - replaced
        if not later or (left and all(e.status is Status.ACCEPTED for e in (label, *later))):
            counted.append(label)
            votes = dict.fromkeys(left, _PLACED) | dict.fromkeys(left & label.unchanged, _UNCHANGED)
            weights.append([votes.get(name, _NO_VOTE) for name in skeleton.names])
    return tuple(counted), np.array(weights)


def _agreed_position(votes: Array, reach: float) -> Array | None:
    """Combine the votes (V x 2, NaN for hidden) on one joint.

    Returns the median of a majority that lies within `reach` of one vote, NaN if a majority hides
    the joint, or None if there is no majority.
    """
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
