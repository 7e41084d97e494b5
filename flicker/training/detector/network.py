"""The torso detector's network, and its export to ONNX."""

from __future__ import annotations

import copy

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from flicker.poses import Array
from flicker.training.networks.layers import GREY_LEVEL, Residual, fold, layer, to_onnx
from flicker.training.networks.older_files import weights_by_node_names

#: The output channels: the neck's logit, the torso as in `grid.encode`, and then auxiliary maps for
#: training only: five kinds of joint, and a mask of the person boxes.
NECK, TORSO, JOINTS, PERSON = 0, slice(1, 6), slice(6, 11), 11
#: The prefix of the float weights that a detector's file keeps only for fine-tuning.
FLOATS = "floats/"


class TorsoNetwork(nn.Module):
    """A U-Net from RGB (0 to 255, sides multiples of 32) to maps at stride 8."""

    def __init__(self) -> None:
        super().__init__()
        self.down8 = nn.Sequential(layer(3, 32, 6, 4), layer(32, 48, stride=2), Residual(48))
        self.down16 = nn.Sequential(layer(48, 80, stride=2), Residual(80), Residual(80))
        self.down32 = nn.Sequential(layer(80, 112, stride=2), Residual(112), Residual(112))
        self.from32, self.up16 = layer(112, 80, 1), layer(80, 80)
        self.from16, self.up8 = layer(80, 48, 1), layer(48, 48)
        self.head = nn.Conv2d(48, PERSON + 1, 1)
        with torch.no_grad():
            self.head.weight.mul_(0.1)
            assert self.head.bias is not None
            self.head.bias.fill_(-4.0)
            self.head.bias[TORSO] = torch.tensor([0.0, 0.5, 0.0, 0.0, -1.0])
            self.head.bias[PERSON] = 0.0

    def forward(self, pictures: Tensor) -> Tensor:
        at8 = self.down8(pictures * GREY_LEVEL)
        at16 = self.down16(at8)
        at32 = self.down32(at16)
        at16 = self.up16(at16 + functional.interpolate(self.from32(at32), scale_factor=2.0))
        at8 = self.up8(at8 + functional.interpolate(self.from16(at16), scale_factor=2.0))
        with torch.autocast(pictures.device.type, enabled=False):
            maps: Tensor = self.head(at8.float())
        return maps


class _Deployed(nn.Module):
    def __init__(self, network: TorsoNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, pictures: Tensor) -> Tensor:
        maps: Tensor = self.network(pictures)[:, : TORSO.stop]
        return maps


def export(network: TorsoNetwork) -> tuple[bytes, dict[str, Array]]:
    """An ONNX file for pictures of any size, without the training maps; and all the weights."""
    network = copy.deepcopy(network)
    fold(network)
    axes = {"picture": {2: "height", 3: "width"}, "maps": {2: "rows", 3: "columns"}}
    example = torch.zeros(1, 3, 64, 64)
    file = to_onnx(_Deployed(network), example, output_names=["maps"], dynamic_axes=axes)
    return file, {name: tensor.half().numpy() for name, tensor in network.state_dict().items()}


def stored_weights(file: bytes) -> dict[str, Tensor]:
    """A detector file's float weights, with batch normalisation folded in.

    Version 1 has no float weights and predicts no direction. Its 8-bit weights are dequantised, and
    its head gets direction channels that predict upright for everyone.
    """
    floats = {
        entry.name.removeprefix(FLOATS): torch.tensor(onnx.numpy_helper.to_array(entry)).float()
        for entry in onnx.load_from_string(file).graph.initializer
        if entry.name.startswith(FLOATS)
    }
    if floats:
        return floats
    weights = weights_by_node_names(file)
    for name, fresh in TorsoNetwork().head.state_dict(prefix="head.").items():
        weights[name] = torch.cat(
            [weights[name][:4], fresh[4:6] * (fresh.ndim == 1), weights[name][4:]]
        )
    return weights
