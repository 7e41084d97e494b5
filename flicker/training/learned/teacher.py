"""The teacher: MODEC on a ResNet-18 that was pretrained on ImageNet.

It is too slow for films, but it learns from the labels in a tenth of the small network's steps.
"""

from __future__ import annotations

import re

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.functional import interpolate, max_pool2d

from flicker.errors import FlickerError, reason
from flicker.features.warping import INSIDE
from flicker.training.learned.network import HEAD_CHANNELS, read_head
from flicker.training.networks.layers import Residual, layer

_REPOSITORY = "timm/resnet18.a1_in1k"
#: Patterns of the published names, and the names here.
_NAMES = (
    (r"^conv1", "stem.0"),
    (r"^bn1", "stem.1"),
    (r"conv(\d)", lambda found: f"branch.{int(found[1]) - 1}.0"),
    (r"bn(\d)", lambda found: f"branch.{int(found[1]) - 1}.1"),
)
#: ImageNet's pixels, in grey levels.
_MEAN, _SPREAD = 114, 58


class _Halving(nn.Module):
    """A residual block that halves the resolution and doubles the channels."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        wide = 2 * channels
        self.branch = nn.Sequential(layer(channels, wide, stride=2), layer(wide, wide)[:2])
        self.downsample = layer(channels, wide, 1, 2)[:2]

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.downsample(x) + self.branch(x))


class TeacherNetwork(nn.Module):
    """Takes and gives what `ChannelNetwork` does without its verifier."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = layer(3, 64, 7, 2)
        self.layer1 = nn.Sequential(Residual(64), Residual(64))
        self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Halving(channels), Residual(2 * channels)) for channels in (64, 128, 256)
        )
        self.load_state_dict(_published())
        self.from32, self.from16 = layer(512, 256, 1), layer(256, 128)
        self.from8, self.up4 = nn.Sequential(layer(128, 128), layer(128, 64, 1)), layer(64, 48)
        self.head = nn.Conv2d(48, HEAD_CHANNELS, 1)

    def forward(self, pictures: Tensor) -> tuple[Tensor, Tensor]:
        centred = (pictures[:, :3] - pictures[:, 3:] * (_MEAN / INSIDE)) / _SPREAD
        at4 = self.layer1(max_pool2d(self.stem(centred), 3, 2, 1))
        at8 = self.layer2(at4)
        at16 = self.layer3(at8)
        at16 = at16 + interpolate(self.from32(self.layer4(at16)), scale_factor=2.0)
        at8 = at8 + interpolate(self.from16(at16), scale_factor=2.0)
        return read_head(self.head, self.up4(at4 + interpolate(self.from8(at8), scale_factor=2.0)))


def _published() -> dict[str, Tensor]:
    """The pretrained weights, less the classifier's."""
    try:
        weights = load_file(hf_hub_download(_REPOSITORY, "model.safetensors"))
    except Exception as error:  # the hub's errors have the bases of whatever it downloads with
        raise FlickerError(f"{_REPOSITORY}: can't get the teacher ({reason(error)})") from error
    for pattern, name in _NAMES:
        weights = {re.sub(pattern, name, key): value for key, value in weights.items()}
    return {key: value for key, value in weights.items() if not key.startswith("fc.")}
