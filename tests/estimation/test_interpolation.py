from unittest.mock import patch

import numpy as np
import pytest

import flicker
from flicker.detection.builtin import TorsoDetector
from flicker.estimation.interpolation import torsos_through
from flicker.poses import box_height, torso_box
from tests.support.films import encode, scenery, walkers

TIMES = np.arange(8) / 24


def people_at(*xs):
    centres = np.array([[x, 100] for x in xs]).reshape(-1, 2)
    return flicker.Detections(torso_box(centres, [100] * len(xs)), [0.9] * len(xs))


def follow(truth, times=TIMES, cut=None, longest=0.3):
    """The sorted boxes of each frame, and the frames that the detector was asked about."""
    asked = []

    def detect(position):
        asked.append(position)
        return truth[position]

    found = torsos_through(times, np.arange(len(times)) == cut, detect, longest)
    return [np.sort(each.boxes, axis=0) for each in found], asked


def test_steady_people_take_two_calls_in_whatever_order_they_are_found():
    times = np.array([0, 0.01, 0.05, 0.06, 0.1, 0.2, 0.21, 0.29])
    truth = [people_at(*[100 + 60 * t, 400 - 30 * t][:: 1 if t < 0.1 else -1]) for t in times]
    boxes, asked = follow(truth, times)
    assert asked == [0, 7]
    np.testing.assert_allclose(boxes, [np.sort(each.boxes, axis=0) for each in truth], atol=1e-3)


def test_entrances_exits_and_leaps_fall_on_their_own_frames(rng):
    for count in rng.integers(1, 9, 200):
        enters, leaves, leaps = rng.integers(9, size=3).tolist()
        truth = [
            people_at(*[100] * (n >= enters), *[400] * (n < leaves), 700 + 90 * (n >= leaps))
            for n in range(count)
        ]
        boxes, asked = follow(truth, TIMES[:count])
        assert len(set(asked)) == len(asked)
        np.testing.assert_equal(boxes, [np.sort(each.boxes, axis=0) for each in truth])


@pytest.mark.parametrize("cut", range(1, 8))
def test_nothing_is_interpolated_across_a_cut(cut):
    truth = [people_at(100 + 10 * (n >= cut)) for n in range(8)]
    np.testing.assert_equal(follow(truth, cut=cut)[0], [each.boxes for each in truth])


def test_a_false_person_in_a_detected_frame_stays_in_that_frame():
    boxes, _ = follow([people_at(100)] * 7 + [people_at(100, 400)])
    assert [len(each) for each in boxes] == [1] * 7 + [2]


def test_sparse_frames_and_unwilling_detectors_are_asked_every_time():
    truth = [people_at(100)] * 8
    assert follow(truth, TIMES * 5)[1] == follow(truth, longest=0)[1] == list(range(8))


def test_people_too_close_to_tell_apart_are_detected_in_every_frame():
    assert sorted(follow([people_at(100, 110)] * 8)[1]) == list(range(8))


@pytest.mark.usefixtures("plugins")
def test_a_short_shot_without_people_gets_none():
    pictures = walkers(8)
    pictures[2:6] = scenery(5)
    options = {"detector": "squares", "detector_options": {"interpolate_seconds": 0.3}}
    results = flicker.run(encode("a.mp4", pictures), workers=0, **options)
    assert set(results.people.frame) == {0, 1, 6, 7}


def test_the_built_in_detector_skips_frames_unless_told_not_to(sample):
    with patch.object(
        TorsoDetector, "propose", autospec=True, side_effect=TorsoDetector.propose
    ) as detect:
        every = flicker.run(
            sample, "a.h5", workers=0, detector_options={"interpolate_seconds": "0"}
        )
        assert detect.call_count == 72
        usual = flicker.run(sample, workers=0)
        assert detect.call_count < 72 + 36
    np.testing.assert_array_equal(usual.people.frame, every.people.frame)
    apart = np.linalg.norm(usual.people.joints - every.people.joints, axis=-1)
    assert np.median(apart / box_height(usual.people.torso)[:, None]) < 0.02
