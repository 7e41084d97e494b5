import numpy as np
import pandas
import pytest

from flicker.results.motion import Timeline
from tests.support.results import STANDING, make_results, person, posed

PATH = "a.poses.h5"


def test_shots_cover_the_film_and_take_their_scale_from_the_largest_person():
    tracks = [person([STANDING] * 50, size=100), person([STANDING] * 40, 10, size=240)]
    tracks += [person([STANDING] * 25, 75, size=900)]
    results = make_results(PATH, tracks, cuts=[50, 75], every=5)
    assert [(s.start, s.end, s.transition, s.people, s.scale) for s in results.shots()] == [
        (0, 2, "start", 2, "medium shot"),
        (2, 3, "cut", 0, None),
        (3, pytest.approx(4), "cut", 1, "extreme close-up"),
    ]
    results.edit_tracks(drop=1)
    first = results.shots()[0]
    assert (first.people, first.scale, first.size) == (1, "long shot", pytest.approx(100 / 480))


@pytest.mark.parametrize("every", [1, 5])
def test_wrist_speed_is_in_torsos_a_second_against_the_body(every):
    lifting = [posed(left_wrist=(0.5, 1 - frame / 25)) for frame in range(50)]
    walking = np.outer(np.arange(50), (6, 1))
    hidden = np.where(np.arange(11) == 5, 0.1, 0.9)
    tracks = [person(lifting, neck=walking, size=60), person(lifting, angle=2, confidence=hidden)]
    tracks += [person([STANDING * (1 + frame / 50) for frame in range(50)], neck=walking)]
    rows = make_results(PATH, tracks, every=every).tracks()
    speeds = [(row.left_wrist_speed, row.right_wrist_speed) for row in rows]
    assert speeds == [pytest.approx(pair, abs=1e-3) for pair in ((1, 0), (1, None), (0, 0))]
    assert (rows[1].sure, rows[1].left_wrist_sure, rows[1].right_wrist_sure) == (1, 1, 0)


def test_a_name_joins_tracks_and_no_movement_is_seen_across_the_cut():
    raised = posed(wrists=(0.5, -1))
    tracks = [person([STANDING] * 25, neck=(159.5, 119.5), size=120), person([STANDING] * 25)]
    results = make_results(PATH, [*tracks, person([raised] * 10, 25)], cuts=[25])
    results.edit_tracks(names={(0, 2): "host"})
    host, other = results.tracks()
    assert (host.name, host.tracks, other.name, other.tracks) == ("host", (0, 2), None, (1,))
    assert (host.start, host.end, host.screen_time) == pytest.approx((0, 1.4, 1.4))
    assert (host.size, host.x, host.y) == pytest.approx((0.25, 0.25, 0.25))
    assert host.left_wrist_speed == pytest.approx(0, abs=1e-4)
    assert [track.shot for track in results.tracks(join=False)] == [0, 0, 1]
    results.edit_tracks(names={1: "host"})
    assert [track.screen_time for track in results.tracks()] == [pytest.approx(1.4)]


def test_a_data_frame_has_a_row_for_each_pose():
    results = make_results(PATH, [person([STANDING] * 4), person([STANDING] * 2, 3)], cuts=[4])
    results.edit_tracks(names={1: "guest"})
    table = results.to_pandas()
    last = table.iloc[-1]
    assert (len(table), table["name"].count()) == (6, 2)
    assert last[["film", "frame", "time", "shot", "name"]].tolist() == [
        "a.mp4",
        4,
        0.16,
        1,
        "guest",
    ]
    assert (last.left_wrist_x, last.left_wrist_y) == (367, 305)
    assert pandas.DataFrame(results.shots())["people"].tolist() == [2, 1]


def test_a_film_without_people_has_empty_tables():
    results = make_results(PATH, [], frames=3)
    assert (results.tracks(), len(results.to_pandas()), len(results.shots())) == ([], 0, 1)


def test_windows_in_time_agree_with_loops(rng):
    frames = {"index": np.arange(80), "time": np.arange(80) / 25}
    frame, track = np.nonzero(rng.random((80, 3)) < (0.9, 0.5, 0.1))
    timeline = Timeline(frames, {"frame": frame, "track": track}, frames["time"] + 0.04)
    series = np.where(rng.random(len(frame)) < 0.2, np.nan, rng.random(len(frame)))
    rows = np.arange(len(series))
    for reach in (-7, -1, 0, 4, 300):
        within = (timeline.run == timeline.run[:, None]) & (rows - rows[:, None] == reach)
        expected = np.fmax.reduce(np.where(within, series, np.nan), axis=1)
        np.testing.assert_array_equal(timeline.shifted(series, reach), expected)
