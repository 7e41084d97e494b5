import os
import pickle

import h5py
import numpy as np
import pytest

import flicker
from flicker.results.layout import TRANSITIONS, file_columns
from flicker.skeleton import UPPER_BODY
from tests.support.results import STANDING, assert_same, make_results, person

PATH = "a.poses.h5"


def two_shots(**placing):
    return make_results(
        PATH, [person([STANDING] * 5, **placing), person([STANDING] * 5, 5)], cuts=[5]
    )


def test_a_run_writes_angles_and_transitions(sample_results):
    assert sample_results.attrs["format_version"] == 3
    assert np.abs(sample_results.people["angle"]).max() < 1
    kinds = [TRANSITIONS[code] for code in sample_results.frames["transition"]]
    assert kinds == ["start"] * 24 + ["cut"] * 48


def test_a_frames_poses_have_their_track_and_angle_and_are_the_callers_own():
    results = two_shots(angle=0.5)
    assert (results.at(2).track, results.at(2).angle, results.at(7).track) == (0, 0.5, 1)
    results.at(2).joints[:] = 0
    assert results.at(2).joints.all()


def test_version_1_opens_with_upright_torsos_and_cuts():
    two_shots(angle=0.5)
    with h5py.File(PATH, "r+") as file:
        del file["people/angle"], file["frames/transition"]
        file.attrs["format_version"] = 1
    results = flicker.open_results(PATH)
    assert results.people["angle"].tolist() == [0] * 10
    assert results.frames["transition"].tolist() == [0] * 5 + [1] * 5
    for group in ("frames", "people"):
        types = {name: column.dtype for name, column in getattr(results, group).items()}
        assert types == {name: c.dtype for name, c in file_columns(UPPER_BODY)[group].items()}


def test_open_results_never_give_another_runs_rows():
    results = two_shots()
    frames = results.frames
    make_results(PATH, [person([STANDING] * 30)])
    assert results.frames is frames
    for ask in (lambda: results.people, results.lengths, lambda: results.edit_tracks(drop=0)):
        with pytest.raises(flicker.FlickerError, match="has changed since it was opened"):
            ask()


def test_results_stay_with_their_file_when_the_folder_changes():
    results = two_shots()
    make_results(f"other/{PATH}", [person([STANDING] * 30)])
    os.chdir("other")
    assert len(results.people["frame"]) == 10


@pytest.mark.parametrize("options", [{}, {"locking": False}, {"mode": "r+"}])
def test_plain_h5py_can_hold_the_file_too(options):
    two_shots()
    with h5py.File(PATH, **options) as file:
        joints = flicker.open_results(PATH).people["joints"]
        np.testing.assert_array_equal(joints, file["people/joints"])


def test_results_can_be_pickled_before_and_after_reading():
    results = two_shots()
    results.edit_tracks(names={0: "host"}, drop=1)
    for _ in range(2):
        copy = pickle.loads(pickle.dumps(results))
        assert_same(copy, results)
        assert copy.track_names == {0: "host"}


@pytest.mark.parametrize("path", [None, 5, [PATH], b"a", "", ".", "no.h5", "a\0b", "a" * 5000])
def test_what_is_no_results_file_is_refused(path):
    with pytest.raises(flicker.FlickerError):
        flicker.open_results(path)


def test_frames_are_asked_for_by_a_number():
    results = two_shots()
    assert [len(results.at(index)) for index in (3, 3.0, np.int32(3), np.array(3))] == [1] * 4
    for index in (None, "3", [3], np.arange(2), slice(2), 2.5, -1, 10, np.nan, 10**30):
        with pytest.raises(flicker.FlickerError):
            results.at(index)
    with pytest.raises(KeyError, match=r"^frame 10 is not in a\.poses\.h5$"):
        results.at(10)


@pytest.mark.parametrize("name", ["source", "model", "damaged", "settings"])
def test_a_file_that_lacks_an_attribute_is_refused_by_its_name(name):
    two_shots()
    with h5py.File(PATH, "r+") as file:
        del file.attrs[name]
    with pytest.raises(flicker.FlickerError, match=f"lacks the attribute '{name}'"):
        flicker.open_results(PATH)
