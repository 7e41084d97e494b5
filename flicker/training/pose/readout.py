"""Fitting the regression of hips and eyes, the confidences and the visibilities."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

from flicker.datasets import Person
from flicker.estimation.parsers.upper_body import Refiner, UnverifiedParser, UpperBodyModec
from flicker.estimation.readout import (
    MARGIN,
    REGRESSED,
    Readout,
    RegressingReadout,
    VisibilityReadout,
    confidence_inputs,
    regression_inputs,
    visibility_inputs,
)
from flicker.evaluation.metrics import diagonals
from flicker.features.crop import Crop, Grid
from flicker.features.pyramid import Pyramid
from flicker.modec.arms import as_frontal, swap_sides_if
from flicker.modec.decoding import Estimate
from flicker.poses import Array, Torso
from flicker.training.threads import in_threads
from flicker.training.views import views

_RIDGE, _VIEWS = 0.3, 4
#: The visibility logit is multiplied by this, so that its sigmoid is near 0 or 1 and the
#: confidences of visible joints stay calibrated.
_STEEPNESS = 2.5
#: The sample weight, in the visibility fit, of a joint that lies outside the picture.
_CUT_OFF_WEIGHT = 10.0


def fit_logistic(
    inputs: Array,
    truths: Array,
    c: float = 1.0,
    *,
    standardise: bool = True,
    weights: Array | None = None,
) -> Array:
    """A logistic regression's weights, bias last. With only one class, it predicts a constant."""
    if truths.all() or not truths.any():
        odds = (truths.sum() + 1) / ((~truths).sum() + 1)
        return np.append(np.zeros(inputs.shape[1]), np.log(odds))
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-6 if standardise else 1.0
    fitted = LogisticRegression(C=c, max_iter=1000).fit((inputs - mean) / spread, truths, weights)
    slopes = fitted.coef_[0] / spread
    return np.append(slopes, fitted.intercept_[0] - slopes @ mean)


class Examined(NamedTuple):
    """A parser's estimate in a crop, with the logits for `visibility_inputs` if it has any."""

    estimate: Estimate
    crop: Crop
    shows: Array = np.empty(0)
    away: float = 0.0


class Views(NamedTuple):
    """N views of held-out people. For a back view, the labels' sides are swapped as the estimate's.

    Attributes:
        shown: N x 2 x 2, the edges of each picture.
        labels: N x J x 2, in the cells of each crop.
        shows, known: N x J, whether each joint is labelled inside the picture, and whether its
            visibility is known at all.
    """

    examined: Sequence[Examined]
    shown: Array
    labels: Array
    shows: Array
    known: Array

    def inputs_and_hits(self, joints: Array, grid: Grid) -> tuple[Array, Array, Array]:
        """For these joints: their `confidence_inputs`, which are correct, and which to fit on."""
        rows = zip(self.examined, joints, self.shown, strict=True)
        inputs = np.stack(
            [confidence_inputs(e.estimate.features, j, e.crop, shown, grid) for e, j, shown in rows]
        )
        near = (
            np.linalg.norm(joints - self.labels, axis=-1) <= 0.2 * diagonals(self.labels)[:, None]
        )
        return inputs, self.shows & near, self.known & (inputs[..., MARGIN] > 0)

    @property
    def joints(self) -> Array:
        """The estimates' joints, N x J x 2."""
        return np.stack([each.estimate.joints for each in self.examined])


def unverified_estimates(
    model: UpperBodyModec[Any], refiner: Refiner | None
) -> Callable[[Pyramid, Torso], Examined]:
    """The `estimate` argument of `examine` for a model without a verifier."""
    parser = UnverifiedParser(model, model.cascade, refiner, Readout(np.zeros((1, 1))))

    def estimate(picture: Pyramid, torso: Torso) -> Examined:
        patch, found, _ = parser.estimate(picture, torso)
        return Examined(found, patch.crop)

    return estimate


def examine(
    estimate: Callable[[Pyramid, Torso], Examined],
    people: Sequence[Person],
    seed: int,
    progress: bool,
    each: int = _VIEWS,
) -> Views:
    """Run a parser on `each` views of every held-out person who can be scored."""

    def seen(person: Person) -> list[tuple[Examined, Array, Array, Array, Array]]:
        rows, known = [], ~np.isin(range(len(person.joints)), person.unknown)
        for pixels, torso in views(person, each, seed):
            found = estimate(picture := Pyramid.of(pixels), torso)
            turned, shown = found.estimate.from_behind, picture.shown
            labels = swap_sides_if(turned, person.joints)
            shows = ((labels >= shown[0]) & (labels <= shown[1])).all(1)
            rows.append(
                (found, shown, found.crop.to_cells(labels), shows, swap_sides_if(turned, known))
            )
        return rows

    scored = [person for person in people if person.scored]
    rows = [row for rows in in_threads(seen, scored, "confidence", progress) for row in rows]
    examined, *columns = zip(*rows, strict=True)
    return Views(examined, *map(np.stack, columns))


def fit_readout(seen: Views, grid: Grid) -> Readout:
    """Fit confidences for a model without visibility outputs. Hidden joints count as misses."""
    return Readout(_fit_each_joint(*seen.inputs_and_hits(seen.joints, grid)))


def fit_regressing_readout(seen: Views, grid: Grid) -> RegressingReadout:
    """The regression of hips and eyes, and then confidences as in `fit_readout`."""
    regression = _fit_regression(seen.joints, seen.labels, grid)
    placing = RegressingReadout(np.zeros((1, 1)), regression)
    joints = np.stack([placing.complete(parsed, grid) for parsed in seen.joints])
    return RegressingReadout(_fit_each_joint(*seen.inputs_and_hits(joints, grid)), regression)


def fit_visibility_readout(
    seen: Views, grid: Grid, strict: Sequence[int] = ()
) -> VisibilityReadout:
    """Fit confidences on the visible joints, and a second regression for visibility.

    Args:
        strict: The joints whose second regression is of being both visible and right. They are
            then drawn only where they are more likely right than not.
    """
    inputs, right, counted = seen.inputs_and_hits(seen.joints, grid)
    cut_off = ~seen.shows & ~np.isnan(seen.labels[..., 0])
    rows = zip(inputs, seen.examined, strict=True)
    visibility = _fit_each_joint(
        np.stack([visibility_inputs(own, each.shows, each.away) for own, each in rows]),
        np.where(np.isin(range(right.shape[1]), strict), right, seen.shows),
        counted * np.where(cut_off, _CUT_OFF_WEIGHT, 1),
    )
    confidence = _fit_each_joint(inputs, right, counted & seen.shows)
    return VisibilityReadout(confidence, _STEEPNESS * visibility)


def _fit_each_joint(inputs: Array, truths: Array, weights: Array) -> Array:
    """A logistic regression for each joint, from N x J x inputs whose last column is 1."""
    return np.stack(
        [
            fit_logistic(inputs[rows, j, :-1], truths[rows, j], c=0.1, weights=weights[rows, j])
            for j, rows in enumerate(weights.T > 0)
        ]
    )


def _fit_regression(parsed: Array, labels: Array, grid: Grid) -> Array:
    inputs = np.stack([regression_inputs(joints, grid) for joints in parsed])
    frontal = np.stack([as_frontal(pose)[REGRESSED] for pose in labels])
    targets = ((frontal - grid.centre) / grid.torso_cells).reshape(len(labels), -1)
    ridge, columns = _RIDGE * np.eye(inputs.shape[1]), []
    for target in targets.T:
        known = ~np.isnan(target)
        rows = inputs[known]
        columns.append(np.linalg.solve(rows.T @ rows + ridge, rows.T @ target[known]))
    return np.stack(columns, axis=1)
