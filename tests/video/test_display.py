from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest

from flicker.video.reader import Film
from flicker.video.seeking import frames_at
from tests.support.films import decode, difference, encode, scenery, walkers, with_crop


@pytest.mark.parametrize("threads", [1, 8])
@pytest.mark.parametrize("codec", ["libx264", "mpeg2video"])
def test_a_pixel_aspect_changes_at_the_very_frame(codec, threads):
    parts, widths = [], []
    for count, aspect in ((3, Fraction(1)), (50, Fraction(4, 3)), (4, Fraction(1))):
        settings = {"rate": 25, "max_b_frames": 2, "gop_size": 12, "sample_aspect_ratio": aspect}
        settings["muxing"] = {"output_ts_offset": str(1 + len(widths) / 25)}
        parts.append(encode("part.ts", walkers(count), codec=codec, **settings).read_bytes())
        widths += [round(160 * aspect)] * count
    Path("a.ts").write_bytes(b"".join(parts))
    with Film(Path("a.ts"), threads) as film:
        frames = list(film.frames())
    assert [frame.picture().shape[1] for frame in frames] == widths
    assert next(frames_at(Path("a.ts"), [45], [frames[45].time])).size == (213, 120)


@pytest.mark.parametrize("quarters", [0, 1])
def test_a_crop_is_applied_before_a_rotation(quarters):
    film = encode("a.mp4", [scenery(0)], rotation=(90 * quarters, False))
    (frame,) = decode(with_crop(film, 20, 4, 6, 10))
    expected = np.rot90(scenery(0)[6:-10, 20:-4], quarters)
    assert frame.size == expected.shape[1::-1]
    assert difference(frame.picture(), expected) < 3


def test_matroskas_crop_is_applied():
    cropped = with_crop(encode("a.mp4", [scenery(0)]), 0, 8, 16, 0)
    with av.open(cropped) as source, av.open("a.mkv", "w") as copy:
        stream = copy.add_stream_from_template(source.streams.video[0])
        packet = next(source.demux())
        packet.stream = stream
        copy.mux(packet)
    assert difference(decode("a.mkv")[0].picture(), scenery(0)[16:, :-8]) < 3


@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("aspect_change.ts", [(768, 576)] * 30 + [(1024, 576)] * 30),
        ("cropped.mp4", [(480, 440)] * 60),
        ("animated.webp", [(320, 240)] * 10),
    ],
)
def test_reported_films(data, name, sizes):
    assert [frame.size for frame in decode(data / "reports" / name)] == sizes
