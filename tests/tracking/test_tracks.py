import numpy as np
import pytest

import flicker
from flicker.modec.arms import TURNED
from flicker.pipeline.segments import LOOK_SHAPE
from flicker.poses import torso_box
from flicker.tracking.smoothing import smooth, smooth_tracks
from flicker.tracking.tracker import Tracker
from tests.support.films import encode, scenery, walkers
from tests.support.models import STANDING, floats
from tests.support.results import assert_same

TIMES = np.arange(-6, 7) / 24


def smoothed(joints, confidence=1.0):
    return smooth(TIMES, floats(joints), floats(np.broadcast_to(confidence, (13, 11))), 6, 60.0)


def test_two_people_keep_their_tracks_through_a_crossing_and_misses(rng):
    tracker, owners = Tracker(), {}
    looks = rng.integers(256, size=(2, *LOOK_SHAPE))
    for index in range(100):
        centres = np.array([[100 + 4 * index, 200], [500 - 4 * index, 205]]) + rng.normal(0, 3, 2)
        hidden = abs(centres[0, 0] - centres[1, 0]) < 40
        seen = [p for p in rng.permutation(2) if rng.random() > 0.15 and not (p and hidden)]
        torsos = torso_box(centres[seen], rng.normal(100, 5, len(seen)))
        for person, track in zip(
            seen, tracker.follow(torsos, looks[seen], index / 24), strict=True
        ):
            assert owners.setdefault(track, person) == person
    assert len(owners) == 2


def test_a_long_absence_or_a_leap_starts_a_new_track():
    tracker, look = Tracker(), np.zeros((1, *LOOK_SHAPE))

    def see(time, *xs):
        torsos = torso_box(np.array([[x, 100] for x in xs]).reshape(-1, 2), [100] * len(xs))
        return tracker.follow(torsos, look[: len(xs)], time)

    first = see(0, 100)
    assert see(0.04, 600) != first
    assert see(0.5, 105) == first
    assert see(1.9) == []
    assert see(2, 105) != first


@pytest.mark.usefixtures("plugins")
def test_a_one_frame_ghost_is_dropped_and_a_missed_frame_bridged():
    pictures = walkers(20)
    pictures[np.arange(20) != 9, 60:] = scenery(0)[60:]
    pictures[14] = scenery(0)
    people = flicker.run(encode("a.mp4", pictures), detector="squares", workers=0).people
    assert people.frame.tolist() == [index for index in range(20) if index != 14]
    assert not people.track.any()


@pytest.mark.usefixtures("plugins")
@pytest.mark.parametrize("every", [1, 3, 30, 70])
def test_results_do_not_depend_on_how_much_is_finished_at_a_time(every, rng, monkeypatch):
    pictures = np.concatenate([walkers(120), walkers(100, seed=1)])
    pictures[:100][rng.random(100) < 0.3, :60] = scenery(0)[:60]
    pictures[:120][np.arange(120) % 32 != 7, 60:] = scenery(0)[60:]  # ghosts, at the runs' ends
    film, options = encode("a.mp4", pictures), {"detector": "squares", "every": every, "workers": 0}
    at_once = flicker.run(film, "once.h5", **options)
    monkeypatch.setattr("flicker.pipeline.closing._SEGMENTS_AT_A_TIME", 1)
    assert_same(flicker.run(film, **options), at_once)
    assert set(at_once.people.track) == set(range(at_once.people.track.max() + 1))


def test_each_sighting_is_smoothed_among_its_own_tracks_nearby_ones(rng):
    tracks, times = np.sort(rng.integers(6, size=80)), rng.uniform(0, 1.5, 80)
    times = times[np.lexsort([times, tracks])]
    joints, confidence = (
        floats(STANDING + rng.normal(0, 3, (80, 11, 2))),
        floats(rng.random((80, 11))),
    )
    found = smooth_tracks(tracks, times, joints, confidence, np.full(80, 60.0))
    for at in range(80):
        near = (tracks == tracks[at]) & (abs(times - times[at]) <= 0.26)
        expected = smooth(times[near], joints[near], confidence[near], near[:at].sum(), 60.0)
        np.testing.assert_allclose(found[at], expected, atol=1e-4)


def test_smoothing_does_not_lag(rng):
    speed, pull = rng.normal(0, 150, (2, 2))
    moving = STANDING + speed * TIMES[:, None, None] + pull * TIMES[:, None, None] ** 2
    np.testing.assert_allclose(smoothed(moving, rng.uniform(0.3, 1, (13, 11))), STANDING, atol=0.1)


def test_smoothing_halves_jitter(rng):
    noisy = STANDING + rng.normal(0, 1.5, (60, 11, 2))
    calm = [smoothed(noisy[start : start + 13]) for start in range(47)]
    assert np.abs(np.diff(calm, axis=0)).mean() < 0.35 * np.abs(np.diff(noisy, axis=0)).mean()


def test_an_unsure_leap_is_ignored():
    joints, confidence = np.repeat(STANDING[None], 13, 0), np.full((13, 11), 0.9)
    joints[6, 2], confidence[6, 2] = (20, 20), 0.2
    np.testing.assert_allclose(smoothed(joints, confidence), STANDING, atol=0.5)


def test_one_frame_with_exchanged_sides_follows_the_majority():
    joints = np.repeat(STANDING[None], 13, 0)
    joints[6] = STANDING[TURNED]
    np.testing.assert_allclose(smoothed(joints), STANDING, atol=0.01)
