import av
import numpy as np
import pytest
from scipy.ndimage import gaussian_filter, map_coordinates
from skimage.measure import block_reduce

from flicker.features.pyramid import Pyramid
from flicker.features.resample import warp
from flicker.video.display import Display
from flicker.video.frames import Frame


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
    quarter = Pyramid.of(picture).level(2)
    means = block_reduce(picture, (4, 4, 1), np.mean)[: len(picture) // 4, : picture.shape[1] // 4]
    np.testing.assert_allclose(quarter, means, atol=1)


def test_warping_agrees_with_scipy(rng):
    picture = rng.integers(256, size=(*rng.integers(1, 40, 2), 3), dtype=np.uint8)
    matrix = rng.normal(0, [1, 1, 10], (2, 3))
    expected, beyond = looked_up(picture, matrix, 24)
    extended, black = (warp(picture, tuple(matrix.ravel()), 24, 24, way) for way in (True, False))
    np.testing.assert_allclose(extended, expected, atol=1.6)
    assert (black[beyond > 0.01] == 0).all()
    assert (black == extended)[beyond < -0.01].all()


def test_every_level_shows_a_place_where_the_picture_does(rng):
    picture, step = smooth_picture(rng, 301, 403, 25), rng.uniform(1, 9)
    matrix, pyramid = np.array([[step, 0, 20], [0, step, 10]]), Pyramid.of(picture)
    expected, _ = looked_up(picture, matrix, 30)
    box = (np.outer([-0.5, 29.5], [step, step]) + matrix[:, 2]).ravel()
    assert abs(pyramid.warp(matrix, 30, 30, extend=True) - expected).mean() < 1
    assert abs(pyramid.resample(box, 30, 30).transpose(1, 2, 0) - expected).mean() < 1


@pytest.mark.parametrize("pixels", ["yuv420p", "yuvj420p", "yuv422p", "yuv444p"])
@pytest.mark.parametrize("display", [Display(), Display(1.5), Display(1, True, True)])
def test_a_frame_halved_in_its_planes_is_its_picture_halved(rng, pixels, display):
    stored = av.VideoFrame.from_ndarray(smooth_picture(rng, 120, 200, 12)).reformat(format=pixels)
    whole, half = (make() for make in Frame.of(stored, 0, 0.0, display).makers())
    assert abs(Pyramid.of(whole).level(1) - half.astype(int)).mean() < 2.5
