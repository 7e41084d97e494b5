"""Static quantisation of a network to 8 bits, which about halves its time."""

from __future__ import annotations

import logging
import tempfile
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import onnx
from onnxruntime import quantization

from flicker.poses import Array
from flicker.training.networks.layers import GREY_LEVEL
from flicker.training.networks.streamlining import streamline

_EXAMPLES = 200


class _Examples:
    def __init__(self, draw: Callable[[np.random.Generator], Array]) -> None:
        rng = np.random.default_rng(0)
        self._pictures = (draw(rng).transpose(2, 0, 1)[None] for _ in range(_EXAMPLES))

    def get_next(self) -> dict[str, Array] | None:
        picture = next(self._pictures, None)
        return None if picture is None else {"picture": np.ascontiguousarray(picture, np.float32)}


def quantise(file: bytes, draw: Callable[[np.random.Generator], Array]) -> bytes:
    """Quantise an ONNX file. The result takes bytes and outputs floats.

    Weights get 7 bits, because sums of 8-bit products overflow on CPUs without VNNI.

    Args:
        draw: Gives a typical input, height x width x channels.
    """
    model = onnx.load_from_string(file)
    names = [node.name for node in model.graph.node]
    last = max(n for n, node in enumerate(model.graph.node) if node.op_type == "Conv")
    # Fix the input's scale at one grey level, whatever the examples' range, so that pixel bytes can
    # be fed in directly.
    scaled = next(node.output[0] for node in model.graph.node if "picture" in node.input)
    byte = {"scale": np.array(GREY_LEVEL, np.float32), "zero_point": np.array(0, np.uint8)}
    with tempfile.TemporaryDirectory() as folder, redirect_stdout(None):
        logging.disable(logging.WARNING)  # onnxruntime's advice is of no use to flicker's users
        try:
            quantization.quantize_static(
                model,
                Path(folder) / "small.onnx",
                _Examples(draw),
                op_types_to_quantize=["Conv", "Add", "Relu", "Resize"],
                nodes_to_exclude=names[last:],
                calibrate_method=quantization.CalibrationMethod.Percentile,
                extra_options={"CalibPercentile": 99.995, "TensorQuantOverrides": {scaled: [byte]}},
                per_channel=True,
                reduce_range=True,
                activation_type=quantization.QuantType.QUInt8,
            )
        finally:
            logging.disable(logging.NOTSET)
        return streamline((Path(folder) / "small.onnx").read_bytes())
