"""What the page shows of the dataset, of a person and of the list, as JSON."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from flicker.annotation.labels import SETTLED, Joints, Label, Status, as_joints, as_pose
from flicker.annotation.merging.consensus import consensus
from flicker.annotation.merging.publishing import bystanders
from flicker.annotation.merging.sides import reordered, side_groups, side_order
from flicker.annotation.review.images import MAX_OFFSET, thumbnail_box
from flicker.annotation.review.live import LiveDataset
from flicker.annotation.review.session import ReviewSession
from flicker.annotation.workspace import Instance, is_added
from flicker.poses import Array
from flicker.skeleton import UPPER_BODY


def setup(session: ReviewSession) -> dict[str, Any]:
    """The skeleton, with joints given by name, and the session's settings."""
    workspace = session.dataset.workspace
    skeleton, names = workspace.skeleton, np.array(workspace.skeleton.names)
    return {
        "joints": skeleton.names,
        "extraJoints": skeleton.names[len(UPPER_BODY) :],
        "bones": names[np.array(skeleton.bones, int)].tolist(),
        "mirrorPairs": names[np.array(skeleton.mirror_pairs, int)].tolist(),
        "turned": dict(zip(skeleton.names, names[skeleton.turned].tolist(), strict=True)),
        "sideGroups": {
            name: names[group].tolist() for name, group in side_groups(skeleton).items()
        },
        "films": sorted(workspace.films),
        "settle": session.settle,
        "maxOffset": MAX_OFFSET,
    }


def person(session: ReviewSession, labeller: str, number: int) -> dict[str, Any]:
    """Everything that the page shows of a person.

    Until the person is done, a labeller sees only their own label or the model's. After that they
    see the consensus and the others' labels, and whatever they save is a correction of those.
    """
    dataset, key = session.dataset, session.key(labeller)
    instance, labels = dataset.instance(number), dataset.labels(number)
    decided = dataset.decided(number) if session.settle or dataset.is_done(number) else {}
    corrects = {other: time for other, time in decided.items() if other != key}
    merged, own = dataset.merged(number), labels.get(key)
    # A settled dispute is still shown to those who settle, so that they can change their minds.
    dispute = merged
    if session.settle and SETTLED in decided:
        dispute = consensus(instance, [labels[other] for other in corrects])
    others = [label for label in dispute.labels if label.key != key] if corrects else []
    shows_own = own is not None and (
        merged.labels == (own,)
        or not corrects
        or (own.status is Status.EDITED and corrects.items() <= own.corrects.items())
    )
    start, places = _starting_pose(instance, merged.labels if corrects else (), key)
    shown: dict[str, Any] = {"status": Status.EDITED, "reason": "", "joints": start}
    if own and shows_own:
        shown = {"status": own.status, "reason": own.reason, "joints": start | own.joints}
    elif own and key in decided:  # a draft would withdraw their decision, so edits count at once
        rejected = dataset.state(number) == "rejected"
        if merged.joints is not None:
            shown["status"] = Status.ACCEPTED
        elif rejected or own.status is Status.REJECTED:
            shown |= {
                "status": Status.REJECTED,
                "reason": merged.origin if rejected else own.reason,
            }
        else:
            shown["status"] = own.status
    people = dataset.workspace.people
    frame = instance.film, instance.frame
    beside = [
        n for n in dataset.order if (people[n].film, people[n].frame) == frame and n != number
    ]
    regions = bystanders(dataset.workspace, instance.image, [people[n] for n in (number, *beside)])
    return {
        "id": number,
        "image": instance.image,
        "added": is_added(number),
        "size": instance.size,
        "torso": instance.torso.tolist(),
        "damaged": not dataset.is_readable(number),
        "places": places,
        "start": start,
        "shown": shown,
        "showsOwn": shows_own,
        "label": own and own.fields(),
        "revision": own and own.time,
        "corrects": corrects,
        "others": [label.fields() for label in others],
        "disputed": dispute.disputed if decided else (),
        "state": dataset.state(number),
        "neighbours": [{"id": n, "joints": _known_joints(dataset, key, n)} for n in beside],
        "regions": [box.tolist() for box in regions],
    }


def _starting_pose(instance: Instance, labels: Sequence[Label], key: str) -> tuple[Joints, Joints]:
    """The joints from which editing starts, and a position for every joint, hidden ones included.

    The joints are the consensus of the accepted labels, or else the model's. Disputed joints all
    come from one label, the labeller's own if there is one, after its sides have been aligned.
    """
    skeleton, pose, places = instance.skeleton, instance.pose, instance.joints
    if accepted := [label for label in labels if label.status is Status.ACCEPTED]:
        accepted.sort(key=lambda label: label.key)
        poses = np.stack([as_pose(label.joints, skeleton) for label in accepted])
        poses = reordered(poses, side_order(poses, instance)[0])
        chosen = next((row for row, label in enumerate(accepted) if label.key == key), 0)
        merged, pose = consensus(instance, accepted), poses[chosen].copy()
        if merged.joints is not None:
            agreed = [name not in merged.disputed for name in skeleton.names]
            pose[agreed] = merged.joints[agreed]
        for other in poses:
            places = _filled(other, places)
    return as_joints(pose, skeleton), as_joints(_filled(pose, places), skeleton)


def _filled(pose: Array, fallback: Array) -> Array:
    return np.where(np.isnan(pose), fallback, pose)


def _known_joints(dataset: LiveDataset, key: str, number: int) -> Joints:
    """A person's joints as far as a labeller may know them; none if the person is rejected."""
    instance, own = dataset.instance(number), dataset.labels(number).get(key)
    if dataset.is_done(number):
        joints = dataset.merged(number).joints
        return {} if joints is None else as_joints(joints, instance.skeleton)
    if own:
        return {} if own.status is Status.REJECTED else own.joints
    return as_joints(instance.pose, instance.skeleton)


def listing(session: ReviewSession, labeller: str, show: str, film: str) -> list[int]:
    """The ids that pass the list's filters: in order, or for `mine` the latest first."""
    dataset = session.dataset
    in_film = (n for n in dataset.order if film in ("", dataset.instance(n).film))
    ids = sorted(n for n in in_film if session.matches(labeller, n, show))
    if show == "mine":
        ids.sort(key=lambda n: -dataset.labels(n)[session.key(labeller)].time)
    return ids


def row(session: ReviewSession, labeller: str, number: int) -> dict[str, Any]:
    """What the list shows of a person."""
    instance = session.dataset.instance(number)
    return {
        "id": number,
        "state": session.dataset.state(number),
        "image": instance.image,
        "box": thumbnail_box(instance),
        "joints": _known_joints(session.dataset, session.key(labeller), number),
    }
