"""The commands at the top of docs/datasets.md, on real clips."""

from pathlib import Path

import numpy as np
import pytest

from flicker.annotation.workspace import Workspace
from flicker.datasets import load_dataset
from tests.support.browser import reviewing
from tests.support.commands import call


def test_from_clips_to_tuned_models(data, chromium):
    names = "asl_book.mkv", "his_girl_friday.mp4", "portrait_two_people.mp4"
    clips = [data / "clips" / name for name in names]
    options = "--keep=all", "--limit=9", "--every=20", "--workers=0", "-q", "--json"
    built = call("dataset", "build", *clips, "-o", "set", *options).json
    assert min(built["test"], built["validation"]) > 0
    people = Workspace.open(Path("set")).people
    assert call("eval", "set", "-q").refused("model-labelled", "--model-labels")

    with reviewing(chromium, "set", "Ada") as page:
        first = page.person
        assert first == min(people, key=lambda number: people[number].certainty)
        target = people[first].joints[0].round() + np.array([3, -4])
        page.drag(page.on_screen("left_shoulder"), page.pixel_on_screen(target, people[first].size))
    with reviewing(chromium, "set", "Ada") as page:
        assert page.person == first
        page.press("a" * len(people))
        assert page.text("counts").startswith(f"{len(people)} of {len(people)} done")

    assert call("dataset", "merge", "set", "--json").json["reviewed"] == len(people)
    merged = load_dataset(Path("set")).people[first - 1]
    assert merged.joints[0] == pytest.approx(target, abs=1)
    assert merged.origin == "labelled by Ada (review)"
    for layout in ("coco", "yolo"):
        assert call("dataset", "export", "set", "--to", layout, "-o", layout).status == 0

    reply = call("train", "coco", "-o", "tuned.npz", "--from=default", "--steps=2", "-q")
    assert reply.status == 0, reply.err
    tune = "--recipe=detector", "--from=builtin", "--steps=2", "-q"
    reply = call("train", "yolo", "-o", "tuned.onnx", *tune)
    assert reply.status == 0, reply.err
    tuned = "--model=tuned.npz", "--detect", "--detector=tuned.onnx"
    report = call("eval", "coco", *tuned, "--errors=errors.csv", "--json", "-q").json
    assert (report["split"], report["people"]) == ("test", built["test"])
    assert report["groups"]["shoulder"]["accuracy"]["20"] > 60
