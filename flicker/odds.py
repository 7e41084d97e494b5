"""Between one probability and its logit. For a single number, SciPy's ufuncs are slow."""

from __future__ import annotations

import math


def log_odds(score: float) -> float:
    """The logit of a score, kept finite."""
    score = min(max(score, 1e-4), 1 - 1e-4)
    return math.log(score / (1 - score))


def chance(odds: float) -> float:
    """The probability of a logit."""
    return (1 + math.tanh(odds / 2)) / 2
