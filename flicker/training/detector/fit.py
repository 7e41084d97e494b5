"""The detector's loss and its training."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from flicker.poses import Array
from flicker.training.checkpoint import Checkpoint
from flicker.training.detector.network import (
    JOINTS,
    NECK,
    PERSON,
    TORSO,
    TorsoNetwork,
    stored_weights,
)
from flicker.training.detector.samples import Sampler
from flicker.training.networks.importing import unfold
from flicker.training.networks.layers import fold
from flicker.training.networks.loop import Schedule, fit_module

_BATCH, _RATE, _WEIGHT_DECAY = 24, 0.003, 0.1
_RELEARNING_RATE, _FINE_TUNING_RATE = 0.002, 0.0002
#: The loss weights of a torso's offset, its log height and its direction.
_TORSO_WEIGHTS = (2.0, 2.0, 2.0, 0.8, 0.8)


class _Loss(nn.Module):
    def __init__(self, network: TorsoNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        maps = self.network(batch["picture"].permute(0, 3, 1, 2).float())
        return detector_loss(maps.permute(0, 2, 3, 1), batch)


def fit_network(
    sampler: Sampler,
    start: bytes | None,
    relearn: bool,
    steps: int,
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
) -> TorsoNetwork:
    """Train a network, from the checkpoint if it holds one.

    Args:
        start: A detector's file to fine-tune at a low rate, or with `relearn` at nearly the full
            rate.
    """

    def draw(rng: np.random.Generator) -> dict[str, Array]:
        picture, targets = sampler.draw(rng)
        return {"picture": picture, **targets._asdict()}

    torch.manual_seed(seed)
    network = TorsoNetwork()
    schedule = Schedule(steps, _BATCH, _RATE, _WEIGHT_DECAY, seed)
    if start and relearn:
        unfold(network, stored_weights(start), lambda rng: sampler.draw(rng)[0])
        schedule = schedule._replace(rate=_RELEARNING_RATE)
    elif start:
        fold(network)
        network.load_state_dict(stored_weights(start))
        schedule = schedule._replace(rate=_FINE_TUNING_RATE, weight_decay=0.0)
    fit_module(_Loss(network), draw, schedule, checkpoint, progress)
    return network


def _focal(logits: Tensor, targets: Tensor) -> Tensor:
    """A focal loss: cross-entropy that down-weights the cells which are already right."""
    return cross_entropy(logits, targets, reduction="none") * (logits.sigmoid() - targets) ** 2


def detector_loss(maps: Tensor, targets: dict[str, Tensor]) -> Tensor:
    """The loss per picture of channels-last output maps against stacked `Targets`."""
    neck = _focal(maps[..., NECK], targets["neck"]) * targets["neck_weight"]
    torso = (maps[..., TORSO] - targets["torso"]).abs() * maps.new_tensor(_TORSO_WEIGHTS)
    torso = torso.sum(-1) * targets["torso_weight"]
    joints = _focal(maps[..., JOINTS], targets["joints"]).sum(-1) * targets["joints_weight"]
    person = cross_entropy(maps[..., PERSON], targets["person"], reduction="none")
    person = person * targets["person_weight"]
    return (neck + torso + 0.15 * joints + 0.004 * person).sum() / len(maps)
