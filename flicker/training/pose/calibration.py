"""Carrying a verifier's calibration over to a retrained network, whose logits have moved."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flicker.datasets import Person
from flicker.estimation.parsers.verifying import VerifyingModec, VerifyingModel
from flicker.estimation.verification import Calibration
from flicker.features.pyramid import Pyramid
from flicker.training.views import views

#: The logits are compared at this quantile: the people whom the verifier is least sure of.
_QUANTILE = 0.1
#: They come from this many views of up to this many people.
_VIEWS, _MAX_PEOPLE = 3, 600


def matched_calibration(
    earlier: VerifyingModel, model: VerifyingModec, people: Sequence[Person], seed: int
) -> Calibration:
    """The earlier calibration, shifted so that the new network accepts as many of these people.

    More negatives in training lower every person logit. Without the shift, that would lose people.
    """
    scored = [person for person in people if person.scored]
    pair = (earlier, model)
    logits = [
        [each.cut(Pyramid.of(picture), each.grid.around(torso)).verdict.person for each in pair]
        for person in scored[:: len(scored) // _MAX_PEOPLE + 1]
        for picture, torso in views(person, _VIEWS, seed)
    ]
    old, new = np.quantile(logits, _QUANTILE, axis=0).tolist()
    kept = earlier.calibration
    return replace(kept, neutral=kept.neutral + new - old, refuting=kept.refuting + new - old)
