"""The stages of fitting the refinement of a model whose MODEC is done."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flicker.armlets.cues import FEATURES, Cues, arm_maps
from flicker.armlets.model import JOINTS, Armlets, normalised
from flicker.armlets.refinement import Refiner, own_sides, refine
from flicker.datasets import Person
from flicker.estimation.model import Model
from flicker.modec.answer import Estimate, answer
from flicker.modec.arms import seen_from_behind
from flicker.poses import Array
from flicker.training.armlets.calibration import fit_logistics, fit_rescoring
from flicker.training.armlets.combination import collect_cases, fit_combination
from flicker.training.armlets.cues import fit_cues
from flicker.training.armlets.detectors import DetectorCosts, fit_parts, fit_roots
from flicker.training.armlets.examples import ArmExamples, usable_sides
from flicker.training.armlets.partition import Partition, partition
from flicker.training.checkpoint import Checkpoint
from flicker.training.modec.examples import parseable
from flicker.training.pose.readout import fit_readout
from flicker.training.views import Sighting

_ARMLETS = 25
#: Back views are rare, so each is seen more often.
_SIGHTINGS, _BACK_SIGHTINGS = 2, 7
#: An arm takes up to 116 kB. Larger datasets are thinned, to stay near 4 GB.
_MOST_ARMS = 36_000
_MOST_RESCORED = 600
#: The inverse of each feature's regularisation, by its letter.
GAINS = {"L": 0.4, "G": 1.0, "S": 1.0, "C": 1.0}


def feature_gains(features: str, channels: int) -> Array:
    """The channels' gains for armlets that read only the features with these letters."""
    gains = np.zeros(channels, np.float32)
    for letter in features:
        gains[FEATURES[letter]] = GAINS[letter]
    return gains


def training_arms(
    model: Model, cues: Cues | None, people: Sequence[Person], seed: int, progress: bool
) -> ArmExamples:
    """Sightings of as many of the people as fit in memory."""
    people = [person for person in people if usable_sides(person)]
    each = np.ones(len(people), int)
    if model.channels is None:
        each = np.where([seen_from_behind(p.joints) for p in people], _BACK_SIGHTINGS, _SIGHTINGS)
    stride = 2 * int(each.sum()) // _MOST_ARMS + 1
    return ArmExamples.collect(people[::stride], model, cues, each[::stride], seed, progress)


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
    cues, grid = None, model.grid
    if model.channels is None:
        cues = checkpoint.record("cues", Cues, lambda: fit_cues(upright, grid, seed, progress))
    armlets = checkpoint.record(
        "armlets", Armlets, lambda: _fit_armlets(model, cues, train, held_out, seed, progress)
    )
    cases, facings = collect_cases(armlets, model, cues, held_out, seed, progress)
    combination = fit_combination(cases, None if model.channels else facings, grid)

    def estimate(seen: Sighting) -> tuple[Estimate, Array]:
        parsed = answer(model.modec, seen.patch.sides, model.cascade, grid)
        refined = refine(armlets, combination, arm_maps(cues, seen.patch, grid), parsed, grid)
        return refined.estimate, own_sides(seen.joints, refined.from_behind)

    readout = fit_readout(estimate, validation, grid, model.channels, seed, progress)
    return Refiner(cues, armlets, combination, readout)


def _fit_armlets(
    model: Model,
    cues: Cues | None,
    train: Sequence[Person],
    held_out: Sequence[Person],
    seed: int,
    progress: bool,
) -> Armlets:
    arms, costs = training_arms(model, cues, train, seed, progress), DetectorCosts()
    components = partition_arms(arms, seed)
    gains = feature_gains("LGSC", arms.maps.steps.shape[3]) if cues else 1.0
    roots = fit_roots(arms, components, costs, seed, progress, gains)
    parts = fit_parts(arms, components, costs, seed, progress)
    arms = ArmExamples.collect(held_out, model, cues, 1, seed, progress)
    logistics = fit_logistics(parts, roots.seeds, arms, seed)
    armlets = Armlets(roots, parts, logistics, np.zeros((len(roots), JOINTS + 2)))
    some = held_out[:: len(held_out) // _MOST_RESCORED + 1]
    return replace(armlets, rescoring=fit_rescoring(armlets, model, cues, some, progress))
