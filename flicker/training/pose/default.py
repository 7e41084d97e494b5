"""The `default` recipe: the small network and MODEC by likelihood, then armlets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from flicker.armlets.refinement import LocalRefiner
from flicker.datasets import Person, Split
from flicker.errors import FlickerError
from flicker.estimation.model import Model
from flicker.estimation.model_file import load_model, model_path
from flicker.estimation.parsers.channels import ChannelModec, ChannelModel
from flicker.estimation.parsers.verifying import VerifyingModec, VerifyingModel
from flicker.estimation.readout import VisibilityReadout
from flicker.features.learned import ChannelNetwork
from flicker.features.pyramid import Pyramid
from flicker.files import file_digest, protect_inputs
from flicker.modec.cascade import Cascade, PartScorer
from flicker.modec.trees import ARM_TREE
from flicker.poses import Torso
from flicker.skeleton import UPPER_BODY
from flicker.training.armlets.fit import fit_local_refiner
from flicker.training.checkpoint import Checkpoint
from flicker.training.learned.fit import LearnedWeights, fit_learned
from flicker.training.learned.portraits import hard_negatives
from flicker.training.learned.starting import Start, load_start
from flicker.training.modec.examples import parseable
from flicker.training.people import learnable
from flicker.training.pose.alpha import tuned_cascade
from flicker.training.pose.calibration import matched_calibration
from flicker.training.pose.readout import (
    Examined,
    examine,
    fit_readout,
    fit_visibility_readout,
    unverified_estimates,
)
from flicker.training.pose.training import ENOUGH_TO_REFIT, Training, require_enough

_STEPS, _FINE_TUNING_STEPS = 26_000, 400


def train_default(
    training: Training,
    steps: int | None = None,
    start_name: str | None = None,
    *,
    relearn: bool = False,
    negatives: Path | None = None,
) -> Model:
    """Fit the model and write it, skipping the stages that the checkpoint holds.

    Args:
        start_name: A model of this recipe to fine-tune, by name or path.
        relearn: Initialise the network from that model, but train at nearly the full rate and refit
            everything else.
        negatives: A folder of pictures without people, for the verifier.
    """
    start = digest = None
    if start_name is not None:
        start, digest = load_start(start_name), file_digest(model_path(start_name))
        protect_inputs(training.output, model_path(start_name))
    tuned = None if relearn else start
    train, validation = training.people(UPPER_BODY)
    if tuned and sum(map(parseable, validation)) < ENOUGH_TO_REFIT:
        train, validation = train + validation, []
    else:
        require_enough(train, validation)
    if not (people := [person for person in train if learnable(person)]):
        raise FlickerError("no training person is large enough and has both shoulders labelled")
    steps = steps or (_FINE_TUNING_STEPS if tuned else _STEPS)
    scenes = training.scenes(Split.TRAIN, negatives)
    checkpoint = training.checkpoint((steps, digest, relearn, [each.path.name for each in scenes]))

    verifies = start and isinstance(start.model, VerifyingModel)
    earlier = start.model if start and verifies else load_model("default")
    assert isinstance(earlier, VerifyingModel)

    def fit() -> LearnedWeights:
        seed, progress = training.seed, training.progress
        false = hard_negatives(scenes, earlier.parser(refine=False), seed, checkpoint, progress)
        return fit_learned(people, false, start, relearn, steps, seed, checkpoint, progress)

    weights = checkpoint.record("parser", LearnedWeights, fit)
    if tuned and not validation:
        model = _with_weights(tuned, weights)
    else:
        model = _completed(weights, earlier, training, train, validation, checkpoint)
    return training.finish(model, weights.trainable, checkpoint)


def _with_weights(start: Start, weights: LearnedWeights) -> Model:
    """The starting model with a new network and MODEC, and everything else unchanged."""
    cascade = Cascade(PartScorer.of(weights.modec, ARM_TREE), start.model.cascade.alpha)
    new = {"modec": weights.modec, "presence": weights.presence, "network": weights.network}
    return replace(start.model, cascade=cascade, **new)  # type: ignore[arg-type]


def _completed(
    weights: LearnedWeights,
    earlier: VerifyingModel,
    training: Training,
    train: Sequence[Person],
    validation: Sequence[Person],
    checkpoint: Checkpoint,
) -> Model:
    """The whole model, with its cascade, its armlets and its confidences fitted anew."""
    seed, progress, network = training.seed, training.progress, weights.network
    cascade = Cascade(PartScorer.of(weights.modec, ARM_TREE), 0)
    shared = (UPPER_BODY, weights.grid, cascade, weights.modec, weights.presence)
    model = (
        ChannelModec(*shared, network)
        if isinstance(network, ChannelNetwork)
        else VerifyingModec(*shared, network)
    )
    model = replace(model, cascade=tuned_cascade(model, validation, seed, progress))
    held_out = [person for person in validation if parseable(person)]
    refiner = fit_local_refiner(model, train, held_out, seed, checkpoint, progress)
    if isinstance(model, ChannelModec):
        views = (
            examine(unverified_estimates(model, r), validation, seed, progress)
            for r in (None, refiner)
        )
        plain, refined = (fit_readout(each, model.grid) for each in views)
        return ChannelModel(**vars(model), readout=plain, refiner=refiner, refined_readout=refined)
    return _with_readouts(model, refiner, earlier, training, validation)


def _with_readouts(
    model: VerifyingModec,
    refiner: LocalRefiner,
    earlier: VerifyingModel,
    training: Training,
    validation: Sequence[Person],
) -> VerifyingModel:
    """The whole model with fitted confidences, finding as many people as the `earlier` one."""
    blank = VisibilityReadout.blank(len(UPPER_BODY))
    whole = VerifyingModel(
        **vars(model),
        calibration=matched_calibration(earlier, model, validation, training.seed),
        min_doubt=earlier.min_doubt,
        readout=blank,
        refiner=refiner,
        refined_readout=blank,
    )

    def estimate(refine: bool, picture: Pyramid, torso: Torso) -> Examined:
        parser = whole.parser(refine)
        patch, found, _ = parser.estimate(picture, parser.aligned(picture, torso))
        return Examined(found, patch.crop, patch.verdict.shows, patch.verdict.away)

    views = (
        examine(partial(estimate, r), validation, training.seed, training.progress)
        for r in (False, True)
    )
    plain, refined = (fit_visibility_readout(each, model.grid) for each in views)
    return replace(whole, readout=plain, refined_readout=refined)
