"""Groups of tracks, and the rules on which of them may be merged."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from flicker.poses import Array


class Groups:
    """A partition of numbered tracks, as a union-find. A group goes by the number of its root."""

    def __init__(self, count: int) -> None:
        self._parents, self._sizes = list(range(count)), [1] * count
        #: For each root, the roots that it must not be merged with, and its name.
        self._apart: dict[int, set[int]] = {}
        self.names: dict[int, str] = {}

    def root(self, track: int) -> int:
        """The group that a track is in."""
        parents = self._parents
        while (parent := parents[track]) != track:
            parents[track] = parents[parent]
            track = parent
        return track

    def roots(self, tracks: Iterable[int] | None = None) -> Array:
        """The group of each of these tracks, or of all."""
        tracks = range(len(self._parents)) if tracks is None else tracks
        return np.fromiter(map(self.root, tracks), int)

    def keep_apart(self, first: int, second: int) -> None:
        """Forbid merging these tracks' groups, unless they are one already."""
        first, second = self.root(first), self.root(second)
        if first != second:
            self._apart.setdefault(first, set()).add(second)
            self._apart.setdefault(second, set()).add(first)

    def apart_from(self, root: int) -> Iterable[int]:
        """The roots that `keep_apart` keeps from this one."""
        return self._apart.get(root, ())

    def may_merge(self, first: int, second: int) -> bool:
        """Whether two roots differ, aren't kept apart, and don't both have names."""
        both_named = first in self.names and second in self.names
        return first != second and not both_named and second not in self.apart_from(first)

    def merge(self, first: int, second: int) -> int:
        """Merge the groups of two roots that `may_merge`. Returns the new root."""
        kept, gone = (
            (first, second) if self._sizes[first] >= self._sizes[second] else (second, first)
        )
        self._parents[gone] = kept
        self._sizes[kept] += self._sizes[gone]
        if gone in self.names:
            self.names[kept] = self.names.pop(gone)
        for other in self._apart.pop(gone, ()):
            self._apart[other].remove(gone)
            self.keep_apart(kept, other)
        return kept
