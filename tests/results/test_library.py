"""Which files a command takes, and what their outputs are called."""

import os
import shutil
from pathlib import Path

import pytest
from PIL import Image

import flicker
from flicker.results.library import expand, plan_outputs
from flicker.video.writer import write_video
from tests.support.commands import call
from tests.support.films import encode, scenery, walkers


def planned(names, *inputs, output="out"):
    for name in names:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    paths = list(map(Path, inputs))
    plan = plan_outputs(paths, expand(paths, Path.is_file, "files"), output, ".x")
    return {str(file): str(path) for file, path in plan.items()}


def test_outputs_mirror_the_folders_and_clashes_are_told_apart():
    wanted = {
        "x/a.MKV": "out/a.MKV.x",
        "x/a.mp4": "out/a.mp4.x",
        "x/b.mp4": "out/x/b.x",
        "x/deep/a.mp4": "out/deep/a.x",
        "y/B.mp4": "out/y/B.x",
        "y/a.mp4": "out/y/a.x",
    }
    assert planned([*wanted, "x/.hidden.mp4"], "x", "y", "x/a.mp4") == wanted


def test_no_two_files_share_an_output(rng):
    parts = (["x/", "X/", "y/"], ["", "x/", "y/"], ["a", "A", "a.m", "é", "e\u0301"], [".m", ".j"])
    names = {"".join(map(rng.choice, parts)) for _ in range(25)} | {"x/b.m", "X/b.m", "y/b.m"}
    plan = planned(names, "x", "X", "y")
    assert plan.keys() == names
    assert len({path.lower().replace("e\u0301", "é") for path in plan.values()}) == len(names)
    assert all(path.startswith("out/") and ".." not in path for path in plan.values())


@pytest.mark.parametrize(
    ("output", "path"), [("o.v2/", "o.v2/a.x"), ("o.v2", "o.v2"), ("o", "o/a.x")]
)
def test_a_closing_slash_means_a_folder(output, path):
    assert planned(["a.mp4"], "a.mp4", output=output) == {"a.mp4": path}


def test_the_commands_keep_a_closing_slash():
    assert call("run", encode("a.mp4", walkers(1)), "-o", "out.v2/", "--workers=0").status == 0
    assert call("export", "out.v2/a.poses.h5", "--to=csv", "-o", "csv.v2/").status == 0
    assert os.listdir("csv.v2") == ["a.poses.csv"]


def run_shelf(*shelves):
    outcomes = flicker.run_all(shelves or "shelf", "out", workers=0)
    return {str(o.film): (o.status, str(o.output.relative_to("out"))) for o in outcomes}


def test_a_result_keeps_its_name_whatever_comes_or_goes_beside_the_film():
    encode("shelf/a.mp4", walkers(1))
    run_shelf()
    Image.fromarray(scenery(0)).save("shelf/a.jpg")
    encode("more/a.mp4", walkers(2))
    assert run_shelf("shelf", "more") == {
        "shelf/a.jpg": ("done", "a.jpg.poses.h5"),
        "shelf/a.mp4": ("skipped", "a.poses.h5"),
        "more/a.mp4": ("done", "more/a.poses.h5"),
    }
    os.remove("shelf/a.mp4")
    assert run_shelf(shutil.move("shelf", "moved")) == {
        "moved/a.jpg": ("skipped", "a.jpg.poses.h5")
    }
    assert run_shelf("more") == {"more/a.mp4": ("skipped", "more/a.poses.h5")}


def test_flickers_own_videos_are_not_taken_for_films():
    shutil.copy(encode("shelf/a.mp4", walkers(1)), "shelf/a.overlay.mp4")
    for name in ("check.mp4", "reel.mkv"):
        write_video(Path("shelf", name), [(Image.fromarray(scenery(0)), 0)], 24)
    assert list(run_shelf()) == ["shelf/a.mp4"]
    assert run_shelf("shelf/check.mp4") == {"shelf/check.mp4": ("done", "check.poses.h5")}
