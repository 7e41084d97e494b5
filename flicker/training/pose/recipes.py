"""The `paper` and `default` recipes."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from flicker.datasets import Dataset, Person, Split, load_negatives
from flicker.errors import FlickerError, UsageError
from flicker.estimation.model import Model, load_model, model_path, save_model
from flicker.files import check_output, file_digest, protect_inputs
from flicker.training.checkpoint import Checkpoint, fingerprint
from flicker.training.learned.fit import fit_learned, fit_teacher
from flicker.training.learned.labelling import label_others
from flicker.training.learned.portraits import learnable
from flicker.training.modec.examples import parseable
from flicker.training.modec.fit import ModecSettings, fit_modec
from flicker.training.people import training_parts
from flicker.training.pose.completion import Parser, complete, require_enough
from flicker.training.scenes import scene_files

_STEPS, _FINE_TUNING_STEPS, _TEACHER_STEPS = 26_000, 400, 2_200
#: With fewer held-out people, a fine-tuned model keeps the armlets and confidences that it had.
_ENOUGH_TO_REFIT = 100


@dataclass(frozen=True)
class Run:
    """What the recipes share. The same run goes on from where a stopped one was."""

    datasets: Sequence[Dataset]
    output: Path
    seed: int = 0
    overwrite: bool = False
    progress: bool = False


def train_paper(run: Run, settings: ModecSettings) -> Model:
    """Fit MODEC on HOG by max-margin, then armlets on the four features, and write the model."""

    def fit(train: list[Person], validation: list[Person], checkpoint: Checkpoint) -> Parser:
        train, validation = ([p for p in part if parseable(p)] for part in (train, validation))
        return fit_modec(train, validation, settings, run.seed, checkpoint, run.progress)

    return _train(run, settings, settings.modes, fit)


def train_default(
    run: Run,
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
    if teacher and not any(dataset.layout == "flic" for dataset in run.datasets):
        raise UsageError("--teacher labels frames of films, so it needs a dataset in FLIC's layout")
    model = None
    if start is not None:
        model = load_model(start)
        protect_inputs(run.output, model_path(start))
        if model.channels is None:
            raise FlickerError(f"{start}: only a model of the default recipe can be fine-tuned")
    count = steps or (_FINE_TUNING_STEPS if model and not relearn else _STEPS)

    def fit(train: list[Person], _: list[Person], checkpoint: Checkpoint) -> Parser:
        people = [person for person in train if learnable(person)]
        if teacher:
            shipped, brief = load_model("default"), min(count, _TEACHER_STEPS)
            taught = fit_teacher(people, shipped, brief, run.seed, checkpoint, run.progress)
            filmed = [person for person in train if person.footage]
            others = label_others(filmed, taught, shipped, checkpoint, run.progress)
            people += filter(learnable, others)
        empty = load_negatives(negatives, Split.TRAIN) if negatives else []
        scenes = scene_files(training_parts(run.datasets)[0], empty)
        return fit_learned(
            people, scenes, model, relearn, count, run.seed, checkpoint, run.progress
        )

    settings = (count, start and file_digest(model_path(start)), relearn, teacher, bool(negatives))
    return _train(run, settings, 0, fit, None if relearn else model)


def _train(
    run: Run,
    settings: object,
    modes: int,
    fit: Callable[[list[Person], list[Person], Checkpoint], Parser],
    start: Model | None = None,
) -> Model:
    protect_inputs(run.output, *(dataset.path for dataset in run.datasets))
    check_output(run.output, overwrite=run.overwrite)
    train, validation = (
        [person for dataset in part for person in dataset.people]
        for part in training_parts(run.datasets)
    )
    if start and sum(map(parseable, validation)) < _ENOUGH_TO_REFIT:
        train, validation = train + validation, []
        if not any(map(learnable, train)):
            raise FlickerError("no training person is large enough and has both shoulders labelled")
    else:
        require_enough(train, validation, modes)
    checkpoint = Checkpoint(run.output, fingerprint((settings, run.seed), run.datasets))
    parser = checkpoint.record("parser", Parser, lambda: fit(train, validation, checkpoint))
    if start and not validation:
        cascade = replace(start.cascade, scorer=parser.cascade)
        model = replace(start, cascade=cascade, modec=parser.modec, channels=parser.channels)
    else:
        model = complete(parser, train, validation, run.seed, checkpoint, run.progress)
    save_model(model, run.output, overwrite=run.overwrite)
    checkpoint.discard()
    return model
