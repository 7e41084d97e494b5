"""One timed run, in a process of its own: `python -m flicker.bench.trial REQUEST`.

The request and the answer are JSON. The clock starts in the caller, so start-up includes Python's.
"""

from __future__ import annotations

import json
import math
import os
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any


def _trial(request: dict[str, Any]) -> dict[str, Any]:
    workers = request["workers"]
    if hasattr(os, "sched_setaffinity"):  # before any library counts the cores
        os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-workers:])
    from flicker.pipeline.film import process_film
    from flicker.pipeline.job import Status
    from flicker.pipeline.planning import plan_jobs
    from flicker.pipeline.pool import ProcessPool
    from flicker.pipeline.settings import Settings
    from flicker.results.provenance import film_digest
    from flicker.video.selection import Selection

    film, chosen = Path(request["film"]), ("model", "detector", "detector_options", "refine")
    settings = Settings(**{name: request[name] for name in chosen})
    (whole,) = plan_jobs([film], request["output"], settings, overwrite=True)
    settings = replace(settings, selection=Selection(end=request["seconds"]))
    job = replace(whole, settings=settings, seconds=min(whole.seconds, request["seconds"]))
    began = time.process_time()
    film_digest(film)  # hashes the whole film, so only the timed part's share is counted
    digesting = (time.process_time() - began) * job.seconds / (whole.seconds or 1)
    stored: list[tuple[float, float]] = []
    with closing(ProcessPool(settings, workers)) as pool:
        settings.identity()
        pool.start()
        ready_at, ready = time.time(), set[int | None]()
        while len(ready) < workers:
            ready |= {worker for _, worker in pool.attempt(_warm_up_worker, range(workers))}
        began, used = time.time(), time.process_time()
        outcome = process_film(
            pool, job, lambda _: stored.append((time.time(), time.process_time()))
        )
        ended = time.time()
    if outcome.status is Status.FAILED:
        return {"problem": outcome.problem}
    # One worker does the closing pass alone, so its time counts as serial too.
    serial = digesting + stored[-1][1] - used + ended - stored[-1][0]
    return {
        "first_frame_at": ready_at + stored[0][0] - began,
        "seconds_per_frame": (outcome.seconds + digesting) / outcome.frames,
        "parent_seconds_per_frame": serial / outcome.frames,
        "peak_mb": _peak_mb(workers),
    }


def _warm_up_worker(*_: object) -> int:
    """Compile the closing pass in a worker, and return its process id."""
    from flicker.pipeline.closing import warm_up

    warm_up()
    time.sleep(0.05)  # leaves the next call to another worker
    return os.getpid()


def _peak_mb(workers: int) -> float:
    """An upper bound on memory: the sum of the processes' peaks, shared pages included."""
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
