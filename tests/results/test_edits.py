import os
import re
from pathlib import Path
from unittest import mock

import numpy as np
import pytest

from flicker import FlickerError, open_results
from tests.support.commands import call
from tests.support.results import STANDING, make_results, person

PATH, EDITS = Path("a.poses.h5"), Path("a.poses.h5.edits.json")


def four_tracks(places=(100, 200, 300, 400)):
    return make_results(PATH, [person([STANDING] * 3, neck=(x, 200)) for x in places])


def test_edits_hold_without_touching_the_poses():
    results, before = four_tracks(), PATH.read_bytes()
    assert len(results.at(0)) == 4
    results.edit_tracks(names={"0,3": "host", 2: "Ng, Zoë"}, drop=[1])
    for opened in (results, open_results(PATH)):
        assert opened.track_names == {0: "host", 2: "Ng, Zoë", 3: "host"}
        assert opened.at(0).track.tolist() == [0, 2, 3]
        assert {len(column) for column in opened.people.values()} == {9}
    results.edit_tracks(names={0: ""}, restore="1", drop="Ng, Zoe\u0308")
    assert (results.track_names, results.dropped_tracks) == ({3: "host"}, [2])
    assert PATH.read_bytes() == before
    assert sorted(Path().iterdir()) == [PATH, EDITS]


def test_tracks_are_selected_by_number_or_name():
    results = four_tracks()
    results.edit_tracks(names={(0, 3): "host"}, drop=1)
    assert results.select_tracks(["host"]) == [0, 3]
    assert results.select_tracks("2, host") == results.select_tracks(np.array([3, 2, 0]))
    assert results.select_tracks(["guest", "1", "9", "2"], missing_ok=True) == [2]
    with pytest.raises(FlickerError, match="no track 'guest'; its tracks are 0 to 3, host"):
        results.select_tracks(["guest"])
    with pytest.raises(FlickerError, match="track 1 is dropped"):
        results.select_tracks([1])


def test_a_new_result_has_the_edits_only_if_its_tracks_are_the_same():
    four_tracks().edit_tracks(names={0: "host"}, drop=1)
    exchanged = four_tracks((200, 100, 300, 400))
    assert (exchanged.track_names, exchanged.dropped_tracks) == ({}, [])
    exchanged.edit_tracks(names={1: "host"})
    assert (four_tracks().track_names, four_tracks().dropped_tracks) == ({0: "host"}, [1])


def test_an_edit_keeps_those_made_since_the_results_were_opened():
    first = four_tracks()
    assert first.track_names == {}
    open_results(PATH).edit_tracks(names={0: "host"})
    first.edit_tracks(names={1: "guest"})
    assert open_results(PATH).track_names == {0: "host", 1: "guest"}


def test_a_failed_write_keeps_the_earlier_edits():
    results = four_tracks()
    results.edit_tracks(names={0: "host"})
    full = OSError(28, "No space left on device")
    with mock.patch.object(os, "fsync", side_effect=full), pytest.raises(FlickerError):
        results.edit_tracks(names={0: "guest"})
    assert results.track_names == open_results(PATH).track_names == {0: "host"}


@pytest.mark.parametrize(
    "edit",
    [
        *({"names": {0: name}} for name in ("7", "1, 2", "a\x1bb", "\udce9", "a" * 201, None)),
        *({"drop": tracks} for tracks in (4, -1, "", "nobody", None, 1.5, [[1]], "9" * 5000)),
        {"names": "host"},
        {"names": {"0,1": "host", 1: "guest"}},
        {"names": {0: "host"}, "drop": 1, "restore": 1},
    ],
)
def test_a_wrong_edit_changes_nothing(edit):
    with pytest.raises(FlickerError):
        four_tracks().edit_tracks(**edit)
    assert list(Path().iterdir()) == [PATH]


@pytest.mark.parametrize("text", ["", "{", "[]", "null", '{"format": "flicker-track-edits"}'])
def test_damaged_edits_are_neither_ignored_nor_replaced(text):
    results = four_tracks()
    EDITS.write_text(text)
    for ask in (lambda: results.people, lambda: results.edit_tracks(drop=0)):
        with pytest.raises(FlickerError, match=r"edits\.json"):
            ask()
    assert EDITS.read_text() == text


@pytest.mark.parametrize(
    "dropped",
    ["[1e999]", "[NaN]", "[1.5]", "[true]", '"12"', f"[{'9' * 4000}]", "[" * 10**5, " " * 2**24],
    ids=lambda text: text[:8],
)
def test_absurd_edits_get_one_short_line(dropped):
    four_tracks().edit_tracks(drop=1)
    (path,) = Path().glob("*.edits.json")
    path.write_text(re.sub(r"\[\s*1\s*\]", dropped, path.read_text()))
    reply = call("tracks", ".")
    assert reply.refused(path.name, "can't be read as track edits")
    assert len(reply.err) < 300
