"""A whole film on one core: `flicker run` beside its peers and decoding alone."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import av
import typer
from av.video.reformatter import VideoReformatter

import flicker
from benchmarks.looping import loop
from benchmarks.movenet import MoveNet
from benchmarks.speed import install_peer
from benchmarks.tables import print_table


def main(
    film: Path,
    loops: int = 12,
    movenet: Path | None = None,
    mediapipe: Path | None = None,
    paper: bool = False,
) -> None:
    """Time FILM, looped. flicker's time is the whole command's; a peer's, its loop's.

    MOVENET is its graph, and MEDIAPIPE a folder for its environment.
    """
    python = mediapipe and install_peer(mediapipe)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with tempfile.TemporaryDirectory() as folder:
        frames = loop(film, looped := Path(folder) / f"looped{film.suffix}", loops)
        seconds = {"decoding alone": _each_frame(looped, lambda _: None)}
        for model in ("paper", "default")[not paper :]:
            _run(looped, model, "--end=0.1")  # compiles the kernels, if this is the first run
            seconds[f"flicker run, {model}"] = _run(looped, model)
        results = flicker.open_results(Path(folder) / "looped.poses.h5")
        people, posing = len(results.people.frame), results.timings.parse + results.timings.refine
        if movenet:
            seconds["MoveNet"] = _movenet(looped, MoveNet(movenet))
        if python:
            command = [python, Path(__file__).with_name("mediapipe_peer.py"), looped]
            each = json.loads(subprocess.check_output(command, stderr=subprocess.DEVNULL))
            seconds["MediaPipe 0.10.14, one person"] = each * frames
    ours = seconds["flicker run, default"]
    rows = [(name, 1000 * spent / frames, f"{spent / ours:.2f}") for name, spent in seconds.items()]
    title = f"{frames} frames, with {people / frames:.2f} people each"
    print_table(title, ("", "ms a frame", "of flicker's time"), rows)
    if movenet:
        a_person = posing.sum() / people
        level = (people + (seconds["MoveNet"] - ours) / a_person) / frames
        print(f"\nAt {1000 * a_person:.2f} ms a person, MoveNet is level at {level:.1f} a frame.")


def _each_frame(film: Path, work: Callable[[av.VideoFrame], object]) -> float:
    began = time.perf_counter()
    with av.open(str(film)) as container:
        for frame in container.decode(video=0):
            work(frame)
    return time.perf_counter() - began


def _movenet(film: Path, peer: MoveNet) -> float:
    """FFmpeg scales each frame straight to MoveNet's input. Loading the graph isn't timed."""
    scaler = VideoReformatter()

    def work(frame: av.VideoFrame) -> None:
        size = peer.input_size(frame.width, frame.height)
        peer.shares(scaler.reformat(frame, *size, "rgb24").to_ndarray())

    with av.open(str(film)) as container:
        work(next(container.decode(video=0)))
    return _each_frame(film, work)


def _run(film: Path, model: str, *options: str) -> float:
    command = [sys.executable, "-m", "flicker", "run", film, f"--model={model}", "--overwrite"]
    began = time.perf_counter()
    subprocess.run([*command, "-q", *options], cwd=film.parent, check=True, capture_output=True)
    return time.perf_counter() - began


if __name__ == "__main__":
    typer.run(main)
