"""Converting one probability to its logit and back. SciPy's ufuncs are slow on single numbers."""

from __future__ import annotations

import math


def to_logit(probability: float) -> float:
    """The logit of a probability, which is first clipped to keep the logit finite."""
    probability = min(max(probability, 1e-4), 1 - 1e-4)
    return math.log(probability / (1 - probability))


def sigmoid(logit: float) -> float:
    """The probability of a logit."""
    return (1 + math.tanh(logit / 2)) / 2
