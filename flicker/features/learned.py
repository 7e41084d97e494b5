"""Channel maps from one pass of a small convolutional network over a person's crop.

The network has two outputs. `maps` holds each side's channels, 2 x cells x cells x channels. `fine`
holds the logits of the shoulder, the elbow and the wrist at twice that resolution, in the layout
before a pixel shuffle: cells x cells x (2 sides x 3 joints x 2 x 2).
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from flicker.features.appearance import appearance
from flicker.features.crop import Crop, Grid
from flicker.features.network import Network
from flicker.features.pyramid import Pyramid
from flicker.features.verdict import Verdict
from flicker.features.warping import mirrored
from flicker.jit import kernel
from flicker.poses import Array

#: The side of a cell in the network's input, in pixels.
CELL = 4
#: The only architecture of a `VerifyingNetwork`.
VERIFYING_UNET = "verifying-unet"


class ChannelPatch(NamedTuple):
    """The channels of a crop. Side 0 is the person's left; side 1, mirrored, is their right.

    Attributes:
        pixels: The network's input.
        sides: 2 x cells x cells x channels.
        fine: 2 x (2 * cells) x (2 * cells) x 3, the joints' heat maps, from 0 to 1.
    """

    crop: Crop
    pixels: Array
    sides: Array
    fine: Array

    def appearance(self, grid: Grid) -> Array:
        """The person's colours."""
        return appearance(self.pixels, grid, CELL)


@dataclass(frozen=True, eq=False)
class ChannelNetwork:
    """A network that outputs channels only, without a verifier.

    Attributes:
        architecture: A key of `_FINE_MAPS`.
    """

    architecture: str
    network: Network

    def __post_init__(self) -> None:
        if self.architecture not in _FINE_MAPS:
            raise ValueError(f"the architecture {self.architecture!r} is unknown")

    def cut(self, picture: Pyramid, crop: Crop) -> ChannelPatch:
        """The channels of a picture under a crop."""
        side = crop.cells * CELL
        pixels = picture.warp(crop.to_source(CELL), side, side, picture.edges)
        sharper = crop.planes(picture, CELL).transpose(1, 2, 0)  # as in these networks' training
        pixels[..., :3] = sharper.round() * (pixels[..., 3:] > 0)
        outputs = self.network(pixels)
        fine = _FINE_MAPS[self.architecture](outputs["fine"])
        return ChannelPatch(crop, pixels, outputs["maps"], fine)


@dataclass(frozen=True, eq=False)
class VerifyingNetwork:
    """A network split into an encoder and a decoder, so that a rejected crop skips the decoder.

    Attributes:
        architecture: The name of the layers that it was trained with.
        encoder: Outputs the `verdict`, followed by the decoder's inputs.
        decoder: Outputs `maps` and `fine`.
    """

    architecture: str
    encoder: Network
    decoder: Network

    def __post_init__(self) -> None:
        if self.architecture != VERIFYING_UNET:
            raise ValueError(f"the architecture {self.architecture!r} is unknown")

    def cut(self, picture: Pyramid, crop: Crop) -> VerifiedPatch:
        """Run the encoder on a crop of a picture. The channels are decoded on first use."""
        side = crop.cells * CELL
        pixels = picture.warp(crop.to_source(CELL), side, side, picture.shown)
        return VerifiedPatch(crop, ForwardPass(self, pixels))


class ForwardPass:
    """One pass of a `VerifyingNetwork` over a crop's pixels. The decoder runs only on demand."""

    def __init__(self, network: VerifyingNetwork, pixels: Array) -> None:
        self.pixels, self._network = pixels, network
        self._encoded = network.encoder(pixels)
        self.verdict = Verdict.of(self._encoded.pop("verdict"))

    @cached_property
    def _decoded(self) -> dict[str, Array]:
        return self._network.decoder(*self._encoded.values())

    def sides(self) -> Array:
        """As `ChannelPatch.sides`."""
        return self._decoded["maps"]

    def fine(self) -> Array:
        """As `ChannelPatch.fine`."""
        return fine_maps(self._decoded["fine"])

    def mirrored(self) -> ForwardPass:
        """Another pass, over the mirror image."""
        return ForwardPass(self._network, mirrored(self.pixels))


@dataclass(frozen=True, eq=False)
class VerifiedPatch:
    """A crop with the verifier's verdict, and with the maps of a `ChannelPatch`.

    With a `mirror` pass, the maps are the mean of the two passes (flip augmentation). Mirroring
    turns a right arm into a left one, so each side is averaged with the mirrored pass's other side.
    """

    crop: Crop
    first: ForwardPass
    mirror: ForwardPass | None = None

    @property
    def verdict(self) -> Verdict:
        """The verdict of the first pass."""
        return self.first.verdict

    @cached_property
    def sides(self) -> Array:
        """As `ChannelPatch.sides`."""
        return self._mean(ForwardPass.sides)

    @cached_property
    def fine(self) -> Array:
        """As `ChannelPatch.fine`."""
        return self._mean(ForwardPass.fine)

    def _mean(self, maps: Callable[[ForwardPass], Array]) -> Array:
        own = maps(self.first)
        return 0.5 * (own + maps(self.mirror)[::-1]) if self.mirror else own

    def with_mirror_image(self) -> VerifiedPatch:
        """The same crop, with a pass over its mirror image too."""
        return VerifiedPatch(self.crop, self.first, self.first.mirrored())

    def appearance(self, grid: Grid) -> Array:
        """The person's colours."""
        return appearance(self.first.pixels, grid, CELL)


def fine_maps(logits: Array) -> Array:
    """`ChannelPatch.fine` from the network's `fine` output: exp((logit - its map's peak) / 2)."""
    if logits.ndim != 3 or logits.shape[0] != logits.shape[1]:
        raise ValueError(f"the network's fine maps have the shape {logits.shape}")
    return np.exp(_unpacked(logits))


#: How each architecture's `fine` output becomes heat maps. `unet-1` outputs them directly.
_FINE_MAPS: dict[str, Callable[[Array], Array]] = {"unet-1": np.asarray, "unet-2": fine_maps}


@kernel
def _unpacked(logits: Array) -> Array:
    """Pixel-shuffle the fine logits, mirror the right side's, and give (logit - peak) / 2."""
    cells, channels = len(logits), logits.shape[2] // 8
    flat, peaks = logits.reshape(-1, 8 * channels), np.full(8 * channels, -np.inf, np.float32)
    for cell in range(len(flat)):
        for i in range(len(peaks)):
            peaks[i] = max(peaks[i], flat[cell, i])
    fine = np.empty((2, 2 * cells, 2 * cells, channels), np.float32)
    for i in range(len(peaks)):
        side, channel, first = i // (4 * channels), i // 4 % channels, i - i % 4
        peak = max(peaks[first], peaks[first + 1], peaks[first + 2], peaks[first + 3])
        for row in range(cells):
            line = fine[side, 2 * row + i // 2 % 2, :: 1 - 2 * side]
            for column in range(cells):
                line[np.uintp(2 * column + i % 2), channel] = (logits[row, column, i] - peak) / 2
    return fine
