"""Channel maps from one pass of a small network over a person's crop."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flicker.features.appearance import appearance
from flicker.features.crop import Crop, Grid
from flicker.features.network import Network
from flicker.features.pyramid import Pyramid
from flicker.features.warping import as_bytes, as_words
from flicker.jit import kernel
from flicker.poses import N_JOINTS, Array

#: The side of a cell in the network's input, in pixels.
CELL = 4
#: The verifier's outputs: the logit that a person is there; their torso's offset in torso heights,
#: the log height to frame them by and the upward vector; the logits that they face away, and that
#: each joint shows.
PERSON, TORSO, AWAY, SHOWS = 0, slice(1, 6), 6, slice(7, 7 + N_JOINTS)
VERDICT_SIZE = SHOWS.stop


class Look:
    """One pass of the network over the pixels of a `warp`. The decoder runs only when needed.

    Attributes:
        verdict: The verifier's outputs, if the network has one.
    """

    def __init__(self, channels: Channels, pixels: Array) -> None:
        self.pixels, self._channels, self._decoder = pixels, channels, channels.networks[1]
        self._maps = channels.networks[0](pixels)
        self.verdict = self._maps.pop(0 if self._decoder else 2) if channels.verifies else None

    def maps(self) -> list[Array]:
        """`LearnedPatch.sides`, and the logits of each cell's four fine cells.

        Those are cells x cells x (2 x channels x 2 x 2). A network of version 1 gives
        `LearnedPatch.fine` itself instead.
        """
        if self._decoder:
            self._maps, self._decoder = self._decoder(*self._maps), None
        return self._maps

    def fine(self) -> Array:
        """As `LearnedPatch.fine`."""
        logits = self.maps()[1]
        return np.exp(_unpacked(logits)) if logits.ndim == 3 else logits

    def in_a_mirror(self) -> Look:
        """Another pass, over the mirror image."""
        return Look(self._channels, as_bytes(as_words(self.pixels)[:, ::-1].copy()))


@dataclass(frozen=True, eq=False)
class LearnedPatch:
    """What the network makes of a crop. Side 0 is the person's left; side 1, mirrored, the right.

    With a `mirror` look, the maps are the mean of the two. In a mirror the right arm is a left one,
    so each side's maps lie just on the other side's.
    """

    crop: Crop
    look: Look
    mirror: Look | None = None

    @property
    def verdict(self) -> Array | None:
        """As `Look.verdict`."""
        return self.look.verdict

    @cached_property
    def sides(self) -> Array:
        """2 x cells x cells x channels."""
        return self._mean(lambda look: look.maps()[0])

    @cached_property
    def fine(self) -> Array:
        """2 x 2 cells x 2 cells x channels, squeezed into 0 to 1 for linear filters to read."""
        return self._mean(Look.fine)

    def _mean(self, maps: Callable[[Look], Array]) -> Array:
        own = maps(self.look)
        return 0.5 * (own + maps(self.mirror)[::-1]) if self.mirror else own

    def with_mirror_image(self) -> LearnedPatch:
        """The same crop, looked at in a mirror too."""
        return LearnedPatch(self.crop, self.look, self.look.in_a_mirror())

    def appearance(self, grid: Grid) -> Array:
        """The person's colours."""
        return appearance(self.look.pixels, grid, CELL)


@dataclass(frozen=True, eq=False)
class Channels:
    """The network, as the bytes of ONNX files.

    Attributes:
        onnx: In floats, to train on.
        quantised: In 8 bits, to run. With a `decoder` it stops at the verifier, which turns many
            crops down.
        decoder: The rest, from the outputs of `quantised` after the verifier's.
    """

    onnx: Array
    quantised: Array | None = None
    decoder: Array | None = None

    @cached_property
    def networks(self) -> tuple[Network, Network | None]:
        """The network and any decoder, ready to run."""
        first = Network((self.onnx if self.quantised is None else self.quantised).tobytes())
        return first, None if self.decoder is None else Network(self.decoder.tobytes())

    @cached_property
    def verifies(self) -> bool:
        """Whether the network says if a person is there."""
        return len(self.networks[0].outputs) > 2

    def cut(self, picture: Pyramid, crop: Crop) -> LearnedPatch:
        """The channels of a picture under a crop."""
        matrix, side = crop.to_source(CELL), crop.cells * CELL
        pixels = picture.warp(matrix, side, side, picture.shown if self.verifies else picture.edges)
        if not self.verifies:  # so that a model of version 1 answers as it always did
            sharper = crop.planes(picture, CELL).transpose(1, 2, 0)
            pixels[..., :3] = sharper.round() * (pixels[..., 3:] > 0)
        return LearnedPatch(crop, Look(self, pixels))


@kernel
def _unpacked(detail: Array) -> Array:
    """Each side's fine maps, as half of how far each logit is under its map's greatest."""
    cells, channels = len(detail), detail.shape[2] // 8
    flat, peaks = detail.reshape(-1, 8 * channels), np.full(8 * channels, -np.inf, np.float32)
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
                line[np.uintp(2 * column + i % 2), channel] = (detail[row, column, i] - peak) / 2
    return fine
