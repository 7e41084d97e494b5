"""Damage is reported, and a damaged film decodes the same with any number of threads."""

import os
import zlib
from pathlib import Path

import numpy as np
import pytest

import flicker
from flicker.video.reader import Film
from flicker.video.seeking import bookmark_before, frames_at
from tests.support.films import encode, scenery

COUNT = 120
OPEN_GOP = {"options": {"preset": "veryfast", "x264-params": "open-gop=1:scenecut=0:keyint=25"}}
KINDS = {
    "a.mkv": OPEN_GOP,
    "a.ts": OPEN_GOP,
    "a.m2ts": OPEN_GOP,
    "a.flv": OPEN_GOP,
    "a.webm": {"codec": "libvpx", "gop_size": 25},
    "a.avi": {"codec": "mjpeg", "pix_fmt": "yuvj420p"},
    "a.vob": {"codec": "mpeg2video", "gop_size": 12, "max_b_frames": 2},
    "a.wmv": {"codec": "wmv2", "gop_size": 25, "qmax": 4},
}


def film(name, **settings):
    """A grainy pan, so that each frame takes up a fair part of the file."""
    wide, rng = scenery(0, 96 + COUNT, 64), np.random.default_rng(0)
    pictures = [wide[:, x : x + 96] // 2 + rng.integers(99, size=(64, 96, 1)) for x in range(COUNT)]
    return encode(name, np.uint8(pictures), rate=25, **settings)


def read(path, threads):
    with Film(path, threads) as source:
        frames = [(f.index, f.time, zlib.crc32(f.picture())) for f in source.frames()]
    return frames, source.damage


def zero_a_tenth(path, share):
    content = bytearray(path.read_bytes())
    start, length = int(share * len(content)), len(content) // 10
    content[start : start + length] = bytes(length)
    path.write_bytes(content)
    return path


@pytest.mark.parametrize("name", KINDS)
def test_a_hole_is_damage_and_threads_change_no_frame(name):
    path = film(name, **KINDS[name])
    whole = path.read_bytes()
    frames, damage = read(path, 4)
    assert (len(frames), damage) == (COUNT, None)
    for share in (0.3, 0.52, 0.8):
        path.write_bytes(whole)
        frames, damage = read(zero_a_tenth(path, share), 1)
        assert damage
        assert len(frames) < COUNT
        assert read(path, 3) == read(path, 8) == (frames, damage)


@pytest.mark.parametrize("name", ["a.flv", "a.wmv", "a.h264"])
def test_threads_lose_neither_the_last_frames_nor_the_damage_of_a_cut_film(name):
    path = film(name, **KINDS.get(name, {}))
    os.truncate(path, path.stat().st_size * 2 // 3)
    frames, damage = read(path, 1)
    assert damage
    assert read(path, 8) == (frames, damage)


def test_lost_transport_packets_are_damage_but_a_join_of_two_recordings_is_not():
    path = film("a.ts", **OPEN_GOP)
    whole = path.read_bytes()
    middle = len(whole) // 188 // 2 * 188
    path.write_bytes(whole[:middle] + whole[middle + 41 * 188 :])
    assert read(path, 1)[1]
    path.write_bytes(whole + whole)
    assert read(path, 1)[1] is None


def test_frames_after_a_hole_are_found_again_by_index_and_time():
    path = zero_a_tenth(film("a.mkv", **OPEN_GOP), 0.5)
    frames, _ = read(path, 1)
    indices, times, _ = zip(*frames[40::9], strict=True)
    found = [(f.index, f.time) for f in frames_at(path, indices, times)]
    assert found == list(zip(indices, times, strict=True))


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "a.mov"])
def test_frames_after_a_hole_keep_their_indices_when_reading_starts_late(name):
    path = zero_a_tenth(film(name, **KINDS.get(name, KINDS["a.avi"])), 0.3)
    frames, _ = read(path, 1)
    with Film(path) as source:
        *_, last = source.frames(bookmark_before(source, 4.3))
    assert (last.index, last.time) == frames[-1][:2]


def test_a_hole_after_the_chosen_stretch_is_no_damage(plugins):
    path = zero_a_tenth(film("a.webm", **KINDS["a.webm"]), 0.6)
    options = {"detector": "squares", "workers": 0}
    assert flicker.run(path, Path("all.h5"), **options).attrs["damaged"]
    assert not flicker.run(path, Path("start.h5"), end=1, **options).attrs["damaged"]
