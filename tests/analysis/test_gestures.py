import numpy as np
import pytest

import flicker
from flicker.analysis.gestures import GESTURES
from flicker.cli import find
from flicker.skeleton import UPPER_BODY, WRISTS
from tests.support.commands import call
from tests.support.results import STANDING, make_results, person, posed

#: 40 frames of each gesture.
SHOWN = {
    "arms-raised": [posed(elbows=(0.5, -0.55), wrists=(0.55, -1.05))] * 40,
    "arms-spread": [posed(elbows=(0.9, 0.05), wrists=(1.4, 0.05))] * 40,
}
RAISED = SHOWN["arms-raised"][0]


def tracks_by_gesture(tracks, **options):
    """The tracks that pass each gesture's rule, however improbable they are."""
    results = make_results("a.poses.h5", tracks, **options)
    found = {name: flicker.find(results, gesture=name, min_score=0) for name in GESTURES}
    return {name: [moment.track for moment in moments] for name, moments in found.items()}


def raised(poses, **options):
    results = make_results("a.poses.h5", [person(poses)], **options)
    return flicker.find(results, gesture="arms-raised")


def test_every_gesture_is_tried_here_and_named_in_the_help():
    assert list(SHOWN) == list(GESTURES) == find._GESTURES[:-1].replace(" or", ",").split(", ")


def test_each_gesture_is_found_once_and_only_where_it_is_made(rng):
    """Wherever the person is, however large and turned, mirrored or not, from front or back."""
    tracks = []
    for poses in [*SHOWN.values(), [STANDING] * 40]:
        poses = np.array(poses) + rng.normal(0, 0.008, (40, 11, 2))
        poses = (poses[:, UPPER_BODY.mirrored] if rng.random() < 0.5 else poses) * (
            rng.choice([-1, 1]),
            1,
        )
        neck = rng.uniform(0, 400, 2) + np.outer(np.arange(40), rng.uniform(-9, 9, 2))
        tracks.append(person(poses, neck=neck, size=rng.uniform(20, 300), angle=rng.uniform(-3, 3)))
    found = tracks_by_gesture(tracks)
    for track, name in enumerate([*SHOWN, ""]):
        assert {g for g in found if track in found[g]} == {name} - {""}
        assert not name or found[name].count(track) == 1


@pytest.mark.parametrize("name", SHOWN)
def test_a_clear_gesture_is_a_default_hit(name):
    results = make_results("a.poses.h5", [person(poses) for poses in SHOWN.values()])
    (hit,) = flicker.find(results, gesture=name)
    assert (hit.track, hit.score > 0.8) == (list(SHOWN).index(name), True)


@pytest.mark.parametrize("command", [["find"], ["export", "--to=eaf"]])
def test_another_gestures_name_is_refused_with_the_way_to_find_a_pose(command):
    results = make_results("a.poses.h5", [person([RAISED])])
    reply = call(*command, results.path, "--gesture=hands-on-hips")
    assert reply.refused("hands-on-hips", "arms-raised, arms-spread", "--like", status=2)


def test_unsure_wrists_make_no_hit():
    confidence = np.where(np.isin(range(11), WRISTS), 0.29, 0.9)
    tracks = [person(poses, confidence=confidence) for poses in SHOWN.values()]
    assert not any(tracks_by_gesture(tracks).values())


def test_a_moment_spans_dropouts_and_a_stray_frame_is_none():
    script = [(STANDING, 10), (RAISED, 20), (STANDING, 3), (RAISED, 17), (STANDING, 25)]
    script += [(RAISED, 1), (STANDING, 24), (posed(elbows=(0.8, 0.2), wrists=(0.8, -0.45)), 25)]
    clear, faint = raised([pose for pose, count in script for _ in range(count)])
    assert (clear.start, clear.end, faint.start, faint.end) == pytest.approx((0.4, 2, 4, 5))
    assert clear.start < clear.time == clear.frame / 25 < clear.end
    assert 1 >= clear.score > faint.score > 0


def test_a_still_and_a_sparsely_sampled_film_have_moments():
    (still,) = raised([RAISED])
    assert (still.start, still.end, still.time) == (0, 0, 0)
    (sparse,) = raised([STANDING] * 50 + [RAISED] * 75 + [STANDING] * 50, every=25)
    assert (sparse.start, sparse.end, sparse.time) == (2, 5, 3)


def test_only_probable_moments_are_found_unless_more_are_asked_for():
    barely = posed(elbows=(0.8, 0.2), wrists=(0.8, -0.05))
    tracks = [person([RAISED] * 25), person([barely] * 25)]
    results = make_results("a.poses.h5", tracks)
    assert [moment.track for moment in flicker.find(results, gesture="arms-raised")] == [0]
    every = flicker.find(results, gesture="arms-raised", min_score=0)
    assert [0 < moment.score < 0.5 for moment in every] == [False, True]
    with pytest.raises(flicker.FlickerError, match="from 0 to 1"):
        flicker.find(results, gesture="arms-raised", min_score=50)
