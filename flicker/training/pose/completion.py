"""From trained MODEC weights to a whole model: alpha, confidences and armlets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from flicker.datasets import Person
from flicker.errors import FlickerError
from flicker.estimation.model import Model
from flicker.estimation.parser import PersonParser
from flicker.evaluation.metrics import Comparison
from flicker.features.crop import Grid
from flicker.features.learned import Channels
from flicker.features.patch import HogPatch
from flicker.modec.cascade import Cascade, PartScorer
from flicker.modec.decoding import decode
from flicker.modec.model import Modec, ModeScorer
from flicker.modec.readout import Readout
from flicker.poses import N_JOINTS, Array
from flicker.skeleton import ELBOWS, WRISTS
from flicker.training.armlets.fit import fit_refiner
from flicker.training.checkpoint import Checkpoint
from flicker.training.modec.examples import parseable
from flicker.training.pose.readout import fit_readout
from flicker.training.threads import in_threads
from flicker.training.views import observe

_ALPHAS = np.arange(10) / 10
#: The points of elbow and wrist accuracy at radius 20 that the cascade may cost.
_CASCADE_COST = 0.3
_FEWEST_TO_TRAIN, _FEWEST_HELD_OUT = 16, 3


@dataclass(frozen=True, eq=False)
class Weights:
    """What a recipe's first half fits. The fields are those of `Model`, with alpha still open."""

    grid: Grid
    modec: Modec
    cascade: ModeScorer
    classifier: ModeScorer | None = None
    channels: Channels | None = None

    def cascade_at(self, alpha: float) -> Cascade:
        """The cascade. On learned channels it goes by the parts' probabilities."""
        return Cascade(self.cascade, alpha, PartScorer.of(self.modec) if self.channels else None)


def require_enough(train: Sequence[Person], validation: Sequence[Person], modes: int = 0) -> None:
    """Raise now if there are too few people to complete a model."""
    counts, least = (
        [sum(map(parseable, part)) for part in (train, validation)],
        max(_FEWEST_TO_TRAIN, modes),
    )
    if counts[0] < least or counts[1] < _FEWEST_HELD_OUT:
        raise FlickerError(
            f"too few upright people with arms and hips labelled: {counts[0]} to train on and "
            f"{counts[1]} to validate on, where {least} and {_FEWEST_HELD_OUT} are needed"
        )


def complete(
    weights: Weights,
    train: Sequence[Person],
    validation: Sequence[Person],
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
) -> Model:
    """The whole model, skipping the stages that the checkpoint holds."""
    model = checkpoint.record(
        "unrefined", Model, lambda: unrefined(weights, validation, seed, progress)
    )
    return replace(model, refiner=fit_refiner(model, train, validation, seed, checkpoint, progress))


def unrefined(weights: Weights, validation: Sequence[Person], seed: int, progress: bool) -> Model:
    """The model without armlets."""
    grid, channels = weights.grid, weights.channels
    cascade = weights.cascade_at(choose_alpha(weights, validation, seed, progress))
    blank = Readout(None, np.zeros((N_JOINTS, 1)))
    model = Model(grid, cascade, weights.modec, blank, weights.classifier, channels)
    readout = fit_readout(PersonParser(model, cascade, refine=False), validation, seed, progress)
    return replace(model, readout=readout)


def choose_alpha(weights: Weights, people: Sequence[Person], seed: int, progress: bool) -> float:
    """The greatest alpha that costs next to nothing against all modes or any milder alpha."""
    cascades = [None, *map(weights.cascade_at, _ALPHAS)]

    def answers(person: Person) -> list[Array]:
        (seen,) = observe(person, weights.grid, 1, seed, weights.channels or HogPatch)
        found = [decode(weights.modec, seen.patch.sides, c, weights.grid) for c in cascades]
        return [seen.joints, *(each.estimate.joints for each in found)]

    people = [person for person in people if parseable(person)]
    labels, *joints = np.stack(list(in_threads(answers, people, "alpha", progress)), axis=1)
    full, *pruned = (Comparison.of(j, labels).accuracy(ELBOWS + WRISTS, 20) for j in joints)
    affordable = np.logical_and.accumulate(
        pruned >= np.maximum.accumulate([full, *pruned])[1:] - _CASCADE_COST
    )
    return float(_ALPHAS[affordable].max(initial=0))
