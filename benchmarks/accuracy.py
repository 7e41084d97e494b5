"""The shipped models and the baselines on FLIC's and COCO's test people."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import typer

from benchmarks.tables import print_table
from flicker import JOINT_NAMES, PoseEstimator
from flicker.datasets import Split, load_dataset, load_negatives
from flicker.estimation.model_file import load_model
from flicker.evaluation import predictors
from flicker.evaluation.report import false_people, score

_MODELS = ("default", "paper")


def main(flic: Path, coco: Path, negatives: Path) -> None:
    """Print the tables. COCO's sides are never swapped."""
    everyone = {"FLIC": load_dataset(flic), "COCO": load_dataset(coco)}
    tested = {name: dataset.part(Split.TEST).scored() for name, dataset in everyone.items()}
    reports: dict[str, dict[str, Any]] = {}
    for name, dataset in tested.items():
        for model in _MODELS:
            for detect in (False, True):
                found = predictors.by_model(
                    dataset, PoseEstimator(model), detect=detect, progress=True
                )
                label = f"{name}, {model}" + ", detected" * detect
                reports[label] = score(dataset, found, swap=name == "FLIC")
    given = [label for label in reports if not label.endswith("detected")]
    rows = [(j, *(_at(reports[label]["joints"][j]) for label in given)) for j in JOINT_NAMES]
    print_table("Every joint, at radius 10 / 20", ("", *given), rows)

    on_flic = tested["FLIC"]
    reports["FLIC, mean pose"] = score(on_flic, predictors.mean_pose(everyone["FLIC"], on_flic))
    clusters = predictors.mean_cluster(on_flic, load_model("paper"), progress=True)
    reports["FLIC, mean cluster"] = score(on_flic, clusters)
    header = ("", "elbows", "wrists", "% found", "own sides", "of back views", "calibration error")
    print_table("Arms, at radius 10 / 20", header, [(k, *_summary(r)) for k, r in reports.items()])
    empty = load_negatives(negatives, Split.TEST)
    false = f"{false_people(PoseEstimator(), empty):.3f}"
    print_table(
        "The detector", ("pictures without people", "false people each"), [(len(empty), false)]
    )


def _at(figures: dict[str, Any]) -> str:
    return f"{figures['accuracy'][10]:.1f} / {figures['accuracy'][20]:.1f}"


def _summary(report: dict[str, Any]) -> list[object]:
    error = report.get("calibration_error")
    return [
        *(_at(report["groups"][joints]) for joints in ("elbow", "wrist")),
        100 * report["answered"] / report["people"],
        *(report["own_sides"][views] for views in ("all", "back")),
        "-" if error is None else f"{error:.3f}",
    ]


if __name__ == "__main__":
    typer.run(main)
