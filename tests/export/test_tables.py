import numpy as np
import pandas as pd
import pytest

import flicker
from tests.support.commands import call
from tests.support.models import STANDING
from tests.support.staged import PACE, RATE, exported, stage

UNSURE_WRIST = np.append([0.8, 0.8, 0.1], np.full(8, 0.8))
READERS = {"csv": pd.read_csv, "wide": pd.read_csv, "parquet": pd.read_parquet}


def test_pandas_reads_the_tidy_table(sample_results):
    table, people = pd.read_csv(exported(sample_results, "csv")), sample_results.people
    assert " ".join(table) == "film frame time shot track score joint x y confidence x_raw y_raw"
    assert tuple(table.joint[: len(STANDING)]) == flicker.JOINT_NAMES
    np.testing.assert_allclose(table[["x", "y"]], people.joints.reshape(-1, 2), atol=1e-3)
    np.testing.assert_allclose(table.confidence, people.confidence.ravel(), atol=1e-4)
    np.testing.assert_array_equal(
        table[["frame", "track"]][:: len(STANDING)].T, [people.frame, people.track]
    )
    np.testing.assert_allclose(table.time, table.frame / 24, atol=1e-4)


@pytest.mark.parametrize("to", ["wide", "parquet"])
def test_a_wide_table_with_empty_frames_and_speeds(to):
    results = stage("a.h5", [(0, 20), (10, 30), (50, 51)], every=2, confidence=UNSURE_WRIST)
    options = "--empty-frames", "--speeds", "--min-confidence", 0.5
    table = READERS[to](exported(results, to, *options))
    people = table.dropna(subset="track")
    assert table.frame.unique().tolist() == results.frames.index.tolist()
    np.testing.assert_array_equal(people.track, results.people.track)
    np.testing.assert_allclose(people[["nose_x", "nose_y"]], results.people.joints[:, -1])
    np.testing.assert_allclose(people.filter(like="torso_"), results.people.torso, atol=1e-3)
    np.testing.assert_allclose(table[["width", "height", "fps"]], [[400, 200, RATE]] * len(table))
    np.testing.assert_allclose(people.nose_speed, [PACE * RATE] * 20 + [np.nan], atol=1e-3)
    assert people[["left_wrist_x", "left_wrist_speed"]].isna().all(axis=None)
    assert len(READERS[to](exported(results, to, "--overwrite"))) == len(people)


def test_torso_units_do_not_depend_on_place_or_size():
    small, large = stage("a.h5", [(0, 9)]), stage("b.h5", [(0, 9)], pose=3 * STANDING + 20)
    tables = [
        pd.read_csv(exported(r, "wide", "--units", "torsos", "--speeds")) for r in (small, large)
    ]
    np.testing.assert_allclose(*(table.filter(regex="_[xy]$") for table in tables), atol=1e-3)
    np.testing.assert_allclose(tables[0][["left_hip_y", "nose_speed"]], [[1, 0]] * 9, atol=1e-3)
    tidy = pd.read_csv(exported(small, "csv", "--units", "torsos"))
    np.testing.assert_allclose(tidy.x[tidy.joint == "nose"], tables[0].nose_x)


def test_the_tidy_table_leaves_out_unsure_joints_on_request():
    results = stage("a.h5", [(0, 2)], confidence=UNSURE_WRIST)
    table = pd.read_csv(exported(results, "csv", "--min-confidence", 0.5))
    assert set(flicker.JOINT_NAMES) - set(table.joint) == {"left_wrist"}


@pytest.mark.parametrize(("to", "name"), [("csv", "all.csv"), ("parquet", "all.parquet")])
def test_a_folder_as_one_table_tells_films_of_one_name_apart(to, name):
    stage("shelf/1.poses.h5", [], film="empty.mp4")
    stage("shelf/2.poses.h5", [(0, 2)], film="x/take/a.mp4")
    stage("shelf/3.poses.h5", [(0, 2), (0, 1)], film="y/take/a.mp4").edit_tracks(names={1: "host"})
    stage("shelf/4.poses.h5", [(0, 2)], film="b.mp4")
    assert call("export", "shelf", "--to", to, "-o", name) == (0, f"{name}\n", "")
    assert READERS[to](name).film.unique().tolist() == ["x/take/a.mp4", "y/take/a.mp4", "b.mp4"]
    assert (
        call("export", "shelf", "--to", to, "-o", name, "--track", "host", "--overwrite").status
        == 0
    )
    assert READERS[to](name)[["track", "name"]].drop_duplicates().values.tolist() == [[1, "host"]]
    assert call("export", "shelf", "--to", to, "--track", "guest").refused("guest", status=2)


@pytest.mark.parametrize("to", ["csv", "wide"])
def test_names_are_never_formulas_and_dropped_tracks_are_gone(to):
    results = stage("a.h5", [(0, 2), (0, 2)], film="=1+1.mp4")
    results.edit_tracks(names={0: '@SUM(1,"é")'}, drop=1)
    table = pd.read_csv(exported(results, to))[["film", "name"]].drop_duplicates()
    assert table.values.tolist() == [["'=1+1.mp4", '\'@SUM(1,"é")']]
