"""The network that makes the learned channels."""

from __future__ import annotations

import copy
from collections.abc import Callable, Mapping

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate, pixel_shuffle

from flicker.features.learned import VERIFYING_UNET, ChannelNetwork, VerifyingNetwork
from flicker.features.network import Network
from flicker.features.verdict import VERDICT_SIZE
from flicker.poses import Array
from flicker.training.networks.layers import GREY_LEVEL, Residual, fold, layer, to_onnx
from flicker.training.networks.quantising import quantise
from flicker.training.networks.streamlining import split

#: The number of MODEC's channels for each side, and of fine heat maps (shoulder, elbow and wrist).
CHANNELS, FINE_CHANNELS = 16, 3
HEAD_CHANNELS = 2 * (CHANNELS + 4 * FINE_CHANNELS)
#: The number of skip connections from the encoder to the decoder.
_LEVELS = 4


class VerifierHead(nn.Module):
    """From the network's coarsest features, 4 x 4, to the `Verdict` on the whole crop."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.narrow = layer(channels, 64, 1)
        self.hidden, self.out = nn.Linear(64 * 16, 128), nn.Linear(128, VERDICT_SIZE)
        nn.init.zeros_(self.out.weight)

    def forward(self, features: Tensor) -> Tensor:
        hidden = torch.relu(self.hidden(self.narrow(features).flatten(1) / 4))
        with torch.autocast(features.device.type, enabled=False):
            verdict: Tensor = self.out(hidden.float())
        return verdict


class UNet(nn.Module):
    """A U-Net from RGB and a mask to each side's maps at strides 4 and 2.

    With `verifies`, its third output is the verifier's.
    """

    def __init__(self, verifies: bool = True) -> None:
        super().__init__()
        self.down4 = nn.Sequential(layer(4, 32, 6, 4), layer(32, 32))
        self.down8 = nn.Sequential(layer(32, 64, stride=2), Residual(64), Residual(64))
        self.down16 = nn.Sequential(layer(64, 128, stride=2), Residual(128), Residual(128))
        self.down32 = nn.Sequential(layer(128, 160, stride=2), Residual(160))
        self.verifier = VerifierHead(160) if verifies else None
        self.from32, self.up16 = layer(160, 128, 1), layer(128, 128)
        self.from16, self.up8 = layer(128, 64, 1), Residual(64)
        self.from8, self.up4 = layer(64, 32, 1), layer(32, 48)
        self.head = nn.Conv2d(48, HEAD_CHANNELS, 1)

    def forward(self, pictures: Tensor) -> tuple[Tensor, ...]:
        at4 = self.down4(pictures * GREY_LEVEL)
        at8 = self.down8(at4)
        at16 = self.down16(at8)
        at32 = self.down32(at16)
        verdict = [self.verifier(at32)] if self.verifier else []
        at16 = self.up16(at16 + interpolate(self.from32(at32), scale_factor=2.0))
        at8 = self.up8(at8 + interpolate(self.from16(at16), scale_factor=2.0))
        at4 = self.up4(at4 + interpolate(self.from8(at8), scale_factor=2.0))
        return *read_head(self.head, at4), *verdict


def read_head(head: nn.Module, features: Tensor) -> tuple[Tensor, Tensor]:
    """The outputs `maps` and `fine`, as `features/learned.py` describes them."""
    with torch.autocast(features.device.type, enabled=False):
        maps = head(features.float()).permute(0, 2, 3, 1)
    left, right, fine = maps.split([CHANNELS, CHANNELS, HEAD_CHANNELS - 2 * CHANNELS], 3)
    return torch.stack([left, right.flip(2)], dim=1), fine


def unpacked(fine: Tensor) -> Tensor:
    """The fine logits as B x 2 x channels x rows x columns, the right side's mirrored."""
    left, right = pixel_shuffle(fine.permute(0, 3, 1, 2), 2).chunk(2, dim=1)
    return torch.stack([left, right.flip(-1)], dim=1)


def export(network: UNet, side: int) -> tuple[bytes, dict[str, Array]]:
    """An ONNX file in floats for crops of `side` pixels, and the weights by name.

    Batch normalisation is folded in, and the weights are rounded to half precision.
    """
    network = copy.deepcopy(network)
    fold(network)
    weights = {name: tensor.numpy() for name, tensor in network.half().state_dict().items()}
    return to_onnx(network.float(), torch.zeros(1, 4, side, side)), weights


def deployed(
    file: bytes, verifies: bool, draw: Callable[[np.random.Generator], Array]
) -> ChannelNetwork | VerifyingNetwork:
    """Quantise an exported network to 8 bits for inference. `draw` returns a calibration input."""

    def stored(graph: bytes, *outputs: str) -> Network:
        return Network(np.frombuffer(graph, np.uint8), outputs)

    file = quantise(file, draw)
    if not verifies:
        return ChannelNetwork("unet-2", stored(file, "maps", "fine"))
    encoder, decoder = split(file)
    skips = (f"skip{number}" for number in range(_LEVELS))
    return VerifyingNetwork(
        VERIFYING_UNET, stored(encoder, "verdict", *skips), stored(decoder, "maps", "fine")
    )


def imported(weights: Mapping[str, Tensor]) -> UNet:
    """The network with the weights of `export`. Its batch normalisation stays folded."""
    network = UNet(verifies="verifier.out.bias" in weights)
    fold(network)
    network.load_state_dict(weights)
    return network
