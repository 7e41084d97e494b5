import numpy as np
import pytest

from flicker.jit import kernel
from flicker.jit.lanes import greatest, larger, load, repeated, square, store, total
from flicker.modec.densities import exponentials


def everything(values, out, width):
    rows, sums = square(width), repeated(0.5, width)
    for y in range(len(width)):
        store(rows, (y, 0), load(values, (1, y, y), width) * 2 - values[0, y, 0])
    for y in range(len(width)):
        sums += larger(load(rows, (y, 0), width), -1) / (larger(sums, sums * sums) + 1)
    store(out, (3,), sums)
    return total(sums), greatest(load(rows, (0, 0), width))


def exponentiate(scores, width):
    store(scores, (0,), exponentials(load(scores, (0,), width)))


@pytest.mark.parametrize("width", [1, 5, 16, 33])
def test_compiled_lanes_do_what_numpy_does(rng, width):
    values = rng.normal(size=(2, width, 2 * width)).astype(np.float32)
    expected, found = np.zeros((2, width + 6), np.float32)
    answers = kernel(everything)(values, found, (0,) * width)
    np.testing.assert_allclose(answers, everything(values, expected, (0,) * width), 1e-4, 1e-4)
    np.testing.assert_allclose(found, expected, 1e-4, 1e-4)


def test_lanes_are_only_loaded_from_float32():
    with pytest.raises(Exception, match="No implementation"):
        kernel(exponentiate)(np.zeros(4), (0,) * 4)


def test_exponentials_are_nearly_exact_down_to_their_floor():
    scores = np.linspace(-40, 0, 32, dtype=np.float32)
    expected = np.exp(np.maximum(scores, -30))
    kernel(exponentiate)(scores, (0,) * 32)
    np.testing.assert_allclose(scores, expected, rtol=2e-3)
    np.testing.assert_allclose(scores[-8:], expected[-8:], rtol=2e-5)
