"""The shipped models, MoveNet and the baselines on single pictures."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import typer

from benchmarks.movenet import MoveNet
from benchmarks.tables import print_table
from flicker import JOINT_NAMES, PoseEstimator
from flicker.datasets import Dataset, Person, Split, load_dataset, load_negatives
from flicker.estimation.model_file import load_hog_model
from flicker.evaluation import predictors
from flicker.evaluation.detection import match
from flicker.evaluation.metrics import Comparison
from flicker.evaluation.predictors import Answers
from flicker.evaluation.report import score
from flicker.pictures import read_picture
from flicker.poses import Array, angle_of, torso_of
from flicker.skeleton import ELBOWS, SHOULDERS, UPPER_BODY, WHOLE_BODY, WRISTS
from flicker.training.corpus.sources import lsp
from flicker.training.people import facing

#: For each row: the estimator's options, and whether it finds the people itself.
_ROWS = {
    "default": ({}, False),
    "default, no armlets": ({"refine": False}, False),
    "default, detected": ({}, True),
    "default, detected, no armlets": ({"refine": False}, True),
    "default, no armlets, all modes": ({"refine": False, "cascade": False}, False),
    "paper": ({"model": "paper"}, False),
    "paper, detected": ({"model": "paper"}, True),
}


def main(data: Path, movenet: Path | None = None, split: Split = Split.TEST) -> None:
    """Print the tables, from the folder of docs/training.md. Only FLIC's sides are swapped."""
    everyone = {name: each.with_skeleton(UPPER_BODY) for name, each in labelled_sets(data).items()}
    tested = {name: dataset.part(split).scored() for name, dataset in everyone.items()}
    peer, answers = movenet and MoveNet(movenet), dict[tuple[str, str], Answers]()
    for name, dataset in tested.items():
        for row, (options, detect) in _ROWS.items():
            estimator = PoseEstimator(**options)
            answers[name, row] = predictors.by_model(
                dataset, estimator, detect=detect, progress=True
            )
        if peer:
            answers[name, "MoveNet"] = _by_peer(dataset, peer)
    answers["FLIC", "mean pose"] = predictors.mean_pose(everyone["FLIC"], tested["FLIC"])
    clusters = predictors.mean_cluster(
        tested["FLIC"], load_hog_model("paper", "the baseline"), progress=True
    )
    answers["FLIC", "mean cluster"] = clusters
    reports = {
        key: score(tested[key[0]], found, swap=key[0] == "FLIC") for key, found in answers.items()
    }
    header = ("", "elbows", "wrists", "% found", "own sides", "of back views", "calibration error")
    rows = [(", ".join(key), *_summary(report)) for key, report in reports.items()]
    print_table("Arms, at radius 10 / 20", header, rows)
    given = [(name, model) for name in ("FLIC", "COCO") for model in ("default", "paper")]
    rows = [(j, *(_at(reports[key]["joints"][j]) for key in given)) for j in JOINT_NAMES]
    print_table("Every joint, at radius 10 / 20", ("", *map(", ".join, given)), rows)
    _print_kinds(tested, answers)
    empty = [read_picture(path) for path in load_negatives(data / "no-people", split)]
    finders = {"default": PoseEstimator(), "paper": PoseEstimator("paper"), "MoveNet": peer}
    rows = [(k, f"{np.mean([len(f(p)) for p in empty]):.3f}") for k, f in finders.items() if f]
    print_table(f"{len(empty)} pictures without people", ("", "false people each"), rows)


def labelled_sets(data: Path) -> dict[str, Dataset]:
    """FLIC, COCO and LSP-extended, each with its own skeleton."""
    flic, coco = load_dataset(data / "flic"), load_dataset(data / "coco")
    return {"FLIC": flic, "COCO": coco, "LSP": _lsp(data / "lsp")}


def _lsp(folder: Path) -> Dataset:
    """LSP-extended as it was labelled. Everyone with shoulders and hips is scored."""
    people = []
    for number, picture in enumerate(lsp(folder)):
        joints = picture.people[0].joints
        torso, unknown = torso_of(joints), tuple(np.flatnonzero(picture.people[0].unknown))
        people.append(
            Person(
                number,
                picture.path,
                joints,
                torso,
                picture.split,
                torso[3] > torso[1],
                unknown=unknown,
            )
        )
    return Dataset(folder, "coco", tuple(people), {}, skeleton=WHOLE_BODY)


def _by_peer(dataset: Dataset, peer: MoveNet) -> Answers:
    answers, labels = Answers.none(dataset), dataset.joints
    for path, rows in dataset.by_picture().items():
        poses = peer(read_picture(path))
        matches = match(labels[rows], torso_of(poses))
        answers.joints[np.array(rows)[matches >= 0]] = poses[matches[matches >= 0]]
    return answers


def _print_kinds(tested: dict[str, Dataset], answers: dict[tuple[str, str], Answers]) -> None:
    """COCO and LSP together, by view, tilt and raised arms."""
    names = ("COCO", "LSP")
    labels = np.concatenate([tested[name].joints for name in names])
    width, tilt = facing(labels), np.degrees(abs(angle_of(labels)))
    kinds = {
        "everyone": np.ones(len(labels), bool),
        "upright, from the front": (width > 0.3) & (tilt <= 30),
        "in profile": abs(width) <= 0.3,
        "from behind": width < -0.3,
        "a wrist above the head": _raised(labels),
        "tilted 30 to 90 degrees": (tilt > 30) & (tilt <= 90),
        "tilted more": tilt > 90,
    }
    methods = [row for name, row in answers if name == "COCO" and not row.startswith("paper")]
    pooled = [np.concatenate([answers[name, row].joints for name in names]) for row in methods]

    def arms(joints: Array, chosen: Array) -> str:
        compared = Comparison.of(joints[chosen], labels[chosen], swap=False)
        return " / ".join(f"{compared.accuracy(group, 20):.1f}" for group in (ELBOWS, WRISTS))

    rows = [(kind, rows.sum(), *(arms(j, rows) for j in pooled)) for kind, rows in kinds.items()]
    print_table("Elbows / wrists of COCO and LSP, at radius 20", ("", "people", *methods), rows)


def _raised(labels: Array) -> Array:
    neck, torsos = labels[:, SHOULDERS].mean(1), torso_of(labels)
    up = neck - (torsos[:, :2] + torsos[:, 2:]) / 2  # half a torso long
    heights = np.einsum("nwx,nx->nw", labels[:, WRISTS] - neck[:, None], up)
    return (heights > (up**2).sum(1, keepdims=True)).any(1)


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
