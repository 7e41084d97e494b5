"""Training the network and MODEC end to end, from nothing or from a model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from flicker.datasets import Person
from flicker.errors import FlickerError
from flicker.estimation.model import Model
from flicker.features.crop import Grid
from flicker.features.learned import CELL
from flicker.modec.arms import ARM_PARTS, PARENTS
from flicker.modec.cascade import Cascade, PartScorer
from flicker.modec.model import Shapes
from flicker.poses import Array
from flicker.training.checkpoint import Checkpoint
from flicker.training.learned.likelihood import Likelihood
from flicker.training.learned.modec import TorchModec
from flicker.training.learned.network import CHANNELS, ChannelNetwork, export, imported, quantised
from flicker.training.learned.portraits import nobodies
from flicker.training.learned.samples import Sampler
from flicker.training.modec.modes import cluster_modes
from flicker.training.networks.importing import convolutions, unfold
from flicker.training.networks.loop import Schedule, fit_module
from flicker.training.pose.completion import Weights
from flicker.training.scenes import SceneFile

_GRID = Grid(cells=32, torso_cells=11.0, torso_row=18.0)
_MODES, _SPAN, _BATCH = 32, 16, 32
_RATE, _WEIGHT_DECAY, _FINE_TUNING_RATE = 0.003, 0.15, 0.0002
_RELEARNING_RATE, _RELEARNING_DECAY, _TEACHER_RATE = 0.0011, 0.1, 0.002


def fit_learned(
    people: Sequence[Person],
    scenes: Sequence[SceneFile],
    start: Model | None,
    relearn: bool,
    steps: int,
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
) -> Weights:
    """Train on these people, and on the places in the scenes where nobody is.

    A `start` is fine-tuned gently and keeps its modes. With `relearn` only its network is taken,
    and trained at nearly the full rate.
    """
    torch.manual_seed(seed)
    grid, modes = (start.grid, start.modec.n_modes) if start else (_GRID, _MODES)
    sampler = Sampler(people, nobodies(scenes, seed, progress), grid, modes, progress)
    if start and start.channels and not relearn:
        network, modec = imported(start.channels), TorchModec.of(start.modec, start.cascade.scorer)
        schedule = Schedule(steps, _BATCH, _FINE_TUNING_RATE, 0.0, seed)
    else:
        means = checkpoint.once("modes", lambda: _find_modes(sampler, len(people), seed))["means"]
        shapes = Shapes(PARENTS, means, _SPAN, 1, grid.cells)
        network, modec = ChannelNetwork(), TorchModec(shapes, CHANNELS)
        schedule = Schedule(steps, _BATCH, _RATE, _WEIGHT_DECAY, seed)
        if start and start.channels:
            weights = convolutions(start.channels.onnx.tobytes())
            unfold(network, weights, lambda rng: sampler.draw(rng)["picture"])
            modec.shared_filters.data = torch.tensor(start.modec.filters[:, :, 0, 0].mean(0))
            schedule = schedule._replace(rate=_RELEARNING_RATE, weight_decay=_RELEARNING_DECAY)
    fit_module(Likelihood(network, modec), sampler.draw, schedule, checkpoint, progress)
    channels = quantised(
        export(network, grid.cells * CELL), lambda rng: sampler.draw(rng)["picture"]
    )
    return Weights(grid, *modec.to_model(), channels=channels)


def fit_teacher(
    people: Sequence[Person],
    like: Model,
    steps: int,
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
) -> Model:
    """A model on the teacher's network, with the modes of `like`. It is good for parsing only."""
    from flicker.training.learned.teacher import TeacherNetwork  # late: it needs the hub's client

    torch.manual_seed(seed)
    network, trainable = TeacherNetwork(), TorchModec.of(like.modec, like.cascade.scorer)
    sampler = Sampler(people, [], like.grid, like.modec.n_modes, progress)
    schedule = Schedule(steps, _BATCH, _TEACHER_RATE, 0.0, seed, pretrained=True)
    fit_module(
        Likelihood(network, trainable), sampler.draw, schedule, checkpoint, progress, "teacher"
    )
    (modec, scorer), channels = trainable.to_model(), export(network, like.grid.cells * CELL)
    return replace(
        like,
        modec=modec,
        cascade=Cascade(scorer, like.cascade.alpha, PartScorer.of(modec)),
        channels=channels,
    )


def _find_modes(sampler: Sampler, people: int, seed: int) -> dict[str, Array]:
    """Cluster arms as the network will see them. Back views get modes of their own."""
    rng = np.random.default_rng(seed)
    samples = (sampler.draw(rng) for _ in range(np.clip(people, 200, 10_000)))
    parts = np.stack([sample["parts"] for sample in samples if sample["parsed"]])
    arms = parts[:, :, ARM_PARTS]
    whole = ((arms > 0) & (arms < _GRID.cells - 1)).all((1, 2, 3))
    if whole.sum() < _MODES:
        raise FlickerError("too few of the training people have both arms labelled")
    return cluster_modes(parts[whole], _MODES, seed)
