import numpy as np

from flicker.features.pyramid import Pyramid


def edges(picture):
    return Pyramid.of(picture).shown


def test_noisy_bars_are_found_on_every_side(rng):
    picture = rng.integers(19, size=(90, 120, 3), dtype=np.uint8)
    left, top, right, bottom = rng.integers(30, size=4) + np.array([0, 0, 91, 61])
    picture[top:bottom, left:right] = rng.integers(256, size=(bottom - top, right - left, 3))
    picture[40:45] = 0  # a dark band inside is no bar
    assert (edges(picture) + 0.5).tolist() == [[left, top], [right, bottom]]


def test_nothing_shows_of_a_black_picture():
    first, last = edges(np.zeros((9, 9, 3), np.uint8))
    assert (first == last).all()


def test_a_very_dark_picture_has_only_its_true_bars(rng):
    picture = rng.integers(4, 18, size=(90, 120, 3), dtype=np.uint8)
    picture[40:50, 30:90] = 255  # a subtitle
    assert (edges(picture) + 0.5).tolist() == [[0, 0], [120, 90]]
    picture[:12] = picture[-12:] = 0
    assert (edges(picture) + 0.5).tolist() == [[0, 12], [120, 78]]


def test_a_black_backdrop_is_no_bar():
    y, x = np.mgrid[:400, :600]
    lit = (abs(x - 300) + abs(y - 200) < 150)[..., None].repeat(3, 2) * np.uint8(200)
    assert (edges(lit) + 0.5).tolist() == [[0, 0], [600, 400]]


def test_a_large_picture_keeps_its_own_edges_and_nearly_its_bars(rng):
    picture = rng.integers(256, size=(1083, 1923, 3), dtype=np.uint8)
    picture[:139] = 0
    (left, top), far = edges(picture) + 0.5
    assert (left, *far) == (0, 1923, 1083)
    assert abs(top - 139) < 4
