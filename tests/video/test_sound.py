from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image

from flicker.video.writer import write_video
from tests.support.films import scenery

RATE = 48_000


def film(name, seconds, beeps, *, start=0, gap=(0, 0), default=0):
    """A film at 5 frames a second, with a sound track for each beep."""
    with av.open(name, "w") as container:
        video = container.add_stream(
            "libx264", 5, {"tune": "zerolatency", "g": "5"}, width=32, height=24
        )
        tracks = [container.add_stream("mp2", RATE, layout="mono") for _ in beeps]
        tracks[default].disposition = av.stream.Disposition.default
        for at in range(0, seconds * RATE, 1152):
            time = at / RATE
            if at % (RATE // 5) < 1152:
                frame = av.VideoFrame.from_ndarray(scenery(0, 32, 24), "rgb24")
                frame.pts = 5 * start + at // (RATE // 5)
                container.mux(video.encode(frame))
            for track, beep in zip(tracks, beeps, strict=True):
                samples = 16000 * np.sin(np.arange(1152) / 9) * (beep <= time < beep + 0.2)
                frame = av.AudioFrame.from_ndarray(samples[None].astype(np.int16), "s16", "mono")
                frame.sample_rate, frame.pts = RATE, start * RATE + at
                packets = track.encode(frame)
                container.mux([] if gap[0] <= time < gap[1] else packets)
    return Path(name)


def beeps_in_overlay(path, start, seconds):
    with av.open(path) as source:
        origin = next(source.decode(video=0)).time
    pictures = [(Image.new("RGB", (32, 24)), time) for time in (0, seconds)]
    write_video(Path("overlay.mp4"), pictures, 25, (path, origin + start))
    with av.open("overlay.mp4") as overlay:
        assert overlay.metadata["comment"].startswith("flicker ")
        loud = np.array(
            [f.time for f in overlay.decode(audio=0) if abs(f.to_ndarray()).max() > 0.1]
        )
    return start + loud[np.diff(loud, prepend=-1) > 0.5]


@pytest.mark.parametrize("start", [0, 6, 13])
@pytest.mark.parametrize("name", ["a.mkv", "a.ts"])
def test_sound_keeps_its_place_after_a_long_gap(name, start):
    path = film(name, 15, [13.5], gap=(1, 13))
    assert beeps_in_overlay(path, start, 14 - start) == pytest.approx([13.5], abs=0.05)


def test_the_default_track_is_used():
    path = film("a.mkv", 2, [0.3, 1.0], default=1)
    assert beeps_in_overlay(path, 0, 2) == pytest.approx([1.0], abs=0.05)


@pytest.mark.parametrize("second_start", [1, 60])
def test_sound_follows_the_pictures_through_a_restart(second_start):
    parts = film("1.ts", 4, [1], start=2), film("2.ts", 4, [2], start=second_start)
    Path("a.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert beeps_in_overlay(Path("a.ts"), 0, 8) == pytest.approx([1, 6], abs=0.05)
    assert beeps_in_overlay(Path("a.ts"), 5, 3) == pytest.approx([6], abs=0.05)
