"""The time and memory of `flicker.find` on made-up shelves, against reading their joints."""

from __future__ import annotations

import json
import os
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import h5py
import numpy as np
import typer
from scipy.ndimage import uniform_filter1d

import flicker
from benchmarks.tables import print_table
from flicker.analysis.gestures import GESTURES
from flicker.poses import torso_of
from flicker.results.layout import COLUMNS, cuts_only
from flicker.results.writer import writing_results

_RATE, _FRAMES, _SHOT_FRAMES = 25, 90_000, 125
_STANDING = np.array([35, 45, 47, -35, -45, -47, 22, -22, 7, -7, 0]) + 1j * np.array(
    [0, 55, 105, 0, 55, 105, 100, 100, -45, -45, -37]
)


def main(hours: Annotated[list[int] | None, typer.Argument()] = None) -> None:
    """Search shelves of so many HOURS: by default 10 and 100. A film is an hour, 150,000 poses."""
    with tempfile.TemporaryDirectory() as name:
        _write_film(film := Path(name) / "film.poses.h5")
        for count in hours or (10, 100):
            (shelf := Path(name) / str(count)).mkdir()
            for number in range(count):
                os.link(film, shelf / f"{number}.poses.h5")
            searches = {gesture: {"gesture": gesture} for gesture in GESTURES}
            searches["like"] = {"like": f"{film}@10"}
            reading, rows = _seconds(partial(_read_joints, shelf)), []
            for label, options in searches.items():
                search = partial(flicker.find, shelf, top=20, **options)
                rows.append((label, seconds := _seconds(search), seconds / reading))
            peak = _peak_megabytes(search)
            title = f"{count} hours: h5py reads the joints in {reading:.2f} s; peak {peak:.0f} MB"
            print_table(title, ("search", "CPU seconds", "times h5py's"), rows)


def _write_film(path: Path) -> None:
    """Shots of one or two people whose arms wander, so that every gesture has its hits."""
    rng, index = np.random.default_rng(0), np.arange(_FRAMES)
    shot = index // _SHOT_FRAMES
    track, frame = np.nonzero([shot >= 0, shot % 3 > 0])
    wander = uniform_filter1d(rng.normal(size=(len(frame), 11, 2)), 15, axis=0)
    wander *= np.array([10, 80, 220, 10, 80, 220, 10, 10, 10, 10, 10])[:, None]
    joints = np.stack([_STANDING.real, _STANDING.imag], 1) + wander + (320, 200)
    people = {n: np.zeros((len(frame), *c.shape)) for n, c in COLUMNS["people"].items()}
    people |= {"frame": frame, "track": 2 * shot[frame] + track, "torso": torso_of(joints)}
    people |= {"joints": joints, "joints_raw": joints, "angle": rng.normal(0, 0.05, len(frame))}
    people |= {"confidence": rng.uniform(0.25, 1, (len(frame), 11))}
    frames = {"index": index, "time": index / _RATE, "shot": shot, "transition": cuts_only(shot)}
    frames |= {"width": np.full(_FRAMES, 640), "height": np.full(_FRAMES, 480)}
    order = frame.argsort(kind="stable")
    with writing_results(path, overwrite=False) as writer:
        writer.append("frames", frames)
        writer.append("people", {name: column[order] for name, column in people.items()})
        writer.describe({"source": "film.mp4", "settings": json.dumps({})})


def _read_joints(shelf: Path) -> None:
    for path in shelf.iterdir():
        with h5py.File(path) as file:
            file["people/joints"][()]


def _seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def _peak_megabytes(work: Callable[[], object]) -> float:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


if __name__ == "__main__":
    typer.run(main)
