"""Running one film, from opening it to its results file."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import closing

from flicker.files import protect_inputs
from flicker.pipeline.closing import write_tracks
from flicker.pipeline.draft import Closing, Draft, is_finished, stored_rows
from flicker.pipeline.job import Job, Outcome, Status
from flicker.pipeline.pool import LocalPool, Pool
from flicker.pipeline.segments import Rows
from flicker.pipeline.spans import find_rows, release_decoder
from flicker.results.carrying import carry_edits
from flicker.results.edits import edits_path
from flicker.results.edits_file import load_edits
from flicker.results.writer import filling_results
from flicker.sequences import list_frames
from flicker.video.source import open_source


def process_film(pool: Pool, job: Job, on_stored: Callable[[Rows], None] | None = None) -> Outcome:
    """Skip, start or resume a film. Errors go into the outcome, unless the pool can't start."""
    began = time.perf_counter()
    try:
        is_sequence = job.settings.fps is not None
        protect_inputs(job.output, *(list_frames(job.film) if is_sequence else [job.film]))
        skip = is_finished(job)
        outcome = job.succeeded(Status.SKIPPED) if skip else _process(pool, job, on_stored)
    except Exception as error:  # whatever one film does, the others go on
        if pool.cannot_start:
            raise
        outcome = job.failed(error)
    outcome.seconds = time.perf_counter() - began
    return outcome


def _process(pool: Pool, job: Job, on_stored: Callable[[Rows], None] | None) -> Outcome:
    load_edits(edits_path(job.output))  # damaged edits stop the run now, and not at its end
    with (
        open_source(job.film, pool.decoder_threads, job.settings.fps) as source,
        closing(Draft(job)) as draft,
    ):
        draft.resume()
        for rows in find_rows(pool, job, source, draft.last):
            draft.append(rows)
            if on_stored:
                on_stored(rows)
        with draft.publishing(source) as work:
            pool.call(_close, work)
            carry_edits(work.output, work.temporary)
    return job.succeeded(Status.DONE, draft.resumed)


def _close(pool: LocalPool, work: Closing) -> None:
    """The closing pass. A worker does it, so that the parent needs no kernels."""
    release_decoder()
    with filling_results(work.temporary, work.skeleton) as writer:
        rows = stored_rows(work.output, work.skeleton)
        write_tracks(rows, writer, smoothing=pool.settings.smooth)
        writer.record_failures(work.failed_frames)
        writer.describe(work.attributes)
