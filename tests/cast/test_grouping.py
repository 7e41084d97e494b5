import itertools

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist

from flicker.cast import linkage as linking
from flicker.cast.appearances import merged_spans
from flicker.cast.grouping import (
    SCENE_SECONDS,
    Corrections,
    Cue,
    Evidence,
    group_tracks,
    similar_groups,
    track_fits,
)
from flicker.cast.groups import Groups
from flicker.cast.linkage import Moments, link


def partition(labels):
    return sorted(np.flatnonzero(labels == each).tolist() for each in np.unique(labels))


def cue(places):
    """A cue with a threshold of 1, from a number or None for each track."""
    known = {track: [place] for track, place in enumerate(places) if place is not None}
    return Cue(np.fromiter(known, int), np.float32(list(known.values())).reshape(-1, 1), 1.0)


def evidence(clothes, faces=(), *, times=None, together=()):
    times = times or [0] * len(clothes)
    pairs = np.reshape(together, (-1, 2)).astype(int)
    return Evidence(np.array(times), pairs, cue(faces), 1.2, cue(clothes))


def grouped(*arguments, said=None, **options):
    return partition(group_tracks(evidence(*arguments, **options), said or Corrections()).roots())


def test_linking_is_average_linkage(rng, monkeypatch):
    monkeypatch.setattr(linking, "_NEIGHBOURS", 100)
    vectors, groups = rng.normal(size=(80, 3)).astype(np.float32), Groups(80)
    link(groups, Moments(groups.roots(), vectors), 1.7)
    slow = fcluster(linkage(pdist(vectors, "sqeuclidean"), "average"), 1.7**2, "distance")
    assert partition(groups.roots()) == partition(slow)


def test_large_groups_are_found_from_few_neighbours_along_few_axes(rng, monkeypatch):
    monkeypatch.setattr(linking, "_MOST_EXACT", 50)
    monkeypatch.setattr(linking, "_AXES", 4)
    who, groups = rng.integers(7, size=400), Groups(400)
    vectors = rng.normal(size=(7, 32))[who] + 0.1 * rng.normal(size=(400, 32))
    link(groups, Moments(groups.roots(), vectors.astype(np.float32)), 2)
    assert partition(groups.roots()) == partition(who)


def test_no_rule_is_ever_broken(rng):
    together = [pair for pair in rng.integers(60, size=(70, 2)) if pair[0] != pair[1]]
    faces = [place if place > 0 else None for place in rng.normal(size=60)]
    said = Corrections({0: "a", 1: "b", 2: "c"}, {3: "k"}, {n: {"k"} for n in range(4, 12)})
    times = rng.uniform(0, 2 * SCENE_SECONDS, 60).tolist()
    known = evidence(rng.normal(size=60).tolist(), faces, times=times, together=together)
    roots = (groups := group_tracks(known, said)).roots()
    apart = [*together, *itertools.combinations(range(3), 2), *((3, n) for n in range(4, 12))]
    assert all(roots[a] != roots[b] for a, b in apart)
    assert len(set(roots)) < 30
    similar = similar_groups(known, groups)
    assert all(groups.may_merge(root, other) for root in similar for other in similar[root])


def test_clothes_count_only_within_a_scene():
    times = [0, 0.45 * SCENE_SECONDS, 0.55 * SCENE_SECONDS, 3 * SCENE_SECONDS]
    assert grouped([0, 0, 0, 0], times=times) == [[0, 1, 2], [3]]


def test_faces_join_scenes_and_clothes_attach_the_rest():
    clothes, faces, times = [0, 0, 9, 9, 0], [5, None, 5, None, None], [0, 0, 999, 999, 999]
    assert grouped(clothes, faces, times=times) == [[0, 1, 2, 3], [4]]


def test_someone_can_wear_two_outfits_in_a_scene():
    assert grouped([0, 0, 9, 9], [5, None, 5, None]) == [[0, 1, 2, 3]]


def test_different_faces_stay_apart_in_the_same_clothes():
    assert grouped([0, 0.2, 0.05], [0, 3, None]) == [[0, 2], [1]]


def test_a_second_track_on_one_person_does_not_divide_them():
    assert grouped([0.1, 0.5, 0.49, 0, 0.05], together=[(0, 1)]) == [[0, 2, 3, 4], [1]]


@pytest.mark.parametrize(
    ("said", "groups"),
    [
        (Corrections(), [[0, 1], [2, 3], [4]]),
        (Corrections(names={0: "a", 2: "a", 4: "a"}), [[0, 1, 2, 3, 4]]),
        (Corrections(names={0: "a", 1: "b"}), [[0], [1], [2, 3], [4]]),
        (Corrections(keys={1: "k", 4: "k"}), [[0, 1, 4], [2, 3]]),
        (Corrections({0: "a", 2: "b"}, {0: "k", 2: "k"}), [[0, 1], [2, 3], [4]]),
        (Corrections(keys={0: "k"}, apart={1: {"k", "gone"}}), [[0], [1], [2, 3], [4]]),
    ],
)
def test_the_users_word_steers_the_rest(said, groups):
    assert grouped([0, 0, 9, 9, None], together=[(0, 2)], said=said) == groups


def test_a_near_miss_joins_a_large_group_unless_another_is_as_near():
    assert grouped([0, 0, 0, 0, 1.05]) == [[0, 1, 2, 3, 4]]
    assert grouped([0, 0, 0, 0, 1.05, *[2.12] * 4]) == [[0, 1, 2, 3], [4], [5, 6, 7, 8]]


def test_a_fit_is_a_half_at_the_threshold_and_unknown_alone():
    known = evidence([0, 1, 20, 20, 40, 41.2])
    groups = group_tracks(known, Corrections(names={0: "a", 1: "a"}))
    np.testing.assert_allclose(track_fits(known, groups), [0.5, 0.5, 1, 1, np.nan, np.nan])
    assert similar_groups(known, groups) == {4: [5], 5: [4]}


def test_merged_spans_cover_the_same_moments(rng):
    spans = np.sort(rng.integers(60, size=(6, 2)), 1)
    merged = merged_spans(spans)
    assert {n for span in merged for n in range(*span)} == {n for s in spans for n in range(*s)}
    assert (merged[1:, 0] > merged[:-1, 1]).all()
