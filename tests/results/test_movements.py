import numpy as np
import pytest

import flicker
from flicker.results.hands import hands_of
from flicker.results.movements import by_person, sum_up
from flicker.skeleton import WRISTS
from tests.support.results import STANDING, make_results, person, reaching

LOW, CHEST, HIGH = (0.47, 1.05), (0.05, 0.45), (0.9, -0.6)
#: Rest, up to the chest, a hold, down again, and rest.
GESTURE = [(0, LOW), (3, LOW), (3.6, CHEST), (4.8, CHEST), (5.4, LOW), (8, LOW)]
PHASES = ["rest", "move", "hold", "move", "rest"]


def stretches(*tracks, hand="left", **options):
    found = make_results("a.poses.h5", tracks, **options).movements()
    return [stretch for stretch in found if stretch.hand == hand]


def phases(*tracks, **options):
    return [stretch.phase for stretch in stretches(*tracks, **options)]


@pytest.mark.parametrize("rate", [5, 12, 25, 60])
def test_a_gesture_is_divided_alike_at_any_rate_size_and_tilt(rate, rng):
    poses = reaching(GESTURE, rate)
    poses += rng.normal(0, 0.004, poses.shape)
    track = person(poses, size=rng.uniform(40, 200), angle=rng.uniform(-3, 3))
    found = stretches(track, rate=rate)
    assert [stretch.phase for stretch in found] == PHASES
    np.testing.assert_allclose([s.end for s in found], [3, 3.6, 4.8, 5.4, 8], atol=0.1 + 1 / rate)
    assert [s.start for s in found[1:]] == [s.end for s in found[:-1]]
    assert phases(track, hand="right", rate=rate) == ["rest"]


@pytest.mark.parametrize(("usual", "slow"), [(30, 15), (30, 10), (60, 15), (60, 10)])
def test_a_gesture_is_divided_alike_where_the_frame_rate_drops(usual, slow):
    def at(rate):
        script = [(0, LOW), (13, LOW), (13.6, HIGH), (14.8, HIGH), (15.4, LOW), (20, LOW)]
        kept = np.r_[0 : 720 : 60 // rate, 720 : 1200 : 60 // slow]
        return stretches(person(reaching(script, 60)[kept]), times=kept / 60)

    varying, steady = at(usual), at(slow)
    assert [stretch.phase for stretch in varying] == PHASES
    for found, expected in zip(varying[1:], steady[1:], strict=True):
        for name in ("start", "path", "peak_speed"):
            assert getattr(found, name) == pytest.approx(getattr(expected, name), abs=0.02)


def test_hands_are_unseen_where_the_rate_drops_under_four_frames_a_second():
    times = np.r_[0:4:0.04, 4:14:1.0, 14:18:0.04]
    found = stretches(person([STANDING] * len(times)), times=times)
    assert [(s.phase, round(s.end)) for s in found] == [("rest", 4), ("unseen", 14), ("rest", 18)]


def test_the_measures_of_a_stretch():
    rest, up, hold, down, _ = stretches(person(reaching(GESTURE)))
    distance = np.hypot(*np.subtract(LOW, CHEST))
    assert [up.path, down.path] == pytest.approx([distance] * 2, rel=0.03)
    assert up.peak_speed == pytest.approx(np.pi / 2 * distance / 0.6, rel=0.1)
    assert (up.peaks, hold.peaks, up.length) == (1, 0, pytest.approx(up.end - up.start))
    assert (up.height, rest.height) == pytest.approx((-0.45, -1.05), abs=0.01)
    assert (hold.zone, hold.sector) == ("center-center", None)
    assert (rest.zone, rest.sector) == ("periphery", "lower left")
    beats = [(0, LOW), *((2 + n * 0.4, (LOW, CHEST)[n % 2]) for n in range(5)), (6, LOW)]
    assert [s.peaks for s in stretches(person(reaching(beats)))] == [0, 4, 0]


def test_sides_are_the_persons_own_from_behind():
    poses = reaching([(0, HIGH), (1, HIGH)]) * (-1, 1)
    (left,) = stretches(person(poses))
    assert (left.zone, left.sector) == ("extreme periphery", "upper left")


def test_rest_is_wherever_the_hand_dwells():
    chin = (0.1, -0.2)
    script = [(0, chin), (5, chin), (5.5, HIGH), (6.5, HIGH), (7, chin), (12, chin)]
    assert phases(person(reaching(script))) == PHASES


def test_a_short_shot_has_a_hold():
    script = [(0, LOW), (0.5, CHEST), (1.3, CHEST), (1.8, LOW)]
    assert "hold" in phases(person(reaching(script)))


@pytest.mark.parametrize("noise", [0.005, 0.02, 0.05])
def test_jitter_is_no_movement_and_hides_no_large_one(noise, rng):
    poses = reaching([(0, CHEST), (30, CHEST), (30.5, HIGH), (31, CHEST), (60, CHEST)])
    found = stretches(person(poses + rng.normal(0, noise, poses.shape)))
    (move,) = (stretch for stretch in found if stretch.phase == "move")
    assert (move.start, move.end) == pytest.approx((30, 31), abs=0.3)


def test_a_pan_a_zoom_a_shake_and_a_cut_are_no_movement(rng):
    poses, time = np.array([STANDING] * 100), np.arange(100)
    tracks = [person(poses, neck=np.c_[np.clip(9 * time, 200, 600), 0 * time])]
    tracks += [person(poses, neck=rng.normal(0, 8, (100, 2)).cumsum(0))]
    tracks += [person(poses * np.geomspace(1, 2, 100)[:, None, None])]
    tracks += [person(reaching([(0, HIGH), (4, HIGH)]), 100)]
    assert phases(*tracks, cuts=[100]) == ["rest"] * 4


def test_a_hand_on_a_table_is_still_while_its_owner_sways():
    poses = np.array([STANDING] * 100)
    poses[:, [0, 3, 6, 7], 0] += 0.3 * np.sin(np.arange(100) / 4)[:, None]
    assert phases(person(poses)) == ["rest"]


@pytest.mark.parametrize("frames", [1, 3, 12, 60])
@pytest.mark.parametrize("halfway", [None, 0.9, 0.1])
def test_a_wrist_that_jumps_is_no_movement(frames, halfway):
    """Also if it passes through a frame between the two places, with any confidence."""
    poses, confidence = np.array([STANDING] * 150), np.full((150, 11), 0.9)
    poses[40 : 40 + frames, 2] = CHEST
    if halfway:
        poses[39, 2], confidence[39] = np.add(LOW, CHEST) / 2, halfway
    found = phases(person(poses, confidence=confidence))
    assert "move" not in found
    assert "hold" not in found


def test_repeated_frames_are_no_jumps():
    assert phases(person(reaching(GESTURE, 15).repeat(2, 0)), rate=30) == PHASES


def test_an_unsure_wrist_and_a_gap_in_a_track_are_unseen():
    confidence = np.full((200, 11), 0.9)
    confidence[25:50, WRISTS] = confidence[60:62, WRISTS] = 0.2
    track = person([STANDING] * 200, confidence=confidence)
    found = stretches({n: np.delete(column, np.s_[100:150], 0) for n, column in track.items()})
    assert [(s.phase, s.end) for s in found] == [
        *(("rest", 1), ("unseen", 2), ("rest", 4), ("unseen", 6), ("rest", 8))
    ]
    assert (found[1].path, found[1].peaks, found[1].zone) == (None, None, None)


def test_any_rows_give_stretches_that_tile_each_track(rng):
    tracks = []
    for count in (1, 2, 3, 9, 40, 300):
        poses = STANDING + rng.normal(0, 0.05, (count, 11, 2)).cumsum(0)
        track = person(poses, rng.integers(50), confidence=rng.uniform(0.2, 1, (count, 11)))
        track["torso"][rng.random(count) < 0.05] = 0
        tracks.append(track)
    results = make_results("a.poses.h5", tracks)
    for track in results.tracks():
        found = results.movements(track.track)
        assert sum(s.length for s in found) == pytest.approx(2 * (track.end - track.start))
        assert all(np.isfinite([s.path, s.height]).all() for s in found if s.phase != "unseen")


def test_too_few_frames_a_second_are_refused_and_a_picture_has_no_stretches():
    assert stretches(person([STANDING])) == []
    with pytest.raises(flicker.FlickerError, match=r"2\.5 processed frames a second.*--every"):
        stretches(person([STANDING] * 50), every=10)


def test_tracks_of_one_name_that_are_seen_at_once_count_once():
    moving = person(reaching(GESTURE))
    results = make_results("a.poses.h5", [moving, moving, person([STANDING] * 200, 100)])
    results.edit_tracks(names={(0, 1, 2): "host"})
    host = sum_up(hands_of(results), results.track_names, "", "")
    assert [host.screen_time, host.seen, results.tracks()[0].screen_time] == pytest.approx([12] * 3)
    assert (host.tracks, host.movements, host.per_minute) == ((0, 1, 2), 2, pytest.approx(10))


def test_a_person_sums_their_tracks_and_a_figure_without_basis_is_empty():
    twice = reaching([*GESTURE, *((8 + time, place) for time, place in GESTURE)])
    glimpsed = np.full((400, 11), 0.9)
    glimpsed[12:, WRISTS] = 0.1
    tracks = [person(twice), person([STANDING] * 100, 400), person(twice, confidence=glimpsed)]
    results = make_results("a.poses.h5", tracks)
    names = {0: "host", 1: "host"}
    host, other = (sum_up(hands, names, "", "") for hands in by_person(hands_of(results), names))
    assert (host.tracks, host.seen, host.movements) == ((0, 1), pytest.approx(20), 4)
    assert (host.per_minute, host.handedness, host.right_moving) == (pytest.approx(12), -1, 0)
    assert [host.moving, host.left_moving] == pytest.approx([host.compared / 20] * 2)
    assert host.compared == pytest.approx(4 * 0.6, abs=0.6)
    assert (other.screen_time, other.seen) == pytest.approx((16, 0.48))
    assert other.moving is other.per_minute is other.left_moving is other.handedness is None
    assert [track.track for track in results.tracks() if track.left_wrist_speed is None] == [2]
