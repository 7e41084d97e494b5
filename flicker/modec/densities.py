"""From probabilities on windows of cells to positions between cells."""

from __future__ import annotations

import math

import numpy as np

from flicker.jit import kernel
from flicker.jit.lanes import Lanes, larger
from flicker.poses import Array

_SHIFTS = 4
#: A score counts as at most this far below its map's peak.
_LEAST_SCORE = -30


@kernel
def exponentials(scores: Lanes) -> Lanes:
    """Of scores up to 0: a series for a 32nd of each, squared five times."""
    small = larger(scores, _LEAST_SCORE) / 32
    powers = small / 7 + 1
    for term in range(6, 0, -1):
        powers = powers * (small * (1 / term)) + 1
    for _ in range(5):
        powers *= powers
    return powers


@kernel
def add_windows(windows: Array, origins: Array, weight: float, maps: Array) -> None:
    """Add P windows (P x span x span) to P square maps. What falls outside the maps is lost.

    `origins` (P x 2) are the windows' first cells.
    """
    span, side = windows.shape[1], maps.shape[1]
    for p in range(len(windows)):
        left, top = origins[p, 0], origins[p, 1]
        first, last = max(-left, 0), min(side - left, span)
        for y in range(max(-top, 0), min(side - top, span)):
            source, target = windows[p, y, first:], maps[p, top + y, left + first :]
            for x in range(last - first):
                target[x] += np.float32(weight) * source[x]


@kernel
def peak_of(values: Array) -> tuple[int, int]:
    """The column and the row of the greatest of some probabilities in float32.

    Their bits are in the same order as integers, whose comparisons vectorise.
    """
    bits, best, at = values.ravel().view(np.int32), np.int32(0), np.int32(values.size - 1)
    for i in range(len(bits)):
        best = max(best, bits[i])
    for i in range(len(bits)):
        at = min(at, np.int32(i if bits[i] == best else len(bits)))
    return int(at) % values.shape[1], int(at) // values.shape[1]


@kernel
def densest(
    probabilities: Array, bandwidth: float, radius: float
) -> tuple[float, float, float, float]:
    """Where a square map of probabilities is densest, by mean shift from its peak.

    Returns:
        x, y, the probability within `radius` of there, and the mean squared distance of that part.
    """
    (column, row), side = peak_of(probabilities), len(probabilities)
    x, y = float(column), float(row)
    for _ in range(_SHIFTS):
        x, y = _shifted(probabilities, x, y, bandwidth)
    mass = scatter = 1e-12
    for row in range(*_around(y, radius + 0.5, side)):
        for column in range(*_around(x, radius + 0.5, side)):
            squared = (column - x) ** 2 + (row - y) ** 2
            share = probabilities[row, column] * min(max(radius + 0.5 - np.sqrt(squared), 0), 1)
            mass, scatter = mass + share, scatter + share * squared
    return x, y, mass, scatter / mass


@kernel
def logit(probability: float) -> float:
    """Log-odds, kept within about 5 of 0."""
    return math.log((probability + 0.005) / (1.005 - min(probability, 1.0)))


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
