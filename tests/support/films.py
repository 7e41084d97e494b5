"""Making small films."""

import struct
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from scipy.ndimage import gaussian_filter

from flicker.video.source import open_source


def encode(path, pictures, *, codec="libx264", rate=24, times=None, sound=None, **settings):
    """Write RGB(A) pictures. `sound` is mono at 48 kHz; `settings` are set on the video stream."""
    path, options = Path(path), settings.pop("options", {"crf": "12", "preset": "veryfast"})
    path.parent.mkdir(parents=True, exist_ok=True)
    muxing, rotation = settings.pop("muxing", {}), settings.pop("rotation", None)
    with av.open(f"file:{path.absolute()}", "w", options=muxing) as container:
        video = container.add_stream(codec, rate, options if codec.startswith("libx26") else {})
        video.height, video.width = pictures[0].shape[:2]
        video.codec_context.thread_count = 1
        for name, value in ({"pix_fmt": "yuv420p"} | settings).items():
            setattr(video.codec_context, name, value)
        if rotation:
            video.set_display_rotation(*rotation[:1], hflip=rotation[1])
        if times is not None:
            video.time_base = video.codec_context.time_base = Fraction(1, 1000)
        audio = None if sound is None else container.add_stream("aac", 48_000, layout="mono")
        for index, picture in enumerate(pictures):
            form = "rgba" if picture.shape[2] == 4 else "rgb24"
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), form)
            frame.pts = index if times is None else round(1000 * times[index])
            frame.time_base = 1 / Fraction(rate) if times is None else Fraction(1, 1000)
            container.mux(video.encode(frame))
        container.mux(video.encode(None))
        if audio:
            frame = av.AudioFrame.from_ndarray(sound[None].astype(np.float32), "fltp", "mono")
            frame.sample_rate, frame.pts = 48_000, 0
            container.mux(audio.encode(frame))
            container.mux(audio.encode(None))
    return path


def decode(path):
    """The frames of a film or a picture."""
    with open_source(Path(path)) as source:
        return list(source.frames())


def scenery(seed, width=160, height=120):
    """A blotchy picture in muted colours, like no other seed's."""
    noise = gaussian_filter(np.random.default_rng(seed).normal(size=(height, width, 3)), (4, 4, 0))
    noise = noise + 2 * noise[..., :1]
    return np.clip(120 + 40 * noise / noise.std(), 0, 255).astype(np.uint8)


def walkers(count, seed=0):
    """Pictures of a red and a green patch that pace across a scene, for the `squares` detector."""
    pictures = np.repeat(scenery(seed)[None], count, axis=0)
    for index, picture in enumerate(pictures):
        x = 10 + abs(index % 200 - 100)
        picture[20:50, x : x + 20] = 255, 0, 0
        picture[70:100, 130 - x : 150 - x] = 0, 255, 0
    return pictures


def difference(first, second):
    """The mean difference of two pictures, in grey levels."""
    return np.abs(first.astype(float) - second).mean()


def with_crop(path, left, right, top, bottom):
    """Give an MP4 of `encode` a clean aperture. Its index is at its end, so no frame moves."""
    content = bytearray(path.read_bytes())
    index = content.rindex(b"moov")
    entry = content.index(b"avc1", index) - 4
    width, height = struct.unpack_from(">HH", content, entry + 32)
    window = width - left - right, 1, height - top - bottom, 1, left - right, 2, top - bottom, 2
    box = struct.pack(">I4s8i", 40, b"clap", *window)
    end = entry + struct.unpack_from(">I", content, entry)[0]
    for name in (b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1"):
        at = content.index(name, index) - 4
        struct.pack_into(">I", content, at, struct.unpack_from(">I", content, at)[0] + len(box))
    path.write_bytes(content[:end] + box + content[end:])
    return path
