"""Grouping tracks: by the user's word, then by the describer, then by clothes within a scene."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from flicker.cast.groups import Groups
from flicker.cast.linkage import Moments, link
from flicker.poses import Array

#: Clothes are compared within windows of this many seconds, which overlap by half.
SCENE_SECONDS = 240.0
_MOST_SIMILAR = 3
#: Groups are called similar up to this multiple of the distance at which they would be merged.
_SIMILAR_WITHIN = 1.5


class Cue(NamedTuple):
    """One describer's vectors.

    Attributes:
        tracks: The numbers of the tracks that have a vector, in increasing order.
        vectors: A row for each of those.
        same_within: The distance up to which groups are merged.
    """

    tracks: Array
    vectors: Array
    same_within: float

    def moments(self, groups: Groups) -> Moments:
        """The moments of the groups as they now stand."""
        return Moments(groups.roots(self.tracks.tolist()), self.vectors)


@dataclass(frozen=True)
class Corrections:
    """What the user has said of tracks, by their numbers.

    Attributes:
        keys: Tracks with the same key are one person.
        apart: The keys of the groups that a track is not in.
    """

    names: Mapping[int, str] = field(default_factory=dict)
    keys: Mapping[int, str] = field(default_factory=dict)
    apart: Mapping[int, Set[str]] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that is known of the tracks, which are numbered from 0.

    Attributes:
        times: When each begins, on one clock for all the films.
        together: N x 2, the pairs that share a frame.
        lasting: The vectors that hold across films, such as those of faces.
        different_beyond: Clothes merge no groups that are further apart than this by `lasting`.
        clothes: The vectors that hold within a scene.
    """

    times: Array
    together: Array
    lasting: Cue
    different_beyond: float
    clothes: Cue

    def scenes(self) -> Iterator[Cue]:
        """The clothes of each window of time."""
        tracks, vectors, within = self.clothes
        halves = (self.times[tracks] // (SCENE_SECONDS / 2)).astype(int)
        for half in np.unique(halves).tolist():
            rows = (halves == half) | (halves == half + 1)
            yield Cue(tracks[rows], vectors[rows], within)


def group_tracks(evidence: Evidence, corrections: Corrections) -> Groups:
    """Group the tracks into people."""
    groups = _as_corrected(len(evidence.times), corrections)
    for first, second in evidence.together.tolist():
        groups.keep_apart(first, second)
    lasting = evidence.lasting.moments(groups)
    link(groups, lasting, evidence.lasting.same_within)

    def merge_unless_different(first: int, second: int) -> int | None:
        if lasting.distance(first, second) > evidence.different_beyond**2:
            return None
        lasting.merge(first, second, root := groups.merge(first, second))
        return root

    for scene in evidence.scenes():
        link(groups, scene.moments(groups), scene.same_within, merge_unless_different)
    return groups


def _as_corrected(count: int, corrections: Corrections) -> Groups:
    """The groups that the user has made. Names come first, then keys, then what is kept apart."""
    groups, by_name, by_key = Groups(count), dict[str, int](), dict[str, list[int]]()
    for track, name in corrections.names.items():
        root = groups.root(by_name.setdefault(name, track))
        groups.names[root if root == track else groups.merge(root, track)] = name
    for track, key in corrections.keys.items():
        by_key.setdefault(key, []).append(track)
    for first, *others in by_key.values():
        for track in others:
            if groups.may_merge(*(pair := (groups.root(first), groups.root(track)))):
                groups.merge(*pair)
    roots_of = {key: set(groups.roots(tracks).tolist()) for key, tracks in by_key.items()}
    for track, keys in corrections.apart.items():
        for root in (root for key in keys for root in roots_of.get(key, ())):
            groups.keep_apart(track, root)
    return groups


def track_fits(evidence: Evidence, groups: Groups) -> Array:
    """How well each track matches the rest of its group, by the cue that it matches best.

    1 is a perfect match, and 0.5 is at the cue's threshold. NaN if there is nothing to compare.
    """
    fits = np.full(len(evidence.times), np.nan)
    for tracks, vectors, within in (evidence.lasting, *evidence.scenes()):
        roots = groups.roots(tracks.tolist())
        moments = Moments(roots, vectors)
        rows = np.array([moments.rows[root] for root in roots.tolist()], int)
        counts, products = moments.counts[rows], np.einsum("ij,ij->i", vectors, moments.means[rows])
        to_all = np.einsum("ij,ij->i", vectors, vectors) + moments.squares[rows] - 2 * products
        to_others = np.maximum(to_all, 0) * counts / np.where(counts > 1, counts - 1, np.nan)
        fits[tracks] = np.fmax(fits[tracks], 0.5 ** (to_others / within**2))
    return fits


def similar_groups(evidence: Evidence, groups: Groups) -> dict[int, Sequence[int]]:
    """For each root, the few most alike others that it could be merged with, best first."""
    found: dict[int, list[tuple[float, int]]] = {}
    for cue in (evidence.lasting, *evidence.scenes()):
        moments, limit = cue.moments(groups), (_SIMILAR_WITHIN * cue.same_within) ** 2
        for distance, root, other in moments.nearest(
            groups, list(moments.rows), _MOST_SIMILAR, limit
        ):
            found.setdefault(root, []).append((distance / limit, other))
    return {
        root: list(dict.fromkeys(other for _, other in sorted(others)))[:_MOST_SIMILAR]
        for root, others in found.items()
    }
