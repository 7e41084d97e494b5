"""Writing pictures as a video with the timing and the sound of their film."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from PIL import Image, ImageOps

from flicker.video.sound import Sound

VIDEO_SUFFIXES = (".mp4", ".m4v", ".mov", ".mkv")
#: The start of the comment by which flicker knows its own videos in a folder of films.
MARK = "flicker "
_TICK = Fraction(1, 90_000)
#: In ticks: Matroska counts in milliseconds, and two frames must not share one.
_LEAST_STEP = 90
_BT709 = 1


def write_video(
    path: Path,
    pictures: Iterable[tuple[Image.Image, float]],
    rate: float,
    sound: tuple[Path, float] | None = None,
    comment: str = f"{MARK}overlay",
) -> None:
    """Encode (picture, seconds from 0) pairs as H.264, all at the size of the first.

    Args:
        rate: The nominal frames a second, which only sets the length of the last frame.
        sound: A film, and the timestamp in it, in seconds, that becomes 0.
        comment: The container's comment. Unless it starts with `MARK`, the video counts as a film.
    """
    with av.open(f"file:{path.absolute()}", "w") as container:
        if comment:
            container.metadata["comment"] = comment
        nominal = Fraction(rate).limit_denominator(1001)
        video = container.add_stream("libx264", nominal, {"crf": "20", "preset": "veryfast"})
        assert isinstance(video, av.VideoStream)
        video.time_base = video.codec_context.time_base = _TICK
        codec = video.codec_context
        codec.pix_fmt, codec.max_b_frames = "yuv420p", 0
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        with closing(Sound(container, sound)) as track:
            size, ticks, seconds = None, -_LEAST_STEP, 0.0
            for picture, seconds in pictures:
                if size is None:
                    video.width, video.height = size = tuple(n + n % 2 for n in picture.size)
                frame = av.VideoFrame.from_ndarray(np.asarray(_fitted(picture, *size)), "rgb24")
                frame = frame.reformat(format="yuv420p", dst_colorspace="itu709")
                ticks = max(round(seconds / _TICK), ticks + _LEAST_STEP)
                frame.pts, frame.time_base = ticks, _TICK
                _mux(container, video.encode(frame), nominal)
                track.write_until(seconds)
            _mux(container, video.encode(None), nominal)
            track.write_until(seconds + 1 / rate, last=True)


def _mux(
    container: OutputContainer, packets: list[av.Packet[av.VideoStream]], rate: Fraction
) -> None:
    for packet in packets:
        packet.duration = round(1 / rate / _TICK)  # muxers use it only for the last frame
        container.mux(packet)


def _fitted(picture: Image.Image, width: int, height: int) -> Image.Image:
    if width - picture.width in (0, 1) and height - picture.height in (0, 1):
        return picture.crop((0, 0, width, height))
    return ImageOps.pad(picture, (width, height))
