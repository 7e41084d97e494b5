"""Predicting the joints of a dataset's people with a model, a file or a baseline.

The dataset must already have the skeleton of what predicts: see `Dataset.with_skeleton`.
"""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
from tqdm import tqdm

from flicker.armlets import alone
from flicker.datasets import Dataset, Split
from flicker.datasets.predictions import Predictions
from flicker.detection import Place
from flicker.errors import FlickerError
from flicker.estimation.estimator import PoseEstimator
from flicker.estimation.model_file import ArmletModel
from flicker.estimation.parsers.hog import HogModel
from flicker.evaluation.detection import match
from flicker.features.pyramid import Pyramid
from flicker.modec.arms import chain_joints
from flicker.pictures import read_picture
from flicker.poses import Array, Poses, box_centre, box_height, torso_of


@dataclass(eq=False)
class Answers:
    """The predictions for a dataset's N people.

    Attributes:
        joints: N x J x 2; NaN where there is no prediction.
        confidence: N x J, if the method has any.
        seconds: N, the processor time from a torso to a pose, if measured.
        found: Everyone whom a detector found, by picture.
    """

    joints: Array
    confidence: Array | None = None
    seconds: Array | None = None
    found: Mapping[Path, Poses] = field(default_factory=dict)

    @classmethod
    def none(cls, dataset: Dataset) -> Answers:
        """Answers in which every joint is NaN."""
        return cls(np.full((len(dataset.people), len(dataset.skeleton), 2), np.nan))


def _pictures(dataset: Dataset, progress: bool) -> Iterator[tuple[Array, list[int]]]:
    groups = dataset.by_picture().items()
    for path, rows in tqdm(groups, unit="picture", leave=False, disable=None if progress else True):
        if not path.exists():
            raise FlickerError(f"{path}: no such picture; name its folder with --images")
        yield read_picture(path), rows


def by_model(
    dataset: Dataset, estimator: PoseEstimator, *, detect: bool, progress: bool
) -> Answers:
    """A model's answers for the given torsos, or for the detections that match the people."""
    joints, labels, torsos = Answers.none(dataset).joints, dataset.joints, dataset.torsos
    confidence, seconds = np.zeros(joints.shape[:2]), np.full(len(joints), np.nan)
    everyone: dict[Path, Poses] = {}
    estimator.warm_up()
    for picture, rows in _pictures(dataset, progress):
        if detect:
            began = time.thread_time()
            path = dataset.people[rows[0]].picture
            found = everyone[path] = estimator.find_in(picture, Place(path))
            matches, spent = match(labels[rows], found.torso), time.thread_time() - began
            met, matches = np.array(rows)[matches >= 0], matches[matches >= 0]
            joints[met], confidence[met] = found.joints[matches], found.confidence[matches]
            seconds[met] = spent / max(len(found), 1)
            continue
        for row in rows:
            began = time.thread_time()
            poses = estimator(picture, torsos[[row]])
            seconds[row] = time.thread_time() - began
            joints[row], confidence[row] = poses.joints[0], poses.confidence[0]
    return Answers(joints, confidence, seconds, everyone)


def swept_people(
    dataset: Dataset, model: ArmletModel, *, progress: bool
) -> Iterator[tuple[int, list[alone.Sweep]]]:
    """Each person's position in the dataset, and the maps that armlets alone search."""
    torsos = dataset.torsos
    for picture, rows in _pictures(dataset, progress):
        for person, row in enumerate(rows):
            describe = partial(model.arm_maps_at, Pyramid.of(picture))
            yield row, alone.sweeps(describe, torsos[rows], person, model.grid)


def by_armlets(
    dataset: Dataset, model: ArmletModel, stage: alone.Stage, *, progress: bool
) -> Answers:
    """The arms that a model's armlets find for the given torsos, without MODEC."""
    answers, armlets = Answers.none(dataset), model.refiner.armlets
    for row, swept in swept_people(dataset, model, progress=progress):
        arms = [alone.candidates(armlets, swept, side, model.grid) for side in (0, 1)]
        answers.joints[row] = alone.predict(arms, stage)
    return answers


def from_file(predictions: Predictions, dataset: Dataset) -> Answers:
    """A file's answers for the dataset's people. COCO results are matched to them by torso."""
    answers, labels = Answers.none(dataset), dataset.joints
    for row, person in enumerate(dataset.people):
        answers.joints[row] = predictions.by_person.get(person.id, np.nan)
    for picture, rows in dataset.by_picture().items():
        if picture in predictions.by_picture:
            poses = predictions.by_picture[picture].joints
            matches = match(labels[rows], torso_of(poses))
            answers.joints[np.array(rows)[matches >= 0]] = poses[matches[matches >= 0]]
    return answers


def mean_pose(everyone: Dataset, dataset: Dataset) -> Answers:
    """The paper's first baseline: the training people's mean pose, laid over each torso."""
    train = everyone.part(Split.TRAIN, Split.VALIDATION).scored()
    if not train.people:
        raise FlickerError(f"{everyone.path}: has no training people to take a mean pose from")

    def frames(part: Dataset) -> tuple[Array, Array]:
        return box_centre(part.torsos)[:, None], box_height(part.torsos)[:, None, None]

    centres, heights = frames(train)
    mean = np.ma.masked_invalid((train.joints - centres) / heights).mean(0).filled(np.nan)
    centres, heights = frames(dataset)
    return Answers(centres + heights * mean)


def mean_cluster(dataset: Dataset, model: HogModel, *, progress: bool) -> Answers:
    """The paper's second baseline: on each side, the mean pose of the mode that an SVM picks."""
    answers, means = Answers.none(dataset), model.modec.shapes.means
    for picture, rows in _pictures(dataset, progress):
        for row in rows:
            crop = model.grid.around(dataset.people[row].torso)
            sides = model.cut(Pyramid.of(picture), crop).sides
            modes = [model.classifier(maps).argmax() for maps in sides]
            parsed = chain_joints(means[modes[0]], means[modes[1]], model.grid)
            answers.joints[row] = crop.to_pixels(model.readout.complete(parsed, model.grid))
    return answers
