"""Checking that a result was made from a given film."""

from __future__ import annotations

from functools import lru_cache
from pathlib import Path

from flicker.errors import FlickerError
from flicker.files import file_digest, require_file
from flicker.results.journal import read_header
from flicker.results.reader import Results
from flicker.sequences import sequence_digest, sequence_stamp


def film_stamp(path: Path) -> str:
    """A film's size and modification times, which change whenever its content does."""
    if path.is_dir():
        return sequence_stamp(path)
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def file_stamp(path: Path) -> tuple[int, int, int] | None:
    """A value that changes whenever a file is written or replaced; None if there is no file."""
    if not path.exists():
        return None
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


def film_digest(path: Path) -> str:
    """The digest of a film's bytes, cached until its `film_stamp` changes."""
    if not path.is_dir():
        require_file(path)
    return _digest(path.absolute(), path.stat().st_ino, film_stamp(path))


@lru_cache(16)
def _digest(path: Path, *_: object) -> str:
    return sequence_digest(path) if path.is_dir() else file_digest(path)


def is_output_of(output: Path, film: Path) -> bool:
    """Whether `output` is a result, finished or not, of this film or of one at the same path."""
    try:
        if not output.exists():
            header = read_header(output)
            return bool(header) and header["film_digest"] == film_digest(film)
        results = Results(output)
        return results.attrs["source"] == str(film.absolute()) or is_film_of(results, film)
    except (FlickerError, OSError):
        return False


def is_film_of(results: Results, film: Path) -> bool:
    """Whether results came from this film. It is hashed only if its path or stamp has changed."""
    if not film.is_dir():
        require_file(film)
    attrs = results.attrs
    same_file = attrs["source_stamp"] == film_stamp(film) and attrs["source"] == str(
        film.absolute()
    )
    return bool(same_file or attrs["settings"]["film_digest"] == film_digest(film))
