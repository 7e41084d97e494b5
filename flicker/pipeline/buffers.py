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
    """A segment whose pixels are in a buffer: its path, the rest, and each plane's bytes."""

    path: str
    pickled: bytes
    planes: list[slice]

    def open(self) -> Segment:
        """The segment. Its pixels are the buffer's, and good until the worker answers."""
        with open(self.path, "rb") as file:
            memory = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        segment: Segment = pickle.loads(self.pickled, buffers=[memory[at] for at in self.planes])
        return segment


class FrameBuffers:
    """Buffers that are used in turn. A segment's is kept until `count` more have been shared."""

    def __init__(self, count: int) -> None:
        self._files: list[int] = []
        try:
            for _ in range(count):
                self._files.append(os.memfd_create("flicker"))
        except (OSError, AttributeError):
            self.close()

    @property
    def paths(self) -> list[str]:
        """What a worker must be able to open."""
        return [_path(file) for file in self._files]

    def share(self, segment: Segment) -> SharedSegment | Segment:
        """What to send for a segment: itself if there is no room for its pixels."""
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
