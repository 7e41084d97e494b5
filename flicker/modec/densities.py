"""From probabilities on windows of cells to positions between cells."""

from __future__ import annotations

from typing import Any

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array

_SHIFTS = 4


@kernel
def mix(windows: Array, origins: Array, weights: Array, side: int) -> Array:
    """The weighted sum of K sets of P windows (K x P x span x span), as P maps of side x side.

    `origins` (K x P x 2) are the windows' first cells. What falls outside the maps is lost.
    """
    count, parts, span, _ = windows.shape
    maps = np.zeros((parts, side, side))
    for k in range(count):
        for p in range(parts):
            left, top = origins[k, p]
            first, last = max(-left, 0), min(side - left, span)
            for y in range(max(-top, 0), min(side - top, span)):
                source, target = windows[k, p, y, first:], maps[p, top + y, left + first :]
                for x in range(last - first):
                    target[x] += weights[k] * source[x]
    return maps


@kernel
def densest(maps: Array, bandwidth: float, radius: float) -> Array:
    """Where each of P maps of probabilities is densest, by mean shift from its peak.

    Returns:
        P x 4: x, y, the probability within `radius` of there, and the mean squared distance of
        that part of it.
    """
    found, side = np.empty((len(maps), 4)), maps.shape[1]
    for p, probabilities in enumerate(maps):
        peak = probabilities.argmax()
        x, y = float(peak % side), float(peak // side)
        for _ in range(_SHIFTS):
            x, y = _shifted(probabilities, x, y, bandwidth)
        mass = scatter = 1e-12
        for row in range(*_around(y, radius + 0.5, side)):
            for column in range(*_around(x, radius + 0.5, side)):
                squared = (column - x) ** 2 + (row - y) ** 2
                share = probabilities[row, column] * min(max(radius + 0.5 - np.sqrt(squared), 0), 1)
                mass, scatter = mass + share, scatter + share * squared
        found[p] = x, y, mass, scatter / mass
    return found


@kernel
def logit(probability: Array | float) -> Any:
    """Log-odds, kept within about 5 of 0."""
    return np.log((probability + 0.005) / (1.005 - np.minimum(probability, 1)))


@kernel
def _around(centre: float, reach: float, side: int) -> tuple[int, int]:
    return max(int(np.ceil(centre - reach)), 0), min(int(centre + reach) + 1, side)


@kernel
def _shifted(probabilities: Array, x: float, y: float, bandwidth: float) -> tuple[float, float]:
    """The mean under a biweight window that is as wide as a Gaussian of this deviation."""
    total, dx, dy, reach = 1e-300, 0.0, 0.0, 2.6 * bandwidth
    for row in range(*_around(y, reach, len(probabilities))):
        for column in range(*_around(x, reach, len(probabilities))):
            nearness = max(1 - ((column - x) ** 2 + (row - y) ** 2) / reach**2, 0)
            weight = probabilities[row, column] * nearness**2
            total, dx, dy = total + weight, dx + weight * (column - x), dy + weight * (row - y)
    return x + dx / total, y + dy / total
