"""Channel maps from one pass of a small network over a person's crop."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flicker.features.appearance import appearance
from flicker.features.crop import Crop, Grid
from flicker.features.network import Network
from flicker.features.pyramid import Pyramid
from flicker.jit import kernel
from flicker.poses import N_JOINTS, Array

#: The side of a cell in the network's input, in pixels.
CELL = 4
#: The input's fourth plane inside the picture. Outside it and under its bars, all four are 0.
INSIDE = 128
#: The verifier's outputs: the logit that a person is there; their torso's offset in torso heights,
#: the log height to frame them by and the upward vector; the logits that they face away, and that
#: each joint shows.
PERSON, TORSO, AWAY, SHOWS = 0, slice(1, 6), 6, slice(7, 7 + N_JOINTS)
VERDICT_SIZE = SHOWS.stop


@dataclass(frozen=True, eq=False)
class LearnedPatch:
    """What the network makes of a crop. Side 0 is the person's left; side 1, mirrored, the right.

    Attributes:
        network, pixels: The network and its input.
        sides: 2 x cells x cells x channels.
        detail: cells x cells x (2 x channels x 2 x 2), the logits of each cell's four fine cells;
            or `fine` itself, as networks of version 1 give it.
        verdict: The verifier's outputs, if the network has one.
    """

    crop: Crop
    network: Network
    pixels: Array
    sides: Array
    detail: Array
    verdict: Array | None = None

    @cached_property
    def fine(self) -> Array:
        """2 x 2 cells x 2 cells x channels, squeezed into 0 to 1 for linear filters to read."""
        return np.exp(_unpacked(self.detail)) if self.detail.ndim == 3 else self.detail

    def appearance(self, grid: Grid) -> Array:
        """The person's colours."""
        return appearance(self.pixels, grid, CELL)


@dataclass(frozen=True, eq=False)
class Channels:
    """The network, as the bytes of ONNX files: in floats to train on, and in 8 bits to run."""

    onnx: Array
    quantised: Array | None = None

    @cached_property
    def network(self) -> Network:
        """The network, ready to run."""
        return Network((self.onnx if self.quantised is None else self.quantised).tobytes())

    def cut(self, picture: Pyramid, crop: Crop) -> LearnedPatch:
        """The channels of a picture under a crop."""
        matrix, side = crop.to_source(CELL), crop.cells * CELL
        if self.verifies:
            colours, shown = picture.warp(matrix, side, side, extend=True), picture.shown
        else:  # so that a model of version 1 answers as it always did
            colours = crop.planes(picture, CELL).transpose(1, 2, 0).copy()
            shown = np.array([(0, 0), picture.size[::-1]]) - 0.5
        pixels = _masked(colours, matrix, shown)
        return LearnedPatch(crop, self.network, pixels, *self.network(pixels))

    @property
    def verifies(self) -> bool:
        """Whether the network says if a person is there."""
        return self.network.outputs > 2


@kernel
def _masked(pixels: Array, to_source: Array, shown: Array) -> Array:
    """The network's four planes, from RGB pixels and the map to the picture that they are from."""
    side, left, top, right, bottom = len(pixels), shown[0, 0], shown[0, 1], shown[1, 0], shown[1, 1]
    planes, inside = np.empty((4, side, side), np.float32), np.empty(side, np.float32)
    for row in range(side):
        for column in range(side):
            x = to_source[0, 0] * column + to_source[0, 1] * row + to_source[0, 2]
            y = to_source[1, 0] * column + to_source[1, 1] * row + to_source[1, 2]
            inside[column] = (x >= left) & (x < right) & (y >= top) & (y < bottom)
        line = pixels[row].ravel()
        for column in range(side):
            for c in range(3):
                planes[c, row, column] = inside[column] * np.float32(line[3 * column + c])
            planes[3, row, column] = inside[column] * np.float32(INSIDE)
    return planes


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
