"""Training the transformer: with plain heat maps first, then with MODEC and with negatives."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch

from flicker.errors import FlickerError
from flicker.features.transformer import GRID
from flicker.modec.model import Shapes
from flicker.poses import Array
from flicker.training.checkpoint import Checkpoint
from flicker.training.large.cutouts import Cutout
from flicker.training.large.loss import TREES, Loss
from flicker.training.large.refuting import refuted_labels, without_labels
from flicker.training.large.samples import Sampler
from flicker.training.modec.modes import cluster_modes
from flicker.training.networks.loop import Run, compile_if_long, training_device
from flicker.training.networks.optimiser import Optimiser

MODES, _SPAN, _BATCH = {"arms": 32, "legs": 16}, 16, 16
#: The rate of the last block. Each earlier one has `_LAYER_DECAY` times that of the next. DINOv2's
#: weights and tokens are small, and rates three times as high converge much more slowly.
_BLOCK_RATE, _LAYER_DECAY, _PLACES_RATE = 6e-5, 0.85, 1.5e-4
_HEAD_RATE, _MODEC_RATE = 1e-3, 3e-3
#: Fine-tuning takes this share of each rate.
_FINE_TUNING = 0.25
#: The share of the steps that have plain heat maps only.
_PLAIN_SHARE = 0.4


def find_shapes(
    people: Sequence[Cutout], weights: Array, seed: int, checkpoint: Checkpoint
) -> dict[str, Shapes]:
    """The modes of each tree."""
    means = checkpoint.once("modes", lambda: _mode_means(people, weights, seed))
    return {
        name: Shapes(tree.parents, means[name], _SPAN, 1, GRID.cells)
        for name, tree in TREES.items()
    }


def _mode_means(people: Sequence[Cutout], weights: Array, seed: int) -> dict[str, Array]:
    """Cluster the arms, and the legs, as the network will see them."""
    sampler, rng, means = Sampler(people, weights, MODES), np.random.default_rng(seed), {}
    layouts = [sampler.layout(rng) for _ in range(np.clip(len(people), 200, 10_000))]
    for name, tree in TREES.items():
        parts = np.stack([tree.parts_of(joints, GRID) for joints in layouts])
        defining = parts[:, :, tree.mode_parts]
        whole = ((defining > 0) & (defining < GRID.cells - 1)).all((1, 2, 3))
        if whole.sum() < MODES[name]:
            raise FlickerError(f"too few of the training people have both {name} labelled")
        means[name] = cluster_modes(parts[whole], MODES[name], seed, tree.mode_parts)["means"]
    return means


def optimiser_of(loss: Loss, steps: int, share: float = 1.0) -> Optimiser:
    """AdamW, with this share of the rates for the blocks, the head and MODEC."""
    network = loss.to(training_device()).network
    blocks = [block for block in network.blocks() if block.scale1.requires_grad]
    rates = {p: _HEAD_RATE for p in network.parameters() if p.requires_grad}
    for depth, block in enumerate(reversed(blocks)):
        rates |= dict.fromkeys(block.parameters(), _BLOCK_RATE * _LAYER_DECAY**depth)
    rates |= {network.places: _PLACES_RATE} | dict.fromkeys(loss.modecs.parameters(), _MODEC_RATE)
    groups = [
        {"params": [p for p in rates if rates[p] == rate], "lr": share * rate}
        for rate in sorted(set(rates.values()))
    ]
    adam = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0.0, fused=True)
    return Optimiser(loss, steps, [adam])


def fit_transformer(
    loss: Loss,
    people: Sequence[Cutout],
    weights: Array,
    negatives: Sequence[Cutout],
    steps: int,
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
    *,
    fine_tuning: bool,
) -> None:
    """Train the loss's network and MODECs, from the checkpoint if it holds them.

    Fine-tuning has MODEC from its first step, and trusts all of the user's labels.
    """
    optimiser = optimiser_of(loss, steps, _FINE_TUNING if fine_tuning else 1)
    run = Run(optimiser, _BATCH, seed, checkpoint, progress)
    modes = {name: len(loss.modec(name).means) for name in TREES}
    compile_if_long(loss.network.blocks(), steps)
    if not fine_tuning:
        run.until(int(_PLAIN_SHARE * steps), Sampler(people, weights, modes).draw)
        found = checkpoint.once(
            "refuted", lambda: {"refuted": refuted_labels(loss.network, people, progress)}
        )
        people = list(map(without_labels, people, found["refuted"]))
    loss.with_modec = True
    run.until(steps, Sampler(people, weights, modes, negatives).draw)
    loss.cpu().eval()
