"""What the pose recipes share: their inputs, their checkpoint and writing the model."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from flicker.datasets import Dataset, Person, Split, load_negatives
from flicker.errors import FlickerError
from flicker.estimation.model import Model
from flicker.estimation.model_file import save_model
from flicker.files import check_output, protect_inputs
from flicker.poses import Array
from flicker.skeleton import UPPER_BODY, Skeleton
from flicker.training.checkpoint import Checkpoint, fingerprint
from flicker.training.modec.examples import parseable
from flicker.training.people import training_parts
from flicker.training.scenes import SceneFile, scene_files

_MIN_TRAIN, _MIN_HELD_OUT = 16, 3
#: With fewer held-out people, a fine-tuned model keeps the armlets and confidences that it had.
ENOUGH_TO_REFIT = 100


@dataclass(frozen=True)
class Training:
    """One run of a recipe. Repeating a stopped run resumes it."""

    datasets: Sequence[Dataset]
    output: Path
    seed: int = 0
    overwrite: bool = False
    progress: bool = False

    def people(self, skeleton: Skeleton) -> tuple[list[Person], list[Person]]:
        """Check that the output may be written, and return the training and validation people."""
        protect_inputs(self.output, *(dataset.path for dataset in self.datasets))
        check_output(self.output, overwrite=self.overwrite)
        train, validation = (
            [person for dataset in part for person in dataset.with_skeleton(skeleton).people]
            for part in training_parts(self.datasets)
        )
        return train, validation

    def scenes(self, split: Split, negatives: Path | None) -> list[SceneFile]:
        """The pictures of the training or the validation part, with those of `negatives`."""
        train, validation = training_parts(self.datasets)
        # A dataset lists only training pictures as empty.
        part = train if split is Split.TRAIN else [replace(each, empty=()) for each in validation]
        empty = load_negatives(negatives, split) if negatives else []
        return scene_files([dataset.with_skeleton(UPPER_BODY) for dataset in part], empty)

    def checkpoint(self, settings: object) -> Checkpoint:
        """The saved state of the run with these settings."""
        return Checkpoint(self.output, fingerprint((settings, self.seed), self.datasets))

    def finish(self, model: Model, trainable: Mapping[str, Array], checkpoint: Checkpoint) -> Model:
        """Write the model, and then delete the saved state."""
        save_model(model, self.output, trainable, overwrite=self.overwrite)
        checkpoint.discard()
        return model


def require_enough(train: Sequence[Person], validation: Sequence[Person], modes: int = 0) -> None:
    """Raise before training starts if there are too few people to finish the model."""
    counts = [sum(map(parseable, part)) for part in (train, validation)]
    needed = max(_MIN_TRAIN, modes)
    if counts[0] < needed or counts[1] < _MIN_HELD_OUT:
        raise FlickerError(
            f"too few upright people with arms and hips labelled: {counts[0]} to train on and "
            f"{counts[1]} to validate on, where {needed} and {_MIN_HELD_OUT} are needed"
        )
