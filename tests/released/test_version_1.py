"""Files that flicker 0.2.0 wrote open whole. Never write them again with a later version."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import flicker
from flicker.detection import load_detector
from flicker.files import check_version
from flicker.skeleton import UPPER_BODY
from tests.released.checks import assert_is_the_dataset
from tests.support.commands import call

FILES = Path(__file__).parent / "version1"
EXPECTED = json.loads((FILES / "expected.json").read_text())
PICTURE = np.asarray(Image.open(FILES / "picture.png").convert("RGB"))


@pytest.fixture(autouse=True)
def copies(in_empty_folder):
    shutil.copytree(FILES, ".", dirs_exist_ok=True)


def test_results():
    results = flicker.open_results("film.poses.h5")
    assert results.skeleton == UPPER_BODY
    for group, columns in EXPECTED["results"].items():
        for name, values in columns.items():
            np.testing.assert_array_equal(getattr(results, group)[name], values, name)
    np.testing.assert_array_equal(results.at(0).joints, EXPECTED["results"]["people"]["joints"][:1])
    (info,) = call("info", "film.poses.h5", "--json").json
    assert [info[key] for key in ("frames", "people", "shots", "tracks")] == [72, 48, 3, 2]
    assert (info["flicker_version"], info["format_version"]) == ("0.2.0", 1)


def test_results_can_be_exported_and_drawn():
    assert call("export", "film.poses.h5", "--to=csv", "-o", "film.csv").status == 0
    assert len(Path("film.csv").read_text().splitlines()) == 1 + 48 * len(UPPER_BODY)
    assert call("render", "film.poses.h5", "--video=film.mp4", "--end=0.2", "-q").status == 0


@pytest.mark.parametrize("path", ["", "examples.mat", "person_keypoints.json"])
def test_a_datasets_merged_files(path):
    assert_is_the_dataset(f"dataset/{path}", EXPECTED["dataset"])


def test_a_datasets_labels_merge_as_they_did():
    for name in ("examples.mat", "person_keypoints.json", "joints.csv"):
        Path("dataset", name).unlink()
    report = call("dataset", "merge", "dataset", "--json").json
    assert (report["reviewed"], report["model_labelled"]) == (2, 2)
    assert report["rejected"] == {"blurred": 1}
    assert [each["labeller"] for each in report["labellers"]] == ["Ada", "sheet", "Zoë"]
    assert_is_the_dataset("dataset", EXPECTED["dataset"])


def test_a_bench_report():
    from flicker.bench.throughput import compare, read_report

    report = read_report(Path("bench.json"))
    assert report == json.loads(Path("bench.json").read_text())
    figures = ["decode", "detect", "parse", "refine", "all", "1 worker(s)"]
    assert compare(report, report)["times_as_fast"] == dict.fromkeys(figures, 1)


@pytest.mark.parametrize("kind", ["plain", "refined"])
@pytest.mark.parametrize("name", ["paper", "default"])
def test_a_pose_model(name, kind):
    poses = flicker.PoseEstimator(f"{name}.npz", kind == "refined")(PICTURE, EXPECTED["torsos"])
    expected = EXPECTED[name][kind]
    np.testing.assert_allclose(poses.joints, expected["joints"], atol=1)  # CPUs round differently
    np.testing.assert_allclose(poses.confidence, expected["confidence"], atol=0.03)
    assert poses.modes.tolist() == expected["modes"]
    assert poses.armlets.tolist() == expected["armlets"]


def test_a_detector():
    found = load_detector("detector.onnx").detect(PICTURE)
    np.testing.assert_allclose(
        found.boxes, EXPECTED["detector"]["boxes"], atol=0.5
    )  # votes merge anew
    np.testing.assert_allclose(found.scores, EXPECTED["detector"]["scores"], atol=0.001)
    assert len(flicker.PoseEstimator(detector="detector.onnx")(PICTURE)) == 1


@pytest.mark.parametrize("stored", [1, "1", 1.0, np.array(1), np.int64(1)])
def test_an_older_version_is_not_called_newer(stored):
    assert check_version(Path("file"), stored, 2) == 1


@pytest.mark.parametrize(
    ("stored", "words"), [(3, "newer"), ("10", "newer"), (0, "damaged"), (None, "damaged")]
)
def test_other_versions_are_refused(stored, words):
    with pytest.raises(flicker.FlickerError, match=words):
        check_version(Path("file"), stored, 2)
