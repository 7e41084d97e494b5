import csv
import os
import socket
import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, ImageOps

from flicker.errors import FlickerError
from flicker.video import hdr
from flicker.video.clock import Clock
from flicker.video.reader import Film
from tests.support.films import decode, difference, encode, scenery, walkers


def test_every_container_gives_its_expected_answers(data):
    with (data / "containers" / "expected.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert len(rows) >= 18
    for row in rows:
        path = data / "containers" / row["file"]
        if row["frames"] == "0":
            with pytest.raises(FlickerError, match="only sound"):
                Film(path)
            continue
        with Film(path) as film:
            seen = [(f.time, "{1}x{0}".format(*f.picture().shape)) for f in film.frames()]
        times, sizes = zip(*seen, strict=True)
        first, last = float(row["first_timestamp"]), float(row["last_timestamp"])
        assert (len(seen), film.damage) == (int(row["frames"]), None), path
        assert " then ".join(dict.fromkeys(sizes)) == row["display_size"], path
        assert [film.origin, times[-1]] == pytest.approx([first, last - first], abs=1e-3), path
        assert times[0] == 0
        assert (np.diff(times) > 0).all()


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize("quarters", range(4))
def test_rotation_and_mirroring_are_applied(quarters, mirror):
    shown = scenery(0)
    stored = np.rot90(shown[:, ::-1] if mirror else shown, -quarters)
    (frame,) = decode(encode("a.mp4", [stored], rotation=(90 * quarters, mirror)))
    assert difference(frame.picture(), shown) < 3


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_picture_follows_its_exif_orientation(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(scenery(0)).save("a.jpg", exif=exif)
    (frame,) = decode("a.jpg")
    assert frame.size == ((120, 160) if orientation > 4 else (160, 120))
    with Image.open("a.jpg") as saved:
        assert difference(frame.picture(), np.asarray(ImageOps.exif_transpose(saved))) == 0


@pytest.mark.parametrize(
    ("name", "settings", "size"),
    [
        ("a.dv", {"codec": "dvvideo", "rate": 25}, (720, 576)),
        ("a.vob", {"codec": "mpeg2video", "rate": 25, "bit_rate": 5_000_000}, (720, 576)),
        ("a.gif", {"codec": "gif", "rate": 25, "pix_fmt": "rgb8"}, (160, 120)),
        ("a.avi", {"codec": "mjpeg", "rate": 25, "pix_fmt": "yuvj422p"}, (160, 120)),
        ("a.h264", {"rate": 25}, (160, 120)),
        ("été à: 100%d [1].mkv", {"rate": 25, "pix_fmt": "yuv444p10le"}, (160, 120)),
    ],
)
def test_older_and_odder_formats(name, settings, size):
    picture = scenery(0, *size)
    frames = decode(encode(name, [picture] * 5, **settings))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(5) / 25, abs=1e-3)
    found = Image.fromarray(frames[2].picture()).resize(size)
    assert difference(np.asarray(found), picture) < (20 if name == "a.gif" else 8)


def test_soft_telecine_gives_film_frames_at_film_times():
    path = encode("a.m2v", walkers(24), codec="mpeg2video", rate=Fraction(30000, 1001))
    stream, at, count = bytearray(path.read_bytes()), 0, 0
    while (at := stream.find(b"\0\0\1\xb5", at) + 4) > 3:
        if stream[at] >> 4 == 1:  # the sequence extension: no longer progressive
            stream[at + 1] &= ~0x08
        elif stream[at] >> 4 == 8:  # a picture's: repeat a field of every other frame
            stream[at + 3] |= (0x82, 0x00, 0x02, 0x80)[count % 4]
            count += 1
    path.write_bytes(stream)
    frames = decode(path)
    assert len(frames) == 24
    assert frames[20].time - frames[4].time == pytest.approx(16 * 1001 / 24000, abs=0.02)


def test_interlaced_frames_are_not_combed():
    combed = scenery(0)
    combed[1::2] = scenery(1)[1::2]
    options = {"crf": "5", "flags": "+ildct+ilme"}
    frame = decode(encode("a.mp4", [combed] * 2, options=options))[0]
    assert (
        difference(frame.picture().mean(2), scenery(0).mean(2)) < difference(combed, scenery(0)) / 3
    )


@pytest.mark.parametrize("upright", [False, True])
@pytest.mark.parametrize(
    ("size", "matrix"), [((1280, 720), "itu709"), ((1280, 534), "itu709"), ((640, 480), "itu601")]
)
def test_untagged_colour_goes_by_the_size_whichever_way_up(size, matrix, upright):
    width, height = size[::-1] if upright else size
    picture = np.full((height, width, 3), (200, 60, 30), np.uint8)
    frame = av.VideoFrame.from_ndarray(picture, "rgb24")
    planes = frame.reformat(format="yuv420p", dst_colorspace=matrix).to_ndarray()
    header = f"YUV4MPEG2 W{width} H{height} F25:1 C420\nFRAME\n"
    Path("a.y4m").write_bytes(header.encode() + planes.tobytes())
    np.testing.assert_allclose(decode("a.y4m")[0].picture()[9, 9], (200, 60, 30), atol=3)


@pytest.mark.parametrize(("transfer", "white", "grey"), [("pq", 0.58, 0.38), ("hlg", 0.75, 0.38)])
def test_hdr_reference_levels_come_out_as_ordinary_ones(transfer, white, grey):
    codes = np.round(255 * np.array([[0, grey, white]]))[..., None].repeat(3, 2).astype(np.uint8)
    np.testing.assert_allclose(hdr.tone_map(codes, transfer)[0, :, 0], [0, 102, 245], atol=8)


def test_times_of_a_variable_rate_are_the_timestamps():
    times = np.array([5, 5.04, 5.05, 7.5, 7.54])
    frames = decode(encode("a.mkv", walkers(5), times=times))
    assert [frame.time for frame in frames] == pytest.approx(times - 5)


def test_the_clock_always_rises(rng):
    clock = Clock(Fraction(1, 100), 25, broadcast=bool(rng.integers(2)))
    stamps = np.cumsum(rng.choice([4, 4, 4, 0, -4, 5000, -5000], 200)).tolist()
    times = [clock.tick(None if rng.random() < 0.1 else stamp, 4) for stamp in stamps]
    assert times[0] == 0
    assert (np.diff(times) > 0).all()


@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_starting_between_keyframes_is_no_damage(codec):
    path = encode("a.ts", walkers(100), codec=codec, gop_size=20)
    whole = path.read_bytes()
    path.write_bytes(whole[len(whole) // 188 // 3 * 188 :])
    with Film(path) as film:
        assert 40 <= len(list(film.frames())) < 80
    assert film.damage is None


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_truncated_film_gives_its_first_frames_and_says_so(name):
    path = encode(name, walkers(100), gop_size=10, muxing={"movflags": "faststart"})
    os.truncate(path, path.stat().st_size // 2)
    with Film(path) as film:
        assert 25 < len(list(film.frames())) < 60
    assert film.damage


@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_reading_goes_on_past_damage(name):
    path = encode(name, walkers(100), gop_size=10)
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 4000] = bytes(4000)
    path.write_bytes(content)
    with Film(path) as film:
        assert list(film.frames())[-1].time == pytest.approx(99 / 24, abs=1e-3)
    assert film.damage


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.vob", "mpeg2video")]
)
def test_a_bookmark_leads_back_to_the_same_frames(name, codec):
    path = encode(name, walkers(260), codec=codec, rate=25, gop_size=12, max_b_frames=2)
    with Film(path) as film:
        unbroken = [(frame, film.marker()()) for frame in film.frames()]
    for start in (0, 1, 131, 204, 259):
        with Film(path) as film:
            resumed = list(film.frames(unbroken[start][1]))
        for ours, (frame, _) in zip(resumed, unbroken[start:], strict=True):
            assert (ours.index, ours.time) == (frame.index, frame.time)
            assert difference(ours.thumbnail(), frame.thumbnail()) == 0
        assert film.damage is None


def test_frames_over_8k_are_refused_from_the_header():
    Path("a.y4m").write_bytes(b"YUV4MPEG2 W10000 H6000 F25:1 C420\nFRAME\n" + bytes(99))
    with pytest.raises(FlickerError, match="10000 x 6000 are over the 8K limit"):
        decode("a.y4m")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"),
        ("a.mp4", "ffconcat version 1.0\nfile '{url}'\n"),
        ("a.mp4", "ffconcat version 1.0\nfile other.mkv\n"),
        (None, None),
    ],
)
def test_no_input_leads_to_a_connection_or_another_file(name, text):
    encode("other.mkv", walkers(2))
    with socket.create_server(("127.0.0.1", 0)) as server:
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        if name:
            Path(name).write_text(text.format(url=url))
        with pytest.raises(FlickerError):
            decode(name or url)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_an_uncompressed_avi_stored_bottom_up_is_upright():
    path = encode("a.avi", [scenery(0)[::-1]], codec="rawvideo", pix_fmt="bgr24")
    # FFmpeg marks its own files as top-down by a negative height. Other programs don't.
    top_down, bottom_up = (struct.pack("<3i", 40, 160, height) for height in (-120, 120))
    assert top_down in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(top_down, bottom_up))
    (frame,) = decode(path)
    np.testing.assert_array_equal(frame.picture(), scenery(0))


def test_a_raw_stream_that_states_no_rate_has_evenly_spaced_frames():
    options = {"preset": "ultrafast", "x265-params": "vui-timing-info=0:log-level=none"}
    path = encode("a.hevc", walkers(120), codec="libx265", options=options)  # x264 always states it
    assert [frame.time for frame in decode(path)] == pytest.approx(np.arange(120) / 25)


@pytest.mark.parametrize(
    ("name", "codec", "form"),
    [
        ("a.mov", "qtrle", "argb"),
        ("a.mov", "prores_ks", "yuva444p10le"),
        ("a.mkv", "ffv1", "bgra"),
        ("a.webm", "libvpx-vp9", "yuva420p"),
    ],
)
def test_what_is_transparent_in_a_film_is_grey(name, codec, form):
    picture = np.dstack([scenery(0), np.full((120, 160), 255, np.uint8)])
    picture[:, 80:, 3] = 0
    frames = decode(encode(name, [picture] * 2, codec=codec, pix_fmt=form))
    assert [frame.time for frame in frames] == pytest.approx([0, 1 / 24], abs=1e-3)
    for shown in (frames[1].picture(), frames[1].pyramid().level(0)[..., :3]):
        assert difference(shown[:, :76], scenery(0)[:, :76]) < 6
        assert difference(shown[:, 84:], 128) < 1


def test_an_unused_fourth_byte_hides_nothing():
    picture = np.dstack([scenery(0), np.zeros((120, 160), np.uint8)])
    (frame,) = decode(encode("a.avi", [picture], codec="rawvideo", pix_fmt="bgra"))
    np.testing.assert_array_equal(frame.picture(), scenery(0))
