"""Running many films on one pool of workers."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from flicker.pipeline.film import process_film
from flicker.pipeline.job import Job, Outcome
from flicker.pipeline.pool import ProcessPool, new_pool
from flicker.pipeline.progress import Progress

#: The longest clip that one worker takes whole. Its progress shows only when it is done.
_CLIP_SECONDS = 60
#: How many clips are queued for each worker, so that one long clip doesn't hold up the others.
_CLIPS_AHEAD = 8


def process_films(jobs: Sequence[Job], workers: int, *, progress: bool = False) -> list[Outcome]:
    """Run jobs that share a model and a detector. Raises only if those can't be loaded.

    Pictures and short clips go to a worker each, which spreads their closing and writing too.
    Other films, and clips whose worker died, take turns at having all the workers.

    Args:
        workers: The worker processes; 0 does all the work in this process, on one core.
    """
    settings, outcomes = jobs[0].settings, dict[Job, Outcome]()
    for each in {job.settings for job in jobs}:
        each.identity()  # it hashes the models' files, once for all the workers
    with closing(new_pool(settings, workers)) as pool, Progress(jobs, progress) as bar:
        if isinstance(pool, ProcessPool):
            for job, outcome in pool.attempt(process_film, _clips(jobs, workers), _CLIPS_AHEAD):
                if outcome:
                    outcomes[job] = bar.finish(job, outcome)
        for job in jobs:
            if job not in outcomes:
                outcomes[job] = bar.finish(job, process_film(pool, job, partial(bar.advance, job)))
    return [outcomes[job] for job in jobs]


def _clips(jobs: Sequence[Job], workers: int) -> list[Job]:
    """The unfinished jobs that are short enough for one worker to take whole, longest first."""
    due = [job for job in jobs if job.seconds and (job.overwrite or not os.path.exists(job.output))]
    longest = min(sum(job.seconds for job in due) / (2 * workers), _CLIP_SECONDS)
    return sorted((job for job in due if job.seconds <= longest), key=lambda job: -job.seconds)
