"""Gradual transitions: dissolves, wipes and fades.

In a dissolve or a wipe, a frame is made of an earlier and a later frame that show different scenes:
blended in a dissolve, and side by side in a wipe. In a fade, the picture grows out of a blank.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array
from flicker.tracking.shots.outlines import BLANK, Outlines, residual

#: The longest transition, and the shortest fade, in seconds.
MAX_LENGTH, _MIN_FADE = 2.0, 0.15
#: How far on each side of a frame the two ends of a transition are looked for, in seconds.
_REACHES = np.array([0.12, 0.2, 0.32, 0.5, 0.75, MAX_LENGTH / 2])
#: A wipe is judged by blocks of this many pixels of the outline each way.
_BLOCK = 3
#: The ends of a wipe differ by at least this many grey levels on average.
_MIN_DIFFERENCE = 10


class Dissolve(NamedTuple):
    """What a frame of a dissolve must meet. `benchmarks/shots.py` fits these.

    Attributes:
        min_share: The least weight of each end in the blend.
        min_explained: The least share of the frame's edge energy that the blend explains.
        max_energy: The most edge energy relative to the ends'. Blending weakens unrelated edges.
        max_step: The most that one step may be of the squared difference between the ends.
        min_residual: The least `residual` between the ends.
        min_difference: The least mean difference between the ends, relative to their contrast.
    """

    min_share: float = 0.18
    min_explained: float = 0.72
    max_energy: float = 0.82
    max_step: float = 0.352
    min_residual: float = 0.165
    min_difference: float = 0.6


class Wipe(NamedTuple):
    """What a frame of a wipe must meet. `benchmarks/shots.py` fits these.

    Attributes:
        min_share: The least share of the picture that each end takes up.
        max_misfit: The most that the frame may differ from the nearer end, block by block, as a
            share of the difference between the ends.
        min_coverage: The least share of the blocks in which the ends differ.
        max_motion: The most that the median block may change, relative to the mean. A wipe changes
            only a narrow band at a time, whereas a pan changes everything.
        max_step, min_residual: As for `Dissolve`.
    """

    min_share: float = 0.22
    max_misfit: float = 0.17
    min_coverage: float = 0.62
    max_motion: float = 0.468
    max_step: float = 0.4
    min_residual: float = 0.09


DISSOLVE, WIPE = Dissolve(), Wipe()


def find_dissolves(film: Outlines, rule: Dissolve) -> Iterator[tuple[int, Array]]:
    """The middle row of each dissolve, and its rows that are much of both shots."""
    return _peaks(film, _blend_shares(film.times, film.pixels, film.edges, rule))


def find_wipes(film: Outlines, rule: Wipe) -> Iterator[tuple[int, Array]]:
    """The middle row of each wipe, and its rows that are much of both shots."""
    return _peaks(film, _wipe_shares(film.times, film.pixels, film.strengths, rule))


def _peaks(film: Outlines, shares: Array) -> Iterator[tuple[int, Array]]:
    """Each row with the largest share around it, unless a blank frame nearby makes it a fade."""
    for row in np.flatnonzero(shares).tolist():
        near = abs(film.times - film.times[row]) <= MAX_LENGTH / 2
        if film.strengths[near].min() > BLANK and row == np.where(near, shares, 0).argmax():
            yield row, np.flatnonzero(near & (shares > 0))


@kernel
def _ends(times: Array, row: int, reach: float) -> tuple[int, int]:
    """The first and last rows within `reach` seconds of a row."""
    first = np.searchsorted(times, times[row] - reach)
    return int(first), int(np.searchsorted(times, times[row] + reach, side="right") - 1)


@kernel
def _dot(first: Array, second: Array) -> float:
    total = np.float32(1e-3)
    for i in range(len(first)):
        total += first[i] * second[i]
    return float(total)


@kernel
def _relative_difference(first: Array, second: Array) -> float:
    return float(2 * np.abs(first - second).mean() / (first.std() + second.std()))


@kernel
def _blend_shares(times: Array, pixels: Array, edges: Array, rule: Dissolve) -> Array:
    """For each frame that is a blend of two scenes, the share of the lesser one; otherwise 0."""
    shares, steps = np.zeros(len(times)), np.zeros(len(times))
    energies = np.array([_dot(frame, frame) for frame in edges])
    for row in range(1, len(times)):
        steps[row] = energies[row] + energies[row - 1] - 2 * _dot(edges[row], edges[row - 1])
    for row in range(len(times)):
        for reach in _REACHES:
            first, last = _ends(times, row, reach)
            # Dot products of the ends, a and b, and the middle frame, m.
            aa, bb, mm = energies[first], energies[last], energies[row]
            if min(row - first, last - row) < 2 or min(aa, bb) < 4 * BLANK**2 * edges.shape[1]:
                continue
            if mm > rule.max_energy * max(aa, bb):
                continue
            ab = _dot(edges[first], edges[last])
            am, bm = _dot(edges[first], edges[row]), _dot(edges[last], edges[row])
            determinant = aa * bb - ab * ab + 1
            a, b = (am * bb - bm * ab) / determinant, (bm * aa - am * ab) / determinant
            if (
                min(a, b) > max(rule.min_share, shares[row] * (a + b))
                and a + b < 1.02
                and a * am + b * bm > rule.min_explained * mm
                and mm * (a + b) ** 2 < rule.max_energy * (a * np.sqrt(aa) + b * np.sqrt(bb)) ** 2
                and ab < (2 * rule.max_energy - 1) * np.sqrt(aa * bb)
                and steps[first + 1 : last + 1].max() < rule.max_step * (aa + bb - 2 * ab)
                and _relative_difference(pixels[first], pixels[last]) > rule.min_difference
                and residual(pixels[first], pixels[last]) > rule.min_residual
            ):
                shares[row] = min(a, b) / (a + b)
    return shares


@kernel
def _block_differences(first: Array, second: Array, out: Array) -> float:
    """Fill `out` with the sum of absolute differences in each block. Returns their total."""
    out[:] = 0
    for y in range(len(out) * _BLOCK):
        for column in range(out.shape[1]):
            for x in range(column * _BLOCK, (column + 1) * _BLOCK):
                out[y // _BLOCK, column] += abs(first[y, x] - second[y, x])
    return float(out.sum())


@kernel
def _wipe_shares(times: Array, pixels: Array, strengths: Array, rule: Wipe) -> Array:
    """For each frame with two scenes side by side, the share of the lesser one; otherwise 0."""
    shares, steps, motion = np.zeros((3, len(times)))
    shape = pixels.shape[1] // _BLOCK, pixels.shape[2] // _BLOCK
    apart, to_first, to_last = np.empty((3, *shape), np.float32)
    for row in range(1, len(times)):
        steps[row] = _block_differences(pixels[row], pixels[row - 1], apart)
        motion[row] = motion[row - 1] + np.median(apart) * apart.size
    for row in range(len(times)):
        for reach in _REACHES:
            first, last = _ends(times, row, reach)
            if (
                min(row - first, last - row) < 2
                or min(strengths[first], strengths[last]) < 2 * BLANK
            ):
                continue
            total = _block_differences(pixels[first], pixels[last], apart)
            if total < _MIN_DIFFERENCE * pixels[0].size:
                continue
            if steps[first + 1 : last + 1].max() >= rule.max_step * total:
                continue
            if motion[last] - motion[first] > rule.max_motion * steps[first + 1 : last + 1].sum():
                continue
            _block_differences(pixels[row], pixels[first], to_first)
            _block_differences(pixels[row], pixels[last], to_last)
            misfit, old, new = 0.0, 0, 0
            for y, x in np.ndindex(shape):
                misfit += min(to_first[y, x], to_last[y, x])
                if apart[y, x] > total / apart.size / 4:
                    old += to_first[y, x] < to_last[y, x]
                    new += to_first[y, x] >= to_last[y, x]
            share = min(old, new) / (old + new)
            if (
                share > max(rule.min_share, shares[row])
                and misfit < rule.max_misfit * total
                and old + new > rule.min_coverage * apart.size
                and residual(pixels[first], pixels[last]) > rule.min_residual
            ):
                shares[row] = share
    return shares


def find_fades(film: Outlines) -> list[int]:
    """The rows at which a picture begins to grow gradually out of a blank."""
    rows, times, blank = list[int](), film.times, film.strengths < BLANK
    for row in (np.flatnonzero(blank[:-1] & ~blank[1:]) + 1).tolist():
        ahead = film.strengths[row : times.searchsorted(times[row] + MAX_LENGTH)]
        grown = row + int((ahead >= 0.75 * ahead.max()).argmax())
        slow = times[grown] - times[row - 1] >= _MIN_FADE and grown - row >= 2
        apart = not rows or times[row] - times[rows[-1]] > MAX_LENGTH / 2
        if ahead.max() > 4 * BLANK and slow and apart:
            rows.append(row)
    return rows
