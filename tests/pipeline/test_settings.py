"""What identifies a run, and what a caller may pass."""

import importlib.metadata
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import flicker
from flicker.detection import load_detector
from tests.support.commands import call, reply_of, spawn
from tests.support.films import scenery

pytestmark = pytest.mark.usefixtures("plugins")
RELEASED = Path(__file__).parents[1] / "released" / "version1"


@pytest.fixture(autouse=True)
def pictures(in_empty_folder):
    Image.fromarray(scenery(0)).save("a.png")
    Image.new("RGB", (160, 120)).save("black.png")


@pytest.fixture
def other_shipped_weights(monkeypatch):
    def swap():
        shutil.copy(RELEASED / "detector.onnx", ".")
        monkeypatch.setattr("flicker.pipeline.settings.SHIPPED_MODELS", Path())

    return swap


def run(**options):
    return flicker.run_all("a.png", **{"detector": "squares", "workers": 0} | options)[0]


def test_the_builtin_weights_count_with_any_detector(other_shipped_weights):
    run()
    other_shipped_weights()
    assert "other weights of the built-in detector" in run().problem


def test_a_plugins_version_counts(monkeypatch):
    run()
    # Its class is the backport's once any package has imported importlib_metadata.
    package = importlib.metadata.entry_points(group="flicker.detectors")["squares"].dist
    monkeypatch.setattr(type(package), "version", "1.1")
    assert "another version of the detector" in run().problem


def test_an_options_value_counts_whether_or_not_it_is_the_default(monkeypatch):
    run()
    assert run(detector_options={"interpolate_seconds": 0}).status == "skipped"
    monkeypatch.setattr("flicker_test_plugins.Squares.__init__.__defaults__", (0.5,))
    assert "other options" in run().problem


def test_an_earlier_releases_result_is_neither_redone_nor_replaced(other_shipped_weights):
    for name in ("film.mp4", "film.poses.h5"):
        shutil.copy(RELEASED / name, ".")
    other_shipped_weights()
    reply = call("run", "film.mp4")
    assert (reply.status, "by flicker 0.2.0, so skipped" in reply.out) == (0, True)
    for options in (["--every=2"], ["--model=paper"], ["--detector=detector.onnx"]):
        assert call("run", "film.mp4", *options).refused("was made from", "--overwrite")
    assert call("run", "film.mp4", "-d", "threshold=0.9").refused("other options")
    assert Path("film.poses.h5").read_bytes() == (RELEASED / "film.poses.h5").read_bytes()


def test_numpys_numbers_are_numbers():
    options = {"every": np.int64(5), "alpha": np.float32(0.5), "start": np.float32(0)}
    options |= {"workers": np.int64(0), "smooth": np.True_}
    assert run(detector_options={"interpolate_seconds": np.float32(1)}, **options).status == "done"
    assert run(every=5, alpha=0.5, detector_options={"interpolate_seconds": 1}).status == "skipped"


WRONG = {
    "film": [None, 3, "", b"a.png", ["a.png"], "a\0.png"],
    "output": [3, "", ["out"]],
    "every": [None, "2", 1.5, 0, np.nan, np.inf],
    "start": [[1], "soon", -1, np.nan],
    "end": [{}, 0, np.inf],
    "model": [None, 3, "best", "a.png", "."],
    "detector": [None, 3, "eyes"],
    "detector_options": ["a=1", [1], {1: 2}, {"threshold": [1]}, {"interpolate_seconds": None}],
    "alpha": ["0.5", 2, np.nan],
    "refine": ["no", None],
    "overwrite": ["no"],
    "workers": ["2", 1.5, -1],
    "worker": [2],
}


@pytest.mark.parametrize("name", WRONG)
def test_a_wrong_argument_is_a_flicker_error(name):
    for value in WRONG[name]:
        with pytest.raises(flicker.FlickerError):
            flicker.run(**{"film": "a.png", "workers": 0} | {name: value})
    assert sorted(os.listdir()) == ["a.png", "black.png"]


def test_wrong_inputs_and_detectors_are_flicker_errors():
    assert flicker.run_all([]) == []
    for wrong in (None, 3, [3], b"a.png"):
        for function in (flicker.run_all, load_detector):
            with pytest.raises(flicker.FlickerError):
                function(wrong)


class TestAnUnrulyPlugin:
    @pytest.mark.parametrize(("how", "words"), [("exit", "called exit(0)"), ("nan", "scores")])
    def test_a_fault_fails_only_its_film(self, how, words):
        options = ("--detector=unruly", "-d", f"how={how}", "--workers=0")
        assert call("run", "black.png", "a.png", *options).refused("black.png", words)
        assert flicker.open_results("a.poses.h5").lengths() == (1, 1)

    def test_a_narrow_torso_is_posed_by_its_height(self):
        options = {"detector": "unruly", "detector_options": {"how": "narrow"}, "workers": 0}
        torsos = flicker.run("black.png", **options).people.torso
        np.testing.assert_allclose(torsos, [[30, 40, 50, 70]], atol=0.01)

    def test_its_prints_stay_out_of_json_and_a_list_reaches_its_worker(self):
        options = ("--detector=unruly", "-d", "how=print", "-d", "sizes=30,45", "--workers=1")
        reply = reply_of(spawn("run", "black.png", "--json", *options))
        assert [outcome["people"] for outcome in reply.json] == [1]
        assert "from C" in reply.err
        assert flicker.open_results("black.poses.h5").people.torso.tolist() == [[40, 40, 70, 85]]
