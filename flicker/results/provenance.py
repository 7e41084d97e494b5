"""How a result proves which film it came from."""

from __future__ import annotations

from pathlib import Path

from flicker.files import file_digest, require_file
from flicker.results.reader import Results


def film_stamp(path: Path) -> str:
    """What the file system says of a file. Any change of its content changes it."""
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def is_film_of(results: Results, film: Path) -> bool:
    """Whether results came from this film. An untouched film needn't be read again to tell."""
    require_file(film)
    attrs = results.attrs
    same_file = attrs["source_stamp"] == film_stamp(film) and attrs["source"] == str(
        film.absolute()
    )
    return bool(same_file or attrs["settings"]["film_digest"] == file_digest(film))
