"""The `paper` and `default` recipes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from flicker.datasets import Dataset, Person, Split, load_negatives
from flicker.errors import FlickerError, UsageError
from flicker.estimation.model import Model
from flicker.estimation.model_file import load_model, model_path, save_model
from flicker.files import check_output, file_digest, protect_inputs
from flicker.training.checkpoint import Checkpoint, fingerprint
from flicker.training.learned.fit import fit_learned, fit_teacher
from flicker.training.learned.labelling import label_others
from flicker.training.learned.portraits import learnable
from flicker.training.modec.examples import parseable
from flicker.training.modec.fit import ModecSettings, fit_modec
from flicker.training.people import training_parts
from flicker.training.pose.completion import Weights, complete, require_enough
from flicker.training.scenes import scene_files

_STEPS, _FINE_TUNING_STEPS, _TEACHER_STEPS = 26_000, 400, 2_200
#: With fewer held-out people, a fine-tuned model keeps the armlets and confidences that it had.
_ENOUGH_TO_REFIT = 100


@dataclass(frozen=True)
class Training:
    """What the recipes share. The same run goes on from where a stopped one was."""

    datasets: Sequence[Dataset]
    output: Path
    seed: int = 0
    overwrite: bool = False
    progress: bool = False


def train_paper(training: Training, settings: ModecSettings) -> Model:
    """Fit MODEC on HOG by max-margin, then armlets on the four features, and write the model."""

    def fit(train: list[Person], validation: list[Person], checkpoint: Checkpoint) -> Weights:
        train, validation = ([p for p in part if parseable(p)] for part in (train, validation))
        return fit_modec(train, validation, settings, training.seed, checkpoint, training.progress)

    return _train(training, settings, settings.modes, fit)


def train_default(
    training: Training,
    steps: int | None = None,
    start: str | None = None,
    *,
    relearn: bool = False,
    teacher: bool = False,
    negatives: Path | None = None,
) -> Model:
    """Fit the network and MODEC by likelihood, then armlets, and write the model.

    Args:
        start: A model of this recipe to fine-tune, by name or path.
        relearn: Take only the network of `start`, and learn all else anew.
        negatives: A folder of pictures without people, for the verifier.
        teacher: First train a larger network, and add the people whom it labels in the frames of
            datasets in FLIC's layout.
    """
    if teacher and not any(dataset.layout == "flic" for dataset in training.datasets):
        raise UsageError("--teacher labels frames of films, so it needs a dataset in FLIC's layout")
    model = None
    if start is not None:
        model = load_model(start)
        protect_inputs(training.output, model_path(start))
        if model.channels is None:
            raise FlickerError(f"{start}: only a model of the default recipe can be fine-tuned")
    count = steps or (_FINE_TUNING_STEPS if model and not relearn else _STEPS)

    def fit(train: list[Person], _: list[Person], checkpoint: Checkpoint) -> Weights:
        people = [person for person in train if learnable(person)]
        if teacher:
            shipped, brief = load_model("default"), min(count, _TEACHER_STEPS)
            taught = fit_teacher(
                people, shipped, brief, training.seed, checkpoint, training.progress
            )
            filmed = [person for person in train if person.footage]
            others = label_others(filmed, taught, shipped, checkpoint, training.progress)
            people += filter(learnable, others)
        empty = load_negatives(negatives, Split.TRAIN) if negatives else []
        scenes = scene_files(training_parts(training.datasets)[0], empty)
        return fit_learned(
            people, scenes, model, relearn, count, training.seed, checkpoint, training.progress
        )

    settings = (count, start and file_digest(model_path(start)), relearn, teacher, bool(negatives))
    return _train(training, settings, 0, fit, None if relearn else model)


def _train(
    training: Training,
    settings: object,
    modes: int,
    fit: Callable[[list[Person], list[Person], Checkpoint], Weights],
    start: Model | None = None,
) -> Model:
    protect_inputs(training.output, *(dataset.path for dataset in training.datasets))
    check_output(training.output, overwrite=training.overwrite)
    train, validation = (
        [person for dataset in part for person in dataset.people]
        for part in training_parts(training.datasets)
    )
    if start and sum(map(parseable, validation)) < _ENOUGH_TO_REFIT:
        train, validation = train + validation, []
        if not any(map(learnable, train)):
            raise FlickerError("no training person is large enough and has both shoulders labelled")
    else:
        require_enough(train, validation, modes)
    checkpoint = Checkpoint(
        training.output, fingerprint((settings, training.seed), training.datasets)
    )
    weights = checkpoint.record("parser", Weights, lambda: fit(train, validation, checkpoint))
    if start and not validation:
        cascade = weights.cascade_at(start.cascade.alpha)
        model = replace(start, cascade=cascade, modec=weights.modec, channels=weights.channels)
    else:
        model = complete(weights, train, validation, training.seed, checkpoint, training.progress)
    save_model(model, training.output, overwrite=training.overwrite)
    checkpoint.discard()
    return model
