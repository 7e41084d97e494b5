import numpy as np
import pytest

import flicker
from flicker.analysis.gestures import GESTURES
from flicker.analysis.search import gesture_moments
from flicker.cli import find
from flicker.skeleton import UPPER_BODY, WRISTS
from tests.support.results import STANDING, make_results, person, posed

SWINGS = np.sin(2 * np.pi * np.arange(40) / 10)
#: 40 frames of each gesture, and the other gestures that it may count as.
SHOWN = {
    "arms-raised": ([posed(elbows=(0.5, -0.55), wrists=(0.55, -1.05))] * 40, {"hand-raised"}),
    "hand-raised": ([posed(left_elbow=(0.6, -0.45), left_wrist=(0.6, -0.95))] * 40, set()),
    "arms-crossed": ([posed(elbows=(0.4, 0.55), wrists=(-0.2, 0.45))] * 40, set()),
    "arms-spread": ([posed(elbows=(0.9, 0.05), wrists=(1.4, 0.05))] * 40, set()),
    "hands-on-hips": ([posed(elbows=(0.7, 0.45), wrists=(0.33, 0.82))] * 40, set()),
    "hand-to-face": ([posed(left_elbow=(0.35, 0.35), left_wrist=(0.08, -0.2))] * 40, set()),
    "hands-together": ([posed(wrists=(0.07, 0.6))] * 40, set()),
    "pointing": ([posed(left_elbow=(0.9, 0), left_wrist=(1.4, -0.05))] * 40, set()),
    "wave": (
        [posed(left_elbow=(0.8, 0.05), left_wrist=(0.8 + 0.2 * s, -0.45)) for s in SWINGS],
        {"hand-raised"},
    ),
    "clap": ([posed(wrists=(0.2 + 0.13 * s, 0.35)) for s in SWINGS], {"hands-together"}),
}
RAISED = SHOWN["arms-raised"][0][0]


def tracks_by_gesture(tracks, **options):
    found = gesture_moments(make_results("a.poses.h5", tracks, **options))
    return {name: [moment.track for moment in moments] for name, moments in found.items()}


def raised(poses, **options):
    results = make_results("a.poses.h5", [person(poses)], **options)
    return flicker.find(results, gesture="arms-raised")


def test_every_gesture_is_tried_here_and_named_in_the_help():
    assert list(SHOWN) == list(GESTURES) == find._GESTURES[:-1].replace(" or", ",").split(", ")


def test_each_gesture_is_found_once_and_only_where_it_is_made(rng):
    """Wherever the person is, however large and turned, with either arm, from front or back."""
    tracks = []
    for poses in [*(poses for poses, _ in SHOWN.values()), [STANDING] * 40]:
        poses = np.array(poses) + rng.normal(0, 0.008, (40, 11, 2))
        poses = (poses[:, UPPER_BODY.mirrored] if rng.random() < 0.5 else poses) * (
            rng.choice([-1, 1]),
            1,
        )
        neck = rng.uniform(0, 400, 2) + np.outer(np.arange(40), rng.uniform(-9, 9, 2))
        tracks.append(person(poses, neck=neck, size=rng.uniform(20, 300), angle=rng.uniform(-3, 3)))
    found = tracks_by_gesture(tracks)
    for track, (name, (_, also)) in enumerate([*SHOWN.items(), ("", ([], set()))]):
        assert {g for g in found if track in found[g]} - also == {name} - {""}
        assert not name or found[name].count(track) == 1


def test_unsure_wrists_make_no_hit():
    confidence = np.where(np.isin(range(11), WRISTS), 0.29, 0.9)
    tracks = [person(poses, confidence=confidence) for poses, _ in SHOWN.values()]
    assert not any(tracks_by_gesture(tracks).values())


@pytest.mark.parametrize("rate", [12, 60])
def test_movements_are_found_at_any_frame_rate_and_slow_ones_are_not(rate):
    quick, slow = (np.sin(2 * np.pi * hertz * np.arange(4 * rate) / rate) for hertz in (2.5, 0.2))
    tracks = [
        *(
            person([posed(left_elbow=(0.8, 0), left_wrist=(0.8 + 0.2 * s, -0.5)) for s in swings])
            for swings in (quick, slow)
        ),
        *(
            person([posed(wrists=(0.2 + 0.13 * s, 0.35)) for s in swings])
            for swings in (quick, slow)
        ),
    ]
    found = tracks_by_gesture(tracks, rate=rate)
    assert (found["wave"], found["clap"]) == ([0], [2])


def test_a_moment_spans_dropouts_and_a_stray_frame_is_none():
    script = [(STANDING, 10), (RAISED, 20), (STANDING, 3), (RAISED, 17), (STANDING, 25)]
    script += [(RAISED, 1), (STANDING, 24), (posed(elbows=(0.8, 0.2), wrists=(0.8, -0.3)), 25)]
    clear, faint = raised([pose for pose, count in script for _ in range(count)])
    assert (clear.start, clear.end, faint.start, faint.end) == pytest.approx((0.4, 2, 4, 5))
    assert clear.start < clear.time == clear.frame / 25 < clear.end
    assert 1 >= clear.score > faint.score > 0


def test_a_still_and_a_sparsely_sampled_film_have_moments():
    (still,) = raised([RAISED])
    assert (still.start, still.end, still.time) == (0, 0, 0)
    (sparse,) = raised([STANDING] * 50 + [RAISED] * 75 + [STANDING] * 50, every=25)
    assert (sparse.start, sparse.end, sparse.time) == (2, 5, 3)
