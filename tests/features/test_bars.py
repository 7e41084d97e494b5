import numpy as np

from flicker.features.bars import between_bars


def test_noisy_bars_are_found_on_every_side(rng):
    picture = rng.integers(19, size=(90, 120, 3), dtype=np.uint8)
    left, top, right, bottom = rng.integers(30, size=4) + np.array([0, 0, 91, 61])
    picture[top:bottom, left:right] = rng.integers(256, size=(bottom - top, right - left, 3))
    picture[40:45] = 0  # a dark band inside is no bar
    assert (between_bars(picture) + 0.5).tolist() == [[left, top], [right, bottom]]


def test_nothing_shows_of_a_black_picture():
    first, last = between_bars(np.zeros((9, 9, 3), np.uint8))
    assert (first == last).all()
