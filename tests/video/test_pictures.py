import os
from pathlib import Path

import av
import numpy as np
import pytest
from PIL import Image, TiffImagePlugin

from flicker.pictures import count_frames, read_picture
from flicker.video.source import open_source
from tests.support.films import decode, difference, scenery

FRAMES = [scenery(seed) for seed in range(4)]


def save_all(name, **options):
    first, *others = map(Image.fromarray, FRAMES)
    first.save(name, save_all=True, append_images=others, **options)
    return Path(name)


@pytest.mark.parametrize("name", ["a.webp", "a.png", "a.tif"])
def test_animations_and_stacks_are_films(name):
    path = save_all(name, duration=[100, 50, 200, 10], lossless=True)
    frames, times = decode(path), [0, 0.04, 0.08, 0.12] if name == "a.tif" else [0, 0.1, 0.15, 0.35]
    assert [frame.time for frame in frames] == pytest.approx(times)
    np.testing.assert_array_equal([frame.picture() for frame in frames], FRAMES)
    with open_source(path) as source:
        bookmarks = [source.marker()() for _ in source.frames()]
        assert [frame.index for frame in source.frames(bookmarks[2])] == [2, 3]
    assert count_frames(path) == 4


def test_previews_and_posters_are_no_frames():
    assert len(decode(save_all("phone.jpg", format="MPO"))) == 1
    poster = decode(save_all("poster.png", default_image=True, duration=40))
    np.testing.assert_array_equal([frame.picture() for frame in poster], FRAMES[1:])
    with TiffImagePlugin.AppendingTiffWriter("scan.tif", new=True) as file:
        for kind, page in enumerate((FRAMES[0], FRAMES[0][::4, ::4])):
            Image.fromarray(page).save(file, "TIFF", tiffinfo={254: kind})
            file.newFrame()
    assert len(decode("scan.tif")) == count_frames(Path("scan.tif")) == 1


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_truncated_animation_gives_its_first_frames_and_says_so(name):
    path = save_all(name)
    os.truncate(path, path.stat().st_size * 5 // 8)
    with open_source(path) as source:
        assert len(list(source.frames())) == 2
    assert source.damage


@pytest.mark.parametrize("bits", [8, 10, 12, 14, 16])
@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.mkv"])
def test_grey_of_any_depth_in_16_bits(name, bits):
    grey = scenery(0)[..., 0]
    deep = grey.astype(np.uint16) << (bits - 8)
    if name == "a.mkv":
        save_with_ffmpeg(name, "ffv1", deep, "gray16le")
    else:
        Image.fromarray(deep).save(name)
    assert difference(decode(name)[0].picture(), grey[..., None]) < 1


def test_12_bits_of_colour_and_floats_are_not_dark():
    save_with_ffmpeg("a.png", "png", scenery(0).astype(np.uint16) << 4, "rgb48be")
    assert difference(read_picture(Path("a.png")), scenery(0)) < 9
    Image.fromarray(scenery(0)[..., 0] / np.float32(255)).save("a.tif")
    assert difference(read_picture(Path("a.tif")), scenery(0)[..., :1]) == 0


def save_with_ffmpeg(name, codec, samples, pixel_format):
    with av.open(name, "w") as container:
        video = container.add_stream(codec, width=160, height=120, pix_fmt=pixel_format)
        container.mux(video.encode(av.VideoFrame.from_ndarray(samples, pixel_format)))
        container.mux(video.encode(None))


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_what_is_transparent_is_grey(mode):
    picture, alpha = Image.fromarray(scenery(0)), Image.new("L", (160, 120), 255)
    alpha.paste(0, (80, 0, 160, 120))
    picture.putalpha(alpha)
    (picture := picture.convert(mode)).save("a.png")
    shown = read_picture(Path("a.png"))
    np.testing.assert_array_equal(shown[:, :80], np.asarray(picture.convert("RGBA"))[:, :80, :3])
    assert (shown[:, 80:] == 128).all()
