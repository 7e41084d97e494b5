import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import flicker
from flicker import FlickerError, open_results
from flicker.results.carrying import carry_edits
from tests.support.commands import call
from tests.support.results import STANDING, make_results, person

PATH, EDITS = Path("a.poses.h5"), Path("a.poses.h5.edits.json")


def at(x, first=0, stop=100):
    return person([STANDING] * (stop - first), first, neck=(x, 200))


def joined(*parts):
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def run(*tracks, **options):
    """Replace the results, as `run --overwrite` does."""
    new = make_results(Path("new") / PATH, tracks, **options).path
    carry_edits(PATH, new)
    return open_results(new.replace(PATH))


def spans(results):
    return [(t.name, round(t.start * 25), round(t.end * 25)) for t in results.tracks(join=False)]


def test_edits_follow_their_people_through_other_numbers_steps_and_jitter(rng):
    places = [80, 200, 320, 440, 560]
    run(*map(at, places), every=int(rng.integers(1, 8))).edit_tracks(
        names={0: "Ann", 1: "Bo"}, drop=2, groups={(0, 3): "k"}, apart={4: ["k"]}
    )
    order = rng.permutation(5)
    moved = [
        person([STANDING] * 100, neck=rng.normal((places[n], 200), 4, (100, 2))) for n in order
    ]
    new, now = run(*moved, every=int(rng.integers(1, 8))), order.argsort().tolist()
    assert new.track_names == {now[0]: "Ann", now[1]: "Bo"}
    assert new.dropped_tracks == [now[2]]
    assert (new.track_groups, new.tracks_apart) == ({now[0]: "k", now[3]: "k"}, {now[4]: {"k"}})
    assert not new.uncarried_edits
    assert not new.edits.splits


def test_a_name_goes_to_every_piece_and_pieces_of_one_name_may_join():
    run(at(100)).edit_tracks(names={0: "Ann"})
    assert spans(run(at(101, 0, 40), at(101, 50))) == [("Ann", 0, 40), ("Ann", 50, 100)]
    assert spans(run(at(102))) == [("Ann", 0, 100)]


def test_a_split_outlasts_a_run_that_does_not_need_it():
    run(at(100)).edit_tracks(names={0: "Ann"}, split=[(0, 2)])
    for tracks in ([at(101)], [at(102, 0, 50), at(102, 50)], [at(103)], [at(100)]):
        assert spans(run(*tracks)) == [("Ann", 0, 50), (None, 50, 100)]


def test_new_tracks_that_swap_people_are_split_but_a_brief_crossing_is_not():
    run(at(100), at(400)).edit_tracks(names={0: "Ann"})
    swapped = run(joined(at(100, 0, 60), at(400, 60)), joined(at(400, 0, 60), at(100, 60)))
    assert spans(swapped) == [("Ann", 0, 60), (None, 0, 60), (None, 60, 100), ("Ann", 60, 100)]
    EDITS.unlink()
    run(at(100), at(400)).edit_tracks(names={0: "Ann", 1: "Bo"})
    assert spans(run(joined(at(100, 0, 50), at(400, 50, 53), at(100, 53)))) == [("Ann", 0, 100)]


def test_a_name_does_not_pass_to_the_next_person_in_its_place():
    run(at(100, 0, 50), at(100, 50)).edit_tracks(names={0: "Ann"})
    assert spans(run(at(101, 0, 48), at(101, 48))) == [("Ann", 0, 48), (None, 48, 100)]


def test_a_drop_never_hides_someone_else():
    run(at(100), at(115), at(400, 0, 10)).edit_tracks(drop=[1, 2])
    new = run(at(102), at(402))
    assert new.dropped_tracks == []
    assert new.uncarried_edits == ["the drop of a track at 0.0 s"] * 2
    assert run(at(100), at(115), at(400, 0, 10)).dropped_tracks == [1, 2]


def test_edits_outside_a_run_are_reported_and_come_back():
    run(at(100, 0, 40), at(100, 50)).edit_tracks(names={0: "Ann", 1: "Bo"}, split=[(1, 3)])
    run(at(101, 0, 40)).edit_tracks(names={"Ann": "Anne"})
    assert run(at(102, 0, 40)).uncarried_edits == [
        "the name 'Bo' of a track at 2.0 s",
        "the split of a track at 3.0 s",
    ]
    assert "the name 'Bo'" in call("tracks", PATH).err
    back = run(at(100, 0, 40), at(100, 50))
    assert spans(back) == [("Anne", 0, 40), ("Bo", 50, 75), (None, 75, 100)]
    assert not back.uncarried_edits


def test_edits_that_were_never_carried_apply_again_to_their_own_tracks():
    make_results(PATH, [at(100), at(400)]).edit_tracks(names={0: "Ann", 1: "Bo"})
    make_results(PATH, [at(101), at(401), at(250)]).edit_tracks(names={1: "Bob"})
    again = run(at(100), at(400))
    assert again.track_names == {0: "Ann", 1: "Bo"}
    assert again.uncarried_edits == ["the name 'Bob' of a track at 0.0 s"]


def test_a_run_that_dies_before_it_replaces_the_results_loses_nothing():
    run(at(100)).edit_tracks(names={0: "Ann"})
    carry_edits(PATH, make_results(Path("new") / PATH, [at(101)]).path)
    assert open_results(PATH).track_names == {0: "Ann"}
    assert run(at(101)).track_names == {0: "Ann"}


@pytest.mark.parametrize("cause", ["deleted", "another film"])
def test_edits_without_their_results_are_reported_and_kept(cause):
    run(at(100)).edit_tracks(names={0: "Ann"})
    before, film = EDITS.read_text(), None
    PATH.unlink() if cause == "deleted" else (film := Path("b.mp4")).write_text("b")
    new = run(at(101), film=film)
    assert (new.track_names, EDITS.read_text()) == ({}, before)
    assert "another film, or for results that no longer exist" in new.uncarried_edits[0]


def test_later_edits_are_reported_and_kept_if_earlier_tracks_come_back_without_them():
    run(at(100)).edit_tracks(names={0: "Ann"})
    run(at(101)).edit_tracks(names={0: "Anne"})
    PATH.unlink()
    earlier = run(at(100))
    assert earlier.track_names == {0: "Ann"}
    assert earlier.uncarried_edits == ["any edits of a later run, whose results are gone"]
    later = run(at(101))
    assert (later.track_names, later.uncarried_edits) == ({0: "Anne"}, [])


def test_trial_runs_do_not_fill_the_file_with_copies_of_paths():
    run(at(100, 0, 10), at(100, 50)).edit_tracks(names={1: "Bo"})
    for x in range(101, 106):
        run(at(x, 0, 10))
    assert EDITS.read_text().count('"path"') == 2
    assert run(at(100, 50)).track_names == {0: "Bo"}


@pytest.mark.parametrize("has_results", [True, False])
def test_damaged_edits_stop_a_run_before_it_starts(sample, has_results):
    if has_results:
        make_results(PATH, [at(100)], film=sample)
    EDITS.write_text("{")
    reply = call("run", sample, "-o", PATH, "--workers=0", "--overwrite")
    assert reply.refused("can't be read as track edits")
    assert sorted(Path().iterdir()) == [PATH] * has_results + [EDITS]


def test_results_that_a_run_has_replaced_take_no_more_edits():
    stale = run(at(100))
    stale.edit_tracks(names={0: "Ann"})
    run(at(101, 0, 90))
    with pytest.raises(FlickerError, match="has changed"):
        stale.edit_tracks(names={0: "Bo"})


@pytest.mark.parametrize("damage", [[], [[1, 2]], [[0, 1, 2, 3, "x"]], [[1e99] * 5], 7, None])
def test_a_damaged_path_is_refused(damage):
    run(at(100)).edit_tracks(names={0: "Ann"})
    digest, stored = run(at(400)).tracks_digest, json.loads(EDITS.read_text())
    stored["edits"][digest]["uncarried"][0]["path"] = damage
    EDITS.write_text(json.dumps(stored))
    assert call("tracks", PATH).refused("can't be read as track edits")


def test_overwriting_a_real_run_keeps_its_edits(sample, sample_results):
    shutil.copy(sample_results.path, PATH)
    open_results(PATH).edit_tracks(names={0: "host", 1: "guest"})
    reply = call(
        "run", sample, "-o", PATH, "--every=6", "--start=1.5", "--workers=0", "--overwrite"
    )
    assert (reply.status, open_results(PATH).track_names) == (0, {0: "guest"})
    assert "not carried over, but kept for a later run: the name 'host'" in reply.err
    with pytest.warns(UserWarning, match="the name 'host'"):
        flicker.run(sample, PATH, every=12, start=1.5, workers=0, overwrite=True)
    again = flicker.run(sample, PATH, every=8, workers=0, overwrite=True)
    assert again.track_names == {0: "host", 1: "guest"}


def test_released_edits_of_version_1_are_carried_over():
    released = Path(__file__).parents[1] / "released"
    for path in (*released.glob("version2/film.poses.h5*"), released / "version1" / "film.mp4"):
        shutil.copy(path, ".")
    new = flicker.run("film.mp4", every=12, workers=0, overwrite=True)
    assert (new.track_names, new.dropped_tracks, new.uncarried_edits) == ({0: "Zoë, host"}, [1], [])
