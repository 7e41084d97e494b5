from pathlib import Path

import numpy as np
import pytest

from flicker import FlickerError, open_results
from tests.support.commands import call
from tests.support.results import STANDING, make_results, person

PATH = Path("a.poses.h5")


@pytest.fixture
def results():
    """Track 0 from 0 to 4 s, and track 1 from 3 to 5 s."""
    tracks = [person([STANDING] * 100), person([STANDING] * 50, 75, neck=(100, 200))]
    return make_results(PATH, tracks)


def spans(results):
    return [(t.track, t.name, round(t.start, 2), round(t.end, 2)) for t in results.tracks()]


def test_the_later_part_is_a_new_track_without_a_name(results):
    call("tracks", PATH, "--name", "0=a@b")
    reply = call("tracks", PATH, "--split", "a@b@0:01", "--split", "0@2", "--name", "3=guest")
    assert "from frame 25 is now track 2" in reply.err
    split = open_results(PATH)
    assert spans(split) == [(0, "a@b", 0, 1), (2, None, 1, 2), (3, "guest", 2, 4), (1, None, 3, 5)]
    split.edit_tracks(split=[("guest", 3)], drop=2)
    assert [split.at(frame).track.tolist() for frame in (24, 25, 74, 75)] == [[0], [], [3], [4, 1]]
    assert split.read("people", ["frame"])["frame"].shape == (125,)
    assert call("tracks", PATH, "--unsplit", "2,3,4").status == 0
    assert spans(open_results(PATH)) == [(0, "a@b", 0, 4), (1, None, 3, 5)]
    assert not open_results(PATH).dropped_tracks


def test_splits_in_any_order_divide_a_track_at_their_times(results, rng):
    frames = rng.choice(np.arange(1, 75), 5, replace=False)
    for frame in frames:
        results.edit_tracks(split=[(int(results.at(frame).track[0]), frame / 25)])
    gone = int(rng.integers(5))
    results.edit_tracks(unsplit=2 + gone)
    expected = sorted((frame / 25, 2 + n) for n, frame in enumerate(frames) if n != gone)
    assert [(t.start, t.track) for t in results.tracks()] == [(0, 0), *expected, (3, 1)]


@pytest.mark.parametrize(
    ("option", "words"),
    [
        ("--split=0", "a track and a time"),
        ("--split=0@soon", "not a time"),
        ("--split=0@0", "from 0.00 s to 3.96 s"),
        ("--split=1@9", "from 3.00 s to 4.96 s"),
        ("--split=0,1@3.5", "0 or 1"),
        ("--split=7@1", "no track '7'"),
        ("--unsplit=0", "not made by a split"),
    ],
)
def test_a_wrong_split_changes_nothing(results, option, words):
    assert call("tracks", PATH, "--name", "0=host", option).refused(words, status=2)
    assert list(Path().iterdir()) == [PATH]


@pytest.mark.parametrize("split", ["0@1", (0, 1), [(0, "1")], [(0, np.nan)], [(0, 1, 2)], 3])
def test_python_refuses_a_wrong_split(results, split):
    with pytest.raises(FlickerError):
        results.edit_tracks(split=split)


def test_a_names_row_goes_by_its_earliest_track(results):
    results.edit_tracks(split=[(0, 1)], names={(1, 2): "Ann"})
    assert spans(results) == [(0, None, 0, 1), (2, "Ann", 1, 5)]
