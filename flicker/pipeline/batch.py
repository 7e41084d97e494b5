"""Many films through one pool."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from flicker.errors import FlickerError
from flicker.pipeline.job import Job, Outcome
from flicker.pipeline.pool import LocalPool, Pool, ProcessPool
from flicker.pipeline.progress import Progress
from flicker.pipeline.settings import Settings


def process_films(
    plan: Sequence[tuple[Path, Path]],
    settings: Settings,
    *,
    workers: int,
    overwrite: bool = False,
    progress: bool = False,
    on_stored: Callable[[int], None] | None = None,
) -> Iterator[Outcome]:
    """Process (film, output) pairs, and yield their outcomes in order.

    One film's failure is only its outcome. A fault in the settings is raised.

    Args:
        workers: The worker processes; 0 does all the work in this process, on one core.
        on_stored: Told the number of processed frames of each segment that is stored.
    """
    identity = settings.identity()

    def start_pool() -> Pool:
        return ProcessPool(settings, workers) if workers else LocalPool(settings)

    with Progress([film for film, _ in plan], settings.selection, show=progress) as bar:
        batch = _Batch(start_pool, bar, 0 if workers else 1, on_stored)
        try:
            for film, output in plan:
                yield from batch.feed(Job(film, output, settings, identity, overwrite))
            yield from batch.drain(everything=True)
        finally:
            batch.close()


class _Batch:
    """Reads the next film while the pool still works on the last, so short clips fill all cores."""

    def __init__(
        self,
        start_pool: Callable[[], Pool],
        bar: Progress,
        threads: int,
        on_stored: Callable[[int], None] | None,
    ) -> None:
        self._start_pool, self._bar, self._threads = start_pool, bar, threads
        self._on_stored = on_stored
        self._pool: Pool | None = None
        #: For each segment in the pool its job and False; at each film's end, its job and True.
        self._queue: deque[tuple[Job, bool]] = deque()
        self._unclosed: set[Job] = set()
        self._working: set[Job] = set()

    def feed(self, job: Job) -> Iterator[Outcome]:
        """Hand all of a film to the pool."""
        self._unclosed.add(job)
        try:
            if job.open(self._threads):
                self._working.add(job)
        except (FlickerError, OSError) as error:
            job.fail(error)
        if job in self._working:
            self._pool = self._pool or self._start_pool()
            self._bar.advance(job.outcome.film, job.seconds_done, frames=0)
            try:
                for segment in job.segments():
                    self._pool.submit(segment)
                    del segment  # frees its frames while the next ones are decoded
                    self._queue.append((job, False))
                    yield from self.drain(everything=False)
                    if job not in self._working:
                        break
            except (FlickerError, OSError) as error:
                self._fail(job, error)
        else:
            job.close()
        self._queue.append((job, True))
        yield from self.drain(everything=False)

    def drain(self, *, everything: bool) -> Iterator[Outcome]:
        """Store the rows that are ready, or that must be waited for, and finish whole films."""
        while self._queue:
            job, ends = self._queue[0]
            if not (ends or everything or (self._pool and self._pool.is_busy())):
                return
            self._queue.popleft()
            try:
                if not ends:
                    self._store(job)
                elif job in self._working:
                    job.finish()
            except (FlickerError, OSError) as error:
                self._fail(job, error)
            if ends:
                self._working.discard(job)
                self._unclosed.remove(job)
                self._bar.finish(job.outcome)
                yield job.close()

    def _store(self, job: Job) -> None:
        assert self._pool is not None
        rows = self._pool.take()
        if job in self._working:
            job.store(rows)
            frames = int(rows.frames["selected"].sum())
            self._bar.advance(job.outcome.film, job.seconds_done, frames)
            if self._on_stored:
                self._on_stored(frames)

    def _fail(self, job: Job, error: FlickerError | OSError) -> None:
        if job in self._working:
            self._working.remove(job)
            job.fail(error)

    def close(self) -> None:
        """Stop the workers, and leave unfinished films ready to resume."""
        if self._pool is not None:
            self._pool.close()
        for job in self._unclosed:
            job.close()
