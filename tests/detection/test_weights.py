import numpy as np
import onnx
import pytest

import flicker
from flicker.detection.builtin import TorsoDetector, merge_votes
from flicker.detection.weights import SHIPPED_DETECTOR
from flicker.features.network import Session


@pytest.mark.parametrize("threshold", [None, "high", "nan", "0", "1.5"])
def test_a_file_without_a_valid_threshold_is_refused(tmp_path, threshold):
    model = onnx.load(SHIPPED_DETECTOR)
    stated = {"format": "flicker-detector", "format_version": "2", "threshold": threshold}
    onnx.helper.set_model_props(model, {key: value for key, value in stated.items() if value})
    onnx.save(model, tmp_path / "bad.onnx")
    with pytest.raises(flicker.FlickerError, match=r"bad\.onnx: the detector is damaged"):
        TorsoDetector(tmp_path / "bad.onnx")


@pytest.mark.parametrize("shape", [(5, 8, 8), (6, 8)])
def test_an_output_of_another_shape_never_reaches_the_kernel(monkeypatch, shape):
    monkeypatch.setattr(Session, "__call__", lambda *_: [np.zeros(shape, np.float32)])
    with pytest.raises(flicker.FlickerError, match="the detector is damaged"):
        TorsoDetector().detect(np.zeros((64, 64, 3), np.uint8))


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_vote_that_is_not_finite_is_dropped(value):
    votes = np.array([[value, value, value, value, 0.9], [50, 20, 50, 80, 0.7]])
    np.testing.assert_allclose(merge_votes(votes, 0.5), votes[1:])
