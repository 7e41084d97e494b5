"""Channel maps from one pass of a small network over a person's crop."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flicker.features.appearance import appearance
from flicker.features.crop import Crop, Grid
from flicker.features.network import Network
from flicker.poses import N_JOINTS, Array

#: The side of a cell in the network's input, in pixels.
CELL = 4
#: The input's fourth plane inside the picture. Outside it, all four are 0.
INSIDE = 128
#: The verifier's outputs: the logit that a person is there; their torso's offset in torso heights,
#: its log height and its upward vector; the logits that they face away, and that each joint shows.
PERSON, TORSO, AWAY, SHOWS = 0, slice(1, 6), 6, slice(7, 7 + N_JOINTS)
VERDICT_SIZE = SHOWS.stop


@dataclass(frozen=True, eq=False)
class LearnedPatch:
    """What the network makes of a crop. Side 0 is the person's left; side 1, mirrored, the right.

    Attributes:
        pixels: The network's input.
        sides: 2 x cells x cells x channels.
        fine: 2 x 2 cells x 2 cells x channels.
        verdict: The verifier's outputs, if the network has one.
    """

    crop: Crop
    pixels: Array
    sides: Array
    fine: Array
    verdict: Array | None = None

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

    def cut(self, picture: Array, crop: Crop) -> LearnedPatch:
        """The channels of an RGB picture under a crop."""
        planes = crop.planes(picture, CELL)
        pixels = np.concatenate([planes, np.full_like(planes[:1], INSIDE)])
        crop.fill_outside(pixels.transpose(1, 2, 0), picture.shape[:2], 0)
        return LearnedPatch(crop, pixels, *self.network(pixels))

    @property
    def verifies(self) -> bool:
        """Whether the network says if a person is there."""
        return self.network.outputs > 2
