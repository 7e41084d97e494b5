import numpy as np
import pytest
from PIL import Image
from scipy.ndimage import map_coordinates

from flicker.features import hog
from flicker.features.crop import Grid
from flicker.features.patch import HogPatch
from flicker.features.pyramid import Pyramid
from flicker.features.resample import resample
from flicker.poses import Torso, box_centre
from tests.support.films import scenery


def test_resampling_agrees_with_pillow(rng):
    picture = rng.integers(256, size=(90, 120, 3), dtype=np.uint8)
    box = np.append(rng.integers(15, 30, 2), rng.integers(45, 75, 2)).astype(float)
    size = rng.integers(8, 100, 2).tolist()
    expected = Image.fromarray(picture).resize(size, Image.Resampling.BILINEAR, tuple(box))
    ours = resample(picture, box - 0.5, *size).transpose(1, 2, 0)
    np.testing.assert_allclose(ours, np.asarray(expected), atol=1.01)


def test_the_border_continues_outside_the_picture(rng):
    picture, box = scenery(1, 30, 20), rng.uniform(-40, 0, 4) * [1, 1, -2, -2]
    padded = np.pad(picture, ((100, 100), (100, 100), (0, 0)), "edge")
    expected = resample(padded, box + 100, 24, 24)
    np.testing.assert_allclose(resample(picture, box, 24, 24), expected, atol=0.01)


@pytest.mark.parametrize("box", [(-1e6, -1e6, 1e6, 1e6), (5e5, 5e5, 1e6, 1e6), (0, 0, 1e-3, 1e-3)])
def test_wild_boxes_give_pixels(box):
    picture = np.full((1, 2, 3), 77, np.uint8)
    np.testing.assert_allclose(resample(picture, np.array(box, float), 8, 8), 77, rtol=1e-5)


def test_cells_and_pixels_convert_both_ways(rng):
    grid, torso = Grid(), np.array([10, 20, 50, 80]) * rng.uniform(0.2, 5)
    crop, points = grid.around(torso), rng.uniform(-100, 500, (6, 2))
    np.testing.assert_allclose(crop.to_pixels(crop.to_cells(points)), points)
    np.testing.assert_allclose(crop.to_cells(box_centre(torso)), grid.centre)
    assert np.ptp(crop.to_cells(torso.reshape(2, 2))[:, 1]) == pytest.approx(grid.torso_cells)


def test_a_spot_shows_in_the_cell_that_it_converts_to(rng):
    crop, cell = Grid().around(np.array([170, 150, 230, 240.0])), rng.integers(3, 29, 2)
    x, y = crop.to_pixels(cell).round().astype(int)
    picture = np.zeros((400, 400, 3), np.uint8)
    picture[y - 1 : y + 2, x - 1 : x + 2] = 255
    energy = HogPatch.cut(Pyramid.of(picture), crop).sides[0].sum(2)
    assert np.unravel_index(energy.argmax(), energy.shape)[::-1] == tuple(cell)


def test_cells_outside_the_picture_are_marked_and_blank():
    picture, crop = scenery(0), Grid().around(np.array([60, 70, 100, 130.0]))
    maps = HogPatch.cut(Pyramid.of(picture), crop).sides[0]
    pixels = crop.to_pixels(np.indices(maps.shape[:2])[::-1].transpose(1, 2, 0))
    outside = ((pixels < -0.5) | (pixels >= [159.5, 119.5])).any(2)
    np.testing.assert_array_equal(maps[..., hog.SPARE] > 0, outside)
    assert not maps[outside, : hog.SPARE].any()


def test_a_turned_crop_shows_what_its_cells_convert_to(rng):
    picture, torso = (
        scenery(0, 300, 300),
        Torso(150, 150, rng.uniform(30, 45), rng.uniform(0.5, 5.5)),
    )
    crop = Grid().around(torso, aspect=rng.uniform(0.9, 1.1))
    np.testing.assert_allclose(crop.to_cells(np.array(torso.along(0.5))), [15.5, 10.5], atol=1e-6)
    places = crop.to_pixels((np.indices((128, 128))[::-1].transpose(1, 2, 0) + 0.5) / 4 - 0.5)
    expected = map_coordinates(
        picture[..., 1].astype(float), places.transpose(2, 0, 1)[::-1], order=1
    )
    assert abs(crop.planes(Pyramid.of(picture), 4)[1] - expected).mean() < 0.1 * expected.std()
