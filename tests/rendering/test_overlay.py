import os
import shutil
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

import flicker
from flicker.export.formats import FORMATS
from flicker.rendering.drawing import draw_poses
from flicker.video.frames import Frame
from tests.support.commands import call
from tests.support.films import decode, difference, encode, walkers, with_crop
from tests.support.models import STANDING
from tests.support.staged import stage


def test_a_sheet_and_a_video_show_the_people(sample, sample_results):
    assert call("render", sample_results.path, "-o", "sheet.png", "-q").status == 0
    with Image.open("sheet.png") as sheet:
        assert sheet.size == (4 * 480, 6 * 360)
    assert call("render", sample_results.path, "-q").out == "sample.overlay.mp4\n"
    plain, drawn = decode(sample), decode("sample.overlay.mp4")
    changed = [
        (abs(plain[i].picture().astype(int) - drawn[i].picture())[30:].max(2) > 80).sum()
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


def test_draw_gives_a_new_array_with_numbers_and_no_face_on_a_back():
    poses, black = flicker.Poses.blank(1), np.zeros((160, 200, 3), np.uint8)
    poses.joints[:], poses.torso[:], poses.confidence[:] = STANDING, (80, 60, 120, 120), 1
    above_shoulders = slice(0, int(STANDING[0, 1]) - 5)
    assert flicker.draw(black, poses)[above_shoulders].any()
    poses.confidence[0, 8:] = 0.05
    assert not flicker.draw(black, poses)[above_shoulders].any()
    poses.track[:] = 8
    assert flicker.draw(black, poses)[above_shoulders].any()
    assert not black.any()
    assert not flicker.draw(black, flicker.Poses.blank(2), 0).any()
    for wrong in [("a.png", poses), (black / 255, poses), (black, None), (black, poses, "high")]:
        with pytest.raises(flicker.FlickerError):
            flicker.draw(*wrong)


def blank_film(name, count):
    return encode(name, [np.zeros((200, 400, 3), np.uint8)] * count, rate=25)


def test_a_folder_gives_overlays_of_the_chosen_track_with_the_time():
    for name in ("a", "more/b", "c"):
        film = blank_film(f"films/{name}.mp4", 4)
        results = stage(f"shelf/{name}.poses.h5", [(0, 4)] * 3, frames=4, film=film)
        results.edit_tracks(names={} if name == "c" else {2: "host"})
    os.rename("films", "moved")
    reply = call("render", "shelf", "-o", "out.v2/", "--track", "host", "--video", "moved")
    assert reply == (0, "out.v2/a.overlay.mp4\nout.v2/more/b.overlay.mp4\n", "")
    first, *_, last = (frame.picture() > 100 for frame in decode("out.v2/a.overlay.mp4"))
    assert first[50:, 200:].any()
    assert not first[30:, :200].any()
    assert (first[:16, :50] != last[:16, :50]).any()


def test_a_late_stretch_is_reached_by_seeking(monkeypatch):
    pictures = walkers(400)
    film = encode("a.mp4", pictures, rate=25, gop_size=25)
    stage("a.h5", [], frames=400, film=film, size=(160, 120))
    wrapped, wrap = [], Frame.of
    monkeypatch.setattr(Frame, "of", lambda *given: wrapped.append(given[1]) or wrap(*given))
    assert call("render", "a.h5", "--start", 13.2, "--end", 13.4).status == 0
    assert wrapped == list(range(330, 335))
    first = decode("a.overlay.mp4")[0].picture()
    assert np.argmin([difference(first, picture) for picture in pictures[320:340]]) == 10


def test_results_that_ignored_a_crop_are_drawn_on_the_whole_frame():
    film = with_crop(blank_film("a.mp4", 1), 40, 40, 0, 0)
    stage("a.h5", [(0, 1)], frames=1, film=film)
    assert call("render", "a.h5").status == 0
    assert decode("a.overlay.mp4")[0].size == (400, 200)


def test_a_photograph_gives_a_picture_and_an_animation_a_video():
    frames = [Image.fromarray(picture) for picture in walkers(3)]
    frames[0].save("photo.png")
    frames[0].save("moving.png", save_all=True, append_images=frames[1:], duration=40)
    stage("shelf/photo.poses.h5", [], frames=1, film="photo.png", size=(160, 120))
    stage("shelf/moving.poses.h5", [], frames=3, film="moving.png", size=(160, 120))
    assert call("render", "shelf").out.split() == ["moving.overlay.mp4", "photo.overlay.png"]
    assert len(decode("moving.overlay.mp4")) == 3


def test_a_latin_1_name_is_rendered_and_exported():
    film = encode("a.mp4", walkers(2)).rename(os.fsdecode(b"caf\xe9.mp4"))
    results = flicker.run(film, workers=0)
    assert call("render", results.path).status == 0
    assert os.path.exists(b"caf\xe9.overlay.mp4")
    for to in FORMATS:
        reply = call("export", results.path, "--to", to)
        assert (reply.status, reply.err) == (0, "")
