"""Kernels on probability maps, such as finding a peak with sub-cell precision."""

from __future__ import annotations

import math

import numpy as np

from flicker.jit import kernel
from flicker.jit.lanes import Lanes, larger
from flicker.poses import Array

#: The iterations of mean shift.
_SHIFTS = 4
#: Scores, relative to their map's peak, are clipped to this.
_MIN_SCORE = -30


@kernel
def exponentials(scores: Lanes) -> Lanes:
    """Approximate exp(x) for x <= 0, as a Taylor series of x / 32 squared five times."""
    small = larger(scores, _MIN_SCORE) / 32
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
    """The column and the row of the maximum of a non-negative float32 map.

    Non-negative floats sort like their bits as integers, and integer comparisons vectorise.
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
    """The mode of a square probability map, found by mean shift from its maximum.

    Returns:
        x, y, the probability mass within `radius` of that point, and the mass's scatter: its mean
        squared distance from the point.
    """
    (column, row), side = peak_of(probabilities), len(probabilities)
    x, y = float(column), float(row)
    for _ in range(_SHIFTS):
        x, y = _mean_shift_step(probabilities, x, y, bandwidth)
    mass = scatter = 1e-12
    for row in range(*_cells_within(y, radius + 0.5, side)):
        for column in range(*_cells_within(x, radius + 0.5, side)):
            squared = (column - x) ** 2 + (row - y) ** 2
            share = probabilities[row, column] * min(max(radius + 0.5 - np.sqrt(squared), 0), 1)
            mass, scatter = mass + share, scatter + share * squared
    return x, y, mass, scatter / mass


@kernel
def logit(probability: float) -> float:
    """The logit of a probability, smoothed so that it stays within about 5 of 0."""
    return math.log((probability + 0.005) / (1.005 - min(probability, 1.0)))


@kernel
def _cells_within(centre: float, reach: float, side: int) -> tuple[int, int]:
    return max(int(np.ceil(centre - reach)), 0), min(int(centre + reach) + 1, side)


@kernel
def _mean_shift_step(
    probabilities: Array, x: float, y: float, bandwidth: float
) -> tuple[float, float]:
    """One step of mean shift, with a biweight window about as wide as a Gaussian of `bandwidth`."""
    total, dx, dy, reach = 1e-300, 0.0, 0.0, 2.6 * bandwidth
    for row in range(*_cells_within(y, reach, len(probabilities))):
        for column in range(*_cells_within(x, reach, len(probabilities))):
            nearness = max(1 - ((column - x) ** 2 + (row - y) ** 2) / reach**2, 0)
            weight = probabilities[row, column] * nearness**2
            total, dx, dy = total + weight, dx + weight * (column - x), dy + weight * (row - y)
    return x + dx / total, y + dy / total
