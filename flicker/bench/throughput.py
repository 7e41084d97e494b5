"""Measuring a film's throughput: each stage's time, the scaling over cores, and start-up."""

from __future__ import annotations

import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from loky import cpu_count
from tqdm import tqdm

from flicker import __version__
from flicker.datasets.coco import read_json
from flicker.errors import FlickerError
from flicker.files import check_version
from flicker.poses import Array
from flicker.results import Results, open_results
from flicker.video.sample import write_sample

FORMAT, FORMAT_VERSION = "flicker-bench", 1
_MIN_FRAMES = 16
_PACKAGES = ("av", "numba", "numpy", "onnxruntime")


def header() -> dict[str, Any]:
    """The start of every report: its format, the CPU and the versions."""
    cpu, described = platform.processor() or platform.machine(), Path("/proc/cpuinfo")
    if described.exists() and (named := re.search(r"model name\s*: (.+)", described.read_text())):
        cpu = named[1]
    versions = {"python": platform.python_version(), "flicker": __version__}
    versions |= {name: version(name) for name in _PACKAGES}
    machine = {"cpu": cpu, "cores": cpu_count(), "system": platform.system(), "versions": versions}
    return {"format": FORMAT, "format_version": FORMAT_VERSION} | machine


def usual_workers() -> list[int]:
    """The powers of two below the number of cores, and that number."""
    cores = int(cpu_count())
    return [2**n for n in range(cores.bit_length()) if 2**n < cores] + [cores]


def measure(
    film: Path | None,
    workers: Sequence[int],
    settings: Mapping[str, Any],
    *,
    compiling: bool = True,
    progress: bool = False,
) -> dict[str, Any]:
    """Run a film, or the sample film, once for each number of workers, on that many cores.

    Args:
        settings: `model`, `detector`, `detector_options`, `refine`, and the `seconds` to run.
        compiling: Also time a start with no cached kernels.
    """
    counts = sorted({1, *workers})
    with tempfile.TemporaryDirectory() as name:
        output, source = Path(name) / "trial.h5", film or Path(name) / "sample.mp4"
        if film is None:
            write_sample(source, loops=round(settings["seconds"] / 3) or 1)
        request = {**settings, "film": str(source), "output": str(output)}
        brief = request | {"workers": 1, "seconds": 1e-3}
        _run(brief)  # fills the cache, if it is empty
        start_up = {"cached": _run(brief)["start_up"]}
        if compiling:
            start_up["compiling"] = _run(brief, NUMBA_CACHE_DIR=f"{name}/cache")["start_up"]
        bar = tqdm(counts[::-1], "worker counts", leave=False, disable=None if progress else True)
        trials = {count: _run(request | {"workers": count}) for count in bar}
        results = open_results(output)  # the last trial's, on one core
        (frames, people), times = results.lengths(), results.frames["time"]
        stages = dict(_stages(results))
        size = [int(results.frames[side][0]) for side in ("width", "height")]
    one_core = trials[1]["seconds_per_frame"]
    if frames < _MIN_FRAMES:
        raise FlickerError(f"{film or 'the sample'}: {frames} frame(s) are too few to time")
    scaling = [
        {
            "workers": count,
            "frames_per_second": 1 / each["seconds_per_frame"],
            "times_real_time": times[-1] / (frames - 1) / each["seconds_per_frame"],
            "speed_up": one_core / each["seconds_per_frame"],
            "efficiency": one_core / each["seconds_per_frame"] / count,
            "serial_share": each["parent_seconds_per_frame"] / one_core,
            "peak_mb": each["peak_mb"],
        }
        for count, each in sorted(trials.items())
    ]
    work = {"input": str(film or "sample"), "frames": frames, "people": people, "size": size}
    figures = {"stages": stages, "scaling": scaling, "start_up_seconds": start_up}
    return header() | work | {"settings": dict(settings)} | figures


def _run(request: Mapping[str, Any], **environment: str) -> dict[str, Any]:
    """Time one run in a new process, with `trial.py`."""
    command, began = (
        [sys.executable, "-m", "flicker.bench.trial", json.dumps(request)],
        time.time(),
    )
    done = subprocess.run(command, capture_output=True, env=os.environ | environment, check=False)
    if done.returncode:
        last = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise FlickerError(f"a timed run died with status {done.returncode}: {last}")
    answer: dict[str, Any] = json.loads(done.stdout.splitlines()[-1])
    if "problem" in answer:
        raise FlickerError(answer["problem"])
    return answer | {"start_up": answer["first_frame_at"] - began}


def _stages(results: Results) -> Iterator[tuple[str, dict[str, Any]]]:
    """The seconds per image and per person, for each stage and for their sum."""
    rows = results.frames["index"].searchsorted(results.people["frame"])
    people = np.bincount(rows, minlength=len(results.frames["index"]))
    timings = {**results.timings, "all": np.sum(list(results.timings.values()), axis=0)}
    for stage, seconds in timings.items():
        yield (
            stage,
            {
                "image": _percentiles(seconds),
                "person": _percentiles((seconds / np.maximum(people, 1))[rows]),
            },
        )


def _percentiles(seconds: Array) -> dict[str, float]:
    median, high = np.percentile(seconds, [50, 95]).tolist() if len(seconds) else (np.nan, np.nan)
    return {"median": median, "p95": high}


def read_report(path: Path) -> dict[str, Any]:
    """Read and check an earlier report."""
    report = read_json(path)
    if not isinstance(report, dict) or report.get("format") != FORMAT:
        raise FlickerError(f"{path}: is not a report of `flicker bench`")
    check_version(path, report.get("format_version"), FORMAT_VERSION)
    try:
        _speeds(report)
    except (KeyError, TypeError, AttributeError, ZeroDivisionError) as error:
        raise FlickerError(f"{path}: the report is damaged") from error
    return report


def _speeds(report: Mapping[str, Any]) -> dict[str, float]:
    """Each of a report's timings as a rate, so that higher is faster."""
    stages = report.get("stages", {}).items()
    seconds = {name: stage["image"]["median"] for name, stage in stages}
    for row in report.get("scaling", ()):
        seconds[f"{row['workers']} worker(s)"] = 1 / row["frames_per_second"]
    for point in report.get("sweep", ()):
        seconds[f"{point['method']}, alpha {point['alpha']}"] = point["seconds_per_image"]
    return {name: 1 / value for name, value in seconds.items() if value}


def compare(report: Mapping[str, Any], earlier: Mapping[str, Any]) -> dict[str, Any]:
    """Each timing's speed-up over an earlier report, and the conditions that differ from it."""
    now, then = _speeds(report), _speeds(earlier)
    keys = ("cpu", "cores", "input", "frames", "settings")
    return {
        "times_as_fast": {name: now[name] / then[name] for name in now if name in then},
        "other": [key for key in keys if report.get(key) != earlier.get(key)],
    }
