"""The second look: another pass of the network, where the first left an arm in doubt.

An arm that runs into the crop's edge gets a wider crop. One that is likely to be visible but
misplaced gets a pass over the mirror image, and MODEC parses the mean of the two passes.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from flicker.estimation.framing import holding_arms
from flicker.features.crop import Crop, Grid
from flicker.features.learned import VerifiedPatch, VerifyingNetwork
from flicker.features.pyramid import Pyramid
from flicker.features.transformer import BLANK_COLUMNS, GRID, TransformerPatch
from flicker.logits import sigmoid
from flicker.modec.cascade import Cascade
from flicker.modec.decoding import MASS, Estimate
from flicker.poses import Array, Torso
from flicker.skeleton import ELBOWS, HIPS, LEFT_ARM, RIGHT_ARM, SHOULDERS, WHOLE_BODY, WRISTS

#: An elbow or a wrist within `_EDGE` cells of a crop's edge gets a crop `_WIDER` times as wide.
_EDGE, _WIDER = 1.5, 1.3
#: The cascade prunes no harder than this after a mirrored pass.
_MAX_ALPHA = 0.3
_FOREARMS = np.array(ELBOWS + WRISTS)
_LIMB_ENDS = [*WRISTS, *WHOLE_BODY.indices(["left_ankle", "right_ankle"])]
#: The transformer's crop is cut again if its own torso is this many heights from the crop's.
_ASKEW = 0.45


@dataclass(frozen=True, eq=False)
class SecondLook:
    """The stage, set up for one model.

    Attributes:
        decode: Runs MODEC on a patch with a cascade.
        min_doubt: An arm gets the mirrored pass from this value of `doubts` on.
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
    for x, y in joints.take(_FOREARMS, 0).tolist():
        if max(abs(x - middle), abs(y - middle)) > middle - _EDGE:
            place = crop.to_pixels(np.array([x, y]))
            if ((shown[0] < place) & (place < shown[1])).all():
                ends = (crop.from_torso(0, end * _WIDER, grid) for end in (-0.5, 0.5))
                return grid.around(Torso.between(*ends))
    return None


def doubts(features: Array, shows: Array) -> list[float]:
    """For each arm, the probability that a joint is visible but misplaced: its elbow's or its
    wrist's, whichever is greater.

    Args:
        features: Those of an `Estimate` from marginals.
        shows: For each joint, the logit that it is visible.
    """
    placed, visible = features[:, MASS].tolist(), shows.tolist()
    return [
        max(sigmoid(-placed[joint]) * sigmoid(visible[joint]) for joint in arm[1:])
        for arm in (LEFT_ARM, RIGHT_ARM)
    ]


def better_framing(estimate: Estimate, patch: TransformerPatch, shown: Array) -> Torso | None:
    """A torso to cut the transformer's crop by again, if its own pose says that the crop was poor.

    That is if the person is askew in it, or if a limb meets its edge inside the picture.
    """
    pixels = patch.crop.to_pixels(estimate.joints)
    likely = (estimate.features[:, MASS] > 0) & (patch.shows > 0)
    framed = Torso.between(*(patch.crop.from_torso(0, end, GRID) for end in (-0.5, 0.5)))
    if likely[SHOULDERS].any() and likely[HIPS].any():
        own = Torso.between(pixels[SHOULDERS].mean(0).tolist(), pixels[HIPS].mean(0).tolist())
        own = holding_arms(own, np.where(likely[:, None], pixels, np.nan))
        if own.distance(framed) > _ASKEW:
            return own
    middle = (GRID.cells - 1) / 2
    at_edge = (
        abs(estimate.joints - middle) > middle - np.array([BLANK_COLUMNS, 0]) - _EDGE / 2
    ).any(1)
    if (at_edge & ((shown[0] < pixels) & (pixels < shown[1])).all(1))[_LIMB_ENDS].any():
        return framed._replace(height=_WIDER * framed.height)
    return None
