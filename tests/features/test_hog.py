import numpy as np
import pytest

from flicker.features import hog
from flicker.pictures import read_picture
from tests.support.models import floats


def hog_of(picture, cell=8):
    return hog.hog(hog.gradients(floats(picture.transpose(2, 0, 1))), cell)


def test_matches_the_authors_code(data):
    ours = hog_of(read_picture(data / "reference" / "hog_input.png"))
    expected = np.load(data / "reference" / "hog_cell8.npy")
    np.testing.assert_allclose(ours[..., : hog.SPARE], expected, atol=1e-4, rtol=0)


def test_gradients_are_the_strongest_colours_nearest_direction(rng):
    planes = floats(rng.uniform(0, 255, (3, 12, 21)))
    found = hog.gradients(planes)
    for y, x in np.ndindex(10, 19):
        dx = planes[:, y + 1, x + 2] - planes[:, y + 1, x]
        dy = planes[:, y + 2, x + 1] - planes[:, y, x + 1]
        c = np.hypot(dx, dy).argmax()
        assert found.magnitude[y + 1, x + 1] == pytest.approx(np.hypot(dx[c], dy[c]), rel=1e-5)
        assert found.orientation[y + 1, x + 1] == round(np.arctan2(dy[c], dx[c]) * 9 / np.pi) % 18


@pytest.mark.parametrize("cell", [4, 8])
def test_histograms_share_pixels_bilinearly(rng, cell):
    magnitude = floats(rng.random((24, 32)))
    bins = rng.integers(6, size=magnitude.shape).astype(np.uint8)

    def shares(size):
        places = (np.arange(size) + 0.5) / cell - 0.5
        return np.maximum(1 - abs(places - np.arange(size // cell)[:, None]), 0)

    votes = magnitude[..., None] * np.eye(6)[bins]
    expected = np.einsum("ry,cx,yxb->rcb", shares(24), shares(32), votes)
    np.testing.assert_allclose(hog.histograms(magnitude, bins, cell, 6), expected, atol=1e-4)


def test_mirroring_the_maps_is_mirroring_the_picture(rng):
    picture = rng.uniform(0, 255, (48, 56, 3))
    np.testing.assert_allclose(hog.mirror(hog_of(picture)), hog_of(picture[:, ::-1]), atol=1e-4)


def test_contrast_does_not_matter(rng):
    picture = rng.uniform(0, 255, (40, 40, 3))
    np.testing.assert_allclose(hog_of(picture / 4 + 20), hog_of(picture), atol=1e-4)
