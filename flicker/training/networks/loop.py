"""The training loop of the small networks."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from flicker.poses import Array
from flicker.training.checkpoint import Checkpoint
from flicker.training.networks.optimiser import Optimiser

_SAVE_EVERY = 250
#: From this many steps on, compiling the network pays, where there is a C++ compiler.
_COMPILE_FROM = 5000


class Schedule(NamedTuple):
    """How long and how fast to train."""

    steps: int
    batch: int
    rate: float
    weight_decay: float
    seed: int
    pretrained: bool = False


def fit_module(
    module: nn.Module,
    draw: Callable[[np.random.Generator], dict[str, Array]],
    schedule: Schedule,
    checkpoint: Checkpoint,
    progress: bool,
    name: str = "network",
) -> None:
    """Train a module that returns a batch's loss, from the checkpoint if it holds one.

    A batch depends only on the seed and its number, so a resumed training equals an unbroken one.
    It runs on a GPU if there is one, and in bfloat16 where the hardware has it.
    """
    torch.set_flush_denormal(True)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    half = torch.cpu._is_avx512_bf16_supported()
    if device.type == "cuda":
        half = torch.cuda.is_bf16_supported()
    module.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    steps = schedule.steps
    optimiser = Optimiser(module, steps, schedule.rate, schedule.weight_decay, schedule.pretrained)
    if saved := checkpoint.load(name):
        optimiser.restore(saved)
    if steps >= _COMPILE_FROM and shutil.which("c++"):
        module.compile()
    recent: list[float] = []
    first = optimiser.steps_done
    with tqdm(
        None,
        name,
        steps,
        initial=first,
        unit="step",
        disable=None if progress else True,
        mininterval=2,
    ) as bar:
        for step in range(first, steps):
            rng = np.random.default_rng([schedule.seed, step])
            batch = _stacked([draw(rng) for _ in range(schedule.batch)], device)
            with torch.autocast(device.type, torch.bfloat16, enabled=half):
                loss = module(batch)
            optimiser.step(loss)
            recent = [*recent[-99:], loss.item()]
            bar.set_postfix(loss=f"{np.mean(recent):.3f}", refresh=False)
            bar.update()
            if optimiser.steps_done % _SAVE_EVERY == 0 or optimiser.steps_done == steps:
                checkpoint.save(name, optimiser.state())
    module.cpu().eval()


def _stacked(samples: Sequence[dict[str, Array]], device: torch.device) -> dict[str, Tensor]:
    arrays = {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}
    return {name: torch.from_numpy(array).to(device) for name, array in arrays.items()}
