"""Finding and following people in films: JHMDB's clips, pans over nobody, and a street."""

from __future__ import annotations

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import typer
from PIL import Image

import flicker
from benchmarks.movenet import MoveNet
from benchmarks.tables import print_table
from flicker.datasets import Split, load_negatives
from flicker.pictures import list_pictures, read_picture
from flicker.poses import Array, overlap, torso_box
from flicker.training.corpus.sources import jhmdb_clips
from flicker.video.source import open_source

#: A pan moves a window of this share of a picture from corner to corner, in so many frames.
_WINDOW, _PAN_FRAMES = 0.85, 48
#: A walker's torso is centred so far down their box, and is so tall, in shares of its height.
_TORSO_MIDDLE, _TORSO_HEIGHT, _SAME_TORSO = 0.36, 0.32, 0.3


def main(data: Path, movenet: Path | None = None, split: Split = Split.TEST) -> None:
    """Print the tables, from the folder of docs/training.md."""
    clips = [clip for clip, part in jhmdb_clips(data / "jhmdb").items() if part is split]
    rows = [("flicker", *_in_clips(clips))]
    if movenet:
        peer = MoveNet(movenet)
        seen = [len(peer(picture)) > 0 for clip in clips for picture in _pictures(clip)]
        rows.append(("MoveNet", 100 * float(np.mean(seen)), "-"))
    header = ("", "% of frames with someone", "% of clips that one track covers 95% of")
    print_table(f"{len(clips)} clips of JHMDB", header, rows)
    pans = [_pan(read_picture(path)) for path in load_negatives(data / "no-people", split)]
    false = np.mean([len(poses) for pan in pans for _, poses in flicker.stream(pan)])
    print_table(
        "Slow pans over nobody", ("pans", "false people a frame"), [(len(pans), f"{false:.3f}")]
    )
    if split is Split.TEST:
        rows = [_street(data / "ADL-Rundle-6", small) for small in (False, True)]
        header = ("small_people", "IDF1", "recall", "precision", "switches", "ms a frame")
        print_table("ADL-Rundle-6", header, rows)


def _pictures(clip: Path) -> Iterator[Array]:
    with open_source(clip) as film:
        yield from (frame.picture() for frame in film.frames())


def _in_clips(clips: list[Path]) -> tuple[float, float]:
    frames, seen, whole = 0, 0, []
    with tempfile.TemporaryDirectory() as folder:
        for outcome in flicker.run_all(clips, folder):
            people = flicker.open_results(outcome.output).people
            frames, seen = frames + outcome.frames, seen + len(set(people["frame"]))
            whole.append(np.bincount(people["track"], minlength=1).max() >= 0.95 * outcome.frames)
    return 100 * seen / frames, 100 * float(np.mean(whole))


def _pan(picture: Array) -> Iterator[Array]:
    whole = Image.fromarray(picture)
    window = np.array(whole.size) * _WINDOW
    for share in np.linspace(0, 1 - _WINDOW - 1e-6, _PAN_FRAMES):
        corner = share * np.array(whole.size)
        box = (*corner, *(corner + window))
        yield np.asarray(whole.resize(tuple(window.astype(int)), Image.Resampling.BILINEAR, box))


def _street(folder: Path, small: bool) -> tuple[object, ...]:
    """The labels are boxes of whole people, so each is turned into a torso by proportion."""
    import motmetrics

    labels = np.loadtxt(folder / "gt" / "gt.txt", delimiter=",")
    frames, tracks, left, top, width, height = labels[:, :6].T
    centres = np.column_stack([left + width / 2, top + _TORSO_MIDDLE * height]) - 1
    torsos, tally = torso_box(centres, _TORSO_HEIGHT * height), motmetrics.MOTAccumulator(True)
    paths, reading = list_pictures(folder / "img1"), [0.0]

    def pictures() -> Iterator[Array]:
        for path in paths:
            began = time.process_time()
            picture = read_picture(path)
            reading[0] += time.process_time() - began
            yield picture

    began = time.process_time()
    found = list(flicker.stream(pictures(), 30, detector_options={"small_people": small}))
    ms = 1000 * (time.process_time() - began - reading[0]) / len(paths)
    for index, poses in found:
        shared = overlap(torsos[frames == index + 1, None], poses.torso)
        costs = np.where(shared >= _SAME_TORSO, 1 - shared, np.nan)
        tally.update(tracks[frames == index + 1], poses.track, costs)
    names = ["idf1", "recall", "precision", "num_switches"]
    *shares, switches = motmetrics.metrics.create().compute(tally, metrics=names).iloc[0]
    return small, *(100 * share for share in shares), int(switches), ms


if __name__ == "__main__":
    typer.run(main)
