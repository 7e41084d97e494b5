"""Cuts: sudden changes that motion doesn't explain, that stand out, and that last.

Three logistic regressions judge each candidate, and any of them can accept it. One is for jump
cuts, where the view stays the same and whatever was moving leaps. `benchmarks/shots.py` fits them.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array
from flicker.tracking.shots.outlines import Outlines, residual

#: A candidate has at least this change, and this many times the usual change on its quieter side.
_MIN_CHANGE, _MIN_RATIO = 0.06, 2.0
#: The frames on each side that give the usual change, and the shortest shot in seconds.
_NEIGHBOURS, _MIN_SHOT = 6, 0.15
#: Pairs of frames up to this far apart are compared across a cut.
_MAX_APART = 3
#: A flash lasts at most this many seconds. The pictures on its two sides are the same if their
#: edges correlate this well or, should the camera have moved, if their `residual` is this small.
_MAX_FLASH, _SAME_PICTURE, _SAME_RESIDUAL = 0.35, 0.85, 0.03
#: At high frame rates, only this many evenly spaced frames on each side of a flash are compared.
_MAX_FLASH_FRAMES = 48
#: The line of the outline where subtitles and captions start. They come and go without a cut.
_CAPTION_TOP = 9
#: Added to each feature before its logarithm is taken.
_FLOOR = 0.01


class Features(NamedTuple):
    """What is measured of a candidate.

    Attributes:
        change: Its change from the frame before.
        quiet_side, busy_side: The usual change on each side, as the upper quartile.
        adjacent, largest_nearby: The larger change of the two frames beside it, and the largest of
            all its neighbours.
        lasting: The least `residual` between frames on its two sides.
        difference: The mean difference from the frame before, above the captions.
        leap: How many times more than usual the pixels that were moving anyway change.
        calmer_half: The same for the left or the right half. A new inset leaves one half alone.
        histogram: The same for the histogram of grey levels.
    """

    change: float
    quiet_side: float
    busy_side: float
    adjacent: float
    largest_nearby: float
    lasting: float
    difference: float
    leap: float
    calmer_half: float
    histogram: float


#: The weights of the features' logarithms and the bias: for a plain cut, a cut amid fast action,
#: and a jump cut.
MODELS = [
    (Features(4.25, 0.4, 1.56, -4.39, -0.14, 4.41, 3.55, 0.0, 1.79, -2.31), 7.58),
    (Features(2.3, 1.22, 0.74, 0.0, -1.68, 2.2, 0.38, 1.29, 0.11, 1.04), 4.38),
    (Features(1.26, 0.7, 3.5, -2.79, -3.18, 0.0, 0.65, 2.79, 3.9, -5.92), -2.7),
]


def find_cuts(film: Outlines) -> list[int]:
    """The rows of the frames that follow a cut."""
    cuts: dict[int, float] = {}
    for row, logs in candidates(film).items():
        logit = max(float(logs @ weights) + bias for weights, bias in MODELS)
        if logit <= 0 or is_flash(film, row):
            continue
        if cuts and film.times[row] - film.times[last := max(cuts)] < _MIN_SHOT:
            if logit <= cuts[last]:
                continue
            del cuts[last]
        cuts[row] = logit
    return list(cuts)


def candidates(film: Outlines) -> dict[int, Array]:
    """The rows that may follow a cut, each with the logarithms of its `Features`."""
    found = {}
    for row in _standing_out(film.changes.astype(np.float64)).tolist():
        found[row] = np.log(np.add(_measure(film, row), _FLOOR))
    return found


@kernel
def _standing_out(changes: Array) -> Array:
    chosen = np.zeros(len(changes), np.bool_)
    for row in range(1, len(changes)):
        if changes[row] > _MIN_CHANGE:
            quiet, busy = _usual_changes(changes, row)
            chosen[row] = changes[row] > max(_MIN_RATIO * quiet, busy)
    return np.flatnonzero(chosen)


@kernel
def _usual_changes(changes: Array, row: int) -> tuple[float, float]:
    """The upper quartile of the changes on each side of a row, the smaller first."""
    before = np.sort(changes[max(row - _NEIGHBOURS, 1) : row])
    after = np.sort(changes[row + 1 : row + 1 + _NEIGHBOURS])
    if not len(before) and not len(after):
        return 0.0, 0.0
    before, after = before if len(before) else after, after if len(after) else before
    one, other = before[(len(before) - 1) * 3 // 4], after[(len(after) - 1) * 3 // 4]
    return min(one, other), max(one, other)


def _measure(film: Outlines, row: int) -> Features:
    pixels, count = film.pixels, len(film.pixels)
    first, end = max(row - _NEIGHBOURS, 1), min(row + 1 + _NEIGHBOURS, count)
    adjacent = [n for n in (row - 1, row + 1) if 0 < n < count]
    lasting = min(
        residual(pixels[a], pixels[b])
        for a in range(max(row - _MAX_APART, 0), row)
        for b in range(row, min(a + _MAX_APART + 1, count))
    )
    window = pixels[first - 1 : end, :_CAPTION_TOP].reshape(end - first + 1, -1)
    histograms = abs(np.diff(np.sort(window), axis=0)).mean(1)
    centred = window - window.mean(1, keepdims=True)  # so that a change of exposure moves nothing
    contrast = centred.std(1, keepdims=True) + 1
    steps = abs(np.diff(centred / contrast, axis=0)) * contrast.mean()
    own, others = steps[row - first], np.arange(first, end) != row
    usual = steps[others].sum(0) / max(others.sum(), 1)
    ratios = np.log((own + 1) / (usual + 1))
    return Features(
        film.changes[row],
        *_usual_changes(film.changes.astype(np.float64), row),
        film.changes[adjacent].max(initial=0),
        film.changes[first:end][others].max(initial=0),
        lasting,
        own.mean() / contrast.mean(),
        np.exp(np.average(ratios, weights=usual**2 + 1e-3)),
        np.exp(min(half.mean() for half in np.array_split(ratios.reshape(_CAPTION_TOP, -1), 2, 1))),
        (histograms[row - first] + 1) / (histograms[others].sum() / max(others.sum(), 1) + 1),
    )


def is_flash(film: Outlines, row: int) -> bool:
    """Whether the picture from before a change soon comes back, with no other one between."""
    first, end = film.times.searchsorted(film.times[row] + np.array([-_MAX_FLASH, _MAX_FLASH]))
    if row == first:
        return False
    step = math.ceil(max(row - first, end - row) / _MAX_FLASH_FRAMES)
    earlier, later = np.arange(row - 1, first - 1, -step)[::-1], np.arange(row, end, step)
    chosen, row = np.append(earlier, later), len(earlier)
    pixels, edges = film.pixels[chosen], film.edges[chosen]
    norms = np.linalg.norm(edges, axis=1) + 1e-6
    correlation = edges @ edges.T / np.outer(norms, norms)
    other = (correlation < _SAME_PICTURE / 2) & (norms > norms[:, None] / 2)
    differences = abs(pixels[:row, None] - pixels[row:]).mean((2, 3))
    before, after = np.nonzero(differences < differences[-1, 0] / 2)
    return any(
        not other[a, a:b].any()
        and (correlation[a, b] > _SAME_PICTURE or residual(pixels[a], pixels[b]) < _SAME_RESIDUAL)
        for a, b in zip(before, after + row, strict=True)
    )
