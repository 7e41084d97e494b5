"""Spreading films over the workers of a Dask cluster that share a file system."""

from __future__ import annotations

import multiprocessing
import os
from collections.abc import Sequence
from contextlib import closing
from dataclasses import replace

from flicker.errors import FlickerError, reason, require_extra
from flicker.estimation.model_file import is_shipped
from flicker.pipeline.film import process_film
from flicker.pipeline.job import Job, Outcome
from flicker.pipeline.pool import new_pool
from flicker.pipeline.progress import Progress
from flicker.results.journal import wait_until_free

_CONNECT_SECONDS = 10
#: How long a film waits for the lock of a worker that the scheduler has given up on.
_LOCK_SECONDS = 60


def process_on_cluster(
    jobs: Sequence[Job], scheduler: str, workers: int, *, progress: bool
) -> list[Outcome]:
    """Run a task for each film, longest first. A film whose worker dies resumes on another."""
    require_extra("cluster", "distributed")
    from distributed import Client, as_completed

    settings = jobs[0].settings
    if not is_shipped(settings.model):
        settings = replace(settings, model=os.path.abspath(settings.model))
    settings.estimator()  # reports bad settings once, instead of once for each film
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise FlickerError(f"{scheduler}: no Dask scheduler answers ({reason(error)})") from error
    outcomes: dict[Job, Outcome] = {}
    with client, Progress(jobs, progress) as bar:
        tasks = {}
        for job in jobs:
            own = replace(job.settings, model=settings.model)
            sent = Job(job.film.absolute(), job.output.absolute(), own, job.overwrite)
            tasks[client.submit(_process, sent, workers, pure=False, priority=job.seconds)] = job
        for task in as_completed(tasks, loop=client.loop):
            job = tasks[task]
            try:
                outcome = replace(task.result(), film=job.film, output=job.output)
            except Exception as error:  # any failure of the task or of its worker
                outcome = job.failed(error)
            outcomes[job] = bar.finish(job, outcome)
    return [outcomes[job] for job in jobs]


def _process(job: Job, workers: int) -> Outcome:
    wait_until_free(job.output, _LOCK_SECONDS)
    if multiprocessing.current_process().daemon:  # Dask's daemon workers can't start processes
        workers = 0
    with closing(new_pool(job.settings, workers)) as pool:
        return process_film(pool, job)
