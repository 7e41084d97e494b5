"""Channel maps and heat maps from one pass of `large`'s vision transformer over a person's crop.

The crop is turned with the torso, and is taller than wide. It lies in the middle of a square grid
of cells, so that MODEC reads it like any other; the cells at its sides are blank.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flicker.features.crop import Crop, Grid
from flicker.features.network import Network
from flicker.features.pyramid import Pyramid
from flicker.features.warping import mirrored
from flicker.poses import Array

#: In pixels: the side of a cell, and the crop's size.
CELL, CROP_WIDTH, CROP_HEIGHT = 7, 154, 224
#: The framing torso is 50 pixels tall, with its centre 88 pixels below the crop's top.
GRID = Grid(cells=CROP_HEIGHT // CELL, torso_cells=50 / CELL, torso_row=88 / CELL - 0.5)
#: The blank cells on each side of the crop.
BLANK_COLUMNS = (CROP_HEIGHT - CROP_WIDTH) // 2 // CELL
#: A side's first channels for MODEC are these joints' heat maps. The others are learned freely.
CHANNEL_JOINTS = ("nose", "shoulder", "elbow", "wrist", "hip", "eye", "ear", "knee", "ankle")
CHANNELS = 16


class TransformerPatch(NamedTuple):
    """What the transformer makes of a crop. Side 0 is the person's left; side 1 is mirrored.

    Attributes:
        pixels: The network's input.
        sides: 2 x cells x cells x channels, for MODEC.
        detail: J x (2 * cells) x (2 * cells). For each joint, how a cell's probability divides
            among its four fine cells.
        shows: J, the logits that the joints are visible.
        person: The logit that the crop is centred on a person.
    """

    crop: Crop
    pixels: Array
    sides: Array
    detail: Array
    shows: Array
    person: float


@dataclass(frozen=True, eq=False)
class TransformerNetwork:
    """The network, whose outputs are named like the fields of `TransformerPatch`.

    Attributes:
        architecture: The name of the layers that it was trained with.
    """

    architecture: str
    network: Network

    def cut(self, picture: Pyramid, crop: Crop) -> TransformerPatch:
        """One pass over a picture under a crop of `GRID`."""
        matrix = crop.to_source(CELL)
        matrix[:, 2] += BLANK_COLUMNS * CELL * matrix[:, 0]
        return self._run(crop, picture.warp(matrix, CROP_WIDTH, CROP_HEIGHT, picture.shown))

    def with_mirror_image(self, patch: TransformerPatch, twins: list[int]) -> TransformerPatch:
        """The mean of a patch and a pass over its mirror image. `twins` is `Skeleton.mirrored`."""
        other = self._run(patch.crop, mirrored(patch.pixels))
        return patch._replace(
            sides=(patch.sides + other.sides[::-1]) / 2,
            detail=(patch.detail + other.detail[twins, :, ::-1]) / 2,
            shows=(patch.shows + other.shows[twins]) / 2,
        )

    def _run(self, crop: Crop, pixels: Array) -> TransformerPatch:
        outputs = self.network(pixels)
        sides, person = np.ascontiguousarray(outputs["sides"]), float(outputs["person"])
        return TransformerPatch(crop, pixels, sides, outputs["detail"], outputs["shows"], person)
