"""Which arms deserve a second look, and what it shows."""

from __future__ import annotations

import numpy as np
from scipy.special import expit

from flicker.features.learned import SHOWS, Channels, LearnedPatch
from flicker.modec.decoding import MASS, Estimate
from flicker.poses import LEFT_ARM, RIGHT_ARM, Array

_FOREARMS = np.array([LEFT_ARM[1:], RIGHT_ARM[1:]])


def doubts(estimate: Estimate, patch: LearnedPatch) -> Array:
    """For each arm, the chance that its elbow or its wrist shows and is misplaced: the greater."""
    assert patch.verdict is not None
    misplaced = expit(-estimate.features[_FOREARMS, MASS])
    return np.asarray((misplaced * expit(patch.verdict[SHOWS][_FOREARMS])).max(1))


def with_mirror_image(patch: LearnedPatch, channels: Channels) -> LearnedPatch:
    """The mean of a patch's channels and those of its mirror image.

    In a mirror the right arm is a left one, so each side's maps lie just on the other side's.
    """
    sides, fine, *_ = channels.network(np.ascontiguousarray(patch.pixels[:, :, ::-1]))
    sides, fine = (patch.sides + sides[::-1]) / 2, (patch.fine + fine[::-1]) / 2
    return LearnedPatch(patch.crop, patch.pixels, sides, fine, patch.verdict)
