"""`flicker train`."""

from __future__ import annotations

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from flicker.cli import options
from flicker.cli.output import resumable, say
from flicker.errors import UsageError, require_extra
from flicker.skeleton import UPPER_BODY, WHOLE_BODY


class Recipe(StrEnum):
    DEFAULT = "default"
    LARGE = "large"
    PAPER = "paper"
    DETECTOR = "detector"


_OPTIONS_OF = {
    Recipe.DEFAULT: {"steps", "from", "relearn", "negatives"},
    Recipe.LARGE: {"steps", "from", "negatives"},
    Recipe.PAPER: {"rounds", "cascaded", "modes", "sightings"},
    Recipe.DETECTOR: {"steps", "from", "relearn", "negatives"},
}


def command(
    paths: Annotated[
        list[Path], Argument(metavar="DATASET...", help="FLIC or COCO labels, or their folders.")
    ],
    output: Annotated[
        Path, Option("--output", "-o", help="The model to write: .npz, or .onnx for a detector.")
    ],
    recipe: Annotated[
        Recipe | None, Option(help="What to train. [default: default, or large with --from large]")
    ] = None,
    start: Annotated[
        str | None,
        Option("--from", metavar="NAME|PATH", help="A model or a detector to fine-tune."),
    ] = None,
    relearn: Annotated[
        bool, Option("--relearn", help="With --from: train at the full rate, for much new data.")
    ] = False,
    negatives: options.Negatives = None,
    images: options.Images = None,
    model_labels: options.ModelLabels = False,
    steps: Annotated[int | None, Option(min=1, help="A network's training steps.")] = None,
    rounds: Annotated[int | None, Option(min=1, help="paper: cutting-plane rounds.")] = None,
    modes: Annotated[int | None, Option(min=1, max=256, help="paper: modes a side.")] = None,
    sightings: Annotated[int | None, Option(min=1, help="paper: views of a person.")] = None,
    cascaded: Annotated[
        bool, Option("--cascaded", help="paper: train against the cascade's modes only.")
    ] = False,
    seed: Annotated[int, Option(min=0, help="Seeds everything random.")] = 0,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Fit a pose model or a detector. A stopped training goes on when the command is repeated."""
    named: dict[str, Any] = {
        "negatives": negatives,
        "steps": steps,
        "rounds": rounds,
        "modes": modes,
    }
    named |= {"sightings": sightings, "cascaded": cascaded, "from": start}
    named |= {"relearn": relearn}
    given = {name: value for name, value in named.items() if value}
    recipe = _recipe_of(recipe, start)
    if stray := sorted(given.keys() - _OPTIONS_OF[recipe]):
        raise UsageError(f"--{stray[0]} has no meaning for the {recipe} recipe")
    if relearn and not start:
        raise UsageError("--relearn goes with --from")
    if images and len(paths) > 1:
        raise UsageError("--images goes with one dataset; put the others' pictures in images/")
    from_the_hub = ("huggingface_hub", "safetensors") if recipe == Recipe.LARGE else ()
    require_extra("train", "sklearn", "torch", "onnx", *from_the_hub)
    from flicker.datasets import load_dataset

    skeleton = WHOLE_BODY if recipe == Recipe.LARGE else UPPER_BODY
    datasets = [load_dataset(path, images).with_skeleton(skeleton) for path in paths]
    if not model_labels:
        datasets = [dataset.reviewed() for dataset in datasets]
    with resumable():
        if recipe == Recipe.DETECTOR:
            from flicker.training.detector.recipe import DetectorSettings, train_detector

            detector = DetectorSettings(steps, start, relearn, seed)
            train_detector(
                datasets, negatives, output, detector, overwrite=overwrite, progress=not quiet
            )
        else:
            from flicker.training.modec.fit import ModecSettings
            from flicker.training.pose.default import train_default
            from flicker.training.pose.paper import train_paper
            from flicker.training.pose.training import Training

            training = Training(datasets, output, seed, overwrite, progress=not quiet)
            if recipe == Recipe.PAPER:
                train_paper(training, ModecSettings(**given))
            elif recipe == Recipe.LARGE:
                from flicker.training.large.recipe import train_large

                train_large(training, steps, start, negatives)
            else:
                train_default(training, steps, start, relearn=relearn, negatives=negatives)
    say(output)


def _recipe_of(recipe: Recipe | None, start: str | None) -> Recipe:
    """The recipe that was named, or else the one of the model to fine-tune."""
    if start is None or recipe in (Recipe.PAPER, Recipe.DETECTOR):
        return recipe or Recipe.DEFAULT
    from flicker.estimation.model_file import read_kind
    from flicker.estimation.parsers.transformer import TransformerModel

    own = Recipe.LARGE if read_kind(start) == TransformerModel.KIND else Recipe.DEFAULT
    if recipe not in (None, own):
        raise UsageError(f"{start}: is not a model of the {recipe} recipe")
    return own
