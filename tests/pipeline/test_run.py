import os
import shutil
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
import pytest
from PIL import Image

import flicker
from flicker.poses import MIN_CONFIDENCE, box_height
from tests.support.films import decode, encode, scenery, walkers
from tests.support.results import assert_same


def test_the_sample_has_three_shots_and_two_people(sample_results):
    frames, people = sample_results.frames, sample_results.people
    assert frames.index.tolist() == list(range(72))
    assert frames.shot.tolist() == [0] * 24 + [1] * 24 + [2] * 24
    assert [len(sample_results.at(index)) for index in (10, 30, 60)] == [1, 0, 1]
    assert set(people.track[people.frame < 24]) == {0}
    assert set(people.track[people.frame >= 24]) == {1}
    assert (people.armlets >= 0).all()
    assert (sample_results.timings.refine[:24] > 0).all()


def test_plain_h5py_reads_the_documented_layout(sample_results):
    with h5py.File(sample_results.path) as file:
        assert (file.attrs["format_version"], file.attrs["complete"]) == (3, True)
        assert tuple(file.attrs["joint_names"]) == flicker.JOINT_NAMES
        assert set(file["frames"]) == {"index", "time", "shot", "transition", "width", "height"}
        assert set(file["timings"]) == {"decode", "detect", "parse", "refine"}
        assert file["people/joints"].shape == file["people/joints_raw"].shape
        assert file["people/joints"].shape[1:] == (11, 2)


def test_raw_joints_are_the_estimators(sample):
    results = flicker.run(sample, model="paper", end=0.7, workers=0)
    estimator, frames, people = flicker.PoseEstimator("paper"), decode(sample), results.people
    poses = estimator(frames[0].picture())
    np.testing.assert_array_equal(people.joints_raw[results.rows_at(0)], poses.joints)
    between = results.rows_at(2)
    poses = estimator(frames[2].picture(), people.torso[between], people.angle[between])
    np.testing.assert_array_equal(people.joints_raw[between], poses.joints)


@pytest.mark.parametrize("workers", [1, 3])
def test_any_number_of_workers_gives_the_same_result(sample, sample_results, workers):
    assert_same(flicker.run(sample, workers=workers), sample_results)


def test_stages_can_be_left_out(sample):
    results = flicker.run(sample, end=0.3, refine=False, smooth=False, workers=0)
    assert (results.people.armlets == -1).all()
    assert not results.timings.refine.any()
    np.testing.assert_array_equal(results.people.joints, results.people.joints_raw)


def test_a_selection_keeps_true_indices_and_times(sample):
    options = {"workers": 0, "model": "paper", "detector_options": {"interpolate_seconds": 0}}
    whole = flicker.run(sample, "whole.h5", **options)
    results = flicker.run(sample, every=5, start="0:00.5", end=2.5, **options)
    assert results.frames.index.tolist() == list(range(15, 60, 5))
    assert results.frames.time == pytest.approx(results.frames.index / 24, abs=1e-4)
    kept = np.isin(whole.people.frame, results.frames.index)
    np.testing.assert_array_equal(results.people.joints_raw, whole.people.joints_raw[kept])


@pytest.mark.usefixtures("plugins")
def test_a_shot_between_two_processed_frames_still_parts_them():
    pictures = walkers(30)
    pictures[12:18] = scenery(5)
    results = flicker.run(encode("a.mp4", pictures), every=10, detector="squares", workers=0)
    assert results.frames.shot.tolist() == [0, 0, 2]
    assert results.people.track.tolist() == [0, 1, 0, 1, 2, 3]


def test_a_picture_is_a_film_of_one_frame(sample):
    picture = decode(sample)[0].picture()
    Image.fromarray(picture).save("still.png")
    found = flicker.run("still.png", workers=0).at(0)
    np.testing.assert_allclose(found.joints, flicker.PoseEstimator()(picture).joints, atol=1e-3)


def test_the_bridge_scene(data):
    results = flicker.run(data / "clips" / "tos_bridge_720p.mp4", workers=0)
    counts = np.bincount(results.people.frame, minlength=357)
    assert results.frames.shot.tolist() == [0] * 59 + [1] * 298
    assert (counts[:59] > 0).mean() <= 0.05
    assert (counts[59:] >= 2).mean() >= 0.8
    assert (np.sort(np.bincount(results.people.track))[-2:] >= 0.9 * 298).all()


def test_storage_does_not_change_the_joints(data):
    frames = decode(data / "clips" / "asl_book.mkv")[30:50]
    pictures = [frame.picture() for frame in frames]
    narrow = (pictures[0].shape[1] * 3 // 4, pictures[0].shape[0])
    squeezed = [np.asarray(Image.fromarray(picture).resize(narrow)) for picture in pictures]
    films = [
        encode("plain.mp4", pictures),
        encode("rotated.mp4", [np.rot90(p, -1) for p in pictures], rotation=(90, False)),
        encode("anamorphic.mp4", squeezed, sample_aspect_ratio=Fraction(4, 3)),
        encode("ten_bits.mp4", pictures, pix_fmt="yuv420p10le"),
    ]
    plain, *others = (flicker.run(film, workers=0).people for film in films)
    assert len(plain.frame) == 20
    for other in others:
        apart = np.linalg.norm(other.joints - plain.joints, axis=-1)
        assert (apart / box_height(plain.torso)[:, None])[
            plain.confidence >= MIN_CONFIDENCE
        ].max() < 0.04


class TestRunningAgain:
    @pytest.fixture
    def film(self):
        path = encode("a.mp4", walkers(4))
        flicker.run(path, workers=0)
        return path

    def test_a_moved_and_touched_film_is_skipped(self, film):
        os.utime(moved := shutil.move(film, "b.mp4"), (0, 0))
        assert flicker.run_all(moved, "a.poses.h5", workers=5)[0].status == "skipped"

    def test_other_settings_and_a_changed_film_are_refused(self, film):
        before = Path("a.poses.h5").read_bytes()
        with pytest.raises(flicker.FlickerError, match=r"every was 1, not 2.*--overwrite"):
            flicker.run(film, every=2)
        with pytest.raises(flicker.FlickerError, match="another model"):
            flicker.run(film, model="paper")
        with pytest.raises(flicker.FlickerError, match="film has changed"):
            flicker.run(encode(film, walkers(5)))
        assert Path("a.poses.h5").read_bytes() == before
        assert len(flicker.run(film, overwrite=True, workers=0).frames.index) == 5

    def test_a_failed_overwrite_keeps_the_old_result(self, film):
        with pytest.raises(flicker.FlickerError, match="no frame in the chosen stretch"):
            flicker.run(film, start=60, overwrite=True, workers=0)
        assert len(flicker.open_results("a.poses.h5").frames.index) == 4

    def test_the_film_is_never_overwritten(self, film):
        with pytest.raises(flicker.FlickerError, match="is an input"):
            flicker.run(film, film, overwrite=True)
