"""Handing segments to workers through shared memory, since a pipe costs the parent several copies.

The memory is an anonymous file. Unlike named shared memory it has no quota and can't outlive a
killed run. Where there are no such files, segments go through the pipe.
"""

from __future__ import annotations

import mmap
import os
import pickle
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import NamedTuple

from flicker.pipeline.segments import Segment

#: The name of the threads that copy pixels. They do nothing else, and need no interpreter lock.
COPIERS = "flicker-copier"
_ALIGNMENT = 64


@dataclass(frozen=True)
class Parcel:
    """A segment whose pixels are in a slot: the slot's path, the rest, and each plane's bytes."""

    path: str
    pickled: bytes
    spans: list[tuple[int, int]]

    @property
    def size(self) -> int:
        """The bytes of the slot that it takes."""
        return max(start + size for start, size in self.spans)

    def open(self) -> Segment:
        """The segment. Its pixels are the slot's, and good until the worker answers."""
        with open(self.path, "rb") as file:
            memory = memoryview(mmap.mmap(file.fileno(), self.size, access=mmap.ACCESS_READ))
        planes = [memory[start : start + size] for start, size in self.spans]
        segment: Segment = pickle.loads(self.pickled, buffers=planes)
        return segment


class Packing(NamedTuple):
    """A segment on its way into a slot. `copy` gives the bytes written; None without a slot."""

    segment: Segment
    parcel: Parcel | None = None
    copy: Future[int] | None = None

    def is_done(self) -> bool:
        """Whether `result` would answer at once."""
        return self.copy is None or self.copy.done()

    def result(self) -> Parcel | Segment:
        """What to send for the segment: itself if there was no room."""
        if self.parcel is None or self.copy is None:
            return self.segment
        try:
            return self.parcel if self.copy.result() == self.parcel.size else self.segment
        except OSError:
            return self.segment


class FrameBuffers:
    """Slots that are used in turn. A segment's slot is kept until `count` more have been packed.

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

    def pack(self, segment: Segment) -> Packing:
        """Begin to copy a segment's pixels into the next slot."""
        if not self._slots:
            return Packing(segment)
        self._turn = (self._turn + 1) % len(self._slots)
        slot, buffers = self._slots[self._turn], list[pickle.PickleBuffer]()
        pickled = pickle.dumps(segment, 5, buffer_callback=buffers.append)
        pieces: list[bytes | memoryview] = []
        spans, end = [], 0
        for plane in map(pickle.PickleBuffer.raw, buffers):
            padding = -end % _ALIGNMENT
            pieces += [bytes(padding), plane]
            spans.append((end + padding, len(plane)))
            end += padding + len(plane)
        copy = self._copiers.submit(os.pwritev, slot, pieces, 0)
        return Packing(segment, Parcel(_path(slot), pickled, spans), copy)

    def close(self) -> None:
        """Give the memory back. From then on segments go through the pipe."""
        self._copiers.shutdown()
        while self._slots:
            os.close(self._slots.pop())


def _path(slot: int) -> str:
    return f"/proc/{os.getpid()}/fd/{slot}"
