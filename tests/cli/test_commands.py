import os
import subprocess
import sys
import wave
from pathlib import Path

import pytest

import flicker
from tests.support.commands import call
from tests.support.films import encode, walkers


def sound_only(path):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(8000))


def without_its_index(path):
    os.truncate(encode(path, walkers(30)), 3000)


@pytest.mark.parametrize(
    ("name", "make", "cause"),
    [
        ("a.mp4", lambda path: None, "no such file"),
        ("a.mp4", Path.touch, "empty"),
        ("a.mp4", sound_only, "only sound"),
        ("a.mp4", without_its_index, "cut short"),
        ("a.mp4", os.mkfifo, "not a file"),
        ("a.mp4", lambda path: path.write_text("Dear diary\n" * 99), "not a video"),
        ("a.txt", lambda path: path.write_text("Dear diary\n" * 999), "not a video"),
        ("a.jpg", lambda path: path.write_text("Dear diary"), "not a picture"),
        ("shelf", Path.mkdir, "holds no films"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(name, make, cause):
    make(Path(name))
    assert call("run", name).refused(name, cause)
    assert set(os.listdir()) <= {name}


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--every=0"], "--every"),
        (["--start=soon"], "not a time"),
        (["--start=5", "--end=2"], "must be after"),
        (["--workers=-1"], "--workers"),
        (["--model=best"], "default, large, paper"),
        (["--detector=eyes", "--workers=0"], "builtin"),
        (["--alpha=2", "--workers=1"], "from 0 to 1"),
    ],
)
def test_a_wrong_call_exits_with_2(sample, options, words):
    assert call("run", sample, "-q", *options).refused(words, status=2)
    assert not os.listdir()


def test_someone_elses_file_is_not_replaced(sample):
    Path("sample.poses.h5").write_text("mine")
    assert call("run", sample).refused("--overwrite")
    assert Path("sample.poses.h5").read_text() == "mine"


def test_a_truncated_film_is_marked_and_exits_with_1():
    film = encode("a.mkv", walkers(60), gop_size=10)
    os.truncate(film, film.stat().st_size // 2)
    for _ in range(2):
        assert call("run", film, "--workers=0", "-q").refused("a.mkv", "kept what could be read")
    (summary,) = call("info", "a.poses.h5", "--json").json
    assert summary["damaged"]
    assert 15 < summary["frames"] < 40


def test_a_library_goes_on_past_a_bad_film_and_skips_finished_ones():
    for name in ("shelf/one/a.mp4", "shelf/two/a.mp4", "shelf/[red]été\x1b.mp4"):
        encode(name, walkers(3))
    Path("shelf/bad.mp4").write_text("no film")
    first = call("run", "shelf", "-o", "out", "--workers=2", "-q")
    assert first.refused("bad.mp4")
    assert "3 done, 1 failed" in first.out
    assert "[red]été\\x1b.mp4" in first.out
    assert "3 skipped, 1 failed" in call("run", "shelf", "-o", "out", "-q").out
    assert [summary["frames"] for summary in call("info", "out", "--json").json] == [3, 3, 3]
    assert call("export", "out", "--to=csv", "-o", "tables").status == 0
    assert Path("tables/two/a.poses.csv").exists()


def test_progress_goes_to_stderr_and_the_summary_to_stdout(sample, monkeypatch):
    monkeypatch.setattr("flicker.pipeline.progress._LOG_SECONDS", 0.001)
    reply = call("run", sample, "--workers=0")
    assert "left" in reply.err
    assert "\r" not in reply.err
    assert reply.err.count("\n") <= 20
    assert "frames/s" in reply.err
    assert reply.out.startswith("sample.poses.h5: 72 frames")


def test_info_describes_a_result(sample_results):
    text = " ".join(call("info", sample_results.path).out.split())
    assert "frames 72 from 0:00.0 to 0:03.0; 640 x 480 shots 3" in text
    assert "on 2 tracks" in text


def test_help_and_the_version_load_no_heavy_library():
    code = "import sys, flicker.cli; print({'numpy', 'numba', 'av'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert call("--version").out == f"flicker {flicker.__version__}\n"
