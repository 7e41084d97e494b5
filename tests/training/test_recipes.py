"""Each recipe from labels to a model that works, on stick figures."""

import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from flicker.detection import load_detector
from flicker.estimation.model_file import load_model
from flicker.records import flatten
from flicker.training.checkpoint import Checkpoint
from flicker.training.detector.recipe import rarely_exceeded
from flicker.training.learned.starting import load_start
from tests.support.commands import call
from tests.support.datasets import write_puppets
from tests.support.films import scenery

PAPER = ("--recipe=paper", "--modes=4", "--sightings=2", "--rounds=3", "-q")


@pytest.fixture(scope="module")
def puppets(tmp_path_factory):
    return write_puppets(tmp_path_factory.mktemp("puppets"), 80)


def wrists(puppets, *options):
    return call("eval", puppets, "--json", "-q", *options).json["groups"]["wrist"]["auc"]


def stop_after_saving(monkeypatch, stage):
    save = Checkpoint.save

    def save_and_stop(self, name, arrays):
        save(self, name, arrays)
        if name == stage:
            monkeypatch.setattr(Checkpoint, "save", save)
            raise KeyboardInterrupt

    monkeypatch.setattr(Checkpoint, "save", save_and_stop)


def test_paper_learns_and_a_stopped_training_ends_the_same(puppets, monkeypatch):
    assert call("train", puppets, "-o", "a.npz", *PAPER).status == 0
    plain = wrists(puppets, "--model=a.npz", "--no-refine")
    assert wrists(puppets, "--baseline=mean-pose") + 25 < plain < wrists(puppets, "--model=a.npz")

    stop_after_saving(monkeypatch, "margin")
    assert call("train", puppets, "-o", "b.npz", *PAPER).refused("goes on", status=130)
    assert call("train", puppets, "-o", "b.npz", *PAPER, "--seed=1").refused("other data")
    assert call("train", puppets, "-o", "b.npz", *PAPER).status == 0
    np.testing.assert_equal(flatten(load_model("b.npz")), flatten(load_model("a.npz")))
    assert sorted(os.listdir()) == ["a.npz", "b.npz"]


def test_cascaded_training_learns_too(puppets):
    assert call("train", puppets, "-o", "a.npz", *PAPER, "--cascaded").status == 0
    assert wrists(puppets, "--model=a.npz") > wrists(puppets, "--baseline=mean-pose") + 25


def test_fine_tuning_improves_on_the_shipped_model(puppets):
    assert call("train", puppets, "-o", "a.npz", "--from=default", "--steps=12", "-q").status == 0
    assert wrists(puppets, "--model=a.npz") > wrists(puppets, "--model=default")


def test_the_default_recipe_starts_from_nothing(puppets):
    assert call("train", puppets, "-o", "a.npz", "--steps=2", "-q").status == 0
    model = load_model("a.npz")
    assert model.modec.filters.shape[:2] == (32, 9)
    assert model.KIND == "verifying"


@pytest.mark.parametrize(("version", "kind"), [(1, "channels"), (2, "verifying")])
def test_a_model_of_an_earlier_release_can_be_fine_tuned(puppets, version, kind, monkeypatch):
    monkeypatch.setattr("flicker.training.networks.quantising._EXAMPLES", 4)
    old = Path(__file__).parents[1] / "released" / f"version{version}" / "default.npz"
    assert call("train", puppets, "-o", "a.npz", f"--from={old}", "--steps=1", "-q").status == 0
    before, after = load_start(old), load_start("a.npz")
    assert (after.model.KIND, after.weights.keys()) == (kind, before.weights.keys())
    changes = [(after.weights[name] - old).abs().max() for name, old in before.weights.items()]
    assert 0 < max(changes) < 0.01
    assert call("eval", puppets, "--model=a.npz", "--json", "-q").json["answered"] == 16


def test_a_stopped_detector_training_ends_the_same(puppets, monkeypatch):
    Path("empty").mkdir()
    for seed in range(4):
        Image.fromarray(scenery(seed)).save(f"empty/{seed}.png")
    options = (puppets, "--recipe=detector", "--negatives=empty", "--steps=4", "-q")
    monkeypatch.setattr("flicker.training.networks.loop._SAVE_EVERY", 2)
    assert call("train", *options, "-o", "a.onnx").status == 0
    stop_after_saving(monkeypatch, "network")
    assert call("train", *options, "-o", "b.onnx").status == 130
    assert call("train", *options, "-o", "b.onnx").status == 0
    assert Path("a.onnx").read_bytes() == Path("b.onnx").read_bytes()


def test_a_fine_tuned_detector_finds_more_of_its_people(puppets):
    def found(detector):
        return call(
            "eval", puppets, "--detect", f"--detector={detector}", "--model=paper", "--json"
        ).json

    options = ("--recipe=detector", "--from=builtin", "--steps=12", "-q")
    assert call("train", puppets, "-o", "a.onnx", *options).status == 0
    assert load_detector("a.onnx").threshold == load_detector().threshold
    assert found("a.onnx")["answered"] > found("builtin")["answered"]


@pytest.mark.parametrize(("common", "threshold"), [(0.55, 0.55), (0.41, 0.41), (0.9, 0.7)])
def test_the_threshold_lets_only_rare_false_people_through(common, threshold):
    scores = [
        np.array([0.95, 0.2]) if trial < 3 else np.array([common - 0.005]) for trial in range(100)
    ]
    assert rarely_exceeded(scores) == threshold


@pytest.mark.parametrize(
    ("options", "words", "status"),
    [
        (["-o", "a.npz", "--recipe=paper", "--steps=5"], "--steps has no meaning", 2),
        (["-o", "a.onnx", "--recipe=detector"], "needs --negatives", 2),
        (["-o", "a.npz", "--from=paper"], "can be fine-tuned", 1),
        (["-o", "a.npz", "--recipe=paper", "--modes=200"], "too few", 1),
        (["-o", "nowhere/a.npz"], "no folder", 1),
    ],
)
def test_a_training_that_cannot_end_well_does_not_start(puppets, options, words, status):
    assert call("train", puppets, *options).refused(words, status=status)
    assert not os.listdir()
