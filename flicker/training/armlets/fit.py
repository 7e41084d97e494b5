"""The stages of fitting the armlets and the refinement for a trained MODEC."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from flicker.armlets.features import FEATURES
from flicker.armlets.model import JOINTS, Armlets, normalised
from flicker.armlets.placing import LocalCombination
from flicker.armlets.refinement import FacingRefiner, LocalRefiner
from flicker.datasets import Person
from flicker.estimation.parsers.channels import MarginalModec
from flicker.estimation.parsers.hog import HogModec
from flicker.modec.arms import seen_from_behind
from flicker.poses import Array
from flicker.training.armlets.calibration import fit_logistics, fit_rescoring
from flicker.training.armlets.combination import collect_cases, fit_combination, with_best_shares
from flicker.training.armlets.detectors import DetectorCosts, fit_parts, fit_roots
from flicker.training.armlets.examples import ArmExamples, usable_sides
from flicker.training.armlets.partition import Partition, partition
from flicker.training.armlets.recipe import ON_CHANNELS, ON_HOG, WINDOW, Recipe
from flicker.training.checkpoint import Checkpoint
from flicker.training.pose.readout import fit_logistic

_ARMLETS = 25
_MAX_RESCORED = 300
#: The inverse of each feature's regularisation, by its letter.
GAINS = {"L": 0.4, "G": 1.0, "S": 1.0, "C": 1.0}


def feature_gains(features: str, channels: int) -> Array:
    """The channels' gains for armlets that read only the features with these letters."""
    gains = np.zeros(channels, np.float32)
    for letter in features:
        gains[FEATURES[letter]] = GAINS[letter]
    return gains


def training_arms(
    recipe: Recipe, people: Sequence[Person], seed: int, progress: bool
) -> ArmExamples:
    """Views of as many of the people as fit in memory."""
    people = [person for person in people if usable_sides(person)]
    settings = recipe.settings
    behind = [seen_from_behind(person.joints) for person in people]
    each = np.where(behind, settings.back_views, settings.views)
    stride = 2 * int(each.sum()) // settings.max_arms + 1
    return ArmExamples.collect(people[::stride], recipe, each[::stride], seed, progress)


def partition_arms(arms: ArmExamples, seed: int) -> Partition:
    """Partition the arms' configurations into components, one for each armlet."""
    return partition(normalised(arms.points), _ARMLETS, np.random.default_rng(seed))


def fit_facing_refiner(
    model: HogModec,
    train: Sequence[Person],
    held_out: Sequence[Person],
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
) -> FacingRefiner:
    """Fit armlets on the papers' features. `held_out` is for the weights of their scores."""
    recipe, gains = Recipe(model, ON_HOG), partial(feature_gains, "LGSC")
    fit = partial(_fit_armlets, recipe, gains, train, held_out, seed, progress)
    armlets = checkpoint.record("armlets", Armlets, fit)
    cases, facings = collect_cases(armlets, recipe, held_out, seed, progress)
    combination = with_best_shares(fit_combination(cases), cases, recipe)
    return FacingRefiner(armlets, combination, fit_logistic(facings[:, :1], facings[:, 1] > 0))


def fit_local_refiner(
    model: MarginalModec[Any],
    train: Sequence[Person],
    held_out: Sequence[Person],
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
) -> LocalRefiner:
    """As `fit_facing_refiner`, on a network's channels."""
    recipe = Recipe(model, ON_CHANNELS)
    fit = partial(_fit_armlets, recipe, lambda _: 1.0, train, held_out, seed, progress)
    armlets = checkpoint.record("armlets", Armlets, fit)
    cases, _ = collect_cases(armlets, recipe, held_out, seed, progress)
    combination = LocalCombination(**vars(fit_combination(cases)), windows=np.full(JOINTS, WINDOW))
    return LocalRefiner(armlets, with_best_shares(combination, cases, recipe))


def _fit_armlets(
    recipe: Recipe,
    channel_gains: Callable[[int], Array | float],
    train: Sequence[Person],
    held_out: Sequence[Person],
    seed: int,
    progress: bool,
) -> Armlets:
    arms, costs = training_arms(recipe, train, seed, progress), DetectorCosts()
    components, gains = partition_arms(arms, seed), channel_gains(arms.maps.steps.shape[3])
    roots = fit_roots(arms, components, costs, seed, progress, gains)
    parts = fit_parts(arms, components, costs, seed, progress)
    arms = ArmExamples.collect(held_out, recipe, 1, seed, progress)
    logistics = fit_logistics(parts, roots.seeds, arms, seed)
    armlets = Armlets(roots, parts, logistics, np.zeros((len(roots), JOINTS + 2)))
    some = held_out[:: len(held_out) // _MAX_RESCORED + 1]
    return replace(armlets, rescoring=fit_rescoring(armlets, recipe, some, progress))
