from dataclasses import replace

import av
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates
from skimage.measure import block_reduce

from flicker.features.pyramid import Pyramid
from flicker.features.resample import resample
from flicker.features.warping import INSIDE, packed, unpacked, warp
from flicker.video.display import Display
from flicker.video.frames import Frame
from flicker.video.planes import LUMA_SHARES, PLANAR


def smooth_picture(rng, height, width, blur):
    noise = gaussian_filter(rng.normal(size=(height, width, 3)), (blur, blur, 0))
    return (128 + 110 * noise / abs(noise).max()).astype(np.uint8)


def looked_up(picture, matrix, side):
    x, y = np.tensordot(matrix, [*np.indices((side, side))[::-1], np.ones((side, side))], 1)
    planes = picture.transpose(2, 0, 1).astype(float)
    values = np.dstack([map_coordinates(p, [y, x], order=1, mode="nearest") for p in planes])
    height, width, _ = picture.shape
    beyond = abs(x - (width - 1) / 2) - width / 2, abs(y - (height - 1) / 2) - height / 2
    return values, np.maximum(*beyond)


def test_a_level_holds_the_means_of_blocks(rng):
    picture = rng.integers(256, size=(*rng.integers(4, 60, 2), 3), dtype=np.uint8)
    quarter = unpacked(Pyramid.of(picture).level(2))
    means = block_reduce(picture, (4, 4, 1), np.mean)[: len(picture) // 4, : picture.shape[1] // 4]
    np.testing.assert_allclose(quarter, means, atol=1)


def test_warping_agrees_with_scipy(rng):
    picture = rng.integers(256, size=(*rng.integers(1, 40, 2), 3), dtype=np.uint8)
    matrix = rng.normal(0, [1, 1, 10], (2, 3))
    expected, beyond = looked_up(picture, matrix, 24)
    pixels, (height, width, _) = packed(picture), picture.shape
    extended, black = (
        warp(pixels, tuple(matrix.ravel()), 24, 24, edges)
        for edges in ((-1e9, -1e9, 1e9, 1e9), (-0.5, -0.5, width - 0.5, height - 0.5))
    )
    np.testing.assert_allclose(unpacked(extended), expected, atol=2)
    assert (extended[..., 3] == INSIDE).all()
    assert (black[beyond > 0.01] == 0).all()
    assert (black == extended)[beyond < -0.01].all()


def test_every_level_shows_a_place_where_the_picture_does(rng):
    picture, step = smooth_picture(rng, 301, 403, 25), rng.uniform(1, 9)
    matrix = np.array([[step, 0, 20], [0, step, 10]])
    expected, _ = looked_up(picture, matrix, 30)
    box = (np.outer([-0.5, 29.5], [step, step]) + matrix[:, 2]).ravel()
    assert abs(unpacked(Pyramid.of(picture).warp(matrix, 30, 30)) - expected).mean() < 1
    assert abs(resample(picture, box, 30, 30).transpose(1, 2, 0) - expected).mean() < 1


@pytest.mark.parametrize("pixels", [*PLANAR, "rgb24"])
@pytest.mark.parametrize("step", [1, 2.2, 4.5])
def test_a_frame_cut_from_its_planes_is_its_picture_cut(rng, pixels, step):
    display = Display(rng.choice([1, 0.9, 1.5]), *rng.integers(2, size=3).astype(bool))
    picture = smooth_picture(rng, *rng.integers(120, 200, 2), 12)
    picture[:16] = picture[:, -24:] = 0
    frame = Frame.of(av.VideoFrame.from_ndarray(picture).reformat(format=pixels), 0, 0.0, display)
    direct, shown = frame.pyramid(), Pyramid.of(frame.picture())
    np.testing.assert_allclose(direct.shown, shown.shown, atol=2.5)
    matrix = np.array([[step, 0.1, -9], [-0.1, step, 4]])
    found, expected = (each.warp(matrix, 100, 100, direct.shown) for each in (direct, shown))
    assert (found[..., 3] != expected[..., 3]).mean() < 0.005
    assert abs(found - expected.astype(int)).mean() < 2


@pytest.mark.parametrize("pixels", ["yuv420p", "yuvj422p", "yuv444p10le"])
@pytest.mark.parametrize("matrix", LUMA_SHARES)
@pytest.mark.parametrize("levels", [1, 2])
def test_planes_give_the_colours_that_ffmpeg_does(rng, pixels, matrix, levels):
    colours = rng.integers(256, size=(6, 8, 3), dtype=np.uint8).repeat(8, 0).repeat(8, 1)
    stored = av.VideoFrame.from_ndarray(colours).reformat(format=pixels)
    stored.colorspace, stored.color_range = matrix, levels
    frame = Frame.of(stored, 0, 0.0, Display())
    found = unpacked(frame.pyramid().level(1))[2::4, 2::4]
    np.testing.assert_allclose(found, frame.picture()[4::8, 4::8].astype(int), atol=4)


@pytest.mark.parametrize("halvings", [0, 1, 2])
def test_no_level_of_an_interlaced_frame_shows_the_other_field(halvings):
    planes = np.full((96, 64), 128, np.uint8)
    planes[1:64:2], planes[64:].reshape(-1, 32)[1::2] = 235, 30
    frame = Frame.of(av.VideoFrame.from_ndarray(planes, "yuv420p"), 0, 0.0, Display())
    level = replace(frame, interlaced=True).pyramid().level(halvings)
    np.testing.assert_allclose(unpacked(level), 130, atol=3)


@pytest.mark.parametrize("wild", [np.nan, np.inf, -1e300, 1e30])
def test_no_map_makes_a_warp_read_outside_the_picture(wild):
    pixels = packed(np.full((5, 7, 3), 77, np.uint8))
    found = warp(
        pixels, (wild, 1.0, 0.0, 0.0, wild, wild), 40, 3, (-np.inf, -np.inf, np.inf, np.inf)
    )
    assert set(np.unique(found[..., :3])) <= {0, 77}
