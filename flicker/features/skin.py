"""The probability of skin, from Gaussian mixtures in Lab (Armlets, sections 4.2 and 6.1)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array
from flicker.records import require_shapes

COMPONENTS = 5
#: Added to every variance of L, a and b: hands are never lit quite like the face.
_EXTRA_VARIANCE = np.array([40.0, 2.5, 3.0])
#: The histogram of a crop's colours: a bin's size in L, a and b, and the number of bins along each.
_BIN, _BINS = np.array([12.6, 4.0, 4.0]), (8, 32, 32)
#: The prior odds against a pixel of a person's crop being skin.
_ODDS = 3.0
#: A crop counts as monochrome if the standard deviation of a and b at equal brightness is below
#: `_GREY`, and as fully coloured above `_COLOURED`.
_GREY, _COLOURED = 1.0, 2.0


@dataclass(frozen=True, eq=False)
class Mixture:
    """K Gaussians over Lab: weights K, means K x 3 and covariances K x 3 x 3."""

    weights: Array
    means: Array
    covariances: Array

    def __post_init__(self) -> None:
        count = len(self.weights)
        require_shapes(self, weights=(count,), means=(count, 3), covariances=(count, 3, 3))

    @classmethod
    def fit(cls, colours: Array, rounds: int) -> Mixture:
        """Expectation-maximisation on colours (3 x N), starting from five bands of brightness."""
        bands = colours[0].argsort(kind="stable").argsort() * COMPONENTS // colours.shape[1]
        mixture = cls(*_maximise(colours, 1.0 * (bands == np.arange(COMPONENTS)[:, None])))
        for _ in range(rounds):
            shares = mixture.densities(colours) + 1e-30
            mixture = cls(*_maximise(colours, shares / shares.sum(0, dtype=np.float64)))
        return mixture

    def densities(self, colours: Array) -> Array:
        """Each weighted component's density at colours (3 x N, float32): K x N."""
        peaks = self.weights / np.sqrt(np.linalg.det(2 * np.pi * self.covariances))
        precisions = np.linalg.inv(self.covariances).astype(np.float32)
        exponents = _exponents(colours, self.means.astype(np.float32), precisions)
        return np.asarray(peaks.astype(np.float32)[:, None] * np.exp(exponents))


@kernel
def _exponents(colours: Array, means: Array, precisions: Array) -> Array:
    out = np.empty((len(means), colours.shape[1]), np.float32)
    for k in range(len(means)):
        p, line = precisions[k], out[k]
        for i in range(len(line)):
            u, v, w = (
                colours[0, i] - means[k, 0],
                colours[1, i] - means[k, 1],
                colours[2, i] - means[k, 2],
            )
            square = p[0, 0] * u * u + p[1, 1] * v * v + p[2, 2] * w * w
            value = np.float32(-0.5) * square - p[0, 1] * u * v - p[0, 2] * u * w - p[1, 2] * v * w
            line[i] = value if value > -40 else np.float32(-40)
    return out


@kernel
def _maximise(colours: Array, shares: Array) -> tuple[Array, Array, Array]:
    count = len(shares)
    weights, means, covariances = np.empty(count), np.empty((count, 3)), np.empty((count, 3, 3))
    for k in range(count):
        weights[k] = shares[k].sum() + 1e-9
        for a in range(3):
            means[k, a] = (shares[k] * colours[a]).sum() / weights[k]
            for b in range(a + 1):
                moment = (shares[k] * colours[a] * colours[b]).sum() / weights[k]
                covariances[k, a, b] = covariances[k, b, a] = moment - means[k, a] * means[k, b]
            covariances[k, a, a] += _EXTRA_VARIANCE[a]
    return weights / weights.sum(), means, covariances


def face_colours(lab: Array, nose: Array, radius: float) -> Array:
    """The colours (3 x N) of a square around the nose, shifted to lie inside the planes."""
    side = max(round(2 * radius), 3)
    x, y = np.clip(np.round(nose - (side - 1) / 2), 0, np.array(lab.shape[:0:-1]) - side).astype(
        int
    )
    return np.ascontiguousarray(lab[:, y : y + side, x : x + side]).reshape(3, -1)


def skin_maps(lab: Array, mixtures: list[Mixture]) -> Array:
    """Each pixel's probability of skin under each mixture, with the crop's colours as background.

    Black-and-white and tinted pictures give zeros, since brightness alone would mislead.

    Returns:
        mixtures x height x width.
    """
    colours = np.ascontiguousarray(lab).reshape(3, -1)
    background, colourfulness = _colour_statistics(colours)
    trust = np.float32(np.clip((colourfulness - _GREY) / (_COLOURED - _GREY), 0, 1))
    skin = np.stack([mixture.densities(colours).sum(0) for mixture in mixtures])
    return np.asarray(trust * skin / (skin + _ODDS * background)).reshape(-1, *lab.shape[1:])


@kernel
def _colour_statistics(colours: Array) -> tuple[Array, float]:
    """Each pixel's density in the colour histogram, and the spread of a and b within bands of L."""
    count = colours.shape[1]
    counts, slots = np.zeros(_BINS[0] * _BINS[1] * _BINS[2], np.float32), np.empty(count, np.uintp)
    moments = np.zeros((_BINS[0], 4))
    for i in range(count):
        light, a, b = colours[0, i], colours[1, i], colours[2, i]
        band = min(max(int(light / _BIN[0]), 0), _BINS[0] - 1)
        row = min(max(int(a / _BIN[1] + _BINS[1] / 2), 0), _BINS[1] - 1)
        column = min(max(int(b / _BIN[2] + _BINS[2] / 2), 0), _BINS[2] - 1)
        slots[i] = (band * _BINS[1] + row) * _BINS[2] + column
        counts[slots[i]] += 1
        for moment, value in enumerate((np.float32(1), a, b, a * a + b * b)):
            moments[band, moment] += value
    scatter = moments[:, 3] - (moments[:, 1] ** 2 + moments[:, 2] ** 2) / (moments[:, 0] + 1e-9)
    return counts[slots] / np.float32(count * _BIN.prod()), np.sqrt(max(scatter.sum(), 0) / count)
