"""The stages of fitting the refinement of a model whose MODEC is done."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flicker.armlets.features import FEATURES, ArmFeatures
from flicker.armlets.model import JOINTS, Armlets, normalised
from flicker.armlets.refinement import Refiner
from flicker.datasets import Person
from flicker.estimation.model import Model
from flicker.estimation.parser import PersonParser
from flicker.modec.arms import seen_from_behind
from flicker.poses import Array
from flicker.training.armlets.calibration import fit_logistics, fit_rescoring
from flicker.training.armlets.combination import collect_cases, fit_combination
from flicker.training.armlets.detectors import DetectorCosts, fit_parts, fit_roots
from flicker.training.armlets.examples import ArmExamples, usable_sides
from flicker.training.armlets.features import fit_arm_features
from flicker.training.armlets.partition import Partition, partition
from flicker.training.armlets.recipe import Recipe
from flicker.training.checkpoint import Checkpoint
from flicker.training.modec.examples import parseable
from flicker.training.pose.readout import fit_readout

_ARMLETS = 25
_MOST_RESCORED = 300
#: The doubt from which an arm gets a second look.
_UNSURE = 0.3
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
    stride = 2 * int(each.sum()) // settings.most_arms + 1
    return ArmExamples.collect(people[::stride], recipe, each[::stride], seed, progress)


def partition_arms(arms: ArmExamples, seed: int) -> Partition:
    """The components that become armlets."""
    return partition(normalised(arms.points), _ARMLETS, np.random.default_rng(seed))


def fit_refiner(
    model: Model,
    train: Sequence[Person],
    validation: Sequence[Person],
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
) -> Refiner:
    """Fit armlets on `train`, and all that weighs their scores on `validation`."""
    upright, held_out = ([p for p in people if parseable(p)] for people in (train, validation))
    arm_features, grid = None, model.grid
    if model.channels is None:
        arm_features = checkpoint.record(
            "arm_features", ArmFeatures, lambda: fit_arm_features(upright, grid, seed, progress)
        )
    recipe = Recipe(model, arm_features)
    armlets = checkpoint.record(
        "armlets",
        Armlets,
        lambda: _fit_armlets(recipe, train, held_out, seed, progress),
    )
    cases, facings = collect_cases(armlets, recipe, held_out, seed, progress)
    combination = fit_combination(cases, facings, recipe)
    refiner = Refiner(
        arm_features, armlets, combination, model.readout, _UNSURE if model.verifies else None
    )
    parser = PersonParser(replace(model, refiner=refiner), model.cascade, refine=True)
    return replace(refiner, readout=fit_readout(parser, validation, seed, progress))


def _fit_armlets(
    recipe: Recipe, train: Sequence[Person], held_out: Sequence[Person], seed: int, progress: bool
) -> Armlets:
    arms, costs = training_arms(recipe, train, seed, progress), DetectorCosts()
    components = partition_arms(arms, seed)
    gains = feature_gains("LGSC", arms.maps.steps.shape[3]) if recipe.arm_features else 1.0
    roots = fit_roots(arms, components, costs, seed, progress, gains)
    parts = fit_parts(arms, components, costs, seed, progress)
    arms = ArmExamples.collect(held_out, recipe, 1, seed, progress)
    logistics = fit_logistics(parts, roots.seeds, arms, seed)
    armlets = Armlets(roots, parts, logistics, np.zeros((len(roots), JOINTS + 2)))
    some = held_out[:: len(held_out) // _MOST_RESCORED + 1]
    return replace(armlets, rescoring=fit_rescoring(armlets, recipe, some, progress))
