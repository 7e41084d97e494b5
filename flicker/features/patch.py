"""One person's pixels and HOG, computed once for every stage that reads them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from flicker.features import hog
from flicker.features.appearance import appearance
from flicker.features.crop import Crop, Grid
from flicker.features.pyramid import Pyramid
from flicker.poses import Array

#: The side of a cell in the patch's pixels.
CELL = 8
#: The spare channel's value outside the picture, about the size of a strong HOG value.
_OUTSIDE = 0.4


@dataclass(frozen=True, eq=False)
class HogPatch:
    """A crop's pixels and HOG. The pixels have a margin of one cell, which HOG consumes.

    Attributes:
        size: The picture's height and width.
        planes: 3 x side x side, RGB from 0 to 255.
        gradients: Those of `planes`.
        sides: The HOG maps (cells x cells x 32) and their mirror image. Cells outside the picture
            are zero except for the spare channel, so that they can't look like a limb.
    """

    crop: Crop
    size: tuple[int, int]
    planes: Array
    gradients: hog.Gradients
    sides: tuple[Array, Array]

    def appearance(self, grid: Grid) -> Array:
        """The person's colours."""
        return appearance(self.planes.transpose(1, 2, 0), grid, CELL)

    @classmethod
    def cut(cls, picture: Pyramid, crop: Crop) -> HogPatch:
        """The patch of a picture under a crop."""
        planes, size = crop.planes(picture, CELL, margin=1), picture.size
        gradients = hog.gradients(planes)
        maps = hog.hog(gradients, CELL)
        crop.fill_outside(maps, size, _OUTSIDE * (np.arange(hog.CHANNELS) == hog.SPARE))
        return cls(crop, size, planes, gradients, (maps, hog.mirror(maps)))
