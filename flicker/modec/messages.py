"""Exact message passing on a tree of parts: max-sum by distance transforms, and sum-product."""

from __future__ import annotations

import numpy as np

from flicker.jit import Length, kernel
from flicker.jit.lanes import larger, load, repeated, square, store, total
from flicker.poses import Array

#: The floor of the probabilities, which keeps their products from becoming denormal in float32.
_MIN_PROBABILITY = np.float32(1e-14)


@kernel
def _transform_rows(scores: Array, weight: np.float32, shift: np.float32, out: Array) -> None:
    """out[j, i] = the greatest scores[i, k] - weight * (k - j - shift)^2 over k.

    The windows are so small that a vectorised search over all pairs is faster than the linear-time
    lower envelope. The output is transposed, so the same pass serves both axes.
    """
    span = len(scores)
    for j in range(span):
        best = out[j]
        best[:] = -np.inf
        for k in range(span):
            cost = weight * (np.float32(k - j) - shift) ** 2
            for i in range(span):
                value = scores[i, k] - cost
                best[i] = value if value > best[i] else best[i]


@kernel
def distance_transform(scores: Array, spring: Array, shift: Array) -> Array:
    """For each cell p of a square, the greatest scores[q] - spring . (q - p - shift)^2 (Eq. 11).

    `spring` and `shift` are (x, y); the squares are indexed by row and column.
    """
    along_x, out = np.empty_like(scores), np.empty_like(scores)
    _transform_rows(scores, spring[0], shift[0], along_x)
    _transform_rows(along_x, spring[1], shift[1], out)
    return out


@kernel
def _best_cell(scores: Array, spring: Array, x: float, y: float) -> tuple[int, int]:
    """The (column, row) that maximises the score minus the spring's cost to the point (x, y)."""
    best, cell = -np.inf, (0, 0)
    for row in range(scores.shape[0]):
        for column in range(scores.shape[1]):
            value = scores[row, column] - spring[0] * (column - x) ** 2 - spring[1] * (row - y) ** 2
            if value > best:
                best, cell = value, (column, row)
    return cell


@kernel
def best_layouts(
    unary: Array, parents: Array, centres: Array, springs: Array, anchors: Array
) -> tuple[Array, Array]:
    """The best layout of each of K trees.

    Args:
        unary: K x P x span x span, the parts' scores in their windows.
        parents: P, parents first.
        centres: K x P x 2, each part's mean position in its window.
        springs, anchors: K x P x 2, as in `Modec`.

    Returns:
        The K scores, and K x P x 2 cells (x, y) within the windows.
    """
    trees, parts, span, _ = unary.shape
    scores, cells = np.empty(trees, np.float32), np.empty((trees, parts, 2), np.int64)
    belief, no_spring = np.empty((parts, span, span), np.float32), np.zeros(2, np.float32)
    shifts = np.empty((parts, 2), np.float32)
    for k in range(trees):
        for p in range(parts):
            for y in range(span):
                cost = anchors[k, p, 1] * (np.float32(y) - centres[k, p, 1]) ** 2
                for x in range(span):
                    across = anchors[k, p, 0] * (np.float32(x) - centres[k, p, 0]) ** 2
                    belief[p, y, x] = unary[k, p, y, x] - cost - across
        for p in range(parts - 1, 0, -1):
            for axis in range(2):
                shifts[p, axis] = centres[k, p, axis] - centres[k, parents[p], axis]
            message = distance_transform(belief[p], springs[k, p], shifts[p])
            for y in range(span):
                for x in range(span):
                    belief[parents[p], y, x] += message[y, x]
        x, y = _best_cell(belief[0], no_spring, 0.0, 0.0)
        scores[k], cells[k, 0, 0], cells[k, 0, 1] = belief[0, y, x], x, y
        for p in range(1, parts):
            rest_x = cells[k, parents[p], 0] + shifts[p, 0]
            rest_y = cells[k, parents[p], 1] + shifts[p, 1]
            cells[k, p, 0], cells[k, p, 1] = _best_cell(belief[p], springs[k, p], rest_x, rest_y)
    return scores, cells


@kernel
def _send_message(window: Array, link: Array, span: Length) -> None:
    """Blur a window's probabilities in place with a spring's separable kernel (`Modec.links`)."""
    last, across = len(span) - 1, square(span)
    for y in range(len(span)):
        sums = repeated(0, span)
        for k in range(len(span)):
            sums += load(link, (0, last - k), span) * window[y, k]
        store(across, (y, 0), sums)
    for y in range(len(span)):
        sums = repeated(0, span)
        for k in range(len(span)):
            sums += load(across, (k, 0), span) * link[1, np.uintp(last + y - k)]
        store(window, (y, 0), sums)


@kernel
def sum_upward(
    beliefs: Array, modes: Array, parents: Array, links: Array, totals: Array, span: Length
) -> Array:
    """Sum over the layouts of each of K trees, from the leaves to the root.

    Args:
        beliefs: K x P x span x span, the exponentials of the parts' scores. They are overwritten
            with each part's probabilities given its subtree.
        links: As `Modec.links`.
        totals: K. Each tree's log partition function is added to it.

    Returns:
        Each part's message to its parent.
    """
    trees, parts = beliefs.shape[:2]
    messages = np.empty(beliefs.shape, np.float32)
    window = square(span)
    for k in range(trees):
        for p in range(parts - 1, -1, -1):
            sums = repeated(0, span)
            for y in range(len(span)):
                sums += load(beliefs, (k, p, y, 0), span)
            mass = total(sums)
            totals[k] += np.log(mass)
            for y in range(len(span)):
                row = larger(load(beliefs, (k, p, y, 0), span) / mass, _MIN_PROBABILITY)
                store(beliefs, (k, p, y, 0), row)
                store(window, (y, 0), row)
            if p:
                _send_message(window, links[modes[k], p, 0], span)
                for y in range(len(span)):
                    row, parent = load(window, (y, 0), span), (k, parents[p], y, 0)
                    store(messages, (k, p, y, 0), row)
                    store(beliefs, parent, load(beliefs, parent, span) * row)
    return messages


@kernel
def sum_downward(
    beliefs: Array, messages: Array, parents: Array, links: Array, span: Length
) -> None:
    """Turn one tree's beliefs from `sum_upward` into its marginals."""
    window = square(span)
    for p in range(1, len(beliefs)):
        for y in range(len(span)):
            parent = larger(load(beliefs, (parents[p], y, 0), span), _MIN_PROBABILITY)
            store(window, (y, 0), parent / load(messages, (p, y, 0), span))
        _send_message(window, links[p, 1], span)
        for y in range(len(span)):
            row = load(beliefs, (p, y, 0), span) * load(window, (y, 0), span)
            store(beliefs, (p, y, 0), row)
