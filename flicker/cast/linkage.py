"""Average-linkage clustering that obeys the rules of `Groups`, in memory linear in the tracks.

The mean of the squared distances between two groups' vectors is the squared distance between their
means plus both variances, so only those need be kept.
"""

from __future__ import annotations

import heapq
from collections.abc import Callable

import numpy as np

from flicker.cast.groups import Groups
from flicker.poses import Array

#: In one pass, a group is tried with this many of the nearest others.
_NEIGHBOURS = 8
#: Distances are computed for about this many pairs at a time.
_BLOCK = 1 << 22
#: Among more groups than this, neighbours are searched for along so many principal axes.
_MOST_EXACT, _AXES = 4000, 128


class Moments:
    """The mean and the variance of each group's vectors, over some of the tracks.

    Args:
        roots: The group of each vector.
        spread: The weight of the variances in a distance. 1 is average linkage, and 0 compares
            only the means.

    Attributes:
        rows: The row of each root that has any of those tracks.
    """

    def __init__(self, roots: Array, vectors: Array, spread: float = 1.0) -> None:
        distinct, owners, self.counts = np.unique(roots, return_inverse=True, return_counts=True)
        self.rows = {root: row for row, root in enumerate(distinct.tolist())}
        self.means, self._spread = np.zeros((len(distinct), vectors.shape[1]), np.float32), spread
        for row, vector in zip(owners.tolist(), vectors, strict=True):
            self.means[row] += vector
        self.means /= self.counts[:, None]
        squares = np.bincount(owners, _squared(vectors), len(distinct)) / self.counts
        self.variances = np.maximum(squares - _squared(self.means), 0)

    def distance(self, first: int, second: int) -> float:
        """The squared distance between two roots' groups; 0 if either has no vector."""
        if (a := self.rows.get(first)) is None or (b := self.rows.get(second)) is None:
            return 0.0
        step = self.means[a] - self.means[b]
        return float(step.dot(step) + self._spread * (self.variances[a] + self.variances[b]))

    def merge(self, first: int, second: int, root: int) -> None:
        """Follow the merging of two groups into `root`."""
        rows = [self.rows.pop(each) for each in (first, second) if each in self.rows]
        if len(rows) == 2:
            a, b = rows
            self.counts[a] += self.counts[b]
            share, step = float(self.counts[b] / self.counts[a]), self.means[b] - self.means[a]
            self.means[a] += share * step
            between = (1 - share) * step.dot(step)
            self.variances[a] += share * (self.variances[b] - self.variances[a] + between)
        if rows:
            self.rows[root] = rows[0]

    def nearest(
        self, groups: Groups, roots: list[int], count: int, limit: float
    ) -> list[tuple[float, int, int]]:
        """For each of these roots, the `count` nearest groups within `limit` that it may join.

        Returns:
            The distance, the root and the other's root, nearest first for each root. Among very
            many groups, the distances are only lower bounds.
        """
        others = list(self.rows)
        columns, rows = {root: n for n, root in enumerate(others)}, list(self.rows.values())
        means = _projected(self.means, rows) if len(rows) > _MOST_EXACT else self.means[rows]
        squares = (_squared(means) + self._spread * self.variances[rows]).astype(np.float32)
        named = [columns[root] for root in groups.names if root in columns]
        pairs, step = [], max(_BLOCK // max(len(others), 1), 1)
        for start in range(0, len(roots), step):
            own = [columns[root] for root in roots[start : start + step]]
            block = (-2 * means[own]) @ means.T
            block += squares
            for column, distances in zip(own, block, strict=True):
                root, base = others[column], float(squares[column])
                barred = [columns[each] for each in groups.apart_from(root) if each in columns]
                distances[[column, *barred, *(named if root in groups.names else ())]] = np.inf
                near = np.flatnonzero(distances < limit - base)
                if len(near) > count:
                    near = near[distances[near].argpartition(count)[:count]]
                found = zip(distances[near].tolist(), near.tolist(), strict=True)
                pairs += [(distance + base, root, others[n]) for distance, n in sorted(found)]
        return pairs


def _squared(vectors: Array) -> Array:
    return np.einsum("ij,ij->i", vectors, vectors)


def _projected(means: Array, rows: list[int]) -> Array:
    """Some rows along their principal axes, which makes no distance longer."""
    sample = means[rows[:: len(rows) // _MOST_EXACT]]
    sample -= sample.mean(0)
    return (means @ np.linalg.eigh(sample.T @ sample)[1][:, -_AXES:])[rows]


def link(
    groups: Groups,
    moments: Moments,
    within: float,
    merge: Callable[[int, int], int | None] | None = None,
) -> None:
    """Merge groups, the nearest first, while their distance is less than `within`.

    Args:
        merge: Merges two roots' groups and gives the new root, or refuses with None.
    """
    limit, merge, changed = within**2, merge or groups.merge, list(moments.rows)
    while changed:
        pairs, merged = moments.nearest(groups, changed, _NEIGHBOURS, limit), []
        heapq.heapify(pairs)
        while pairs:
            _, first, second = heapq.heappop(pairs)
            first, second = groups.root(first), groups.root(second)
            if not groups.may_merge(first, second):
                continue
            # Either group may have grown since the pair was queued.
            if (distance := moments.distance(first, second)) >= limit:
                continue
            if pairs and distance > pairs[0][0]:
                heapq.heappush(pairs, (distance, first, second))
            elif (root := merge(first, second)) is not None:
                moments.merge(first, second, root)
                merged.append(root)
        changed = np.unique(groups.roots(merged)).tolist()
