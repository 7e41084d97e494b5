"""Fitting the cascade by its filtering loss (Weiss and Taskar's structured prediction cascades)."""

from __future__ import annotations

import numpy as np
from tqdm import trange

from flicker.modec.cascade import threshold
from flicker.modec.model import ModeScorer, Region
from flicker.poses import Array
from flicker.training.modec.examples import QUANTUM, Examples

_BATCH, _EPOCHS, _RATE, _DECAY = 128, 15, 0.3, 0.002


def filtering_loss(scores: Array, labels: Array, alpha: float) -> tuple[Array, Array]:
    """The hinge loss on each true mode's margin over the threshold, and its gradient.

    A margin of 1 is added to the wrong modes' scores, so at an alpha of 1 this is a multi-class
    SVM's loss.
    """
    rows = np.arange(len(scores))
    raised = scores + 1
    raised[rows, labels] -= 1
    loss = np.maximum(threshold(raised.max(1), raised.mean(1), alpha) - scores[rows, labels], 0)
    gradient = np.full_like(scores, (1 - alpha) / scores.shape[1])
    gradient[rows, raised.argmax(1)] += alpha
    gradient[rows, labels] -= 1
    return loss, gradient * (loss > 0)[:, None]


def fit_mode_scorer(
    examples: Examples, labels: Array, region: Region, alpha: float, seed: int, progress: bool
) -> ModeScorer:
    """Minimise the mean filtering loss with weight decay, by stochastic subgradients."""
    sides = examples.maps.reshape(-1, *examples.maps.shape[2:])
    labels = labels.ravel()
    features = np.stack([region.read(maps).astype(np.uint8) for maps in sides])
    mean = features.mean(0, dtype=np.float32)
    weights = np.zeros((labels.max() + 1, region.size), np.float32)
    biases = np.zeros(len(weights), np.float32)
    rng = np.random.default_rng(seed)
    steps = max(_EPOCHS * len(labels) // _BATCH, 200)
    for step in trange(steps, desc="cascade", unit="step", disable=None if progress else True):
        rows = rng.integers(len(labels), size=_BATCH)
        batch = (features[rows] - mean) * QUANTUM
        _, gradient = filtering_loss(batch @ weights.T + biases, labels[rows], alpha)
        rate = _RATE * (1 - step / steps)
        weights -= rate * (gradient.T @ batch / _BATCH + _DECAY * weights)
        biases -= rate * gradient.mean(0)
    return ModeScorer(region, weights, biases - weights @ (mean * QUANTUM))
