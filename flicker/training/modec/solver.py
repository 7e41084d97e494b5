"""Dual coordinate descent on MODEC's max-margin problem (Eq. 10), over compact constraints.

A constraint is stored as a labelling: for each side a mode and its parts' cells. Its features
are read from the example's maps when needed. Each example spreads a fixed dual mass over its
labellings, of which the first is the truth, and a step moves mass from one to another.

A mode's weights are a vector shared by all modes plus its own. The layout of both is: part filters,
mode filter, springs, anchors, bias. Springs and anchors are clipped to a floor to keep them
positive, which solves exactly for the Lagrange multipliers of those bounds.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array
from flicker.training.modec.examples import QUANTUM


class Problem(NamedTuple):
    """The constants of the optimisation.

    Attributes:
        maps: N x 2 x cells x cells x channels, in units of `QUANTUM`.
        regions: N x 2 x size, what the mode filters read, in units of `QUANTUM`.
        means, parents, filter_size: As in `Shapes`.
        partners: M x M x 4, the features of compatibility.
        shared_gain, own_gain: For each weight, the inverse of its regularisation.
        shared_floor, own_floor: For each weight, its lower bound.
    """

    maps: Array
    regions: Array
    means: Array
    parents: Array
    filter_size: int
    partners: Array
    shared_gain: Array
    own_gain: Array
    shared_floor: Array
    own_floor: Array


class Dual(NamedTuple):
    """The solver's state: the weights before clipping, and S cached labellings for each example.

    Attributes:
        shared, own, pairs: D, M x D and 4 weights.
        modes, cells: N x S x 2 and N x S x 2 x P x 2.
        losses: N x S, the margin that each labelling demands.
        masses: N x S, the dual variables; negative for an empty slot.
    """

    shared: Array
    own: Array
    pairs: Array
    modes: Array
    cells: Array
    losses: Array
    masses: Array


@kernel
def side_features(
    problem: Problem, example: int, side: int, mode: int, cells: Array, out: Array
) -> None:
    """Write the features of one side's labelling, in the layout of the weights."""
    maps, size, means = problem.maps[example, side], problem.filter_size, problem.means[mode]
    lines, channels, parts = maps.reshape(len(maps), -1), maps.shape[2], len(cells)
    at = 0
    for p in range(parts):
        left, top = (cells[p, 0] - size // 2) * channels, cells[p, 1] - size // 2
        for y in range(top, top + size):
            _expand(lines[y, left : left + size * channels], out[at:])
            at += size * channels
    _expand(problem.regions[example, side], out[at:])
    at += problem.regions.shape[2]
    for p in range(parts):
        parent = max(problem.parents[p], 0)
        for axis in range(2):
            away = cells[p, axis] - means[p, axis]
            stretch = away - (cells[parent, axis] - means[parent, axis])
            out[at + 2 * p + axis] = -stretch * stretch
            out[at + 2 * (parts + p) + axis] = -away * away
    out[-1] = 1


@kernel
def _expand(quanta: Array, out: Array) -> None:
    for i in range(len(quanta)):
        out[i] = np.float32(quanta[i]) * QUANTUM


@kernel
def _value(problem: Problem, dual: Dual, example: int, slot: int, features: Array) -> float:
    """A labelling's score plus its loss."""
    modes = dual.modes[example, slot]
    total = dual.losses[example, slot] + (problem.partners[modes[0], modes[1]] * dual.pairs).sum()
    shared, shared_floor, own_floor = dual.shared, problem.shared_floor, problem.own_floor
    for side in range(2):
        own, vector, score = dual.own[modes[side]], features[side], np.float32(0)
        for i in range(len(vector)):
            common = shared[i] if shared[i] > shared_floor[i] else shared_floor[i]
            score += vector[i] * (common + (own[i] if own[i] > own_floor[i] else own_floor[i]))
        total += score
    return float(total)


@kernel
def _weighted_norm(vector: Array, gain: Array) -> float:
    total = np.float32(0)
    for i in range(len(vector)):
        total += gain[i] * vector[i] * vector[i]
    return float(total)


@kernel
def _add(target: Array, scale: np.float32, vector: Array) -> None:
    for i in range(len(vector)):
        target[i] += scale * vector[i]


@kernel
def _add_weighted(target: Array, scale: np.float32, gain: Array, vector: Array) -> None:
    for i in range(len(vector)):
        target[i] += scale * gain[i] * vector[i]


@kernel
def _move(
    problem: Problem,
    dual: Dual,
    example: int,
    source: int,
    target: int,
    gap: float,
    features: Array,
) -> None:
    """Move the optimal amount of dual mass from one labelling to a more violated one."""
    modes = np.concatenate((dual.modes[example, source], dual.modes[example, target]))
    change = np.zeros((5, features.shape[2]), np.float32)  # 4 modes' own weights, then shared
    for term in range(4):
        vector = features[source if term < 2 else target, term % 2]
        sign = np.float32(1 if term < 2 else -1)
        _add(change[np.argmax(modes == modes[term])], sign, vector)
        _add(change[4], sign, vector)
    pairs = problem.partners[modes[0], modes[1]] - problem.partners[modes[2], modes[3]]
    curvature = (pairs * pairs).sum() + _weighted_norm(change[4], problem.shared_gain)
    for term in range(4):
        curvature += _weighted_norm(change[term], problem.own_gain)
    mass = np.float32(min(dual.masses[example, source], gap / max(curvature, 1e-9)))
    dual.masses[example, source] -= mass
    dual.masses[example, target] += mass
    _add(dual.pairs, mass, pairs)
    _add_weighted(dual.shared, mass, problem.shared_gain, change[4])
    for term in range(4):
        _add_weighted(dual.own[modes[term]], mass, problem.own_gain, change[term])


@kernel
def ascend_dual(problem: Problem, dual: Dual, examples: Array, moves: int) -> float:
    """Make up to `moves` steps in each example. Returns the sum of their slacks beforehand."""
    slots = dual.masses.shape[1]
    features = np.empty((slots, 2, len(dual.shared)), np.float32)
    slack = 0.0
    for example in examples:
        masses = dual.masses[example]
        used: Array = np.flatnonzero(masses >= 0)
        for slot in used:
            for side in range(2):
                mode, cells = dual.modes[example, slot, side], dual.cells[example, slot, side]
                side_features(problem, example, side, mode, cells, features[slot, side])
        for move in range(moves):
            source, target, lowest, highest = 0, 0, np.inf, -np.inf
            for slot in used:
                value = _value(problem, dual, example, slot, features[slot])
                if move == 0 and slot == 0:
                    slack -= value
                if value > highest:
                    target, highest = slot, value
                if value < lowest and masses[slot] > 0:
                    source, lowest = slot, value
            if move == 0:
                slack += highest
            if highest - lowest < 1e-3:
                break
            _move(problem, dual, example, source, target, highest - lowest, features)
    return slack


@kernel
def add_constraint(
    problem: Problem, dual: Dual, example: int, modes: Array, cells: Array, loss: float
) -> None:
    """Cache a labelling in the slot with the least mass, returning that mass to the truth."""
    masses = dual.masses[example]
    for slot in range(len(masses)):
        same_modes = masses[slot] >= 0 and (dual.modes[example, slot] == modes).all()
        if same_modes and (dual.cells[example, slot] == cells).all():
            return
    for slot in range(1, len(masses)):
        if masses[slot] == 0:
            masses[slot] = -1
    slot = 1 + int(np.argmin(masses[1:]))
    if masses[slot] > 0:
        features = np.empty((len(masses), 2, len(dual.shared)), np.float32)
        for held in (0, slot):
            for side in range(2):
                mode, places = dual.modes[example, held, side], dual.cells[example, held, side]
                side_features(problem, example, side, mode, places, features[held, side])
        _move(problem, dual, example, slot, 0, np.inf, features)
    dual.modes[example, slot], dual.cells[example, slot] = modes, cells
    dual.losses[example, slot], masses[slot] = loss, 0
