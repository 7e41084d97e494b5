"""`flicker bench` on a film enlarged to 1080p, and what its serial share implies for more cores."""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import psutil
import typer
from PIL import Image

from benchmarks.looping import loop
from benchmarks.tables import print_table
from flicker.bench.throughput import measure, usual_workers
from flicker.video.reader import Film
from flicker.video.writer import write_video

_PROJECTED = (16, 64)


def main(film: Path, loops: int = 24) -> None:
    """Time FILM, enlarged and looped."""
    settings = {"model": "default", "refine": True, "seconds": 1e5}
    settings |= {"detector": "builtin", "detector_options": {}}
    with tempfile.TemporaryDirectory() as folder, Film(film) as source:
        once, looped = Path(folder) / "once.mp4", Path(folder) / "looped.mp4"
        frames = (
            (Image.fromarray(f.picture()).resize((1920, 1080)), f.time) for f in source.frames()
        )
        write_video(once, frames, source.rate)
        loop(once, looped, loops)
        report = measure(looped, usual_workers(), settings, progress=True)
        ceiling = _side_by_side(looped, report["cores"])
    measured = report["scaling"]
    alone, serial = measured[0]["frames_per_second"], measured[-1]["serial_share"]
    rows = [
        (r["workers"], r["frames_per_second"], f"{r['speed_up']:.2f}", "measured") for r in measured
    ]
    for cores in _PROJECTED if len(measured) > 1 else ():
        if cores > measured[-1]["workers"]:  # the parent works beside the workers, until it is full
            speed_up = min(cores * measured[-1]["efficiency"], 1 / serial)
            rows.append((cores, speed_up * alone, f"{speed_up:.0f}", "projected"))
    rows.append((report["cores"], ceiling * alone, f"{ceiling:.2f}", "separate runs, a core each"))
    title = f"{report['frames']} frames of 1080p, serial share {serial:.1%}"
    print_table(title, ("cores", "frames a second", "speed-up", ""), rows)
    command = [sys.executable, "-m", "flicker", "--help"]
    helping = min(timeit.repeat(lambda: subprocess.check_output(command), number=1))
    starts = {"--help": helping} | report["start_up_seconds"]
    print_table(
        "Start-up", ("", "seconds"), [(k, f"{seconds:.2f}") for k, seconds in starts.items()]
    )


def _side_by_side(film: Path, cores: int) -> float:
    """How many times one core's work the cores do when they share nothing but the machine."""

    def seconds(count: int) -> float:
        began, runs = time.perf_counter(), []
        for core in psutil.Process().cpu_affinity()[:count]:
            output = film.with_name(f"{count}-{core}.h5")
            command = [sys.executable, "-m", "flicker", "run", film, "-o", output, "--workers=1"]
            runs.append(run := psutil.Popen([*command, "-q"], stdout=subprocess.DEVNULL))
            run.cpu_affinity([core])
        if any(run.wait() for run in runs):
            raise SystemExit("a run failed")
        return time.perf_counter() - began

    return cores * seconds(1) / seconds(cores)


if __name__ == "__main__":
    typer.run(main)
