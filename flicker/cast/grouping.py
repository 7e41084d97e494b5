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
#: Matches within this share of a threshold are sure. The others wait until the groups have more
#: tracks to compare, and more reasons to stay apart.
_SURE = 0.85
#: The weight of an outfit's own variance, which grows with each new angle that it is seen from.
_OUTFIT_SPREAD = 0.5
#: A lone track joins a group of `_LARGE` tracks up to this multiple of the threshold, if all other
#: such groups among the nearest `_RIVALS` are further by the same multiple.
_NEARLY, _LARGE, _RIVALS = 1.1, 4, 50
_NONE = np.empty(0, int)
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

    def moments(self, groups: Groups, without: Array = _NONE) -> Moments:
        """The moments of the groups as they now stand, leaving out some tracks."""
        roots = groups.roots(self.tracks.tolist())
        moments = Moments(np.where(np.isin(self.tracks, without), -1, roots), self.vectors)
        moments.rows.pop(-1, None)
        return moments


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

    def scenes(self, without: Array = _NONE, share: float = 1) -> Iterator[Cue]:
        """The clothes of each window of time, without some tracks, at a share of the threshold."""
        tracks, vectors, within = self.clothes
        halves = (self.times[tracks] // (SCENE_SECONDS / 2)).astype(int)
        present, wanted = set(halves.tolist()), ~np.isin(tracks, without)
        for half in sorted(present):
            if half + 1 in present or half - 1 not in present:
                rows = ((halves == half) | (halves == half + 1)) & wanted
                yield Cue(tracks[rows], vectors[rows], share * within)


def group_tracks(evidence: Evidence, corrections: Corrections) -> Groups:
    """Group the tracks into people."""
    groups = _as_corrected(len(evidence.times), corrections)
    for first, second in evidence.together.tolist():
        groups.keep_apart(first, second)
    # A first round makes the cores of the groups, from the surest matches.
    for share, waiting in ((_SURE, _doubles(evidence)), (1, _NONE)):
        lasting = evidence.lasting.moments(groups, waiting)
        link(groups, lasting, _SURE * evidence.lasting.same_within)
        for scene in evidence.scenes(waiting, share):
            _link_outfits(groups, scene, lasting, evidence.different_beyond)
    link(groups, lasting, evidence.lasting.same_within)
    alone = set(np.flatnonzero(np.bincount(groups.roots()) == 1).tolist())
    for scene in evidence.scenes():
        for track, root in _clear_matches(groups, scene, alone):
            if _join(groups, lasting, evidence.different_beyond, track, root):
                alone.remove(track)
    return groups


def _join(groups: Groups, lasting: Moments, different_beyond: float, one: int, other: int) -> bool:
    """Merge two tracks' groups, unless a rule or `lasting` forbids it. Says if they are one."""
    first, second = groups.root(one), groups.root(other)
    if groups.may_merge(first, second) and lasting.distance(first, second) <= different_beyond**2:
        lasting.merge(first, second, groups.merge(first, second))
    return groups.root(one) == groups.root(other)


def _clear_matches(groups: Groups, scene: Cue, alone: Set[int]) -> list[tuple[int, int]]:
    """The lone tracks that only just miss one large group and no other, each with that group."""
    moments = Moments(groups.roots(scene.tracks.tolist()), scene.vectors, _OUTFIT_SPREAD)
    lone = [root for root in moments.rows if root in alone]
    limit = (_NEARLY * scene.same_within) ** 2
    near: dict[int, list[tuple[float, int]]] = {}
    for distance, track, root in moments.nearest(groups, lone, _RIVALS, limit * _NEARLY**2):
        if moments.counts[moments.rows[root]] >= _LARGE:
            near.setdefault(track, []).append((distance, root))
    return [
        (track, root)
        for track, ((distance, root), *rivals) in near.items()
        if distance < limit and all(other > distance * _NEARLY**2 for other, _ in rivals)
    ]


def _doubles(evidence: Evidence) -> Array:
    """Of each two tracks that share a frame and yet cluster by their clothes, the less typical.

    Most are false, or pass from one person to another. They are grouped last, since each could
    otherwise gather some of a person's tracks into a group that can never join the rest.
    """
    doubles = [_NONE]
    for tracks, vectors, within in evidence.scenes(share=_SURE):
        outfits = Groups(len(tracks))
        link(outfits, Moments(outfits.roots(), vectors, _OUTFIT_SPREAD), within)
        roots = outfits.roots()
        pairs = tracks.searchsorted(evidence.together[np.isin(evidence.together, tracks).all(1)])
        pairs = pairs[roots[pairs[:, 0]] == roots[pairs[:, 1]]]
        further = _to_the_others(roots, vectors)[pairs].argmax(1)
        doubles.append(tracks[pairs[np.arange(len(pairs)), further]])
    return np.unique(np.concatenate(doubles))


def _to_the_others(roots: Array, vectors: Array) -> Array:
    """Each vector's mean squared distance to the others of its group; NaN if it is alone."""
    moments = Moments(roots, vectors)
    rows = [moments.rows[root] for root in roots.tolist()]
    steps = (vector - moments.means[row] for vector, row in zip(vectors, rows, strict=True))
    to_all = np.fromiter((step.dot(step) for step in steps), float) + moments.variances[rows]
    counts = moments.counts[rows]
    return to_all * counts / np.where(counts > 1, counts - 1, np.nan)


def _link_outfits(groups: Groups, scene: Cue, lasting: Moments, different_beyond: float) -> None:
    """Cluster a scene's tracks by clothes alone, and merge the groups of those that cluster.

    The clusters start as single tracks, not as the groups, since one person may wear two outfits.
    """
    outfits, tracks = Groups(len(scene.tracks)), scene.tracks.tolist()

    def merge(one: int, other: int) -> int | None:
        joined = _join(groups, lasting, different_beyond, tracks[one], tracks[other])
        return outfits.merge(one, other) if joined else None

    moments = Moments(outfits.roots(), scene.vectors, _OUTFIT_SPREAD)
    link(outfits, moments, scene.same_within, merge)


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
        to_others = _to_the_others(groups.roots(tracks.tolist()), vectors)
        fits[tracks] = np.fmax(fits[tracks], 0.5 ** (to_others / max(within**2, 1e-12)))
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
