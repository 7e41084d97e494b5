"""Restoring batch normalisation in an exported network, to train it at a high rate."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn

from flicker.poses import Array
from flicker.training.networks.layers import normalised_layers

#: Filters are rescaled to this RMS, about where weight decay settles, so that the usual learning
#: rate suits them.
_FILTER_RMS = 0.05
_EXAMPLES = 64


def unfold(
    network: nn.Module, weights: dict[str, Tensor], draw: Callable[[np.random.Generator], Array]
) -> None:
    """Load folded weights into a network with batch normalisation, without changing its outputs.

    Layers that `weights` lacks stay as they are.

    Args:
        draw: Gives a typical input, height x width x channels, for the normalisations' statistics.
    """
    weights, hooks = dict(weights), []
    for name, convolution, normalisation in normalised_layers(network):
        if (bias := weights.pop(f"{name}.0.bias", None)) is None:
            continue
        filters = weights.pop(f"{name}.0.weight")
        gain = _FILTER_RMS / filters.square().mean((1, 2, 3)).sqrt().clamp(min=1e-5)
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
