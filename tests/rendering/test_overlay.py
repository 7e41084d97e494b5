import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import flicker
from flicker.rendering.drawing import draw_poses
from tests.support.commands import call
from tests.support.films import decode, difference, encode, walkers
from tests.support.models import STANDING


def test_a_sheet_and_a_video_show_the_people(sample, sample_results):
    assert call("render", sample_results.path, "-o", "sheet.png", "-q").status == 0
    with Image.open("sheet.png") as sheet:
        assert sheet.size == (4 * 480, 6 * 360)
    assert call("render", sample_results.path, "-q").out == "sample.overlay.mp4\n"
    plain, drawn = decode(sample), decode("sample.overlay.mp4")
    changed = [
        (abs(plain[i].picture().astype(int) - drawn[i].picture()).max(2) > 80).sum()
        for i in (10, 30)
    ]
    assert len(drawn) == 72
    assert changed[0] > 300 > 10 > changed[1]


@pytest.mark.parametrize(("start", "first"), [(0, 0), (0.5, 3)])
def test_the_video_keeps_timing_and_sound(start, first):
    times, seconds = np.array([0, 0.04, 0.1, 0.6, 0.64, 1.5, 1.9]), np.arange(96_000) / 48_000
    beep = 0.5 * np.sin(2000 * seconds) * (seconds > 1) * (seconds < 1.2)
    results = flicker.run(encode("a.mp4", walkers(7), times=times, sound=beep), workers=0)
    assert call("render", results.path, "-o", "b.mp4", "--start", start, "-q").status == 0
    expected = times[first:] - times[first]
    assert [frame.time for frame in decode("b.mp4")] == pytest.approx(expected, abs=1e-3)
    with av.open("b.mp4") as overlay:
        loud = [f.time for f in overlay.decode(audio=0) if abs(f.to_ndarray()).max() > 0.1]
    assert [loud[0], loud[-1]] == pytest.approx(np.array([1, 1.2]) - times[first], abs=0.03)


def test_tracks_have_colours_and_unsure_joints_are_hidden():
    poses, black = flicker.Poses.blank(1), np.zeros((160, 200, 3), np.uint8)
    poses.joints[:], poses.torso[:], poses.confidence[:] = STANDING, (80, 60, 120, 120), 1
    poses.confidence[0, 2] = 0.1
    first, second = (np.asarray(draw_poses(black, poses, np.array([n]), 0.3)) for n in (0, 1))
    assert difference(first[76, 122:127], second[76, 122:127]) > 20
    assert not first[105:126, 122:132].any()
    assert first[105:126, 70:78].any()


def test_a_moved_film_must_be_named_and_be_the_same():
    results = flicker.run(encode("a.mp4", walkers(3)), workers=0)
    shutil.move("a.mp4", "moved.mp4")
    assert call("render", results.path).refused("--video")
    other = encode("other.mp4", walkers(4))
    assert call("render", results.path, "--video", other).refused("is not the film")
    assert call("render", results.path, "--video", "moved.mp4", "-q").status == 0
    before = Path("a.overlay.mp4").read_bytes()
    assert call("render", results.path, "--video", "moved.mp4").refused("--overwrite")
    assert Path("a.overlay.mp4").read_bytes() == before
