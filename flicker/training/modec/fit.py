"""The stages of fitting MODEC: modes, cascade, and max-margin rounds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from tqdm import tqdm

from flicker.datasets import Person
from flicker.features import hog
from flicker.features.crop import Grid
from flicker.modec.cascade import Cascade
from flicker.modec.model import Modec, ModeScorer, Region, Shapes
from flicker.modec.trees import ARM_CHAIN
from flicker.training.checkpoint import Checkpoint
from flicker.training.modec.cascade import fit_mode_scorer
from flicker.training.modec.examples import Examples
from flicker.training.modec.margin import MarginSettings, MarginTrainer
from flicker.training.modec.modes import cluster_modes
from flicker.training.modec.tuning import alpha_for_training

_GRID = Grid()
_FILTER_SIZE, _SPAN = 5, 12
#: The regions around the arm, as in the paper: 17 x 15 cells for the cascade, and 9 x 9 cells of
#: twice the size for the mode filters.
_CASCADE_REGION = Region(11, 8, 15, 17, 1, hog.UNSIGNED.start, 9)
_MODE_REGION = Region(10, 6, 9, 9, 2, hog.UNSIGNED.start, hog.CHANNELS - hog.UNSIGNED.start)
#: A view takes 66 kB. Large datasets get fewer views of each person, to stay near 3 GB.
_MAX_VIEWS = 45_000


@dataclass(frozen=True)
class ModecSettings:
    """How to fit MODEC.

    Attributes:
        modes: The number of modes of each side.
        sightings: The number of jittered views of each person.
        rounds: The cutting-plane rounds. The weights are averaged over the last third.
        cascaded: Whether an example competes only against the modes that the cascade keeps.
    """

    modes: int = 32
    sightings: int = 8
    rounds: int = 5
    cascaded: bool = False
    margin: MarginSettings = field(default_factory=MarginSettings)


@dataclass(frozen=True, eq=False)
class HogWeights:
    """The fields of a `HogModec` that are fitted here. The cascade has no alpha yet."""

    grid: Grid
    modec: Modec
    cascade: ModeScorer
    classifier: ModeScorer


def fit_modec(
    train: Sequence[Person],
    validation: Sequence[Person],
    settings: ModecSettings,
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
) -> HogWeights:
    """Fit the weights, skipping the stages that the checkpoint holds."""
    each = max(1, min(settings.sightings, _MAX_VIEWS // len(train)))
    examples = Examples.collect(train, _GRID, each, seed, progress)
    modes = checkpoint.once("modes", lambda: cluster_modes(examples.parts, settings.modes, seed))
    labels, shapes = (
        modes["labels"],
        Shapes(ARM_CHAIN.parents, modes["means"], _SPAN, _FILTER_SIZE, _GRID.cells),
    )

    def scorer(name: str, alpha: float) -> ModeScorer:
        fit = partial(fit_mode_scorer, examples, labels, _CASCADE_REGION, alpha, seed, progress)
        return checkpoint.record(name, ModeScorer, fit)

    filtering, pruning = scorer("cascade", alpha=0.5), None
    if settings.cascaded:
        held_out = Examples.collect(validation, _GRID, 2, seed, progress)
        pruning = Cascade(filtering, alpha_for_training(filtering, held_out, shapes.means))
    trainer = MarginTrainer(examples, labels, each, shapes, _MODE_REGION, pruning, settings.margin)
    modec = _rounds(trainer, len(examples), settings.rounds, seed, checkpoint, progress)
    return HogWeights(_GRID, modec, filtering, classifier=scorer("classifier", alpha=1.0))


def _rounds(
    trainer: MarginTrainer,
    count: int,
    rounds: int,
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
) -> Modec:
    """Run the remaining rounds. Single steps are noisy, so the last rounds are averaged."""
    names = ("shared", "own", "pairs")
    state = trainer.dual._asdict() | {"rounds": np.array(0), "summed": np.array(0)}
    state |= {f"sum_{name}": np.zeros(state[name].shape) for name in names}
    for name, saved in (checkpoint.load("margin") or {}).items():
        state[name][...] = saved
    done = int(state["rounds"])
    with tqdm(
        None, "margin", rounds * count, initial=done * count, disable=None if progress else True
    ) as bar:
        for number in range(done, rounds):
            for size, slack in trainer.round(np.random.default_rng([seed, number])):
                if 3 * (number + 1) > 2 * rounds:
                    state["summed"] += 1
                    for name in names:
                        state[f"sum_{name}"] += state[name]
                bar.set_postfix(round=number + 1, slack=f"{slack / size:.2f}", refresh=False)
                bar.update(size)
            state["rounds"] += 1
            checkpoint.save("margin", state)
    for name in names:
        state[name][...] = state[f"sum_{name}"] / state["summed"]
    return trainer.model()
