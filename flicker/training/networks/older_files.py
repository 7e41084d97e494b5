"""Recovering float weights from files that kept none by name.

Pose models of versions 1 and 2 and detectors of version 1 have only an exported graph. PyTorch
named its nodes after their modules.
"""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import onnx
import torch
from torch import Tensor

from flicker.poses import Array


def weights_by_node_names(file: bytes) -> dict[str, Tensor]:
    """An ONNX file's weights and biases, in floats, under the names that their modules had."""
    graph = onnx.load_from_string(file).graph
    arrays = {entry.name: onnx.numpy_helper.to_array(entry) for entry in graph.initializer}
    makers = {node.output[0]: node for node in graph.node}

    def value(name: str) -> Array:
        if name in arrays:
            return arrays[name].astype(np.float32)
        inputs = [value(name) for name in makers[name].input]
        if makers[name].op_type == "DequantizeLinear":
            return np.asarray((inputs[0].T * inputs[1]).T)
        return inputs[0]  # equal weights are stored once, behind an Identity

    return {
        f"{_module_name(node.name)}.{kind}": torch.tensor(value(name))
        for node in graph.node
        if node.op_type in ("Conv", "Gemm")
        for kind, name in zip(("weight", "bias"), node.input[1:], strict=True)
    }


def _module_name(node: str) -> str:
    """`down8.2.branch.0.0` for `/network/down8/down8.2/branch/branch.0/branch.0.0/Conv`."""
    parts = node.split("/")[2:]
    return ".".join(a for a, b in pairwise(parts) if not b.startswith(f"{a}."))
