"""Handing segments to workers through shared memory, since a pipe costs the parent several copies.

The memory is anonymous files. Unlike named shared memory it has no quota and can't outlive a
killed run. Where there are no such files, segments go through the pipe.
"""

from __future__ import annotations

import mmap
import os
import pickle
from contextlib import suppress
from dataclasses import dataclass

from flicker.pipeline.segments import Segment

_ALIGNMENT = 64


@dataclass(frozen=True)
class SharedSegment:
    """A segment pickled without its pixels, which are at `planes` in the buffer at `path`."""

    path: str
    pickled: bytes
    planes: list[slice]

    def open(self) -> Segment:
        """Unpickle the segment. Its pixels are views of the buffer, valid until the task ends."""
        with open(self.path, "rb") as file:
            memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        segment: Segment = pickle.loads(self.pickled, buffers=[memory[at] for at in self.planes])
        return segment


class FrameBuffers:
    """A ring of `count` shared buffers, each holding one segment's pixels."""

    def __init__(self, count: int) -> None:
        self._files: list[int] = []
        try:
            for _ in range(count):
                self._files.append(os.memfd_create("flicker"))
        except (OSError, AttributeError):
            self.close()

    @property
    def paths(self) -> list[str]:
        """The buffers' paths, which workers must be able to open."""
        return [_path(file) for file in self._files]

    def share(self, segment: Segment) -> SharedSegment | Segment:
        """Copy a segment's pixels into the next buffer. If that fails, returns it unchanged."""
        if not self._files:
            return segment
        self._files.append(file := self._files.pop(0))
        buffers: list[pickle.PickleBuffer] = []
        pickled = pickle.dumps(segment, 5, buffer_callback=buffers.append)
        pieces: list[bytes | memoryview] = []
        planes, end = [], 0
        for plane in map(pickle.PickleBuffer.raw, buffers):
            start = end + -end % _ALIGNMENT
            pieces += [bytes(start - end), plane]
            planes.append(slice(start, end := start + len(plane)))
        with suppress(OSError):
            if os.pwritev(file, pieces, 0) == end:
                return SharedSegment(_path(file), pickled, planes)
        return segment

    def close(self) -> None:
        """Give the memory back. From then on segments go through the pipe."""
        while self._files:
            os.close(self._files.pop())


def _path(file: int) -> str:
    return f"/proc/{os.getpid()}/fd/{file}"
