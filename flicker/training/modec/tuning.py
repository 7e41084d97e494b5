"""Choosing the cascade's alpha for cascaded training, on held-out people."""

from __future__ import annotations

import numpy as np

from flicker.modec.cascade import threshold
from flicker.modec.model import ModeScorer
from flicker.modec.trees import ARM_PARTS
from flicker.poses import Array
from flicker.training.modec.examples import Examples

_ALPHAS = np.arange(0, 20) / 20
#: The share of true modes that the cascade must keep in training.
_RECALL = 0.92


def alpha_for_training(scorer: ModeScorer, held_out: Examples, means: Array) -> float:
    """The greatest alpha that keeps nearly all of the held-out true modes."""
    arms = held_out.parts[:, :, None, ARM_PARTS] - means[:, ARM_PARTS]
    labels = (arms**2).sum((-1, -2)).argmin(-1)
    scores = np.array([[scorer(maps) for maps in held_out.sides(i)] for i in range(len(held_out))])
    true = np.take_along_axis(scores, labels[..., None], -1)[..., 0]
    best, mean = scores.max(-1), scores.mean(-1)
    enough = [a for a in _ALPHAS if (true >= threshold(best, mean, a)).mean() >= _RECALL]
    return float(max(enough, default=0))
