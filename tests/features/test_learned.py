"""What a model file states of its features is checked before it reaches a kernel."""

import numpy as np
import pytest

import flicker
from flicker.estimation.model_file import load_model, model_path
from flicker.features.learned import fine_maps


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("grid/cells", np.inf),
        ("grid/torso_cells", 1e9),
        ("grid/torso_row", -1e9),
        ("min_doubt", np.nan),
        ("network/architecture", "other"),
    ],
)
def test_a_value_out_of_range_is_refused(name, value):
    with np.load(model_path("default")) as arrays:
        np.savez("bad.npz", **{**arrays, name: value})
    with pytest.raises(flicker.FlickerError, match="the model is damaged"):
        load_model("bad.npz")


@pytest.mark.parametrize("shape", [(32, 2, 24), (32, 24)])
def test_fine_maps_must_be_square(shape):
    with pytest.raises(ValueError, match="fine maps"):
        fine_maps(np.zeros(shape, np.float32))
