"""Average-linkage clustering that obeys the rules of `Groups`, in memory linear in the tracks.

The distance between two groups is the mean of the squared distances between their vectors. That is
the squared distance between their means plus both variances, so only sums need be kept.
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


class Moments:
    """The mean vector and the mean squared length of each group, over some of the tracks.

    Attributes:
        rows: The row of each root that has any of those tracks.
    """

    def __init__(self, roots: Array, vectors: Array) -> None:
        distinct, owners, counts = np.unique(roots, return_inverse=True, return_counts=True)
        self.rows = {root: row for row, root in enumerate(distinct.tolist())}
        self.counts, self.means = counts, np.zeros((len(counts), vectors.shape[1]), np.float32)
        if len(roots):
            order, firsts = owners.argsort(kind="stable"), counts.cumsum() - counts
            np.add.reduceat(vectors[order], firsts, out=self.means)
        self.means /= counts[:, None]
        squares = np.bincount(owners, np.einsum("ij,ij->i", vectors, vectors), len(counts))
        self.squares = (squares / counts).astype(np.float32)

    def distance(self, first: int, second: int) -> float:
        """The distance between two roots' groups; 0 if either has no vector."""
        if (a := self.rows.get(first)) is None or (b := self.rows.get(second)) is None:
            return 0.0
        return float(self.squares[a] + self.squares[b] - 2 * self.means[a].dot(self.means[b]))

    def merge(self, first: int, second: int, root: int) -> None:
        """Follow the merging of two groups into `root`."""
        rows = [self.rows.pop(each) for each in (first, second) if each in self.rows]
        if len(rows) == 2:
            a, b = rows
            self.counts[a] += self.counts[b]
            share = float(self.counts[b] / self.counts[a])
            self.means[a] += share * (self.means[b] - self.means[a])
            self.squares[a] += share * (self.squares[b] - self.squares[a])
        if rows:
            self.rows[root] = rows[0]

    def nearest(
        self, groups: Groups, roots: list[int], count: int, limit: float
    ) -> list[tuple[float, int, int]]:
        """For each of these roots, the `count` nearest groups within `limit` that it may join.

        Returns:
            The distance, the root and the other's root, nearest first for each root.
        """
        others = list(self.rows)
        columns, rows = {root: n for n, root in enumerate(others)}, list(self.rows.values())
        means, squares = self.means[rows], self.squares[rows]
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


def link(
    groups: Groups,
    moments: Moments,
    within: float,
    merge: Callable[[int, int], int | None] | None = None,
) -> None:
    """Merge groups, the nearest first, while their root mean square distance is less than `within`.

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
