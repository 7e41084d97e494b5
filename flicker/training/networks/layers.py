"""The layers of the two small convolutional networks, and their export to ONNX.

The convolutions are dense: at this size a CPU runs them faster than depthwise ones.
"""

from __future__ import annotations

import io
import warnings
from typing import Any, cast

import torch
from torch import Tensor, nn

OPSET = 17
#: The factor by which the networks scale their input pixels.
GREY_LEVEL = 1 / 64


def layer(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> nn.Sequential:
    """Convolution, batch normalisation and ReLU."""
    convolution = nn.Conv2d(inputs, outputs, size, stride, (size - stride + 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    """A residual block of two convolutions."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(layer(channels, channels), layer(channels, channels)[:2])

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.branch(x))


def normalised_layers(network: nn.Module) -> list[tuple[str, nn.Conv2d, nn.BatchNorm2d]]:
    """The name, the convolution and the batch normalisation of each `layer` that has one."""
    return [
        (name, cast(nn.Conv2d, module[0]), module[1])
        for name, module in network.named_modules()
        if isinstance(module, nn.Sequential) and isinstance(module[1], nn.BatchNorm2d)
    ]


def fold(network: nn.Module) -> None:
    """Merge every batch normalisation into the convolution before it."""
    for name, convolution, normalisation in normalised_layers(network.eval()):
        network.set_submodule(f"{name}.0", nn.utils.fuse_conv_bn_eval(convolution, normalisation))
        network.set_submodule(f"{name}.1", nn.Identity())


def to_onnx(network: nn.Module, example: Tensor, **options: Any) -> bytes:
    """The network as an ONNX file."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but needs no extras
        torch.onnx.export(
            network.cpu().eval(),
            (example,),
            buffer,  # type: ignore[arg-type]
            input_names=["picture"],
            opset_version=OPSET,
            dynamo=False,
            **options,
        )
    return buffer.getvalue()
