"""Which arms deserve a second look, and which a wider crop."""

from __future__ import annotations

import numpy as np

from flicker.features.crop import Crop, Grid
from flicker.features.learned import SHOWS, LearnedPatch
from flicker.logits import sigmoid
from flicker.modec.decoding import MASS, Estimate
from flicker.poses import Array, Torso
from flicker.skeleton import ELBOWS, LEFT_ARM, RIGHT_ARM, WRISTS

#: An elbow or a wrist within this many cells of a crop's edge gets a crop so many times as wide.
_EDGE, _WIDER = 1.5, 1.3
_FOREARMS = np.array(ELBOWS + WRISTS)


def wider_crop(estimate: Estimate, crop: Crop, shown: Array, grid: Grid) -> Crop | None:
    """A crop that holds more, if an arm runs into this one's edge before it leaves the picture."""
    reach = (grid.cells - 1) / 2
    for x, y in estimate.joints.take(_FOREARMS, 0).tolist():
        if max(abs(x - reach), abs(y - reach)) > reach - _EDGE:
            place = crop.to_pixels(np.array([x, y]))
            if ((shown[0] < place) & (place < shown[1])).all():
                ends = (crop.from_torso(0, end * _WIDER, grid) for end in (-0.5, 0.5))
                return grid.around(Torso.between(*ends))
    return None


def doubts(estimate: Estimate, patch: LearnedPatch) -> list[float]:
    """For each arm, the chance that its elbow or its wrist shows and is misplaced: the greater."""
    assert patch.verdict is not None
    placed, shows = estimate.features[:, MASS].tolist(), patch.verdict[SHOWS].tolist()
    return [
        max(sigmoid(-placed[j]) * sigmoid(shows[j]) for j in arm[1:])
        for arm in (LEFT_ARM, RIGHT_ARM)
    ]
