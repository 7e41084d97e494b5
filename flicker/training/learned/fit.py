"""Training the network and MODEC end to end, from scratch or from a model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch

from flicker.datasets import Person
from flicker.errors import FlickerError
from flicker.features.crop import Grid
from flicker.features.learned import CELL, ChannelNetwork, VerifyingNetwork
from flicker.modec.model import Modec, Shapes
from flicker.modec.trees import ARM_PARTS, ARM_TREE
from flicker.poses import Array
from flicker.records import flatten
from flicker.training.checkpoint import Checkpoint
from flicker.training.learned.likelihood import Likelihood
from flicker.training.learned.modec import TorchModec
from flicker.training.learned.network import CHANNELS, UNet, deployed, export, imported
from flicker.training.learned.portraits import Portrait
from flicker.training.learned.samples import Sampler
from flicker.training.learned.starting import Start
from flicker.training.modec.modes import cluster_modes
from flicker.training.networks.importing import unfold
from flicker.training.networks.loop import Schedule, fit_module

_GRID = Grid(cells=32, torso_cells=11.0, torso_row=18.0)
_MODES, _SPAN, _BATCH = 32, 16, 32
_RATE, _WEIGHT_DECAY, _FINE_TUNING_RATE = 0.003, 0.15, 0.0002
_RELEARNING_RATE, _RELEARNING_DECAY = 0.0011, 0.1


@dataclass(frozen=True, eq=False)
class LearnedWeights:
    """What is trained end to end: some of the model's fields, and `save_model`'s `trainable`."""

    grid: Grid
    modec: Modec
    presence: Array
    network: VerifyingNetwork | ChannelNetwork
    trainable: Mapping[str, Array]


def fit_learned(
    people: Sequence[Person],
    negatives: Sequence[Portrait],
    start: Start | None,
    relearn: bool,
    steps: int,
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
) -> LearnedWeights:
    """Train on these people and these hard negatives.

    A `start` is fine-tuned at a low rate and keeps its modes. With `relearn`, it only initialises
    the network and the filters, which are trained at nearly the full rate.
    """
    torch.manual_seed(seed)
    grid, modes = (start.model.grid, start.model.modec.n_modes) if start else (_GRID, _MODES)
    sampler = Sampler(people, negatives, grid, modes, progress)

    def typical_input(rng: np.random.Generator) -> Array:
        return sampler.draw(rng)["picture"]

    if start and not relearn:
        network = imported(start.weights)
        modec = TorchModec.of(start.model.modec, start.cascade, start.model.presence)
        schedule = Schedule(steps, _BATCH, _FINE_TUNING_RATE, 0.0, seed)
    else:
        means = checkpoint.once("modes", lambda: _find_modes(sampler, len(people), seed))["means"]
        shapes = Shapes(ARM_TREE.parents, means, _SPAN, 1, grid.cells)
        network, modec = UNet(), TorchModec(shapes, CHANNELS)
        schedule = Schedule(steps, _BATCH, _RATE, _WEIGHT_DECAY, seed)
        if start:
            unfold(network, start.weights, typical_input)
            modec.shared_filters.data = torch.tensor(start.model.modec.filters[:, :, 0, 0].mean(0))
            schedule = schedule._replace(rate=_RELEARNING_RATE, weight_decay=_RELEARNING_DECAY)
    fit_module(Likelihood(network, modec), sampler.draw, schedule, checkpoint, progress)
    (file, weights), (fitted, cascade, presence) = (
        export(network, grid.cells * CELL),
        modec.to_model(),
    )
    trainable = {
        "network": weights,
        "cascade": {"weights": cascade.weights, "biases": cascade.biases},
    }
    running = deployed(file, network.verifier is not None, typical_input)
    return LearnedWeights(grid, fitted, presence, running, flatten(trainable))


def _find_modes(sampler: Sampler, people: int, seed: int) -> dict[str, Array]:
    """Cluster the arms of augmented samples into modes. Back views get modes of their own."""
    rng = np.random.default_rng(seed)
    samples = (sampler.draw(rng) for _ in range(np.clip(people, 200, 10_000)))
    parts = np.stack([sample["parts"] for sample in samples if sample["parsed"]])
    arms = parts[:, :, ARM_PARTS]
    whole = ((arms > 0) & (arms < _GRID.cells - 1)).all((1, 2, 3))
    if whole.sum() < _MODES:
        raise FlickerError("too few of the training people have both arms labelled")
    return cluster_modes(parts[whole], _MODES, seed)
