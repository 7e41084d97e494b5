"""Going on from an exported network, whose batch normalisations are folded into its filters."""

from __future__ import annotations

from collections.abc import Callable
from itertools import pairwise

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from flicker.poses import Array
from flicker.training.networks.layers import normalised_layers

#: About the size at which weight decay holds filters, so that the usual rate suits them.
_FILTER_SIZE = 0.05
_EXAMPLES = 64


def convolutions(file: bytes) -> dict[str, Tensor]:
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


def unfold(
    network: nn.Module, weights: dict[str, Tensor], draw: Callable[[np.random.Generator], Array]
) -> None:
    """Load folded weights into a network with batch normalisation, keeping what they compute.

    Layers that `weights` lacks stay as they are.

    Args:
        draw: Gives a typical input, height x width x channels, for the normalisations' statistics.
    """
    weights, hooks = dict(weights), []
    for name, convolution, normalisation in normalised_layers(network):
        if (bias := weights.pop(f"{name}.0.bias", None)) is None:
            continue
        filters = weights.pop(f"{name}.0.weight")
        gain = _FILTER_SIZE / filters.square().mean((1, 2, 3)).sqrt().clamp(min=1e-5)
        convolution.weight.data = filters * gain[:, None, None, None]

        def measure(
            layer: nn.BatchNorm2d, inputs: tuple[Tensor], gain: Tensor = gain, bias: Tensor = bias
        ) -> None:
            variance, mean = torch.var_mean(inputs[0], (0, 2, 3))
            layer.running_mean, layer.running_var = mean, variance
            layer.weight.data = (variance + layer.eps).sqrt() / gain
            layer.bias.data = mean / gain + bias

        hooks.append(normalisation.register_forward_pre_hook(measure))
    network.load_state_dict(weights, strict=False)
    rng = np.random.default_rng(0)
    pictures = torch.tensor(np.stack([draw(rng) for _ in range(_EXAMPLES)]))
    with torch.no_grad():
        network.eval()(pictures.permute(0, 3, 1, 2).float())
    for hook in hooks:
        hook.remove()
