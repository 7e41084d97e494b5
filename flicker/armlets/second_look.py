"""Which arms deserve a second look, and what it shows."""

from __future__ import annotations

import numpy as np

from flicker.features.learned import SHOWS, Channels, LearnedPatch
from flicker.modec.decoding import MASS, Estimate
from flicker.odds import chance
from flicker.poses import LEFT_ARM, RIGHT_ARM


def doubts(estimate: Estimate, patch: LearnedPatch) -> list[float]:
    """For each arm, the chance that its elbow or its wrist shows and is misplaced: the greater."""
    assert patch.verdict is not None
    placed, shows = estimate.features[:, MASS].tolist(), patch.verdict[SHOWS].tolist()
    return [
        max(chance(-placed[j]) * chance(shows[j]) for j in arm[1:]) for arm in (LEFT_ARM, RIGHT_ARM)
    ]


def with_mirror_image(patch: LearnedPatch, channels: Channels) -> LearnedPatch:
    """The mean of a patch's channels and those of its mirror image.

    In a mirror the right arm is a left one, so each side's maps lie just on the other side's.
    """
    sides, fine, *_ = channels.network(np.ascontiguousarray(patch.pixels[:, :, ::-1]))
    sides, fine = (patch.sides + sides[::-1]) / 2, (patch.fine + fine[::-1]) / 2
    return LearnedPatch(patch.crop, patch.pixels, sides, fine, patch.verdict)
