"""The shipped weights on real films."""

import numpy as np
import pytest

import flicker
from flicker.poses import MIN_CONFIDENCE, box_height
from flicker.skeleton import FACE, LEFT_ARM, NOSE, RIGHT_ARM, SHOULDERS
from flicker.video.source import open_source

ARMS = LEFT_ARM + RIGHT_ARM


@pytest.fixture(scope="module")
def run(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    return lambda name, **options: flicker.run(data / name, folder, workers=0, **options)


def main_track(results):
    return results.people["track"] == np.bincount(results.people["track"]).argmax()


@pytest.mark.parametrize(
    ("name", "back"),
    [
        ("lying", lambda x, y: [(y, 479 - x), (639 - y, x)]),
        ("upside_down", lambda x, y: [(639 - x, 479 - y)]),
        ("very_dark", lambda x, y: [(x, y)]),
    ],
)
def test_a_turned_or_dark_film_gives_the_same_arms(run, name, back):
    base, results = run("reports/base.mp4").people, run(f"reports/{name}.mp4")
    people = {key: results.people[key][main_track(results)] for key in ("frame", "joints")}
    expected, near = (
        base["joints"][people["frame"]][:, ARMS],
        0.2 * box_height(base["torso"]).mean(),
    )
    ways = back(*people["joints"][:, ARMS].transpose(2, 0, 1))
    right = max(
        (np.linalg.norm(np.stack(way, -1) - expected, axis=-1) < near).sum() for way in ways
    )
    assert right >= 0.85 * len(base["frame"]) * len(ARMS)


@pytest.mark.parametrize("name", ["flash.mp4", "size_change.h264"])
def test_a_flash_or_another_size_breaks_no_track(run, name):
    results = run(f"reports/{name}")
    assert not results.frames["shot"].any()
    assert set(results.people["track"]) == {0}


def test_no_track_crosses_a_dissolve(run):
    results = run("reports/dissolve.mp4")
    _, second = results.shots()
    assert (second.transition, 1.2 < second.start < 1.7) == ("dissolve", True)
    times = results.frames["time"][results.people["frame"]]
    before, after = (set(results.people["track"][part]) for part in (times < 1.2, times > 1.7))
    assert (bool(before), bool(after), before & after) == (True, True, set())


@pytest.mark.parametrize("name", ["pan", "pan_15_fps", "pan_24_in_60", "pan_repeated_frames"])
def test_a_fast_pan_is_one_shot(run, name):
    assert len(run(f"reports/{name}.mp4").shots()) == 1


def test_every_fifth_frame_of_a_fast_pan_has_one_pose(data):
    people = flicker.run(data / "reports/pan.mp4", every=5, workers=0).people
    assert people["frame"].tolist() == list(range(0, 60, 5))
    assert not people["track"].any()


def test_large_steps_exchange_no_sides(run):
    shoulders = run("reports/steps_6_fps.mp4").people["joints"][:, SHOULDERS, 0]
    assert (np.diff(shoulders) < 0).ravel().tolist() == [True] * 12


def test_a_small_inset_speaker_is_in_every_frame(run):
    assert run("reports/inset_small.mp4").people["frame"].tolist() == list(range(60))


def test_each_tile_of_a_video_call_has_a_track(run):
    people = run("reports/gallery.mp4").people
    columns, rows = (people["joints"][:, NOSE] // (426, 240)).T
    tracks = set(zip(people["track"].tolist(), (3 * rows + columns).tolist(), strict=True))
    assert sorted(tile for _, tile in tracks) == list(range(9))
    assert len(people["track"]) >= 0.95 * 9 * 60


@pytest.mark.parametrize(
    ("name", "transition", "frames"), [("wipe", "wipe", range(45, 61)), ("jump_cut", "cut", [32])]
)
def test_no_track_crosses_a_wipe_or_a_jump_cut(run, name, transition, frames):
    results = run(f"reports/{name}.mp4")
    _, second = results.shots()
    first = results.frames["shot"].argmax()
    assert (second.transition, first in frames) == (transition, True)
    later = results.people["frame"] >= first
    before, after = (set(results.people["track"][part]) for part in (~later, later))
    assert (bool(before), bool(after), before & after) == (True, True, set())


def test_a_back_with_long_hair_keeps_one_track_and_her_own_sides_and_has_no_face(run):
    people = run("reports/behind.mp4").people
    assert people["track"].tolist() == [0] * 40
    assert (np.diff(people["joints"][:, SHOULDERS, 0]) > 0).mean() >= 0.95
    assert (people["confidence"][:, FACE] < MIN_CONFIDENCE).all(1).mean() >= 0.9


@pytest.mark.parametrize(
    ("name", "people", "most_false"),
    [("portrait_two_people.mp4", 3, 1), ("his_girl_friday.mp4", 3, 0), ("chaplin.mp4", 2, 0)],
)
def test_people_who_stay_have_a_track_through_nine_tenths_of_the_film(
    run, name, people, most_false
):
    """The other tracks are false: each takes a part of someone for a whole person."""
    results = run(f"clips/{name}")
    lengths = np.sort(np.bincount(results.people["track"]))[::-1]
    assert (lengths >= 0.9 * len(results.frames["index"])).sum() == people
    assert len(lengths) - people <= most_false


def test_a_stream_of_a_films_pictures_has_the_people_of_its_run(run, data):
    """Their pixels differ by rounding, since a run crops straight from the decoder's planes."""
    results = run("clips/his_girl_friday.mp4")
    with open_source(data / "clips/his_girl_friday.mp4") as film:
        streamed = list(flicker.stream((frame.picture() for frame in film.frames()), film.rate))
    tracks = np.concatenate([poses.track for _, poses in streamed])
    lengths = [np.sort(np.bincount(each)) for each in (tracks, results.people["track"])]
    np.testing.assert_allclose(*lengths, atol=2)


@pytest.mark.parametrize(
    ("name", "end"), [("no_people_flower.mp4", None), ("tos_bridge_720p.mp4", 1.9)]
)
def test_flowers_and_rockets_have_no_track(run, name, end):
    assert len(run(f"clips/{name}", end=end).people["frame"]) == 0
