"""Object keypoint similarity and average precision as COCO defines them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from flicker.datasets.dataset import Dataset, Person, Region
from flicker.datasets.predictions import ScoredPoses
from flicker.evaluation.metrics import joint_kind
from flicker.poses import Array
from flicker.skeleton import Skeleton

#: COCO's sigma for each kind of joint: how much labellers disagree, relative to a person's size.
_SIGMAS = {"nose": 0.026, "eye": 0.025, "ear": 0.035, "shoulder": 0.079, "elbow": 0.072}
_SIGMAS |= {"wrist": 0.062, "hip": 0.107, "knee": 0.087, "ankle": 0.089}
#: For a joint that COCO doesn't have: the median of its sigmas.
_OTHER_SIGMA = 0.072
_THRESHOLDS, _RECALLS = np.linspace(0.5, 0.95, 10), np.linspace(0, 1, 101)
_MAX_POSES = 20


@cache
def _sigmas(skeleton: Skeleton) -> Array:
    return np.array([_SIGMAS.get(joint_kind(name), _OTHER_SIGMA) for name in skeleton.names])


def similarity(poses: Array, labels: Array, region: Region, skeleton: Skeleton) -> Array:
    """The OKS of poses (K x J x 2) to one person's labels (J x 2). A NaN joint scores 0.

    If no joint is labelled, distances are measured from the person's box, tripled in size.
    """
    counted = ~np.isnan(labels[:, 0])
    if counted.any():
        offsets = poses - labels
    else:
        low, high = region.box[:2], region.box[2:]
        offsets, counted = poses - np.clip(poses, 2 * low - high, 2 * high - low), ~counted
    spread = 2 * (2 * _sigmas(skeleton)) ** 2 * (region.area + np.spacing(1))
    return np.asarray(np.nan_to_num(np.exp(-(offsets**2).sum(-1) / spread))[:, counted].mean(1))


def average_precision(
    dataset: Dataset, found: Mapping[Path, ScoredPoses], counted: Sequence[Person]
) -> dict[str, float]:
    """AP over the thresholds 0.5 to 0.95, AP at 0.5 and at 0.75, and average recall, in percent.

    Args:
        found: The predicted poses in each picture.
        counted: The people who must be found. A pose that matches anyone else, or one of the
            dataset's regions, is ignored.
    """
    rows = dataset.by_picture()
    wanted = {person for person in counted if not np.isnan(person.reviewed_joints).all()}
    order = {picture: number for number, picture in dataset.pictures.items()}
    no_joints = np.full((len(dataset.skeleton), 2), np.nan)
    nobody = ScoredPoses(np.empty((0, *no_joints.shape)), np.empty(0))
    scores, outcomes = [], []
    for picture in sorted({**rows, **dataset.splits}, key=lambda p: (order.get(p, 0), p)):
        poses = found.get(picture, nobody)
        best = np.argsort(-poses.scores, kind="stable")[:_MAX_POSES]
        people = [dataset.people[row] for row in rows.get(picture, ())]
        labels = [(p.reviewed_joints, p.region, p in wanted) for p in people]
        labels += [(no_joints, region, False) for region in dataset.regions.get(picture, ())]
        scores.append(poses.scores[best])
        outcomes.append(_outcomes(poses.joints[best], labels, dataset.skeleton))
    ranked = np.hstack(outcomes)[:, np.argsort(-np.concatenate(scores), kind="stable")]
    right, wrong = (np.cumsum(ranked == outcome, axis=1) for outcome in (1, -1))
    precisions = right / np.maximum(right + wrong, 1)
    precisions = np.maximum.accumulate(precisions[:, ::-1], axis=1)[:, ::-1]
    recalls = right / max(len(wanted), 1)
    areas = [
        100 * float(np.append(precision, 0)[recall.searchsorted(_RECALLS)].mean())
        for precision, recall in zip(precisions, recalls, strict=True)
    ]
    recalled = 100 * float(recalls.max(axis=1, initial=0).mean())
    return {"ap": float(np.mean(areas)), "ap50": areas[0], "ap75": areas[5], "ar": recalled}


def _outcomes(
    poses: Array, labels: Sequence[tuple[Array, Region, bool]], skeleton: Skeleton
) -> Array:
    """Match one picture's poses to its labels greedily, as pycocotools does.

    Args:
        poses: K x J x 2, highest score first.
        labels: Each label's joints, its region, and whether it must be found.

    Returns:
        Thresholds x K: 1 for a true positive, -1 for a false one, and 0 for an ignored pose.
    """
    outcomes = np.full((len(_THRESHOLDS), len(poses)), -1)
    if not labels:
        return outcomes
    similarities = np.stack(
        [similarity(poses, joints, region, skeleton) for joints, region, _ in labels], 1
    )
    counts = np.array([counted for _, _, counted in labels])
    crowds = np.array([region.crowd for _, region, _ in labels])
    free = np.ones((len(_THRESHOLDS), len(labels)), bool)
    for pose, values in enumerate(similarities):
        # Adding `counts` prefers any label that must be found to an ignored one.
        preference = np.where(free & (values >= _THRESHOLDS[:, None]), values + counts, 0)
        levels = np.flatnonzero(preference.any(1))
        # Of equally similar labels, pycocotools takes the last.
        taken = len(labels) - 1 - preference[levels, ::-1].argmax(1)
        outcomes[levels, pose], free[levels, taken] = counts[taken], crowds[taken]
    return outcomes
