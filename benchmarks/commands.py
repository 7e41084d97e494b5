"""Every command on a large input and on a tenth of it, beside the time of only reading that."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, NamedTuple

import av
import h5py
import numpy as np
import skimage.data
import typer
from PIL import Image

from benchmarks.looping import loop
from benchmarks.made_up import write_results
from benchmarks.tables import print_table
from flicker import JOINT_NAMES, PoseEstimator
from flicker.pictures import read_picture
from flicker.video.sample import RATE, SIZE, sample_pictures
from flicker.video.writer import write_video

_ONE = " --workers 1"
_RUN = f"run INPUT -o out/{_ONE}"
_EXPORTS = ("csv", "wide", "parquet", "eaf", "openpose", "coco", "sleap", "dlc")


class Case(NamedTuple):
    """An input of `size` units that `make` writes into a folder, and the commands to time on it."""

    unit: str
    size: int
    make: Callable[[Path, int], Path]
    commands: tuple[str, ...]


def main(units: Annotated[list[str] | None, typer.Argument()] = None, share: float = 1) -> None:
    """Time the inputs whose UNITS have these words, by default all, at a share of their size."""
    header = ("input", "command", "CPU s", "times reading", "times a tenth's", "MB", "a tenth's MB")
    cases = [case for case in _cases() if any(word in case.unit for word in units or [""])]
    print_table("On one core", header, (row for case in cases for row in _rows(case, share)))


def _cases() -> list[Case]:
    questions = ("info", "shots", "tracks", "find --gesture arms-raised", "find --like INPUT@10")
    exports = (f"export --to {kind}" for kind in _EXPORTS)
    on_results = tuple(f"{command} INPUT" for command in (*questions, *exports))
    on_film = (
        f"run INPUT -o out/ --every 10{_ONE}",
        "render out/film.poses.h5 --start 0 --end 4 -o first.mp4",
        "render out/film.poses.h5 --start END-4 -o last.mp4",
        "tracks out -o tracks.html",
        "find out --like out/film.poses.h5@0 -o reel.mp4",
        f"dataset build out -o set --keep all{_ONE}",
    )
    on_labels = ("eval INPUT", "dataset info INPUT")
    return [
        Case("minutes of film", 120, lambda at, n: _film(at, 60 * RATE * n, _sized(SIZE)), on_film),
        Case("frames of 4K", 1440, partial(_film, pictures=_sized((3840, 2160))), (_RUN,)),
        Case("frames of 20 people", 720, partial(_film, pictures=_crowd), (_RUN,)),
        Case(
            "clips of 12 frames",
            2000,
            _clips,
            (_RUN, "shots out", "find out --gesture arms-raised"),
        ),
        Case("photographs", 10_000, _photographs, (_RUN,)),
        Case("minutes of results", 120, _results, on_results),
        Case("labelled people", 5000, _labels, on_labels),
    ]


def _rows(case: Case, share: float) -> Iterator[tuple[object, ...]]:
    size, figures = max(round(share * case.size / 10), 1) * 10, []
    for count in (size // 10, size):
        with tempfile.TemporaryDirectory() as name:
            given, began = case.make(Path(name), count), time.process_time()
            _read(given)
            reading = time.process_time() - began
            lines = (c.replace("END-4", str(60 * count - 4)) for c in case.commands)
            figures.append([_timed(line.replace("INPUT", given.name), name) for line in lines])
    for command, (brief, little), (seconds, peak) in zip(case.commands, *figures, strict=True):
        shown = " ".join(word for word in command.split() if word != "INPUT").removesuffix(_ONE)
        yield (
            f"{size:,} {case.unit}",
            shown,
            seconds,
            seconds / reading,
            seconds / brief,
            peak,
            little,
        )


def _timed(line: str, folder: str) -> tuple[float, int]:
    """The CPU seconds of a command's processes, and the peak megabytes of the largest."""
    # A fresh process waits for it, as a child's peak would start from this one's.
    waiter = (
        "import resource as r, subprocess as s, sys;"
        "s.run(sys.argv[1:], stdout=s.DEVNULL, check=True);"
        "u = r.getrusage(r.RUSAGE_CHILDREN); print(u.ru_utime + u.ru_stime, u.ru_maxrss)"
    )
    command = [sys.executable, "-c", waiter, sys.executable, "-m", "flicker", *line.split()]
    seconds, peak = map(float, subprocess.check_output(command, cwd=folder).split())
    return seconds, round(peak / (1e6 if sys.platform == "darwin" else 1e3))


def _read(path: Path) -> None:
    """Decode films and pictures, and read results and labels, and do nothing with them."""
    if path.is_dir():
        for each in path.iterdir():
            _read(each)
    elif path.suffix == ".mp4":
        with av.open(str(path)) as film:
            film.streams.video[0].thread_count = 1
            sum(1 for _ in film.decode(video=0))
    elif path.suffix == ".h5":
        with h5py.File(path) as file:
            [column[()] for group in ("frames", "people") for column in file[group].values()]
    elif path.suffix == ".json":
        for image in json.loads(path.read_text())["images"]:
            _read(path.parent / "images" / image["file_name"])
    else:
        read_picture(path)


def _sized(size: tuple[int, int]) -> Callable[[], Iterable[Image.Image]]:
    return lambda: (picture.resize(size) for picture in sample_pictures())


def _crowd() -> Iterable[Image.Image]:
    woman = np.asarray(Image.fromarray(skimage.data.astronaut()).resize((384, 384)))[:270]
    wall = np.tile(woman, (4, 5, 1))
    return (Image.fromarray(np.roll(wall, shift, axis=1)) for shift in range(72))


def _film(folder: Path, frames: int, pictures: Callable[[], Iterable[Image.Image]]) -> Path:
    timed = [(picture, n / RATE) for n, picture in zip(range(frames), pictures(), strict=False)]
    write_video(once := folder / "once.mp4", timed, RATE, comment="")
    loop(once, film := folder / "film.mp4", frames // len(timed))
    return film


def _copies(file: Path, folder: Path, count: int) -> Path:
    folder.mkdir()
    for number in range(count):
        os.link(file, folder / f"{number}{file.suffix}")
    return folder


def _clips(folder: Path, count: int) -> Path:
    return _copies(_film(folder, 12, _sized(SIZE)), folder / "clips", count)


def _photographs(folder: Path, count: int) -> Path:
    next(sample_pictures()).save(photograph := folder / "photograph.jpg")
    return _copies(photograph, folder / "images", count)


def _results(folder: Path, minutes: int) -> Path:
    write_results(path := folder / "film.poses.h5", minutes)
    return path


def _labels(folder: Path, count: int) -> Path:
    joints = PoseEstimator()(read_picture(_photographs(folder, count) / "0.jpg")).joints[0]
    person = {"category_id": 1, "keypoints": np.insert(joints, 2, 2, axis=1).ravel().tolist()}
    document = {
        "images": [{"id": n, "file_name": f"{n}.jpg"} for n in range(count)],
        "annotations": [person | {"id": n, "image_id": n} for n in range(count)],
        "categories": [{"id": 1, "name": "person", "keypoints": JOINT_NAMES}],
    }
    (path := folder / "labels.json").write_text(json.dumps(document))
    return path


if __name__ == "__main__":
    typer.run(main)
