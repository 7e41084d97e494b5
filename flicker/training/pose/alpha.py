"""Choosing how hard a trained model's cascade prunes."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from flicker.datasets import Person
from flicker.estimation.parsers.upper_body import UpperBodyModec
from flicker.evaluation.metrics import Comparison
from flicker.modec.cascade import Cascade
from flicker.poses import Array
from flicker.skeleton import ELBOWS, WRISTS
from flicker.training.modec.examples import parseable
from flicker.training.threads import in_threads
from flicker.training.views import observe

_ALPHAS = np.arange(10) / 10
#: How many percentage points of elbow and wrist accuracy (at radius 20) the cascade may cost.
_CASCADE_COST = 0.3


def tuned_cascade(
    model: UpperBodyModec[Any], people: Sequence[Person], seed: int, progress: bool
) -> Cascade:
    """The cascade with the highest alpha that is about as accurate as every lower alpha."""
    cascades = [None, *map(model.cascade.at, _ALPHAS.tolist())]

    def answers(person: Person) -> list[Array]:
        (seen,) = observe(person, model.grid, 1, seed, model.cut)
        return [seen.joints, *(model.decode(seen.patch, cascade).joints for cascade in cascades)]

    people = [person for person in people if parseable(person)]
    labels, *joints = np.stack(list(in_threads(answers, people, "alpha", progress)), axis=1)
    full, *pruned = (Comparison.of(j, labels).accuracy(ELBOWS + WRISTS, 20) for j in joints)
    affordable = np.logical_and.accumulate(
        pruned >= np.maximum.accumulate([full, *pruned])[1:] - _CASCADE_COST
    )
    return model.cascade.at(float(_ALPHAS[affordable].max(initial=0)))
