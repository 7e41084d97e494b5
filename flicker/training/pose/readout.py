"""Fitting the regression of hips and eyes, and the confidences."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from flicker.datasets import Person
from flicker.evaluation.metrics import diagonals
from flicker.features.crop import Grid
from flicker.features.learned import Channels
from flicker.modec.answer import Estimate
from flicker.modec.arms import as_frontal
from flicker.modec.readout import REGRESSED, Readout, confidence_inputs, regression_inputs, room
from flicker.poses import N_JOINTS, Array
from flicker.training.views import Sighting, in_threads, sightings

_RIDGE, _SIGHTINGS = 0.3, 3


def fit_logistic(
    inputs: Array, truths: Array, c: float = 1.0, *, standardise: bool = True
) -> Array:
    """The weights of a logistic regression, with the bias last. One class gives a constant."""
    if truths.all() or not truths.any():
        odds = (truths.sum() + 1) / ((~truths).sum() + 1)
        return np.append(np.zeros(inputs.shape[1]), np.log(odds))
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-6 if standardise else 1.0
    fitted = LogisticRegression(C=c, max_iter=1000).fit((inputs - mean) / spread, truths)
    weights = fitted.coef_[0] / spread
    return np.append(weights, fitted.intercept_[0] - weights @ mean)


def fit_readout(
    estimate: Callable[[Sighting], tuple[Estimate, Array]],
    people: Sequence[Person],
    grid: Grid,
    channels: Channels | None,
    seed: int,
    progress: bool,
) -> Readout:
    """Fit on held-out people. A joint without a label is taken for hidden, and so for a miss.

    Args:
        estimate: Gives a sighting's estimate, and its labels with the sides named likewise.
    """

    def examine(person: Person) -> list[tuple[Estimate, Array, Array]]:
        views = sightings(person, grid, _SIGHTINGS, seed, channels)
        return [(*estimate(seen), seen.patch.frame) for seen in views]

    scored = [person for person in people if person.scored]
    rows = [row for rows in in_threads(examine, scored, "confidence", progress) for row in rows]
    estimates = [row[0] for row in rows]
    labels, frames = (np.stack([row[column] for row in rows]) for column in (1, 2))
    regression = None if channels else _fit_regression(estimates, labels, grid)
    readout = Readout(regression, np.zeros((N_JOINTS, 1)))

    joints = np.stack([readout.complete(found.joints, grid) for found in estimates])
    right = np.linalg.norm(joints - labels, axis=-1) <= 0.2 * diagonals(labels)[:, None]
    inside = room(joints, frames[:, None], grid) >= 0
    right &= room(labels, frames[:, None], grid) >= 0
    inputs = np.stack(
        [
            confidence_inputs(found.cues, pose, frame, grid)
            for found, pose, frame in zip(estimates, joints, frames, strict=True)
        ]
    )
    weights = [
        fit_logistic(inputs[inside[:, j], j, :-1], right[inside[:, j], j], c=0.1)
        for j in range(N_JOINTS)
    ]
    return replace(readout, confidence=np.stack(weights))


def _fit_regression(estimates: Sequence[Estimate], labels: Array, grid: Grid) -> Array:
    inputs = np.stack([regression_inputs(found.joints, grid) for found in estimates])
    frontal = np.stack([as_frontal(pose)[REGRESSED] for pose in labels])
    targets = ((frontal - grid.centre) / grid.torso_cells).reshape(len(labels), -1)
    ridge, columns = _RIDGE * np.eye(inputs.shape[1]), []
    for target in targets.T:
        known = ~np.isnan(target)
        rows = inputs[known]
        columns.append(np.linalg.solve(rows.T @ rows + ridge, rows.T @ target[known]))
    return np.stack(columns, axis=1)
