"""The training loop of the networks. It runs on a GPU if there is one."""

from __future__ import annotations

import shutil
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from flicker.poses import Array
from flicker.training.checkpoint import Checkpoint
from flicker.training.networks.optimiser import MuonOptimiser, Optimiser

#: Gives one random sample, as named arrays.
Draw: TypeAlias = Callable[[np.random.Generator], dict[str, Array]]

_SAVE_EVERY = 250
#: The minimum number of steps for which `torch.compile` is worth its time. It needs a C++ compiler.
_COMPILE_FROM = 5000


class Schedule(NamedTuple):
    """The hyperparameters of a convolutional network's training."""

    steps: int
    batch: int
    rate: float
    weight_decay: float
    seed: int


class Run:
    """Trains an optimiser's module, whose output is a batch's loss. It resumes from a checkpoint.

    A batch depends only on the seed and its step, so resuming doesn't change the result.
    """

    def __init__(
        self, optimiser: Optimiser, batch: int, seed: int, checkpoint: Checkpoint, progress: bool
    ) -> None:
        self._optimiser, self._batch, self._seed = optimiser, batch, seed
        self._checkpoint, self._progress = checkpoint, progress
        if saved := checkpoint.load("network"):
            optimiser.restore(saved)

    def until(self, end: int, draw: Draw) -> None:
        """Train until `end` steps are done."""
        torch.set_flush_denormal(True)
        optimiser, device, recent = self._optimiser, training_device(), deque[float](maxlen=100)
        module, first = optimiser.module.train(), optimiser.steps_done
        hidden = None if self._progress and first < end else True
        with tqdm(
            None,
            "network",
            optimiser.steps,
            initial=first,
            unit="step",
            disable=hidden,
            mininterval=2,
        ) as bar:
            for step in range(first, end):
                rng = np.random.default_rng([self._seed, step])
                batch = _stacked([draw(rng) for _ in range(self._batch)], device)
                with autocast(device):
                    loss = module(batch)
                optimiser.step(loss)
                recent.append(loss.item())
                bar.set_postfix(loss=f"{np.mean(recent):.3f}", refresh=False)
                bar.update()
                if optimiser.steps_done % _SAVE_EVERY == 0 or optimiser.steps_done == end:
                    self._checkpoint.save("network", optimiser.state())


def fit_module(
    module: nn.Module, draw: Draw, schedule: Schedule, checkpoint: Checkpoint, progress: bool
) -> None:
    """Train a convolutional module that returns a batch's loss."""
    module.to(training_device(), memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimiser = MuonOptimiser(module, schedule.steps, schedule.rate, schedule.weight_decay)
    run = Run(optimiser, schedule.batch, schedule.seed, checkpoint, progress)
    compile_if_long([module], schedule.steps)
    run.until(schedule.steps, draw)
    module.cpu().eval()


def compile_if_long(modules: Iterable[nn.Module], steps: int) -> None:
    """Compile the modules if the training is long enough for that to save time."""
    if steps >= _COMPILE_FROM and shutil.which("c++"):
        for module in modules:
            module.compile(dynamic=False)


def training_device() -> torch.device:
    """The GPU, or else the CPU."""
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def autocast(device: torch.device) -> torch.autocast:
    """A context that computes in bfloat16 where the hardware has it."""
    on_gpu = device.type == "cuda"
    half = torch.cuda.is_bf16_supported() if on_gpu else torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(device.type, torch.bfloat16, enabled=half)


def _stacked(samples: Sequence[dict[str, Array]], device: torch.device) -> dict[str, Tensor]:
    arrays = {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
