"""Fitting the regression of hips and eyes, the confidences and the visibilities."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from flicker.armlets.refinement import own_sides
from flicker.datasets import Person
from flicker.estimation.clip import Clip
from flicker.estimation.parser import PersonParser
from flicker.evaluation.metrics import diagonals
from flicker.features.crop import Crop, Grid
from flicker.modec.arms import as_frontal
from flicker.modec.decoding import Estimate
from flicker.modec.readout import (
    MARGIN,
    REGRESSED,
    Readout,
    confidence_inputs,
    regression_inputs,
    visibility_inputs,
)
from flicker.poses import N_JOINTS, Array
from flicker.training.threads import in_threads
from flicker.training.views import views

_RIDGE, _VIEWS = 0.3, 4
#: Visibility decides rather than scales: its logit is steepened by this much, so that the
#: confidences of joints that show stay calibrated.
_STEEPNESS = 2.5
#: To show a joint that is beyond the picture's edge counts as this many mistakes.
_CUT_OFF_WEIGHT = 10.0


def fit_logistic(
    inputs: Array,
    truths: Array,
    c: float = 1.0,
    *,
    standardise: bool = True,
    weights: Array | None = None,
) -> Array:
    """The weights of a logistic regression, with the bias last. One class gives a constant."""
    if truths.all() or not truths.any():
        odds = (truths.sum() + 1) / ((~truths).sum() + 1)
        return np.append(np.zeros(inputs.shape[1]), np.log(odds))
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-6 if standardise else 1.0
    fitted = LogisticRegression(C=c, max_iter=1000).fit((inputs - mean) / spread, truths, weights)
    slopes = fitted.coef_[0] / spread
    return np.append(slopes, fitted.intercept_[0] - slopes @ mean)


def fit_readout(
    parser: PersonParser, people: Sequence[Person], seed: int, progress: bool
) -> Readout:
    """Fit on held-out people. Without a verifier, a hidden joint counts as a miss."""
    model, grid = parser.model, parser.model.grid

    def examine(person: Person) -> list[tuple[Estimate, Crop, Array | None, Array, Array, Array]]:
        rows, unknown = [], np.isin(range(N_JOINTS), person.unknown)
        for picture, torso in views(person, _VIEWS, seed):
            clip = Clip.still(picture)
            parse = parser.estimate(clip, 0, parser.cut(clip, 0, torso))
            labels, known = (
                own_sides(each, parse.from_behind) for each in (person.joints, ~unknown)
            )
            rows.append(
                (
                    parse.estimate,
                    parse.patch.crop,
                    parse.patch.verdict,
                    clip.picture(0).shown,
                    labels,
                    known,
                )
            )
        return rows

    scored = [person for person in people if person.scored]
    rows = [row for rows in in_threads(examine, scored, "confidence", progress) for row in rows]
    estimates, crops, verdicts, *others = zip(*rows, strict=True)
    shown, labels, known = map(np.stack, others)
    shows = np.asarray(((labels >= shown[:, :1]) & (labels <= shown[:, 1:])).all(2))
    labels = np.stack([crop.to_cells(pose) for crop, pose in zip(crops, labels, strict=True)])
    regression = (
        _fit_regression(estimates, labels, grid) if np.isnan(estimates[0].joints).any() else None
    )
    readout = Readout(regression, np.zeros((N_JOINTS, 1)))

    joints = np.stack([readout.complete(found.joints, grid) for found in estimates])
    right = shows & (np.linalg.norm(joints - labels, axis=-1) <= 0.2 * diagonals(labels)[:, None])
    features = [found.features for found in estimates]
    inputs = np.stack(
        [
            confidence_inputs(*each, grid)
            for each in zip(features, joints, crops, shown, strict=True)
        ]
    )
    known &= inputs[..., MARGIN] > 0
    if not model.verifies:
        return replace(readout, confidence=_fit_each_joint(inputs, right, known))
    weights = known * np.where(~shows & ~np.isnan(labels[..., 0]), _CUT_OFF_WEIGHT, 1)
    visibility = _fit_each_joint(
        np.stack(list(map(visibility_inputs, inputs, verdicts))), shows, weights
    )
    confidence = _fit_each_joint(inputs, right, known & shows)
    return replace(readout, confidence=confidence, visibility=_STEEPNESS * visibility)


def _fit_each_joint(inputs: Array, truths: Array, weights: Array) -> Array:
    """A logistic for each joint, from N x 11 x inputs that end in a 1."""
    return np.stack(
        [
            fit_logistic(inputs[rows, j, :-1], truths[rows, j], c=0.1, weights=weights[rows, j])
            for j, rows in enumerate(weights.T > 0)
        ]
    )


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
