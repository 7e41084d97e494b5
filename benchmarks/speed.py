"""The time a person of each model beside MediaPipe's, on one core and the same FLIC people.

The methods take turns on blocks of people, so that a change in the machine's speed meets them all.
"""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer
from threadpoolctl import threadpool_limits

from benchmarks.tables import ARM_COLUMNS, arm_figures, print_table
from flicker import PoseEstimator
from flicker.datasets import Split, load_dataset
from flicker.evaluation.metrics import Comparison
from flicker.features.resample import resample
from flicker.pictures import read_picture
from flicker.poses import Array, overlap
from flicker.skeleton import UPPER_BODY

_PEER, _BLOCK, _CROP = "MediaPipe 0.10.14", 32, (320, 400)
_VARIANTS = {"": {}, ", no refinement": {"refine": False}, ", all modes": {"cascade": False}}

#: A method's seconds and joints for each person of a block.
Turn = Iterator[tuple[float, Array]]


def main(flic: Path, environment: Path = Path(".venv-mediapipe"), every: int = 1) -> None:
    """Time FLIC's test people, or every Nth. MediaPipe is installed in ENVIRONMENT."""
    python = install_peer(environment)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    threadpool_limits(1)
    people = load_dataset(flic).part(Split.TEST).people[::every]
    estimators = {
        model + name: PoseEstimator(model, **options)
        for model in ("default", "large", "paper")
        for name, options in _VARIANTS.items()
    }
    for estimator in estimators.values():
        estimator.warm_up()
    found: dict[str, list[tuple[float, Array]]] = defaultdict(list)
    command = [python, Path(__file__).with_name("mediapipe_peer.py")]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:
        blocks = [people[start : start + _BLOCK] for start in range(0, len(people), _BLOCK)]
        for block in [people[:2], *blocks]:
            cases = [(read_picture(person.picture), person.torso) for person in block]
            for name, estimator in estimators.items():
                found[name] += _ours(estimator, cases)
            for name in ("default", "large"):
                found[f"{name}, finding the person"] += _finding(estimators[name], cases)
            found[_PEER] += _theirs(peer, cases)

    labels, rows = np.stack([person.joints for person in people]), []
    timed = {name: turns[-len(people) :] for name, turns in found.items()}  # without the warm-up
    ms = {name: 1000 * np.mean([seconds for seconds, _ in timed[name]]) for name in timed}
    for name, turns in timed.items():
        figures = arm_figures(Comparison.of(np.stack([joints for _, joints in turns]), labels))
        rows.append((name, *figures, f"{ms[name]:.2f}", f"{ms[name] / ms[_PEER]:.2f}"))
    print_table(f"{len(people)} people", ("", *ARM_COLUMNS, "ms", "of MediaPipe's"), rows)


def install_peer(environment: Path) -> Path:
    """The Python of an environment that has MediaPipe."""
    python = environment / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not environment.exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
    subprocess.run([python, "-m", "pip", "install", "-q", "mediapipe==0.10.14"], check=True)
    return python


def _ours(estimator: PoseEstimator, cases: list[tuple[Array, Array]]) -> Turn:
    for picture, torso in cases:
        began = time.process_time()
        poses = estimator(picture, [torso])
        yield time.process_time() - began, poses.joints[0, : len(UPPER_BODY)]


def _finding(estimator: PoseEstimator, cases: list[tuple[Array, Array]]) -> Turn:
    """The whole job that MediaPipe does: find the person in the same crop, and pose them."""
    for picture, torso in cases:
        box, crop = _peers_crop(picture, torso)
        began, scale = time.process_time(), (box[2:] - box[:2]) / _CROP
        poses = estimator(crop)
        seconds, joints = time.process_time() - began, np.full((len(UPPER_BODY), 2), np.nan)
        if len(poses):
            meant = overlap(poses.torso * np.tile(scale, 2) + np.tile(box[:2], 2), torso).argmax()
            joints = (poses.joints[meant, : len(UPPER_BODY)] + 0.5) * scale + box[:2]
        yield seconds, joints


def _peers_crop(picture: Array, torso: Array) -> tuple[Array, Array]:
    """A box that is 3.2 torsos wide, and its pixels. Cutting it isn't timed."""
    x1, y1, x2, _ = torso
    box = np.tile([(x1 + x2) / 2, y1], 2) + (x2 - x1) * np.array([-1.6, -1.4, 1.6, 2.6])
    pixels = resample(picture, box, *_CROP).transpose(1, 2, 0).round()
    return box, np.array(pixels, np.uint8, order="C")


def _theirs(peer: subprocess.Popen[str], cases: list[tuple[Array, Array]]) -> Turn:
    boxes, crops = zip(*(_peers_crop(*case) for case in cases), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        np.save(path := Path(folder) / "crops.npy", np.array(crops))
        print(path, file=peer.stdin, flush=True)
        answers = json.loads(peer.stdout.readline())
    for box, (seconds, shares) in zip(boxes, answers, strict=True):
        shares = shares or np.full((len(UPPER_BODY), 2), np.nan)
        yield seconds, box[:2] + (box[2:] - box[:2]) * shares


if __name__ == "__main__":
    typer.run(main)
