"""Files that commit d39c6a6 wrote open whole. Never write them again with a later version."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import flicker
from flicker.detection import load_detector
from flicker.skeleton import UPPER_BODY
from tests.released.checks import assert_is_the_dataset
from tests.support.commands import call

FILES = Path(__file__).parent / "version2"
EXPECTED = json.loads((FILES / "expected.json").read_text())
PICTURE = np.asarray(Image.open(FILES / "picture.png").convert("RGB"))
NAME = "Zoë, host"


@pytest.fixture(autouse=True)
def copies(in_empty_folder):
    shutil.copytree(FILES, ".", dirs_exist_ok=True)
    shutil.copy(FILES.with_name("version1") / "film.mp4", ".")


def test_results_with_their_track_edits():
    results = flicker.open_results("film.poses.h5")
    assert (results.attrs["format_version"], results.skeleton) == (2, UPPER_BODY)
    assert (results.track_names, results.dropped_tracks) == ({0: NAME}, [1])
    assert set(results.people["track"]) == {0}
    results.edit_tracks(restore=1)
    for group, columns in EXPECTED["results"].items():
        for name, values in columns.items():
            np.testing.assert_array_equal(getattr(results, group)[name], values, name)
    (info,) = call("info", "film.poses.h5", "--json").json
    assert [info[key] for key in ("frames", "people", "shots", "tracks")] == [36, 24, 3, 2]
    assert [(shot.start, shot.transition) for shot in results.shots()] == [
        (0, "start"),
        (1, "cut"),
        (2, "cut"),
    ]


def test_results_can_be_exported_and_drawn():
    assert call("export", "film.poses.h5", "--to=csv", "-o", "film.csv").status == 0
    lines = Path("film.csv").read_text("utf-8").splitlines()
    assert len(lines) == 1 + 12 * len(UPPER_BODY)
    assert lines[-1].endswith(f'"{NAME}"')
    assert call("render", "film.poses.h5", "--video=film.mp4", "--end=0.2", "-q").status == 0


@pytest.mark.parametrize("path", ["", "examples.mat", "person_keypoints.json"])
def test_a_datasets_merged_files(path):
    assert_is_the_dataset(f"dataset/{path}", EXPECTED["dataset"])


def test_a_datasets_labels_merge_as_they_did():
    for name in ("examples.mat", "person_keypoints.json", "joints.csv"):
        Path("dataset", name).unlink()
    report = call("dataset", "merge", "dataset", "--json").json
    assert (report["reviewed"], report["model_labelled"]) == (3, 1)
    assert report["rejected"] == {"blurred": 1}
    assert [each["labeller"] for each in report["labellers"]] == ["Ada", "sheet", "Zoë"]
    assert_is_the_dataset("dataset", EXPECTED["dataset"])


@pytest.mark.parametrize("torsos", ["given", "found"])
@pytest.mark.parametrize("kind", ["plain", "refined"])
@pytest.mark.parametrize("name", ["paper", "default"])
def test_a_pose_model(name, kind, torsos):
    """For `default`, the given torsos include one for each stage that not every person takes."""
    estimator = flicker.PoseEstimator(f"{name}.npz", kind == "refined")
    poses = estimator(PICTURE, EXPECTED["torsos"] if torsos == "given" else None)
    expected = EXPECTED[name][kind][torsos]
    assert poses.skeleton == UPPER_BODY
    tolerances = {"joints": 1, "torso": 1, "confidence": 0.03, "score": 0.01, "angle": 0.02}
    for column, tolerance in tolerances.items():  # CPUs round differently
        found = getattr(poses, column)
        np.testing.assert_allclose(found, expected[column], atol=tolerance, err_msg=column)
    assert poses.modes.tolist() == expected["modes"]
    assert poses.armlets.tolist() == expected["armlets"]


def test_a_detector():
    Path("detector.onnx").write_bytes(gzip.decompress(Path("detector.onnx.gz").read_bytes()))
    found = load_detector("detector.onnx").detect(PICTURE)
    for column, tolerance in {"boxes": 0.5, "scores": 0.005, "angles": 0.01}.items():
        expected = EXPECTED["detector"][column]
        np.testing.assert_allclose(getattr(found, column), expected, atol=tolerance)
    assert len(flicker.PoseEstimator(detector="detector.onnx")(PICTURE)) == 1
