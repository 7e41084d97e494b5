"""The parts' logistics (Eq. 5) and the rescoring (section 6.2), fitted on held-out people."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np
from sklearn.svm import LinearSVC

from flicker.armlets.alone import candidates, sweeps
from flicker.armlets.model import JOINTS, Armlets, distances, normalised
from flicker.datasets import Person
from flicker.features.pyramid import Pyramid
from flicker.pictures import read_picture
from flicker.poses import Array, box_height, torso_of
from flicker.skeleton import LEFT_ARM, RIGHT_ARM
from flicker.training.armlets.detectors import part_offsets, part_scores
from flicker.training.armlets.examples import ArmExamples
from flicker.training.armlets.recipe import Recipe
from flicker.training.pose.readout import fit_logistic
from flicker.training.threads import in_threads

#: Scales each armlet's deviation from the shared weights. It is small, since most armlets have few
#: held-out arms.
_OWN_WEIGHT = 0.1
#: An activation is a true positive if its joints' mean error is below this, in torso heights.
_MAX_ERROR = 0.2
#: The number of positions that are sampled around each joint.
_POSITIONS = 24


def fit_per_armlet(inputs: Array, armlets: Array, truths: Array, count: int, *, svm: bool) -> Array:
    """Each armlet's logistic regression, bias last. With `svm`, a linear SVM with Platt scaling."""
    mean, spread = inputs.mean(0), inputs.std(0) + 1e-6
    shared = np.column_stack([(inputs - mean) / spread, np.ones(len(inputs))])
    own = _OWN_WEIGHT * np.eye(count)[armlets][:, :, None] * shared[:, None]
    design = np.hstack([shared, own.reshape(len(inputs), -1)])
    if svm and truths.any() and not truths.all():
        direction = LinearSVC(C=0.1, fit_intercept=False, dual=False).fit(design, truths).coef_[0]
        slope, bias = fit_logistic(design @ direction[:, None], truths)
        fitted = slope * direction
    else:
        *fitted, bias = fit_logistic(design, truths, standardise=False)
    weights = np.reshape(fitted, (count + 1, -1))
    weights = weights[0] + _OWN_WEIGHT * weights[1:]
    slopes = weights[:, :-1] / spread
    return np.column_stack([slopes, weights[:, -1] + bias - slopes @ mean])


def fit_logistics(parts: Array, seeds: Array, held_out: ArmExamples, seed: int) -> Array:
    """Each part filter's gamma and delta, which predict being within a fine cell of the joint."""
    armlets = distances(normalised(held_out.points), seeds).argmin(1)
    near, rng, fitted = np.hypot(*part_offsets().T) <= 1, np.random.default_rng(seed), []
    for joint in range(JOINTS):
        scores = np.stack(
            [
                part_scores(held_out.parts, JOINTS * row + joint, parts[armlet, joint]).ravel()
                for row, armlet in enumerate(armlets)
            ]
        )
        rows = np.arange(len(scores)).repeat(_POSITIONS)
        places = rng.integers(len(near), size=len(rows))
        inputs = scores[rows, places, None].astype(np.float64)
        fitted.append(fit_per_armlet(inputs, armlets[rows], near[places], len(seeds), svm=False))
    return np.stack(fitted, axis=1)


def fit_rescoring(
    armlets: Armlets, recipe: Recipe, people: Sequence[Person], progress: bool
) -> Array:
    """Fit the weights that classify an activation as true or false from its four scores."""

    def activations(person: Person) -> list[tuple[Array, Array, Array]]:
        picture, grid = Pyramid.of(read_picture(person.picture)), recipe.model.grid
        swept = sweeps(partial(recipe.model.arm_maps_at, picture), person.torso[None], 0, grid)
        rows = []
        for side, arm in enumerate((LEFT_ARM, RIGHT_ARM)):
            found = candidates(armlets, swept, side, grid)
            misses = np.linalg.norm(found.means - person.joints[arm], axis=-1).mean(1)
            rows.append(
                (
                    found.scores,
                    found.armlets,
                    misses < _MAX_ERROR * box_height(torso_of(person.joints)),
                )
            )
        return rows

    rows = [row for rows in in_threads(activations, people, "rescoring", progress) for row in rows]
    scores, numbers, truths = map(np.concatenate, zip(*rows, strict=True))
    return fit_per_armlet(scores, numbers, truths, len(armlets.roots), svm=True)
