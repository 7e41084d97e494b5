"""Handing runs to workers through shared memory, since a pipe costs the parent several copies.

The memory is an anonymous file. Unlike named shared memory it has no quota and can't outlive a
killed run. Where there are no such files, runs go through the pipe.
"""

from __future__ import annotations

import mmap
import os
import pickle
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from flicker.pipeline.segments import Run

#: The name of the threads that copy pixels. They do nothing else, and need no interpreter lock.
COPIERS = "flicker-copier"
_ALIGNMENT = 64


@dataclass(frozen=True)
class Parcel:
    """A run whose pixels are in a slot: the slot's path, the rest, and each plane's bytes."""

    path: str
    pickled: bytes
    spans: list[tuple[int, int]]

    @property
    def size(self) -> int:
        """The bytes of the slot that it takes."""
        return max(start + size for start, size in self.spans)

    def open(self) -> Run:
        """The run. Its pixels are the slot's, and good until the worker answers."""
        with open(self.path, "rb") as file:
            memory = memoryview(mmap.mmap(file.fileno(), self.size, access=mmap.ACCESS_READ))
        planes = [memory[start : start + size] for start, size in self.spans]
        run: Run = pickle.loads(self.pickled, buffers=planes)
        return run


class Packing(NamedTuple):
    """A run on its way into a slot. `copy` gives the bytes written, and is None without a slot."""

    run: Run
    parcel: Parcel | None = None
    copy: Future[int] | None = None

    def is_done(self) -> bool:
        """Whether `result` would answer at once."""
        return self.copy is None or self.copy.done()

    def result(self) -> Parcel | Run:
        """What to send for the run: itself if there was no room."""
        if self.parcel is None or self.copy is None:
            return self.run
        try:
            return self.parcel if self.copy.result() == self.parcel.size else self.run
        except OSError:
            return self.run


class Shelf:
    """Slots that are used in turn. A run's slot is kept until `count` more have been packed.

    Pixels are copied in by threads, so a parent with many workers is not held to one core's pace.
    """

    def __init__(self, count: int) -> None:
        self._slots: list[int] = []
        self._turn = 0
        self._copiers = ThreadPoolExecutor(count, COPIERS)
        try:
            for _ in range(count):
                self._slots.append(os.memfd_create("flicker"))
        except (OSError, AttributeError):
            self.close()

    @property
    def paths(self) -> list[str]:
        """What a worker must be able to open."""
        return [_path(slot) for slot in self._slots]

    def pack(self, run: Run) -> Packing:
        """Begin to copy a run's pixels into the next slot."""
        if not self._slots:
            return Packing(run)
        self._turn = (self._turn + 1) % len(self._slots)
        slot, buffers = self._slots[self._turn], list[pickle.PickleBuffer]()
        pickled = pickle.dumps(run, 5, buffer_callback=buffers.append)
        pieces: list[bytes | memoryview] = []
        spans, end = [], 0
        for plane in map(pickle.PickleBuffer.raw, buffers):
            padding = -end % _ALIGNMENT
            pieces += [bytes(padding), plane]
            spans.append((end + padding, len(plane)))
            end += padding + len(plane)
        copy = self._copiers.submit(os.pwritev, slot, pieces, 0)
        return Packing(run, Parcel(_path(slot), pickled, spans), copy)

    def close(self) -> None:
        """Give the memory back. From then on runs go through the pipe."""
        self._copiers.shutdown()
        while self._slots:
            os.close(self._slots.pop())


def _path(slot: int) -> str:
    return f"/proc/{os.getpid()}/fd/{slot}"
