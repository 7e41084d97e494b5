"""Channel maps from one pass of a small network over a person's crop."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flicker.features.crop import Crop
from flicker.features.network import Network
from flicker.features.patch import fill_outside
from flicker.features.resample import resample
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
        frame: The picture's edges in cells.
        sides: 2 x cells x cells x channels.
        fine: 2 x 2 cells x 2 cells x channels.
    """

    frame: Array
    sides: tuple[Array, Array]
    fine: tuple[Array, Array]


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
        side = crop.cells * CELL
        return self.of(resample(picture, crop.box(margin=0), side, side), crop.frame(picture))

    def of(self, planes: Array, frame: Array) -> LearnedPatch:
        """The channels of a crop's RGB planes."""
        masked = np.concatenate([planes, np.full_like(planes[:1], INSIDE)])
        fill_outside(masked.transpose(1, 2, 0), (frame + 0.5) * CELL - 0.5, 0)
        sides, fine, *_ = self.network(masked)
        return LearnedPatch(frame, (sides[0], sides[1]), (fine[0], fine[1]))
