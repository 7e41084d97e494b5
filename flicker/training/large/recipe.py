"""The `large` recipe: fine-tune DINOv2 with MODEC, then fit its confidences and its rescoring."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from flicker.datasets import Person, Split
from flicker.errors import FlickerError
from flicker.estimation.model import Model
from flicker.estimation.model_file import blaming, load_model, model_path, read_trainable
from flicker.estimation.parsers.transformer import TransformerModel
from flicker.estimation.parsers.verifying import VerifyingModel
from flicker.features.transformer import TransformerNetwork
from flicker.files import file_digest, protect_inputs
from flicker.modec.model import ModeScorer
from flicker.modec.whole_body import WholeBodyModec
from flicker.poses import Array
from flicker.records import flatten, under
from flicker.skeleton import WHOLE_BODY
from flicker.training.checkpoint import Checkpoint
from flicker.training.large.completion import completed, first_stage_mistakes
from flicker.training.large.cutouts import Cutout, cutouts_of
from flicker.training.large.exporting import deployed, imported
from flicker.training.large.fit import find_shapes, fit_transformer
from flicker.training.large.loss import TREES, Loss, starting_modecs
from flicker.training.large.pretrained import pretrained
from flicker.training.learned.modec import TorchModec
from flicker.training.negatives import false_proposals
from flicker.training.pose.training import Training, require_enough
from flicker.training.scenes import SceneFile

_STEPS, _FINE_TUNING_STEPS = 10_500, 200


@dataclass(frozen=True, eq=False)
class LargeWeights:
    """What is trained end to end. The fields are those of the model, and of `save_model`."""

    network: TransformerNetwork
    body: WholeBodyModec
    trainable: Mapping[str, Array]

    @classmethod
    def of(cls, loss: Loss, *, fine_tuned: bool) -> LargeWeights:
        """The weights of a trained loss, as a model runs them."""
        modecs, trainable = {}, {}
        for name in TREES:
            modecs[name], cascade, _ = loss.modec(name).to_model()
            trainable[name] = {"weights": cascade.weights, "biases": cascade.biases}
        return cls(
            deployed(loss.network, dither=fine_tuned), WholeBodyModec(**modecs), flatten(trainable)
        )


def train_large(
    training: Training,
    steps: int | None = None,
    start_name: str | None = None,
    negatives: Path | None = None,
) -> Model:
    """Fit the model and write it, skipping the stages that the checkpoint holds.

    Args:
        start_name: A model of this recipe to fine-tune. It keeps its confidences and its rescoring.
        negatives: A folder of pictures without people.
    """
    start = digest = None
    if start_name is not None:
        start, digest = load_model(start_name), file_digest(model_path(start_name))
        protect_inputs(training.output, model_path(start_name))
    first_stage = (
        start.first_stage if isinstance(start, TransformerModel) else load_model("default")
    )
    assert isinstance(first_stage, VerifyingModel)
    assert start is None or isinstance(start, TransformerModel)
    train, validation = training.people(WHOLE_BODY)
    if not start:
        require_enough(train, validation)
    steps = steps or (_FINE_TUNING_STEPS if start else _STEPS)
    scenes = training.scenes(Split.TRAIN, negatives)
    source = digest or file_digest(model_path("default"))
    checkpoint = training.checkpoint(("large", steps, source, [each.path.name for each in scenes]))

    def fit() -> LargeWeights:
        torch.manual_seed(training.seed)
        people, weights = _learnable(train + validation if start else train)
        if start and start_name:
            loss = _resumed(start, read_trainable(start_name), start_name)
        else:
            shapes = find_shapes(people, weights, training.seed, checkpoint)
            loss = Loss(pretrained(), starting_modecs(shapes))
        false = _negatives(training, first_stage, scenes, checkpoint)
        seed, progress = training.seed, training.progress
        fit_transformer(
            loss, people, weights, false, steps, seed, checkpoint, progress, fine_tuning=bool(start)
        )
        return LargeWeights.of(loss, fine_tuned=bool(start))

    fitted = checkpoint.record("parser", LargeWeights, fit)
    if start:
        model = replace(start, network=fitted.network, body=fitted.body)
    else:
        pictures = training.scenes(Split.VALIDATION, negatives)
        model = completed(
            fitted.network,
            fitted.body,
            first_stage,
            validation,
            pictures,
            training.seed,
            training.progress,
        )
    return training.finish(model, fitted.trainable, checkpoint)


def _learnable(people: Sequence[Person]) -> tuple[list[Cutout], Array]:
    cutouts, weights = cutouts_of(people)
    if not cutouts:
        raise FlickerError("no training person is large enough and has a shoulder labelled")
    return cutouts, weights


def _resumed(start: TransformerModel, stored: Mapping[str, Array], name: str) -> Loss:
    """The loss with a model's network and MODECs."""
    with blaming(name):
        modecs = {}
        for tree in TREES:
            modec = getattr(start.body, tree)
            cascade = ModeScorer(modec.mode_scorer.region, **under(f"{tree}/", stored))
            parts, channels = modec.filters.shape[1], modec.filters.shape[-1]
            modecs[tree] = TorchModec.of(modec, cascade, np.zeros((parts, channels + 1), "f4"))
        return Loss(imported(start.network), modecs)


def _negatives(
    training: Training,
    first_stage: VerifyingModel,
    scenes: Sequence[SceneFile],
    checkpoint: Checkpoint,
) -> list[Cutout]:
    """The false people whom the first stage finds in the training pictures, the surest first."""
    mine = first_stage_mistakes(first_stage)
    found = false_proposals(scenes, mine, training.seed, checkpoint, training.progress)
    nothing, unknown = np.full((len(WHOLE_BODY), 2), np.nan), tuple(range(len(WHOLE_BODY)))
    return [Cutout(path, torso, nothing, unknown) for path, torso in found]
