"""The SLEAP, DeepLabCut and netCDF exports, as `movement`, sleap-io and pandas read them."""

import os
import resource
import subprocess
import tracemalloc
from fractions import Fraction
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io
import xarray
from movement.io import load_poses
from movement.kinematics import compute_speed
from movement.validators.datasets import ValidPosesInputs

import flicker
from flicker.poses import MIN_CONFIDENCE
from tests.support.commands import COMMAND, call
from tests.support.films import decode, encode, with_crop
from tests.support.models import STANDING
from tests.support.staged import PACE, RATE, exported, stage


def in_movement(path):
    if path.suffix == ".nc":
        ValidPosesInputs.validate(dataset := xarray.load_dataset(path))
        return [dataset]
    if path.is_dir():
        return [load_poses.from_dlc_file(table, RATE) for table in sorted(path.glob("*.csv"))]
    return [load_poses.from_sleap_file(path, RATE)]


@pytest.mark.parametrize("every", [1, 5])
@pytest.mark.parametrize("to", ["dlc", "sleap", "movement"])
def test_movement_finds_the_times_places_and_speeds(to, every):
    results = stage("a.h5", [(5, 30), (30, 60), (40, 55)], cuts=[30], every=every)
    people, seen = results.people, []
    for dataset in in_movement(exported(results, to)):
        for name in dataset.individuals.values.tolist():
            rows, position = people.track == int(name[6:]), dataset.position.sel(individuals=name)
            found = position.sel(time=people.frame[rows] / RATE).transpose(..., "space")
            np.testing.assert_allclose(found, people.joints[rows], atol=1e-3)
            speeds = compute_speed(position).sel(time=people.frame[rows][1:-1] / RATE)
            np.testing.assert_allclose(speeds, PACE * RATE, atol=0.01)
            assert position.dropna("time").time[0] == people.frame[rows][0] / RATE
            seen.append(name)
    assert seen == ["track_0", "track_1", "track_2"]


def test_movement_gets_the_true_times_where_the_rate_varies():
    times = np.append(np.arange(30) / 30, 1 + np.arange(30) / 10)
    results = stage("a.h5", [(0, 60)], times=times)
    (dataset,) = in_movement(exported(results, "movement"))
    np.testing.assert_array_equal(dataset.time, times)
    np.testing.assert_array_equal(dataset.frame, results.frames.index)
    speeds = compute_speed(dataset.position).sel(keypoints="nose", individuals="track_0")
    np.testing.assert_allclose(speeds[[10, 50]], [PACE * 30, PACE * 10], atol=0.01)
    assert "--to movement" in call("export", "a.h5", "--to", "dlc").err
    steady = stage("b.h5", [(0, 60)], times=(np.arange(60) / 29.97).round(3))
    assert not call("export", steady.path, "--to", "dlc").err


def test_pandas_reads_a_deeplabcut_table_for_each_shot():
    results = stage("a.h5", [(0, 20), (40, 60)], cuts=[20, 40])
    first, last = sorted(exported(results, "dlc").iterdir())
    assert (first.name, last.name) == ("a-shot0000.csv", "a-shot0002.csv")
    table = pd.read_csv(last, header=[0, 1, 2, 3], index_col=0)
    assert table.columns.names == ["scorer", "individuals", "bodyparts", "coords"]
    assert table.index.tolist() == list(range(60))
    nose = [table.loc[50, ("flicker", "track_1", "nose", axis)] for axis in "xy"]
    np.testing.assert_allclose(nose, results.at(50).joints[0, -1], atol=1e-3)


@pytest.mark.parametrize("cuts", [(), range(10, 5000, 10)])
def test_deeplabcut_tables_grow_with_the_people_found(cuts):
    results = stage("a.h5", [(n, n + 10) for n in range(0, 5000, 10)], frames=5000, cuts=cuts)
    folder = exported(results, "dlc")
    assert sum(path.stat().st_size for path in folder.iterdir()) < 400 * 5000
    (dataset,), tracks = in_movement(folder), pd.read_csv(folder / "a-tracks.tsv", sep="\t")
    name, _, first, last = tracks[tracks.track == 321].values[0]
    found = dataset.position.sel(individuals=name)[first : last + 1].transpose(..., "space")
    np.testing.assert_allclose(found, results.people.joints[3210:3220], atol=1e-3)
    assert compute_speed(dataset.position).max() == pytest.approx(PACE * RATE, abs=0.01)


@pytest.mark.parametrize("to", ["dlc", "sleap", "movement"])
def test_a_name_joins_tracks_unless_they_are_seen_at_once(to):
    results = stage("a.h5", [(0, 10), (20, 40), (30, 50), (50, 60)])
    results.edit_tracks(names={(0, 1, 2): "host, left"}, drop=3)
    (dataset,) = in_movement(exported(results, to))
    counts = dataset.position[:, 0, 0].count("time").to_series().to_dict()
    assert counts == {"host, left": 30, "host, left_2": 20}


def test_sleap_io_reads_the_tracks(sample_results):
    labels, people = sleap_io.load_slp(exported(sample_results, "sleap")), sample_results.people
    instances = [(frame.frame_idx, one) for frame in labels for one in frame.instances]
    assert tuple(labels.skeleton.node_names) == flicker.JOINT_NAMES
    assert [index for index, _ in instances] == people.frame.tolist()
    assert [one.track.name for _, one in instances] == [f"track_{n}" for n in people.track]
    expected = np.where(people.confidence[..., None] >= MIN_CONFIDENCE, people.joints, np.nan)
    np.testing.assert_allclose([one.numpy() for _, one in instances], expected, atol=1e-3)
    np.testing.assert_allclose([one.points["score"] for _, one in instances], people.confidence)


@pytest.mark.parametrize("to", ["sleap", "movement"])
def test_movement_reads_a_file_without_people(to):
    (dataset,) = in_movement(exported(stage("a.h5", []), to))
    assert dataset.position.isnull().all()


def spot(picture):
    return np.argwhere(picture.max(2) > 128).mean(0)[::-1]


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_sleap_shows_the_nose_on_the_nose(degrees, mirror):
    stored = np.zeros((120, 160, 3), np.uint8)
    stored[28:34, 46:52] = 255
    turned = encode(
        "a.mp4", [stored] * 5, rotation=(degrees, mirror), sample_aspect_ratio=Fraction(4, 3)
    )
    frame = decode(film := with_crop(turned, 20, 4, 6, 10))[0]
    pose = STANDING - STANDING[-1] + spot(frame.picture())
    results = stage("a.h5", [(0, 1)], frames=1, film=film, size=frame.size, pose=pose)
    labels = sleap_io.load_slp(exported(results, "sleap"))
    shown = sleap_io.load_video(labels.video.filename, plugin="opencv")[0]
    np.testing.assert_allclose(labels[0][0].numpy()[-1], spot(shown), atol=0.7)


def test_sleap_is_told_where_a_moved_film_is():
    results = stage("a.h5", [(0, 1)], film=encode("a.mp4", [np.zeros((200, 400, 3), np.uint8)]))
    os.rename("a.mp4", "moved.mp4")
    assert "--video" in call("export", "a.h5", "--to", "sleap").err
    labels = sleap_io.load_slp(exported(results, "sleap", "--video", "moved.mp4", "--overwrite"))
    assert labels.video.filename == str(Path("moved.mp4").absolute())


def test_the_sleap_export_takes_little_memory_for_a_person():
    results = stage("a.h5", [(0, 10_000)] * 3, frames=10_000)
    tracemalloc.start()
    exported(results, "sleap")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1000 * 30_000


def test_the_sleap_export_asks_hdf5_to_lock_no_file(monkeypatch):
    results, real = stage("a.h5", [(0, 2)]), h5py.File.__init__

    def without_locks(self, name, mode="r", **options):
        if isinstance(name, str | os.PathLike) and options.get("locking") is not False:
            raise OSError("unable to lock file, errno = 37")
        real(self, name, mode, **options)

    monkeypatch.setattr(h5py.File, "__init__", without_locks)
    assert exported(results, "sleap").exists()


def test_a_full_disk_is_one_line():
    stage("a.h5", [(0, 999)], frames=999)
    done = subprocess.run(
        [*COMMAND, "export", "a.h5", "--to", "sleap"],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert os.listdir() == ["a.h5"]
