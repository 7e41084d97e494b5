"""The figures that `flicker eval` reports."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from flicker.datasets import Dataset
from flicker.datasets.predictions import Predictions, ScoredPoses
from flicker.detection import Place
from flicker.estimation.estimator import PoseEstimator
from flicker.evaluation.average_precision import similarity
from flicker.evaluation.metrics import (
    RADII,
    Comparison,
    calibration_error,
    drawn_shares,
    joint_groups,
    limbs,
)
from flicker.evaluation.predictors import Answers
from flicker.pictures import read_picture
from flicker.poses import Array
from flicker.skeleton import SHOULDERS, UPPER_BODY, WRISTS


def compare(dataset: Dataset, predicted: Array, *, swap: bool) -> Comparison:
    """Compare predictions with a dataset's labels, leaving out unreviewed joints."""
    comparison = Comparison.of(predicted, dataset.joints, swap=swap)
    for row, person in enumerate(dataset.people):
        comparison.distances[row, list(person.unreviewed)] = np.nan
    return comparison


def similarities(dataset: Dataset, predicted: Array) -> Array:
    """Each person's OKS over their reviewed joints; NaN if none of those is visible."""
    values = np.full(len(dataset.people), np.nan)
    for row, person in enumerate(dataset.people):
        if not np.isnan(labels := person.reviewed_joints).all():
            values[row] = similarity(predicted[[row]], labels, person.region, dataset.skeleton)[0]
    return values


def score(dataset: Dataset, answers: Answers, *, swap: bool = True) -> dict[str, Any]:
    """Accuracies in percent. The answers must have the dataset's skeleton.

    A joint is left out if nobody has an answer for it. One beyond the upper body is also left out
    if nobody has a label for it, as with FLIC's knees.

    Args:
        swap: Follow the MODEC paper's protocol, which forgives mistaking front for back.
    """
    labels, skeleton = dataset.joints, dataset.skeleton
    comparison = compare(dataset, answers.joints, swap=swap)
    given = np.isfinite(answers.joints.sum(-1))
    labelled = np.isfinite(labels[..., 0]).sum(0) > 0
    labelled[: len(UPPER_BODY)] = True
    known = labelled & (given.any(0) | ~given.any())
    oks = similarities(dataset, answers.joints)
    oks = oks[~np.isnan(oks)]

    def figures(joints: list[int]) -> dict[str, Any]:
        curve = comparison.curve(joints).tolist()
        return {
            "accuracy": dict(zip(RADII.tolist(), curve, strict=True)),
            "auc": comparison.auc(joints),
        }

    report: dict[str, Any] = {
        "people": len(labels),
        "answered": int(given.any(1).sum()),
        "sides_swapped": swap,
        "groups": {
            name: figures(js) for name, js in joint_groups(skeleton).items() if known[js].any()
        },
        "joints": {name: figures([j]) for j, name in enumerate(skeleton.names) if known[j]},
        "pcp": {
            name: comparison.pcp(limb)
            for name, limb in limbs(skeleton).items()
            if labelled[limb.far].any()
        },
        "oks": float(oks.mean()) if len(oks) else np.nan,
        "own_sides": _own_sides(dataset, answers.joints),
    }
    if answers.confidence is not None:
        strict = compare(dataset, answers.joints, swap=False).errors
        report["calibration_error"] = calibration_error(answers.confidence, strict)
        report["drawn_wrists"] = _drawn_wrists(dataset, answers.confidence, strict)
    if answers.seconds is not None and given.any():
        report["ms_per_person"] = 1000 * float(np.nanmean(answers.seconds))
    return report


def _drawn_wrists(dataset: Dataset, confidence: Array, errors: Array) -> dict[str, float]:
    """`drawn_shares` of the wrists, without those whose label is unknown or unreviewed."""
    counted = np.array(
        [[wrist not in (*p.unknown, *p.unreviewed) for wrist in WRISTS] for p in dataset.people]
    )
    return drawn_shares(confidence[:, WRISTS][counted], errors[:, WRISTS][counted])


def _own_sides(dataset: Dataset, predicted: Array) -> dict[str, float]:
    """How often left and right are correct: swapping the shoulders would increase their error."""
    reviewed = [set(SHOULDERS).isdisjoint(person.unreviewed) for person in dataset.people]
    ours, true = (joints[reviewed][:, SHOULDERS] for joints in (predicted, dataset.joints))
    named, exchanged = (np.linalg.norm(ours - t, axis=-1).sum(1) for t in (true, true[:, ::-1]))
    right, back = named < exchanged, true[:, 0, 0] < true[:, 1, 0]
    views = {"all": np.ones_like(back), "front": ~back, "back": back}
    shares = {name: 100 * right[v].mean() if v.any() else np.nan for name, v in views.items()}
    return {name: float(share) for name, share in shares.items()} | {"back_views": int(back.sum())}


def answered_poses(dataset: Dataset, answers: Answers) -> dict[Path, ScoredPoses]:
    """The answers by picture, each scored by its mean confidence."""
    given = np.isfinite(answers.joints.sum(-1)).any(1)
    scores = np.ones(len(given)) if answers.confidence is None else answers.confidence.mean(1)
    rows = {picture: np.array(r)[given[r]] for picture, r in dataset.by_picture().items()}
    return {picture: ScoredPoses(answers.joints[r], scores[r]) for picture, r in rows.items()}


def submitted_poses(predictions: Predictions) -> dict[Path, ScoredPoses]:
    """A COCO results file's poses as pycocotools reads them, with (0, 0, 0) joints at (0, 0)."""
    return {
        picture: ScoredPoses(np.nan_to_num(joints), scores)
        for picture, (joints, scores) in predictions.by_picture.items()
    }


def detected_poses(
    estimator: PoseEstimator, answers: Answers, pictures: Iterable[Path]
) -> dict[Path, ScoredPoses]:
    """Everyone whom a model finds, scored by detection score times mean confidence."""
    found = {}
    for path in pictures:
        if (poses := answers.found.get(path)) is None:
            poses = estimator.find_in(read_picture(path), Place(path))
        found[path] = ScoredPoses(poses.joints, poses.score * poses.confidence.mean(1))
    return found


def false_people(estimator: PoseEstimator, pictures: Sequence[Path]) -> float:
    """The mean number of people that the detector finds in pictures without any."""
    return float(
        np.mean([len(estimator.find_in(read_picture(path), Place(path))) for path in pictures])
    )
