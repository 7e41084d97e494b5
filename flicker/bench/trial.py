"""One timed run, in a process of its own: `python -m flicker.bench.trial REQUEST`.

The request and the answer are JSON. The clock starts in the caller, so start-up includes Python's.
"""

from __future__ import annotations

import json
import math
import os
import sys
import threading
import time
from pathlib import Path
from typing import Any


def _trial(request: dict[str, Any]) -> dict[str, Any]:
    workers = request["workers"]
    if hasattr(os, "sched_setaffinity"):  # before any library counts the cores
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-workers:])
    from flicker.detection.plugins import resolve
    from flicker.pipeline.batch import process_films
    from flicker.pipeline.job import Status
    from flicker.pipeline.settings import Settings
    from flicker.video.selection import Selection

    detector, options = resolve(request["detector"], request["detector_options"])
    settings = Settings(
        request["model"],
        detector,
        request["refine"],
        selection=Selection(end=request["seconds"]),
        detector_options=tuple(options.items()),
    )
    marks: list[tuple[float, float, int]] = []

    def mark(frames: int) -> None:
        marks.append((time.time(), _own_seconds(), frames + (marks[-1][2] if marks else 0)))

    plan = [(Path(request["film"]), Path(request["output"]))]
    (outcome,) = process_films(plan, settings, workers=workers, overwrite=True, on_stored=mark)
    if outcome.status is Status.FAILED:
        return {"problem": outcome.problem}
    finishing = (time.time() - marks[-1][0]) / outcome.frames
    # The first third is left out: in it the other workers are still starting.
    seconds, own, frames = (b - a for a, b in zip(marks[len(marks) // 3], marks[-1], strict=True))
    return {
        "first_frame_at": marks[0][0],
        "seconds_per_frame": seconds / frames + finishing if frames else math.nan,
        "parent_seconds_per_frame": own / frames + finishing if frames else math.nan,
        "peak_mb": _peak_mb(workers),
    }


def _own_seconds() -> float:
    """The CPU time of this process's threads, but for those that decode or copy side by side."""
    from flicker.pipeline.buffers import COPIERS

    if not hasattr(time, "pthread_getcpuclockid"):
        return time.thread_time()
    threads = (t.ident for t in threading.enumerate() if t.ident and not t.name.startswith(COPIERS))
    return sum(time.clock_gettime(time.pthread_getcpuclockid(thread)) for thread in threads)


def _peak_mb(workers: int) -> float:
    """An upper bound: each process at its own peak, with shared pages counted in all."""
    if sys.platform == "win32":
        return math.nan
    import resource

    own, worker = (
        resource.getrusage(who).ru_maxrss
        for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    return (own + workers * worker) * (1 if sys.platform == "darwin" else 1024) / 1e6


if __name__ == "__main__":
    from flicker.errors import FlickerError

    try:
        answer = _trial(json.loads(sys.argv[1]))
    except FlickerError as error:
        answer = {"problem": str(error)}
    print("\n" + json.dumps(answer))
