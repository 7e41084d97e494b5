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
from flicker.features.learned import CELL, Channels
from flicker.modec.arms import ARM_PARTS, PARENTS
from flicker.modec.model import Shapes
from flicker.poses import Array
from flicker.training.checkpoint import Checkpoint
from flicker.training.learned.likelihood import Likelihood
from flicker.training.learned.network import CHANNELS, ChannelNetwork, export, imported
from flicker.training.learned.samples import Sampler
from flicker.training.learned.twin import Twin
from flicker.training.modec.modes import cluster_modes
from flicker.training.networks.loop import Schedule, descend
from flicker.training.networks.quantising import quantise
from flicker.training.pose.completion import Parser

_GRID = Grid(cells=32, torso_cells=11.0, torso_row=18.0)
_MODES, _SPAN, _BATCH = 32, 16, 32
_RATE, _WEIGHT_DECAY, _FINE_TUNING_RATE = 0.003, 0.15, 0.0002
_TEACHER_RATE = 0.002


def fit_learned(
    people: Sequence[Person],
    start: Model | None,
    steps: int,
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
) -> Parser:
    """Train on these people. With `start`, fine-tune it gently and keep its modes."""
    torch.manual_seed(seed)
    grid = start.grid if start else _GRID
    if start and start.channels:
        sampler = Sampler(people, grid, start.modec.n_modes, progress)
        network, twin = imported(start.channels), Twin.of(start.modec, start.cascade.scorer)
        schedule = Schedule(steps, _BATCH, _FINE_TUNING_RATE, 0.0, seed)
    else:
        sampler = Sampler(people, grid, _MODES, progress)
        means = checkpoint.once("modes", lambda: _find_modes(sampler, len(people), seed))["means"]
        shapes = Shapes(PARENTS, means, _SPAN, 1, grid.cells)
        network, twin = ChannelNetwork(), Twin(shapes, CHANNELS)
        schedule = Schedule(steps, _BATCH, _RATE, _WEIGHT_DECAY, seed)
    descend(Likelihood(network, twin), sampler.draw, schedule, checkpoint, progress)
    floats = export(network, grid.cells * CELL).onnx
    small = quantise(floats.tobytes(), lambda rng: sampler.draw(rng)["picture"])
    return Parser(grid, *twin.to_model(), channels=Channels(floats, np.frombuffer(small, np.uint8)))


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
    network, twin = TeacherNetwork(), Twin.of(like.modec, like.cascade.scorer)
    sampler = Sampler(people, like.grid, like.modec.n_modes, progress)
    schedule = Schedule(steps, _BATCH, _TEACHER_RATE, 0.0, seed, pretrained=True)
    descend(Likelihood(network, twin), sampler.draw, schedule, checkpoint, progress, "teacher")
    (modec, scorer), channels = twin.to_model(), export(network, like.grid.cells * CELL)
    return replace(
        like, modec=modec, cascade=replace(like.cascade, scorer=scorer), channels=channels
    )


def _find_modes(sampler: Sampler, people: int, seed: int) -> dict[str, Array]:
    """Cluster arms as the network will see them. Back views get modes of their own."""
    rng = np.random.default_rng(seed)
    parts = np.stack([sampler.draw(rng)["parts"] for _ in range(np.clip(people, 200, 6000))])
    arms = parts[:, :, ARM_PARTS]
    whole = ((arms > 0) & (arms < _GRID.cells - 1)).all((1, 2, 3))
    if whole.sum() < _MODES:
        raise FlickerError("too few of the training people have both arms labelled")
    return cluster_modes(parts[whole], _MODES, seed)
