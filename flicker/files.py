"""Checking files, and writing them atomically."""

from __future__ import annotations

import errno
import hashlib
import os
import re
import reprlib
import secrets
import shutil
import socket
import stat
import sys
import time
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import TypeAlias

from flicker.errors import FlickerError, UsageError, reason

StrPath: TypeAlias = str | os.PathLike[str]

SHIPPED_MODELS = Path(__file__).parent / "models"
#: A temporary file that another machine began is abandoned when it has not changed for so long.
_ABANDONED_SECONDS = 86_400


def checked_path(path: object, what: str) -> Path:
    """A caller's argument as a path."""
    if not isinstance(path, str | os.PathLike) or not str(path) or "\0" in str(path):
        raise UsageError(f"{what} must be a path, not {reprlib.repr(path)}")
    return Path(path)


def require_file(path: Path) -> None:
    """Raise unless `path` is an ordinary file with something in it."""
    if not path.exists():
        raise FlickerError(f"{path}: no such file")
    if not path.is_file():
        raise FlickerError(f"{path}: is {'a folder, ' if path.is_dir() else ''}not a file")
    if path.stat().st_size == 0:
        raise FlickerError(f"{path}: the file is empty")


def check_version(path: Path, stored: object, latest: int) -> int:
    """Parse a file's stated format version, and raise unless it is from 1 to `latest`."""
    if not re.fullmatch(r"[1-9]\d{0,8}(\.0)?", str(stored), re.ASCII):
        raise FlickerError(f"{path}: is damaged (it states no valid format version)")
    if (version := int(float(str(stored)))) > latest:
        raise FlickerError(f"{path}: is from a newer flicker; upgrade to read it")
    return version


def file_digest(path: Path) -> str:
    """A digest of all of a file's bytes."""
    require_file(path)
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def check_output(path: Path, *, overwrite: bool) -> None:
    """Raise if writing `path` would fail or would lose a file, before work is spent on it."""
    if path.is_dir():
        raise FlickerError(f"{path}: is a folder; name a file to write")
    if path.exists() and not path.is_file():
        raise FlickerError(f"{path}: is not an ordinary file")
    if os.path.lexists(path) and not overwrite:
        raise FlickerError(f"{path}: already exists; use --overwrite to replace it")
    if not path.parent.is_dir():
        raise FlickerError(f"{path}: there is no folder {path.parent}")
    if not os.access(path.parent, os.W_OK):
        raise FlickerError(f"{path}: no permission to write in {path.parent}")


def protect_inputs(output: Path, *inputs: Path) -> None:
    """Raise if an output is one of the inputs, which not even `--overwrite` may replace."""
    if output.exists() and any(path.exists() and output.samefile(path) for path in inputs):
        raise FlickerError(f"{output}: is an input; name another output")


def _temporary_prefix() -> str:
    return f".flicker-{zlib.crc32(socket.gethostname().encode()):08x}-"


@lru_cache(64)  # a folder may get thousands of files, and is listed only for the first
def _remove_leftovers(folder: Path) -> None:
    """Delete the files and folders of `temporary_path` whose writers were killed."""
    for path in folder.glob(".flicker-????????-*"):
        import psutil

        writer = re.match(rf"{_temporary_prefix()}(\d{{1,9}})-", path.name)
        with suppress(OSError):
            old = time.time() - path.stat().st_mtime > _ABANDONED_SECONDS
            if not psutil.pid_exists(int(writer[1])) if writer else old:
                (shutil.rmtree if path.is_dir() else os.unlink)(path)


def temporary_path(folder: Path, suffix: str = "") -> Path:
    """An unused hidden path in a folder. If this process is killed, a later call deletes it."""
    _remove_leftovers(folder.absolute())
    return folder / f"{_temporary_prefix()}{os.getpid()}-{secrets.token_hex(4)}{suffix}"


def permissions_for(path: Path) -> int | None:
    """The permissions that a replacement of `path` should keep; None if there is no such file."""
    return stat.S_IMODE(path.stat().st_mode) if path.is_file() else None


@contextmanager
def writing(path: Path, *, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path to write, and rename it to `path` if the block succeeds."""
    check_output(path, overwrite=overwrite)
    partial, permissions = temporary_path(path.parent, path.suffix), permissions_for(path)
    try:
        if permissions is not None:
            partial.touch(permissions | 0o600)
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())
        if permissions is not None:
            with suppress(OSError):  # some file systems have none
                partial.chmod(permissions)
        check_output(path, overwrite=overwrite)  # another program may have taken the name since
        partial.replace(path)
        _sync_folder(path.parent)
    except OSError as error:
        raise FlickerError(f"{path}: can't write ({reason(error)})") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _sync_folder(folder: Path) -> None:
    """Flush a folder's entries to disk, where the system allows it."""
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def lock(descriptor: int) -> bool:
    """Lock an open file until it is closed. Returns False only if another process has the lock."""
    try:
        if sys.platform == "win32":
            import msvcrt

            os.lseek(descriptor, 2**31 - 2, os.SEEK_SET)  # a byte that nobody reads
            msvcrt.locking(descriptor, msvcrt.LK_NBLCK, 1)
        else:
            import fcntl

            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError as error:
        return error.errno not in (errno.EAGAIN, errno.EACCES)
    return True
