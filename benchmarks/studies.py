"""The MODEC paper's training studies: cascaded against full training, and the training's size.

Each row trains MODEC on HOG anew, on FLIC alone and without armlets.
"""

from __future__ import annotations

import tempfile
import time
from dataclasses import replace
from pathlib import Path

import typer

from benchmarks.tables import ARM_COLUMNS, arm_figures, print_table
from flicker import PoseEstimator
from flicker.datasets import Split, load_dataset
from flicker.estimation.model_file import load_hog_model
from flicker.evaluation.metrics import Comparison
from flicker.evaluation.predictors import by_model
from flicker.training.checkpoint import Checkpoint
from flicker.training.modec.examples import parseable
from flicker.training.modec.fit import ModecSettings, fit_modec
from flicker.training.pose.paper import hog_modec, hog_readout

#: Every Nth training person, and whether the training is cascaded.
_RUNS = ((16, False), (4, False), (1, False), (1, True))


def main(flic: Path, sightings: int = 3, seed: int = 0) -> None:
    """Print the table."""
    dataset, rows = load_dataset(flic), []
    train, held_out = (
        [person for person in dataset.part(split).people if parseable(person)]
        for split in (Split.TRAIN, Split.VALIDATION)
    )
    tested, shipped = dataset.part(Split.TEST), load_hog_model("paper", "this benchmark")
    for every, cascaded in _RUNS:
        settings, began = ModecSettings(sightings=sightings, cascaded=cascaded), time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            checkpoint = Checkpoint(Path(folder) / "study", "")
            parser = fit_modec(train[::every], held_out, settings, seed, checkpoint, True)
        seconds = round(time.process_time() - began)
        fitted = hog_modec(parser, shipped.arm_features, held_out[::3], seed, True)
        readout = hog_readout(fitted, None, held_out[::3], seed, True)
        estimator = PoseEstimator(replace(shipped, **vars(fitted), readout=readout), refine=False)
        found = by_model(tested, estimator, detect=False, progress=True)
        figures = arm_figures(Comparison.of(found.joints, tested.joints))
        rows.append(("cascaded" if cascaded else "full", len(train[::every]), *figures, seconds))
    print_table("Training", ("", "people", *ARM_COLUMNS, "CPU seconds"), rows)


if __name__ == "__main__":
    typer.run(main)
