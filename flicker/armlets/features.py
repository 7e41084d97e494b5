"""The four features of the paper's armlets, as channel maps (Armlets, section 4.2)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flicker.armlets.context import SPAN, Poselets, first_cell
from flicker.features import contours, hog
from flicker.features.colour import half_size_lab, halve
from flicker.features.crop import Grid
from flicker.features.patch import CELL, HogPatch
from flicker.features.skin import Mixture, face_colours, skin_maps
from flicker.poses import Array

#: The channels of each feature, under the letters of the paper's Table 1.
FEATURES = {"L": slice(0, 32), "G": slice(32, 40), "S": slice(40, 42), "C": slice(42, None)}
#: Half the side of the square around the nose from which skin colour is sampled, in torso heights.
_FACE = 0.085
_FACE_ROUNDS = 2


class ArmMaps(NamedTuple):
    """The maps that armlets read, at the resolution of cells and at twice that (`fine`).

    The first of each pair is for the left arm. The second is for the right arm, mirrored so that it
    looks like a left one.
    """

    sides: tuple[Array, Array] | Array
    fine: tuple[Array, Array] | Array


def to_fine(cells: Array) -> Array:
    """Cell coordinates in fine cells."""
    return 2 * cells + 0.5


def from_fine(fine: Array) -> Array:
    """The inverse of `to_fine`."""
    return (fine - 0.5) / 2


@dataclass(frozen=True, eq=False)
class ArmFeatures:
    """The learned parts of the features: a generic skin colour model, and the poselets."""

    skin: Mixture
    poselets: Poselets

    def maps(self, patch: HogPatch, grid: Grid) -> ArmMaps:
        """All four features. The fine maps are HOG, with the person's skin probability last."""
        context = [self.poselets.activations(maps, grid) for maps in patch.sides]
        lab = half_size_lab(patch.planes)
        own = Mixture.fit(face(lab, self.poselets.nose(context, grid), grid), _FACE_ROUNDS)
        skin = skin_maps(halve(lab)[:, 2:-2, 2:-2], [self.skin, own])
        edges = contours.contour_hog(lab, patch.gradients.magnitude, CELL // 2)
        colours = halve(skin).transpose(1, 2, 0)
        for maps in (edges, colours):
            patch.crop.fill_outside(maps, patch.size, 0)
        fine = hog.hog(patch.gradients, CELL // 2)[1:-1, 1:-1].copy()
        fine[..., hog.SPARE] = skin[1]
        patch.crop.fill_outside(fine, patch.size, 0)
        mirrored_edges = hog.mirror(edges, contours.MIRRORED_CHANNELS)
        sides = (
            _stacked(patch.sides[0], edges, colours, context[0], grid),
            _stacked(patch.sides[1], mirrored_edges, colours[:, ::-1], context[1], grid),
        )
        return ArmMaps(sides, (fine, hog.mirror(fine)))


def face(lab: Array, nose: Array, grid: Grid) -> Array:
    """The colours around a nose, given in cells, from a patch's `half_size_lab`."""
    scale = CELL / 2
    return face_colours(lab, (nose + 1.5) * scale - 0.5, _FACE * grid.torso_cells * scale)


def _stacked(gradients: Array, edges: Array, skin: Array, context: Array, grid: Grid) -> Array:
    maps = np.zeros((grid.cells, grid.cells, FEATURES["C"].start + len(context)), np.float32)
    for name, channels in (("L", gradients), ("G", edges), ("S", skin)):
        maps[..., FEATURES[name]] = channels
    x, y = first_cell(grid)
    maps[y : y + SPAN, x : x + SPAN, FEATURES["C"]] = context.transpose(1, 2, 0)
    return maps
