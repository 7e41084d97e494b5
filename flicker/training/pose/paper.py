"""The `paper` recipe: MODEC on HOG by max-margin, then armlets on the four features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from flicker.armlets.features import ArmFeatures
from flicker.armlets.refinement import FacingRefiner
from flicker.datasets import Person
from flicker.estimation.model import Model
from flicker.estimation.parsers.hog import HogModec, HogModel
from flicker.estimation.readout import RegressingReadout
from flicker.modec.cascade import Cascade
from flicker.skeleton import UPPER_BODY
from flicker.training.armlets.features import fit_arm_features
from flicker.training.armlets.fit import fit_facing_refiner
from flicker.training.modec.examples import parseable
from flicker.training.modec.fit import HogWeights, ModecSettings, fit_modec
from flicker.training.pose.alpha import tuned_cascade
from flicker.training.pose.readout import examine, fit_regressing_readout, unverified_estimates
from flicker.training.pose.training import Training, require_enough


def train_paper(training: Training, settings: ModecSettings) -> Model:
    """Fit the model and write it, skipping the stages that the checkpoint holds."""
    train, validation = training.people(UPPER_BODY)
    require_enough(train, validation, settings.modes)
    checkpoint, seed, progress = training.checkpoint(settings), training.seed, training.progress
    upright, held_out = ([p for p in part if parseable(p)] for part in (train, validation))
    fit = partial(fit_modec, upright, held_out, settings, seed, checkpoint, progress)
    weights = checkpoint.record("parser", HogWeights, fit)
    features = checkpoint.record(
        "arm_features",
        ArmFeatures,
        partial(fit_arm_features, upright, weights.grid, seed, progress),
    )
    model = hog_modec(weights, features, validation, seed, progress)
    refiner = fit_facing_refiner(model, train, held_out, seed, checkpoint, progress)
    plain, refined = (
        hog_readout(model, each, validation, seed, progress) for each in (None, refiner)
    )
    whole = HogModel(**vars(model), readout=plain, refiner=refiner, refined_readout=refined)
    return training.finish(whole, {}, checkpoint)


def hog_modec(
    weights: HogWeights,
    features: ArmFeatures,
    held_out: Sequence[Person],
    seed: int,
    progress: bool,
) -> HogModec:
    """The weights as a model, with its cascade tuned."""
    cascade = Cascade(weights.cascade, 0)
    model = HogModec(UPPER_BODY, weights.grid, cascade, weights.modec, weights.classifier, features)
    return replace(model, cascade=tuned_cascade(model, held_out, seed, progress))


def hog_readout(
    model: HogModec,
    refiner: FacingRefiner | None,
    held_out: Sequence[Person],
    seed: int,
    progress: bool,
) -> RegressingReadout:
    """Fit the readout on the model's estimates, refined by `refiner` if there is one."""
    views = examine(unverified_estimates(model, refiner), held_out, seed, progress)
    return fit_regressing_readout(views, model.grid)
