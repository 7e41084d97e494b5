"""That the reports are whole and consistent. No test depends on how fast anything is."""

import json
from pathlib import Path

import pytest
from PIL import Image

from flicker.bench.throughput import compare
from tests.support.commands import call
from tests.support.datasets import write_puppets


def test_a_report_on_the_sample():
    options = ("--workers=2", "--seconds=3", "--no-compiling", "-q")
    reply = call("bench", *options, "-o", "a.json", "--plot=a.png")
    assert reply.status == 0, reply.err
    report = json.loads(Path("a.json").read_text())
    assert (report["frames"], report["size"]) == (72, [640, 480])
    assert list(report["stages"]) == ["decode", "detect", "parse", "refine", "all"]
    assert all(0 < s["person"]["median"] <= s["person"]["p95"] for s in report["stages"].values())
    one, two = report["scaling"]
    assert two["speed_up"] == pytest.approx(two["frames_per_second"] / one["frames_per_second"])
    assert one["times_real_time"] == pytest.approx(one["frames_per_second"] / 24, rel=0.01)
    assert report["cpu"] in reply.out
    assert Image.open("a.png").width > 500

    slower = report | {
        "cpu": "other",
        "scaling": [one | {"frames_per_second": one["frames_per_second"] / 2}],
    }
    compared = compare(report, slower)
    assert (compared["times_as_fast"]["1 worker(s)"], compared["other"]) == (
        pytest.approx(2),
        ["cpu"],
    )


def test_a_sweep_agrees_with_eval():
    puppets = write_puppets(Path("puppets"), 20)
    report = call("bench", puppets, "-o", "a.json", "--plot=a.svg", "--json", "-q").json
    points = {(point["method"], point["alpha"]): point for point in report["sweep"]}
    scored = call(
        "eval", puppets, "--model=paper", "--no-refine", "--alpha=0.5", "--json", "-q"
    ).json
    assert len(points) == 24
    assert points["paper, no armlets", 0.5]["wrists"] == scored["groups"]["wrist"]["accuracy"]["20"]
    assert (
        "paper, alpha 0.5" in call("bench", puppets, "--model=paper", "--compare=a.json", "-q").out
    )


@pytest.mark.parametrize(
    ("options", "words", "status"),
    [
        (["--workers=0"], "from 1", 2),
        (["--compare=other.json"], "not a report", 1),
        (["-o", "other.json"], "already exists", 1),
        (["absent.mp4"], "no such file", 1),
    ],
)
def test_a_bad_call_is_refused(options, words, status):
    Path("other.json").write_text("[]")
    assert call("bench", *options, "-q").refused(words, status=status)
