"""Worker processes that survive the death of one of their number, but not of their parent."""

from __future__ import annotations

import gc
import os
import signal
import threading
import time
from collections import deque
from concurrent.futures import Future
from dataclasses import dataclass, replace
from functools import cache
from typing import Protocol

import loky
import numpy as np

from flicker.errors import FlickerError
from flicker.pipeline.buffers import FrameBuffers, Packing, Parcel
from flicker.pipeline.segments import PERSON_ROW, Rows, Segment
from flicker.pipeline.settings import Settings
from flicker.pipeline.worker import Worker

_ONE_THREAD = {
    f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
} | {"VECLIB_MAXIMUM_THREADS": "1"}
#: Has glibc keep freed pictures' memory. Getting it back from the system costs a tenth of a frame.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(128 << 20)}
#: One copy at a time keeps up with this many workers. Any more would only hold frames in memory.
_WORKERS_A_COPY = 4
#: A frame is given up when it has killed this many workers that had nothing else to do.
_TRIES = 3
#: If this many frames in a row are given up, it is not the frames' fault.
_MOST_LOST = 8


class Pool(Protocol):
    """Takes segments, and gives their rows back in the same order."""

    def submit(self, segment: Segment) -> None: ...

    def take(self) -> Rows:
        """The rows of the oldest segment. Raises `FlickerError` if that segment failed."""
        ...

    def is_busy(self) -> bool:
        """Whether the oldest segment should be taken before another is submitted."""
        ...

    def close(self) -> None: ...


class LocalPool:
    """Does the work in this process, for callers that are workers of a cluster themselves."""

    def __init__(self, settings: Settings) -> None:
        self._worker = Worker(settings)
        self._worker.warm_up()
        self._segments: deque[Segment] = deque()

    def submit(self, segment: Segment) -> None:
        self._segments.append(segment)

    def take(self) -> Rows:
        return self._worker.process(self._segments.popleft())

    def is_busy(self) -> bool:
        return bool(self._segments)

    def close(self) -> None:
        self._segments.clear()


@dataclass
class _Task:
    segment: Parcel | Segment
    future: Future[Rows]


class ProcessPool:
    """Worker processes with at most two segments each in flight."""

    def __init__(self, settings: Settings, workers: int) -> None:
        self._settings, self._workers = settings, workers
        self._tasks: deque[_Task] = deque()
        #: The segments after those of `_tasks`, whose pixels are still being copied.
        self._packings: deque[Packing] = deque()
        self._buffers = FrameBuffers(2 * workers)
        self._lost_in_a_row = 0
        self._executor: loky.ProcessPoolExecutor | None = None
        try:
            self._start()
        except BaseException:
            self.close()
            raise

    def _start(self) -> None:
        """Start the workers. One loads the models first, so that only it compiles the kernels."""
        for _ in range(_TRIES):
            self._stop()
            self._executor = loky.ProcessPoolExecutor(
                self._workers,
                initializer=_enlist,
                initargs=(os.getpid(),),
                env=_ONE_THREAD | _KEEP_MEMORY,
            )
            try:
                prepared = self._executor.submit(_prepare, self._settings, self._buffers.paths)
                if self._workers > 1:  # a core is idle now, and at the film's end all would wait
                    from flicker.pipeline.closing import warm_up

                    warm_up()
                if not prepared.result():
                    self._buffers.close()
                return
            except loky.BrokenProcessPool:
                continue
        raise FlickerError("the worker processes die as they start; is there enough memory?")

    def _send(self, segment: Parcel | Segment) -> Future[Rows]:
        assert self._executor is not None
        try:
            future: Future[Rows] = self._executor.submit(_process, self._settings, segment)
        except loky.BrokenProcessPool as error:
            future = Future()
            future.set_exception(error)
        return future

    def submit(self, segment: Segment) -> None:
        self._dispatch(wait=len(self._packings) > self._workers // _WORKERS_A_COPY)
        self._packings.append(Packing(segment) if self._is_full() else self._buffers.pack(segment))

    def _dispatch(self, *, wait: bool) -> None:
        """Send the segments that are packed, or with `wait` all."""
        while self._packings and (wait or self._packings[0].is_done()):
            parcel = self._packings.popleft().result()
            self._tasks.append(_Task(parcel, self._send(parcel)))

    def _is_full(self) -> bool:
        return len(self._tasks) + len(self._packings) >= 2 * self._workers

    def _has_answer(self) -> bool:
        return bool(self._tasks) and self._tasks[0].future.done()

    def is_busy(self) -> bool:
        return self._is_full() or self._has_answer()

    def take(self) -> Rows:
        self._dispatch(wait=not self._has_answer())
        task = self._tasks.popleft()
        try:
            rows = task.future.result()
        except loky.BrokenProcessPool:
            return self._recover(_opened(task.segment))
        self._lost_in_a_row = 0
        return rows

    def _recover(self, segment: Segment) -> Rows:
        """Redo a segment with nothing else in flight to take the blame.

        If it keeps killing workers it goes a frame at a time, and then each frame is detected.
        """
        self._start()
        try:
            if whole := self._attempt(segment):
                self._lost_in_a_row = 0
                return whole
            parts = [self._attempt_frame(single) for single in segment.singles()]
        finally:
            for task in self._tasks:
                task.future = self._send(task.segment)
        return replace(Rows.joined(parts), resume=segment.resume, damage=segment.damage)

    def _attempt(self, segment: Segment) -> Rows | None:
        for _ in range(_TRIES):
            try:
                return self._send(segment).result()
            except loky.BrokenProcessPool:
                self._start()
        return None

    def _attempt_frame(self, single: Segment) -> Rows:
        if rows := self._attempt(single):
            self._lost_in_a_row *= not rows.frames["selected"].any()
            return rows
        self._lost_in_a_row += 1
        if self._lost_in_a_row >= _MOST_LOST:
            self._lost_in_a_row = 0
            raise FlickerError(f"{_MOST_LOST} frames in a row killed their workers")
        frames = single.blank_rows()
        frames["failed"] = True
        return Rows(frames, np.empty(0, PERSON_ROW))

    def close(self) -> None:
        self._stop()
        self._buffers.close()

    def _stop(self) -> None:
        if self._executor is not None:
            self._executor.shutdown(kill_workers=True)
            self._executor = None


def _enlist(parent: int) -> None:
    """Leave Ctrl-C to the parent, and exit as soon as the parent is gone."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


@cache
def _worker(settings: Settings) -> Worker:
    worker = Worker(settings)
    worker.warm_up()
    gc.freeze()  # loky collects every second, which takes long with numba's objects about
    return worker


def _prepare(settings: Settings, slots: list[str]) -> bool:
    """Load the models. Returns whether the parent's shared memory is within reach."""
    _worker(settings)
    return all(os.access(slot, os.R_OK) for slot in slots)


def _process(settings: Settings, segment: Parcel | Segment) -> Rows:
    return _worker(settings).process(_opened(segment))


def _opened(segment: Parcel | Segment) -> Segment:
    return segment.open() if isinstance(segment, Parcel) else segment
