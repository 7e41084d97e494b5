"""`large` beside `default` on single pictures, with and without MODEC. Sides are never swapped."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

import typer

from benchmarks.accuracy import labelled_sets
from benchmarks.plain import without_modec
from benchmarks.tables import print_table
from flicker import PoseEstimator
from flicker.datasets import Dataset, Split, load_negatives
from flicker.estimation.model_file import load_model
from flicker.evaluation.average_precision import average_precision
from flicker.evaluation.predictors import by_model
from flicker.evaluation.report import detected_poses, false_people, score

_JOINTS = ("elbow", "wrist", "knee", "ankle")
_HEADER = ("", *(f"{joint}s" for joint in _JOINTS), "% found", "drawn wrists", "calibration error")


def main(
    data: Path,
    split: Split = Split.TEST,
    model: Annotated[list[str] | None, typer.Option(help="[default: large and default]")] = None,
    given: Annotated[bool, typer.Option(help="Print the table for given torsos.")] = True,
    detected: Annotated[bool, typer.Option(help="Print the tables for whole pictures.")] = True,
) -> None:
    """Print the tables, from the folder of docs/training.md."""
    parts = {name: dataset.part(split) for name, dataset in labelled_sets(data).items()}
    models = {name: load_model(name) for name in model or ("large", "default")}
    if detected:
        empty = load_negatives(data / "no-people", split)
        for name, loaded in models.items():
            _print_detected(name, PoseEstimator(loaded), parts, empty)
    if given:
        variants = {
            name + suffix: estimator
            for name, loaded in models.items()
            for suffix, estimator in (
                ("", PoseEstimator(loaded)),
                (", no refinement", PoseEstimator(loaded, refine=False)),
                (", heat-map peaks", PoseEstimator(without_modec(loaded), refine=False)),
            )
        }
        rows = (
            (f"{name}, {variant}", *_figures(_report(part, estimator, detect=False)))
            for name, part in parts.items()
            for variant, estimator in variants.items()
        )
        print_table("Given torsos, at radius 10 / 20", _HEADER, rows)


def _print_detected(
    model: str, estimator: PoseEstimator, parts: dict[str, Dataset], empty: list[Path]
) -> None:
    reports = {name: _report(part, estimator, detect=True) for name, part in parts.items()}
    rows = [(name, *_figures(report)) for name, report in reports.items()]
    print_table(f"{model} from whole pictures, at radius 10 / 20", _HEADER, rows)
    precision = {key: value for key, value in reports["COCO"].items() if key.startswith("ap")}
    print(f"\nCOCO's keypoint AP: {precision}")
    print(f"False people in a picture without people: {false_people(estimator, empty):.3f}")


def _report(part: Dataset, estimator: PoseEstimator, *, detect: bool) -> dict[str, Any]:
    part = part.with_skeleton(estimator.skeleton)
    answers = by_model(part.scored(), estimator, detect=detect, progress=True)
    report = score(part.scored(), answers, swap=False)
    if detect and part.boxes and part.layout == "coco":
        found = detected_poses(estimator, answers, {**part.by_picture(), **part.splits})
        report |= average_precision(part, found, part.people)
    return report


def _figures(report: dict[str, Any]) -> list[object]:
    groups, drawn = report["groups"], report["drawn_wrists"]
    accuracies = (groups[joint]["accuracy"] if joint in groups else None for joint in _JOINTS)
    return [
        *(f"{each[10]:.1f} / {each[20]:.1f}" if each else "-" for each in accuracies),
        100 * report["answered"] / report["people"],
        f"{drawn['precision']:.1f} / {drawn['recall']:.1f}",
        f"{report['calibration_error']:.3f}",
    ]


if __name__ == "__main__":
    typer.run(main)
