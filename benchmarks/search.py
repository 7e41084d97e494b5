"""The time and memory of `flicker.find` on made-up shelves, against reading their joints."""

from __future__ import annotations

import os
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import h5py
import typer

import flicker
from benchmarks.made_up import write_results
from benchmarks.tables import print_table
from flicker.analysis.gestures import GESTURES


def main(hours: Annotated[list[int] | None, typer.Argument()] = None) -> None:
    """Search shelves of so many HOURS: by default 10 and 100. A film is an hour, 150,000 poses."""
    with tempfile.TemporaryDirectory() as name:
        write_results(film := Path(name) / "film.poses.h5", minutes=60)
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
