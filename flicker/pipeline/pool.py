"""A pool of worker processes. Dead workers are replaced, and all exit when the parent does."""

from __future__ import annotations

import gc
import itertools
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from typing import TypeAlias, TypeVar

import loky
import numpy as np
import psutil

from flicker.errors import FlickerError
from flicker.estimation.model_file import read_skeleton
from flicker.pipeline.buffers import FrameBuffers, SharedSegment
from flicker.pipeline.segments import Rows, Segment
from flicker.pipeline.settings import Settings
from flicker.pipeline.worker import Worker
from flicker.tracking.rows import person_row

_ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
} | {"VECLIB_MAXIMUM_THREADS": "1"}
#: Makes glibc keep freed memory. Mapping it anew for each picture costs a tenth of a frame's time.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
#: loky restarts a worker that has grown by this many bytes, and warns of a leak. Its own limit is
#: less than a worker needs for full HD.
_LEAK = {"LOKY_MAX_MEMORY_LEAK_SIZE": str(2 << 30)}
#: Each worker has one segment in hand and one waiting.
_AHEAD = 2
#: A frame is skipped after it has killed this many workers while running alone.
_TRIES = 3
#: The film fails if this many frames in a row are skipped, since the cause must lie elsewhere.
_MOST_LOST = 8

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class LocalPool:
    """Does the work in this process, on one core. Each worker process has one too."""

    decoder_threads = 1

    def __init__(self, settings: Settings) -> None:
        self.settings, self.cannot_start = settings, False
        self._worker: Worker | None = None

    def start(self) -> Worker:
        """Load the models, unless that is done."""
        if self._worker is None:
            self.cannot_start = True
            worker = Worker(self.settings)
            worker.warm_up()
            self._worker, self.cannot_start = worker, False
        return self._worker

    def map(self, segments: Iterable[Segment]) -> Iterator[Rows]:
        """The segments' rows, in order."""
        return map(partial(_process, self), segments)  # unlike a loop, frees each one early

    def call(self, work: Callable[[LocalPool, Item], object], item: Item) -> None:
        """Do one piece of work."""
        work(self, item)

    def close(self) -> None:
        """There is nothing to stop."""


class ProcessPool:
    """Worker processes, which start when there is work.

    Attributes:
        cannot_start: Whether the workers failed to start, which is no fault of any one film.
    """

    decoder_threads = 0

    def __init__(self, settings: Settings, workers: int) -> None:
        self.settings, self.workers, self.cannot_start = settings, workers, False
        self._buffers = FrameBuffers(_AHEAD * workers)
        self._executor: loky.ProcessPoolExecutor | None = None
        self._lost_in_a_row = 0

    def start(self) -> loky.ProcessPoolExecutor:
        """Start the workers if need be. One loads first, so that kernels compile only once."""
        if self._executor is not None:
            return self._executor
        self.cannot_start = True
        for _ in range(_TRIES):
            self._executor = new_executor(self.workers, self.settings)
            with suppress(loky.BrokenProcessPool):
                if not self._executor.submit(_call, _can_read, self._buffers.paths).result():
                    self._buffers.close()
                self.cannot_start = False
                return self._executor
            self._stop()
        raise FlickerError("the worker processes die as they start; is there enough memory?")

    def attempt(
        self, work: Callable[[LocalPool, Item], Answer], items: Iterable[Item], ahead: int = _AHEAD
    ) -> Iterator[tuple[Item, Answer | None]]:
        """Yield each item in order with `work(local_pool, item)`, computed by a worker.

        If a worker dies, the oldest item gets None. The others restart when the next is asked for.
        """
        remaining, waiting = iter(items), deque[tuple[Item, Future[Answer]]]()
        while True:
            for item in itertools.islice(remaining, ahead * self.workers - len(waiting)):
                waiting.append((item, self._submit(work, item)))
            if not waiting:
                return
            item, future = waiting.popleft()
            if not isinstance(future.exception(), loky.BrokenProcessPool):
                yield item, future.result()
                continue
            self._stop()
            yield item, None
            for position, (item, future) in enumerate(list(waiting)):
                if not future.done() or future.exception():
                    waiting[position] = item, self._submit(work, item)

    def _submit(self, work: Callable[[LocalPool, Item], Answer], item: Item) -> Future[Answer]:
        try:
            future: Future[Answer] = self.start().submit(_call, work, item)
        except loky.BrokenProcessPool as error:
            future = Future()
            future.set_exception(error)
        return future

    def call(self, work: Callable[[LocalPool, Item], object], item: Item) -> None:
        """Have a worker do one piece of work, and another if that one dies."""
        for _ in range(_TRIES):
            with suppress(loky.BrokenProcessPool):
                self._submit(work, item).result()
                return
            self._stop()
        raise FlickerError("the worker processes keep dying; is there enough memory?")

    def map(self, segments: Iterable[Segment]) -> Iterator[Rows]:
        """The segments' rows, in order. A frame that keeps killing workers is marked as failed."""
        self.start()
        self._lost_in_a_row = 0
        for sent, rows in self.attempt(_process, map(self._buffers.share, segments)):
            if rows:
                self._lost_in_a_row = 0
            yield rows or self._recover(_opened(sent))

    def _recover(self, segment: Segment) -> Rows:
        """Redo a segment alone, and if it still kills workers then a frame at a time."""
        if whole := self._retry(segment):
            return whole
        parts = [self._retry(single) or self._give_up(single) for single in segment.singles()]
        return replace(Rows.joined(parts), resume=segment.resume, damage=segment.damage)

    def _retry(self, segment: Segment) -> Rows | None:
        for _ in range(_TRIES):
            ((_, rows),) = self.attempt(_process, [segment])
            if rows:
                self._lost_in_a_row *= not rows.frames["selected"].any()
                return rows
        return None

    def _give_up(self, single: Segment) -> Rows:
        self._lost_in_a_row += 1
        if self._lost_in_a_row >= _MOST_LOST:
            raise FlickerError(f"{_MOST_LOST} frames in a row killed their workers")
        frames = single.blank_rows()
        frames["failed"] = True
        return Rows(frames, np.empty(0, person_row(read_skeleton(self.settings.model))))

    def close(self) -> None:
        """Stop the workers at once."""
        self._stop()
        self._buffers.close()

    def _stop(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


Pool: TypeAlias = LocalPool | ProcessPool


def new_pool(settings: Settings, workers: int) -> Pool:
    """A pool of this many worker processes. With 0, the work is done in this process."""
    return ProcessPool(settings, workers) if workers else LocalPool(settings)


def new_executor(workers: int, settings: Settings | None = None) -> loky.ProcessPoolExecutor:
    """Worker processes with one thread each. They need `settings` only to find poses."""
    return loky.ProcessPoolExecutor(
        workers,
        initializer=_init_worker,
        initargs=(os.getpid(), settings),
        env=_ONE_THREAD | _KEEP_MEMORY | _LEAK,
    )


_own_settings: Settings


def _init_worker(parent_id: int, settings: Settings | None) -> None:
    """Set up a worker: leave Ctrl-C to the parent, and exit as soon as the parent is gone."""

    def watch() -> None:
        with suppress(psutil.Error):
            parent = psutil.Process(parent_id)
            while parent.is_running() and parent.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.2)
        os._exit(1)

    global _own_settings
    if settings is not None:
        _own_settings = settings
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@cache
def _own_pool() -> LocalPool:
    pool = LocalPool(_own_settings)
    pool.start()
    gc.freeze()  # loky collects every second, which takes long among numba's many objects
    return pool


def _call(work: Callable[[LocalPool, Item], Answer], item: Item) -> Answer:
    return work(_own_pool(), item)


def _can_read(_: LocalPool, paths: list[str]) -> bool:
    return all(os.access(path, os.R_OK) for path in paths)


def _process(pool: LocalPool, sent: SharedSegment | Segment) -> Rows:
    return pool.start().process(_opened(sent))


def _opened(sent: SharedSegment | Segment) -> Segment:
    return sent.open() if isinstance(sent, SharedSegment) else sent
