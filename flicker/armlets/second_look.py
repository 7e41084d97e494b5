"""Which arms deserve a second look, and what it shows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from flicker.features.learned import SHOWS, LearnedPatch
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


def with_mirror_image(patch: LearnedPatch) -> LearnedPatch:
    """The mean of a patch's channels and those of its mirror image.

    In a mirror the right arm is a left one, so each side's maps lie just on the other side's.
    """
    sides, detail, *_ = patch.network(np.ascontiguousarray(patch.pixels[:, :, ::-1]))
    fine = replace(patch, detail=detail).fine
    return replace(
        patch, sides=(patch.sides + sides[::-1]) / 2, detail=(patch.fine + fine[::-1]) / 2
    )
