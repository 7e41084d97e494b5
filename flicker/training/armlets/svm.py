"""Linear SVMs on windows of stored maps, by liblinear's dual coordinate descent.

An example is stored as just its window's position. Its features are read from the maps when needed.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flicker.features.filtering import correlate
from flicker.jit import kernel
from flicker.poses import Array

#: A pass over all examples is followed by a few over those near the margin.
_PASSES, _NEAR_PASSES, _NEAR = 2, 3, 1.15
#: The inverse of the bias's regularisation.
_BIAS_GAIN = 10.0


@dataclass(frozen=True, eq=False)
class Stored:
    """N quantised maps (N x rows x columns x channels, int8), and their quantisation step."""

    steps: Array
    quantum: float

    def __getitem__(self, index: int) -> Array:
        return np.asarray(self.steps[index] * np.float32(self.quantum))

    def quantised(self, maps: Array) -> Array:
        """Quantise maps to int8."""
        return np.asarray(np.clip(np.rint(maps / self.quantum), -127, 127).astype(np.int8))

    def scores(self, index: int, filters: Array, corners: Array, span: int) -> Array:
        """`correlate` on one of the maps, with every filter."""
        return correlate(self[index], filters, np.arange(len(filters)), corners, span)


class Filter(NamedTuple):
    """Weights (size x size x channels) and a bias."""

    weights: Array
    bias: float


def fit_svm(
    stored: Stored,
    positives: Array,
    negatives: Array,
    start: Filter,
    costs: tuple[float, float],
    rng: np.random.Generator,
    gains: Array | float = 1.0,
) -> Filter:
    """Minimise the hinge loss plus the squared distance from `start`.

    Args:
        positives, negatives: Rows of a map's index and the (x, y) of a window's middle cell.
        costs: C for a positive and for a negative.
        gains: For each channel, the inverse of its regularisation; 0 leaves it out.
    """
    size, _, channels = start.weights.shape
    windows = np.concatenate([positives, negatives]).astype(np.int64)
    windows[:, 1:] -= size // 2
    labels = np.repeat([1.0, -1.0], [len(positives), len(negatives)])
    limits = np.where(labels > 0, *costs)
    # Coordinate descent converges much faster on centred features.
    sample = rng.permutation(windows)[:300]
    mean = _mean_window(stored.steps, sample, size) * np.float32(stored.quantum)
    weights = start.weights.astype(np.float32).ravel()
    bias = np.array([start.bias + weights @ mean])
    gain = np.broadcast_to(np.float32(gains), start.weights.shape).ravel().copy()
    duals, margins = np.zeros(len(windows)), np.zeros(len(windows))
    problem = (stored.steps, np.float32(stored.quantum), windows, labels, limits, mean, gain, size)
    for _ in range(_PASSES):
        _descend(*problem, rng.permutation(len(windows)), weights, bias, duals, margins)
        for _ in range(_NEAR_PASSES):
            near = rng.permutation(np.flatnonzero((duals > 0) | (margins < _NEAR)))
            _descend(*problem, near, weights, bias, duals, margins)
    return Filter(weights.reshape(size, size, channels), float(bias[0] - weights @ mean))


@kernel
def _read(
    steps: Array, window: Array, size: int, quantum: np.float32, mean: Array, out: Array
) -> None:
    """Write a window's values minus the mean to `out`. Cells outside the maps count as zeros."""
    _, rows, columns, channels = steps.shape
    index, left, top = window
    first, last = max(left, 0), min(left + size, columns)
    if last - first < size or top < 0 or top + size > rows:
        for i in range(len(out)):
            out[i] = -mean[i]
    lines = steps[index].reshape(rows, -1)
    for y in range(max(top, 0), min(top + size, rows)):
        at = ((y - top) * size + first - left) * channels
        source, usual, target = lines[y, first * channels :], mean[at:], out[at:]
        for i in range((last - first) * channels):
            target[i] = np.float32(source[i]) * quantum - usual[i]


@kernel
def _mean_window(steps: Array, windows: Array, size: int) -> Array:
    zeros = np.zeros(size * size * steps.shape[3], np.float32)
    total, values = zeros.copy(), zeros.copy()
    for window in windows:
        _read(steps, window, size, np.float32(1 / len(windows)), zeros, values)
        total += values
    return total


@kernel
def _descend(
    steps: Array,
    quantum: np.float32,
    windows: Array,
    labels: Array,
    limits: Array,
    mean: Array,
    gain: Array,
    size: int,
    order: Array,
    weights: Array,
    bias: Array,
    duals: Array,
    margins: Array,
) -> None:
    values = np.empty_like(weights)
    for n in order:
        _read(steps, windows[n], size, quantum, mean, values)
        score = np.float32(0)
        for i in range(len(values)):
            score += weights[i] * values[i]
        margins[n] = labels[n] * (score + bias[0])
        if (margins[n] >= 1 and duals[n] == 0) or (margins[n] <= 1 and duals[n] == limits[n]):
            continue
        norm = np.float32(0)
        for i in range(len(values)):
            norm += gain[i] * values[i] * values[i]
        dual = min(max(duals[n] + (1 - margins[n]) / (norm + _BIAS_GAIN), 0), limits[n])
        step, duals[n] = np.float32((dual - duals[n]) * labels[n]), dual
        bias[0] += _BIAS_GAIN * step
        for i in range(len(values)):
            weights[i] += step * gain[i] * values[i]
