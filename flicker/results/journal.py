"""The journal: an append-only file that holds the rows of an unfinished result.

An HDF5 file can be unreadable after its writer is killed. Each record of a journal has a length and
a checksum, so after a crash, a power cut or a full disk it is valid up to the last complete record.
"""

from __future__ import annotations

import json
import os
import struct
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from flicker.errors import FlickerError, reason
from flicker.files import lock, permissions_for

_MAGIC = b"flicker-journal 1\n"
_HEADER = struct.Struct("<II")
_SYNC_SECONDS = 2.0


def journal_path(output: Path) -> Path:
    """Where the unfinished rows of a results file are kept."""
    return output.with_name(f"{output.name}.partial")


class InUseError(FlickerError):
    """Another process holds the journal."""


class Journal:
    """An open journal, locked against other processes until it is closed or its owner dies."""

    def __init__(self, output: Path) -> None:
        self.path = journal_path(output)
        self._synced = time.monotonic()
        self._end = 0
        if self.path.is_symlink() or (self.path.exists() and not self.path.is_file()):
            raise FlickerError(f"{self.path}: is not an ordinary file; move it out of the way")
        mode = (permissions_for(output) or 0o666) | 0o600
        try:
            self._file = open(self.path, "a+b", 0, opener=partial(os.open, mode=mode))  # noqa: SIM115
        except OSError as error:
            raise FlickerError(f"{output}: can't write ({reason(error)})") from error
        if not (lock(self._file.fileno()) and self._is_still_named()):
            self._file.close()
            raise InUseError(f"{output}: another run is writing it")

    def _is_still_named(self) -> bool:
        """Whether the open file is still at its path. The previous holder may have deleted it."""
        try:
            return os.path.samestat(os.fstat(self._file.fileno()), self.path.stat())
        except FileNotFoundError:
            return False

    def records(self) -> Iterator[bytes]:
        """Iterate over the complete records, and note where the last one read ends."""
        self._end = 0
        with open(self._file.fileno(), "rb", closefd=False) as file:
            file.seek(0)
            for record in _records(file, self.path):
                self._end = file.tell()
                yield record

    def keep(self, count: int) -> None:
        """Truncate the file after its first `count` records."""
        self._end = 0
        for _ in zip(range(count), self.records(), strict=False):
            pass
        self._file.truncate(self._end)

    def append(self, record: bytes) -> None:
        """Add a record. The file is synced to disk every few seconds."""
        start = b"" if self._end else _MAGIC
        unwritten = memoryview(start + _HEADER.pack(len(record), zlib.crc32(record)) + record)
        self._end += len(unwritten)
        try:
            while unwritten:
                unwritten = unwritten[self._file.write(unwritten) :]
            if time.monotonic() - self._synced > _SYNC_SECONDS:
                os.fsync(self._file.fileno())
                self._synced = time.monotonic()
        except OSError as error:
            raise FlickerError(
                f"{self.path}: can't write ({reason(error)}); the same command will resume"
            ) from error

    def close(self, *, remove: bool = False) -> None:
        """Release the lock. With `remove`, delete the file first, where the system allows that."""
        if self._file.closed:
            return
        if sys.platform == "win32":
            self._file.close()
        if remove:
            self.path.unlink(missing_ok=True)
        self._file.close()


def _records(file: BinaryIO, path: Path) -> Iterator[bytes]:
    size, magic = os.fstat(file.fileno()).st_size, file.read(len(_MAGIC))
    if not _MAGIC.startswith(magic.rstrip(b"\0")):
        raise FlickerError(f"{path}: is not an unfinished result; use --overwrite to start again")
    while magic == _MAGIC and len(header := file.read(_HEADER.size)) == _HEADER.size:
        length, checksum = _HEADER.unpack(header)
        if not 0 < length <= size or zlib.crc32(record := file.read(length)) != checksum:
            return
        yield record


def read_records(output: Path) -> Iterator[bytes]:
    """Iterate over the complete records of a result's journal, without taking its lock."""
    with journal_path(output).open("rb") as file:
        yield from _records(file, journal_path(output))


def read_header(output: Path) -> dict[str, Any]:
    """The journal's first record, which identifies the film and settings; empty if it has none."""
    if journal_path(output).is_file():
        with suppress(OSError, FlickerError):
            return dict(json.loads(next(read_records(output), "{}")))
    return {}


def wait_until_free(output: Path, seconds: float) -> None:
    """Wait, for at most this long, until no other process holds a result's journal."""
    deadline = time.monotonic() + seconds
    while journal_path(output).exists() and time.monotonic() < deadline:
        try:
            Journal(output).close()
            return
        except InUseError:
            time.sleep(0.2)
