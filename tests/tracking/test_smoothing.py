import numpy as np
import pytest

from flicker.tracking.smoothing import smooth_tracks
from tests.support.models import STANDING

TORSO = 60.0


def smoothed(joints, confidence=0.9, rate=24, tracks=0, times=None):
    count = len(joints)
    times = np.arange(count) / rate if times is None else times
    columns = np.full(count, tracks), times, joints, np.full(joints.shape[:2], confidence)
    return smooth_tracks(*columns, np.full(count, TORSO), np.ones(count, bool))


def test_each_observation_is_smoothed_among_its_own_tracks_nearby_ones(rng):
    tracks, times = np.sort(rng.integers(6, size=80)), rng.uniform(0, 1.5, 80)
    times = times[np.lexsort([times, tracks])]
    joints, confidence = (
        STANDING + rng.normal(0, 1, (80, *STANDING.shape)),
        rng.random((80, len(STANDING))),
    )
    found = smoothed(joints, confidence, tracks=tracks, times=times)
    for at in range(80):
        near = (tracks == tracks[at]) & (abs(times - times[at]) <= 0.26)
        expected = smoothed(joints[near], confidence[near], times=times[near])[near[:at].sum()]
        np.testing.assert_allclose(found[at], expected, atol=1e-4)


def test_smoothing_does_not_lag(rng):
    (speed, pull), times = rng.normal(0, 150, (2, 2)), np.arange(-6, 7)[:, None, None] / 24
    found = smoothed(
        STANDING + speed * times + pull * times**2, rng.uniform(0.3, 1, (13, len(STANDING)))
    )
    np.testing.assert_allclose(found[6], STANDING, atol=0.1)


@pytest.mark.parametrize(("noise", "confidence"), [(0.006, 0.95), (0.025, 0.3)])
def test_a_resting_joint_loses_two_thirds_of_its_jitter(rng, noise, confidence):
    noisy = STANDING + rng.normal(0, noise * TORSO, (60, *STANDING.shape))
    calm = smoothed(noisy, confidence)[6:-6]
    assert np.abs(np.diff(calm, axis=0)).mean() < 0.35 * np.abs(np.diff(noisy, axis=0)).mean()


@pytest.mark.parametrize("rate", [24, 30, 60])
@pytest.mark.parametrize("swings", [2, 4, 6])
def test_a_swinging_hand_keeps_its_swing(rng, rate, swings):
    joints = STANDING + rng.normal(0, 0.005 * TORSO, (2 * rate, *STANDING.shape))
    swing = 0.15 * TORSO * np.sin(2 * np.pi * swings * np.arange(2 * rate) / rate + rng.random())
    joints[:, 2, 0] += swing
    kept = smoothed(joints, 0.7, rate)[:, 2, 0] - STANDING[2, 0]
    assert kept @ swing / (swing @ swing) > 0.9


def test_an_unsure_leap_is_ignored():
    joints, confidence = np.repeat(STANDING[None], 13, 0), np.full((13, len(STANDING)), 0.9)
    joints[6, 2], confidence[6, 2] = (20, 20), 0.2
    np.testing.assert_allclose(smoothed(joints, confidence)[6], STANDING, atol=0.5)
