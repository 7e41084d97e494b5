"""The second look: another pass of the network, where the first left a limb in doubt.

A limb that runs into the crop's edge gets a wider crop. One that is likely to be visible but
misplaced gets a pass over the mirror image, and MODEC parses the mean of the two passes.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from flicker.estimation.framing import holding_arms
from flicker.features.crop import Crop, Grid
from flicker.features.learned import VerifiedPatch, VerifyingNetwork
from flicker.features.pyramid import Pyramid
from flicker.features.transformer import BLANK_COLUMNS, GRID, TransformerNetwork, TransformerPatch
from flicker.logits import sigmoid
from flicker.modec.cascade import Cascade
from flicker.modec.decoding import MASS, Estimate
from flicker.modec.trees import LEG_TREE
from flicker.poses import Array, Torso
from flicker.skeleton import ELBOWS, HIPS, LEFT_ARM, RIGHT_ARM, SHOULDERS, WHOLE_BODY, WRISTS

#: An elbow or a wrist within `_EDGE` cells of a crop's edge gets a crop `_WIDER` times as wide.
_EDGE, _WIDER = 1.5, 1.3
#: The cascade prunes no harder than this after a mirrored pass.
_MAX_ALPHA = 0.3
_FOREARMS, _FOREARM_JOINTS = (LEFT_ARM[1:], RIGHT_ARM[1:]), np.array(ELBOWS + WRISTS)
_LOWER_LIMBS = np.array([*_FOREARMS, *LEG_TREE.joints[:, 1:]])
#: The transformer's crop is cut again if its own torso is this many heights from the crop's.
_ASKEW = 0.45


@dataclass(frozen=True, eq=False)
class SecondLook:
    """The stage for the small network.

    Attributes:
        decode: Runs MODEC on a patch with a cascade.
        min_doubt: An arm gets the mirrored pass if its value of `doubts` is at least this.
    """

    network: VerifyingNetwork
    decode: Callable[[VerifiedPatch, Cascade | None], Estimate]
    grid: Grid
    cascade: Cascade | None
    min_doubt: float

    def __call__(
        self, picture: Pyramid, patch: VerifiedPatch, estimate: Estimate, mirror: bool
    ) -> tuple[VerifiedPatch, Estimate, list[int]]:
        """The patch and the estimate after any further passes, and the sides that were in doubt.

        Args:
            mirror: Whether the mirrored pass is allowed. If not, no side counts as in doubt.
        """
        if wider := wider_crop(estimate.joints, patch.crop, picture.shown, self.grid):
            patch = self.network.cut(picture, wider)
            estimate = self.decode(patch, self.cascade)
        each = doubts(estimate.features, patch.verdict.shows) if mirror else []
        if sides := [side for side, doubt in enumerate(each) if doubt >= self.min_doubt]:
            patch, cascade = patch.with_mirror_image(), self.cascade
            if cascade and cascade.alpha > _MAX_ALPHA:
                cascade = cascade.at(_MAX_ALPHA)
            estimate = self.decode(patch, cascade)
        return patch, estimate, sides


def wider_crop(joints: Array, crop: Crop, shown: Array, grid: Grid) -> Crop | None:
    """A wider crop if an arm (in cells) meets this crop's edge inside the picture; else None."""
    middle = (grid.cells - 1) / 2
    for x, y in joints.take(_FOREARM_JOINTS, 0).tolist():
        if max(abs(x - middle), abs(y - middle)) > middle - _EDGE:
            place = crop.to_pixels(np.array([x, y]))
            if ((shown[0] < place) & (place < shown[1])).all():
                return grid.around(_torso_of(crop, grid, _WIDER))
    return None


def doubts(
    features: Array, shows: Array, limbs: Sequence[Sequence[int]] | Array = _FOREARMS
) -> list[float]:
    """For each limb, the highest probability that one of its joints is visible but misplaced.

    Args:
        features: Those of an `Estimate` from marginals.
        shows: For each joint, the logit that it is visible.
        limbs: The joints of each limb; by default each arm's elbow and wrist.
    """
    placed, visible = features[:, MASS].tolist(), shows.tolist()
    return [max(sigmoid(-placed[j]) * sigmoid(visible[j]) for j in limb) for limb in limbs]


@dataclass(frozen=True, eq=False)
class WholeBodySecondLook:
    """The stage for the transformer. The attributes are as in `SecondLook`."""

    network: TransformerNetwork
    decode: Callable[[TransformerPatch], Estimate]
    min_doubt: float

    def __call__(
        self, picture: Pyramid, patch: TransformerPatch, estimate: Estimate
    ) -> tuple[TransformerPatch, Estimate]:
        """The patch and the estimate after any further passes. The person logit stays the first."""
        if better := better_framing(estimate, patch, picture.shown):
            patch = self.network.cut(picture, GRID.around(better))._replace(person=patch.person)
            estimate = self.decode(patch)
        if max(doubts(estimate.features, patch.shows, _LOWER_LIMBS)) >= self.min_doubt:
            patch = self.network.with_mirror_image(patch, WHOLE_BODY.mirrored)
            estimate = self.decode(patch)
        return patch, estimate


def better_framing(estimate: Estimate, patch: TransformerPatch, shown: Array) -> Torso | None:
    """A torso to cut the transformer's crop by again, if its own pose says that the crop was poor.

    That is if the person is askew in it, or if a visible limb meets its edge inside the picture.
    """
    pixels, visible = patch.crop.to_pixels(estimate.joints), patch.shows > 0
    framed = _torso_of(patch.crop, GRID)
    if visible[SHOULDERS + HIPS].all():
        own = Torso.between(pixels[SHOULDERS].mean(0).tolist(), pixels[HIPS].mean(0).tolist())
        likely = visible & (estimate.features[:, MASS] > 0)
        own = holding_arms(own, np.where(likely[:, None], pixels, np.nan))
        if own.distance(framed) > _ASKEW:
            return own
    middle = (GRID.cells - 1) / 2
    reach = middle - np.array([BLANK_COLUMNS, 0]) - _EDGE / 2
    in_picture = ((shown[0] < pixels) & (pixels < shown[1])).all(1)
    at_edge = (abs(estimate.joints - middle) > reach).any(1) & in_picture & visible
    return _torso_of(patch.crop, GRID, _WIDER) if at_edge[_LOWER_LIMBS].any() else None


def _torso_of(crop: Crop, grid: Grid, scale: float = 1.0) -> Torso:
    """The torso that a crop frames, with its height multiplied by `scale`."""
    return Torso.between(*(crop.from_torso(0, end * scale, grid) for end in (-0.5, 0.5)))
