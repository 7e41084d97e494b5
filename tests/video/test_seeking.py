from pathlib import Path

import av
import numpy as np
import pytest

from flicker.errors import FlickerError
from flicker.video.reader import Film
from flicker.video.seeking import bookmark_before, frames_at, frames_from
from tests.support.films import decode, encode, scenery

OPEN_GOP = {"crf": "20", "preset": "veryfast", "x264-params": "open-gop=1:scenecut=0"}
KINDS = {
    "a.mp4": {},
    "open.mp4": {"options": OPEN_GOP},
    "uneven.mkv": {"times": 5 + np.cumsum(np.resize([0.04, 0.01, 0.3], 300))},
    "a.ts": {},
    "a.vob": {"codec": "mpeg2video"},
    "a.avi": {"codec": "mpeg4"},
    "a.webm": {"codec": "libvpx", "max_b_frames": 0},
    "h264.avi": {},
    "a.h264": {},
}
WITHOUT_TIMESTAMPS = ("h264.avi", "a.h264")


def film(name, count=300, seed=0, **settings):
    """A pan in which no two frames are alike."""
    wide = scenery(seed, 64 + count, 48)
    pictures = [wide[:, x : x + 64] for x in range(count)]
    return encode(name, pictures, **{"rate": 25, "gop_size": 20, "max_b_frames": 2} | settings)


def assert_same_frames(found, expected):
    for ours, theirs in zip(found, expected, strict=True):
        assert (ours.index, ours.time) == (theirs.index, theirs.time)
        np.testing.assert_array_equal(ours.picture(), theirs.picture())


def assert_all_ways_agree(path, chosen=(3, 99, 100, 179, 181, 258, 280)):
    straight = decode(path)
    wanted = [straight[index] for index in (*chosen, -1)]
    indices, times = [f.index for f in wanted], [f.time for f in wanted]
    assert_same_frames(frames_at(path, indices, times), wanted)
    for frame in wanted[1:-1:2]:
        assert_same_frames(frames_from(path, frame.index, frame.time), straight[frame.index :])
        with Film(path) as source:
            found = list(source.frames(bookmark_before(source, frame.time)))
        assert found[0].index <= frame.index
        assert_same_frames(found, straight[found[0].index :])


@pytest.fixture
def decoded(monkeypatch):
    """Gains an item for each frame that is decoded."""
    frames, original = [], Film.decode

    def counting(self, packets):
        for frame in original(self, packets):
            frames.append(None)
            yield frame

    monkeypatch.setattr(Film, "decode", counting)
    return frames


@pytest.mark.parametrize("name", KINDS)
def test_seeking_gives_the_frames_of_a_straight_read(name, decoded):
    path = film(name, **KINDS[name])
    assert_all_ways_agree(path)
    late = decode(path)[270]
    decoded.clear()
    next(frames_at(path, [late.index], [late.time]))
    assert len(decoded) < 70 or name in WITHOUT_TIMESTAMPS


@pytest.mark.parametrize("name", ["a.mp4", "open.mp4", "uneven.mkv", "a.ts", "a.webm"])
def test_counting_packets_finds_a_keyframe_near_a_time(name):
    path = film(name, **KINDS[name])
    late = decode(path)[270]
    with Film(path) as source:
        assert 250 <= next(source.frames(bookmark_before(source, late.time))).index <= 270


@pytest.mark.parametrize("second_start", [0, 2, 100])
def test_timestamps_that_restart_mislead_nobody(second_start):
    first = film("1.ts", 90)
    second = film("2.ts", 210, seed=1, times=second_start + np.arange(210) / 25)
    Path("a.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert_all_ways_agree(Path("a.ts"))


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_frames_lost_to_damage_are_not_counted(name):
    path = film(name)
    with av.open(path) as container:
        start = [packet.pos for packet in container.demux(video=0)][45]
    content = bytearray(path.read_bytes())
    content[start : start + 600] = bytes(600)
    path.write_bytes(content)
    assert len(decode(path)) < 300
    assert_all_ways_agree(path, (3, 99, 100, 179, 181, 258))


def test_a_recording_that_starts_between_keyframes():
    path = film("a.ts", 340)
    whole = path.read_bytes()
    path.write_bytes(whole[len(whole) // 188 // 12 * 188 :])
    assert_all_ways_agree(path)


@pytest.mark.parametrize("name", ["turned.mp4", "turned.flv"])
def test_a_rotation_that_only_the_first_frame_states_holds_after_seeking(name):
    with av.open(film("a.mp4")) as source, av.open(name, "w") as copy:
        video = source.streams.video[0]
        stream = copy.add_stream_from_template(video)
        turn = av.BitStreamFilterContext(
            "h264_metadata=display_orientation=insert:rotate=90", video
        )
        for number, packet in enumerate(packet for packet in source.demux() if packet.size):
            (packet,) = [packet] if number else turn.filter(packet)
            packet.stream = stream
            copy.mux(packet)
    assert {frame.size for frame in decode(name)} == {(48, 64)}
    assert_all_ways_agree(Path(name))


def test_a_transparent_webm_is_entered_at_a_keyframe(decoded):
    wide = np.dstack([scenery(0, 164, 48), np.full((48, 164), 200, np.uint8)])
    pictures = [wide[:, x : x + 64] for x in range(100)]
    path = encode("a.webm", pictures, codec="libvpx-vp9", pix_fmt="yuva420p", gop_size=20)
    late = decode(path)[90]
    decoded.clear()
    assert_same_frames(frames_at(path, [late.index], [late.time]), [late])
    assert len(decoded) < 40
    assert_all_ways_agree(path, (3, 65, 90))


def test_real_containers(data):
    names = "pts_wrap.ts av1.webm hdr_pq_hevc.mp4 made_resolution_change.ts"
    for name in names.split():
        assert_all_ways_agree(data / "containers" / name, (1, 70))


def test_frames_come_once_and_in_order_and_a_missing_one_is_named():
    path = film("a.mp4", 50)
    assert [frame.index for frame in frames_at(path, [45, 2, 45])] == [2, 45]
    with pytest.raises(FlickerError, match="ends before frame 90"):
        list(frames_at(path, [90], [3.6]))
