"""Fitting how MODEC's parses and the armlets combine, on held-out people."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax

from flicker.armlets.activations import PART_SPAN
from flicker.armlets.features import from_fine
from flicker.armlets.model import JOINTS, Armlets
from flicker.armlets.placing import (
    PLACING_TERMS,
    WEIGHING_TERMS,
    Combination,
    place_arm,
    posteriors,
)
from flicker.armlets.proposals import Trial, facing_score, try_parts
from flicker.armlets.refinement import arms_of
from flicker.datasets import Person
from flicker.modec.arms import as_frontal, seen_from_behind
from flicker.modec.decoding import RADIUS
from flicker.poses import Array
from flicker.skeleton import LEFT_ARM, RIGHT_ARM
from flicker.training.armlets.recipe import Recipe
from flicker.training.threads import in_threads
from flicker.training.views import observe

_VIEWS = 2
#: Against MODEC alone, the armlets may lose at most `_MAX_LOSS` of accuracy at any radius, and must
#: gain `_MIN_GAIN` on average over the radii.
_MAX_LOSS, _MIN_GAIN = 0.0005, 0.001
#: The standard deviation of the Gaussian reward around a label, in cells: for fitting the
#: posteriors, and for fitting the proposals' weights.
_PLACE_SPREAD, _RIGHT_SPREAD = 0.45, 1.0

Chosen = TypeVar("Chosen", bound=Combination)


class Case(NamedTuple):
    """One arm, with the true front or back view: its trial, MODEC's estimate, and its labels."""

    trial: Trial
    own: Array
    own_features: Array
    true: Array


def collect_cases(
    armlets: Armlets, recipe: Recipe, people: Sequence[Person], seed: int, progress: bool
) -> tuple[list[Case], Array]:
    """The cases, and for each view its `facing_score` and whether it is a back view."""
    model, grid, blind = recipe.model, recipe.model.grid, recipe.settings.blind

    def examine(person: Person) -> list[tuple[list[Case], tuple[float, bool]]]:
        rows = []
        for seen in observe(person, grid, _VIEWS, seed, model.cut):
            parsed = model.decode(seen.patch, model.cascade)
            maps, turned = (
                model.arm_maps(seen.patch),
                blind and seen_from_behind(seen.joints),
            )
            score, ways = facing_score(armlets.roots, maps, parsed, grid)
            owns = arms_of(parsed.joints, grid, turned)
            trues = arms_of(as_frontal(seen.joints) if blind else seen.joints, grid, turned)
            features_of = parsed.features[[LEFT_ARM, RIGHT_ARM]]
            cases = [
                Case(
                    try_parts(armlets, maps.fine[side ^ turned], arm),
                    owns[side],
                    features_of[side],
                    trues[side],
                )
                for side, arm in enumerate(ways[turned])
            ]
            rows.append((cases, (score, turned)))
        return rows

    rows = [row for rows in in_threads(examine, people, "combination", progress) for row in rows]
    return [case for cases, _ in rows for case in cases], np.array([facing for _, facing in rows])


def fit_combination(cases: Sequence[Case]) -> Combination:
    """Fit the posteriors, and then the proposals' weights, by likelihood. The shares are 0."""
    placing = np.stack([_fit_placing(cases, joint) for joint in range(JOINTS)])
    return Combination(placing, _fit_weighing(cases, placing), np.zeros(JOINTS))


def with_best_shares(combination: Chosen, cases: Sequence[Case], recipe: Recipe) -> Chosen:
    """Choose each joint's weight for MODEC: the most accurate one that loses at no radius."""
    settings, grid = recipe.settings, recipe.model.grid
    radii = RADIUS * grid.torso_cells * np.array([0.25, 0.5, 1])[:, None, None]

    def accuracy(share: float) -> Array:
        """Radii x joints: the fraction of joints within each radius, with a soft threshold."""
        tried = replace(combination, shares=np.full(JOINTS, share))
        misses = [place_arm(c.trial, c.own, c.own_features, tried, grid)[0] - c.true for c in cases]
        return np.asarray(expit(10 * (1 - np.linalg.norm(misses, axis=-1) / radii)).mean(1))

    shares = np.array(settings.shares)
    found = np.stack([accuracy(share) for share in shares])
    gains = found - found[-1]  # the last share leaves the joint to MODEC
    merits = np.where(gains.min(1) >= -_MAX_LOSS, gains.mean(1), -np.inf)
    merits[-1] = _MIN_GAIN
    return replace(combination, shares=shares[merits.argmax(0)])


def fit_choice(terms: Array, rewards: Array) -> Array:
    """Weights for a softmax over K options, that maximise the log of the expected reward.

    Args:
        terms: N x K x F.
        rewards: N x K from 0 to 1; NaN where there is no such option.
    """
    absent, rewards = np.where(np.isnan(rewards), -np.inf, 0), np.nan_to_num(rewards) + 1e-3

    def loss(weights: Array) -> tuple[float, Array]:
        probabilities = np.exp(log_softmax(terms @ weights + absent, axis=1))
        expected = (probabilities * rewards).sum(1, keepdims=True)
        slope = np.einsum("nk,nkf->f", probabilities * (1 - rewards / expected), terms)
        return float(weights @ weights / 2 - np.log(expected).sum()), slope + weights

    return np.asarray(minimize(loss, np.zeros(terms.shape[2]), jac=True, method="L-BFGS-B").x)


def _nearness(case: Case, spread: float) -> Array:
    """A Gaussian around the label, on each proposal's windows: K x 3 x span x span."""
    places = from_fine(case.trial.origins[..., None] + np.arange(PART_SPAN))
    x, y = np.exp(-(((places - case.true[..., None]) / spread) ** 2) / 2).transpose(2, 0, 1, 3)
    return np.asarray(y[..., :, None] * x[..., None, :])


def _fit_placing(cases: Sequence[Case], joint: int) -> Array:
    """Fit a joint's posterior weights on each arm's first proposal whose window holds the label."""
    terms, rewards = [np.zeros((PART_SPAN**2, PLACING_TERMS))], [np.zeros(PART_SPAN**2)]
    for case in cases:
        near = _nearness(case, _PLACE_SPREAD)[:, joint].reshape(-1, PART_SPAN**2)
        for row in np.flatnonzero(near.max(1) > 0.5)[:1]:
            terms.append(case.trial.placing[:, row, joint].reshape(PLACING_TERMS, -1).T)
            rewards.append(near[row])
    return fit_choice(np.stack(terms), np.stack(rewards))


def _fit_weighing(cases: Sequence[Case], placing: Array) -> Array:
    """Fit the proposals' weights. The reward is the elbow's and wrist's posterior at the labels."""
    widest = max(len(case.trial.armlets) for case in cases)
    terms, rewards = (
        np.zeros((len(cases), widest, WEIGHING_TERMS)),
        np.full((len(cases), widest), np.nan),
    )
    for row, case in enumerate(cases):
        probabilities, found = posteriors(case.trial, placing)
        hits = (probabilities * _nearness(case, _RIGHT_SPREAD)).sum((2, 3))
        terms[row, : len(found)], rewards[row, : len(found)] = (
            found,
            hits[:, 1:].mean(1) * hits[:, 2] ** 0.5,
        )
    return fit_choice(terms, rewards)
