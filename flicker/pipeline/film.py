"""One film's way to its results file."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import closing

from flicker.files import protect_inputs
from flicker.pipeline.closing import write_tracks
from flicker.pipeline.draft import Draft, is_finished
from flicker.pipeline.job import Job, Outcome, Status
from flicker.pipeline.pool import Pool
from flicker.pipeline.segments import Rows
from flicker.pipeline.spans import find_rows
from flicker.video.source import open_source


def process_film(pool: Pool, job: Job, on_stored: Callable[[Rows], None] | None = None) -> Outcome:
    """Skip, start or resume a film. Its failure is its outcome; only the pool's own is raised."""
    began = time.perf_counter()
    try:
        protect_inputs(job.output, job.film)
        skip = is_finished(job)
        outcome = job.succeeded(Status.SKIPPED) if skip else _process(pool, job, on_stored)
    except Exception as error:  # whatever one film does, the others go on
        if pool.cannot_start:
            raise
        outcome = job.failed(error)
    outcome.seconds = time.perf_counter() - began
    return outcome


def _process(pool: Pool, job: Job, on_stored: Callable[[Rows], None] | None) -> Outcome:
    with open_source(job.film, pool.decoder_threads) as source, closing(Draft(job)) as draft:
        draft.resume()
        for rows in find_rows(pool, job, source, draft.last):
            draft.append(rows)
            if on_stored:
                on_stored(rows)
        with draft.publishing(source) as writer:
            write_tracks(draft.rows(), writer, smoothing=job.settings.smooth)
    return job.succeeded(Status.DONE, draft.resumed)
