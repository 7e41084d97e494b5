"""The file beside a results file that keeps its tracks' descriptors.

It is only a cache. Descriptors of faces are personal data, so only its owner may read it.
"""

from __future__ import annotations

import glob
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

import numpy as np

from flicker.errors import FlickerError
from flicker.files import writing
from flicker.poses import Array
from flicker.results.layout import SUFFIX
from flicker.results.library import expand

FORMAT, FORMAT_VERSION = "flicker-descriptors", 1
_SUFFIX = ".descriptors"

#: Vectors by the `key` of their tracks. None says that the describer could not describe one.
Descriptors: TypeAlias = dict[str, Array | None]


def descriptors_path(results: Path, describer: str) -> Path:
    """Where one describer's descriptors of a results file are kept."""
    return results.with_name(f"{results.name}.{describer}{_SUFFIX}")


def delete_descriptors(inputs: Iterable[Path]) -> int:
    """Delete all descriptors of these results files, and under these folders. Returns how many."""
    found: set[Path] = set()
    for given in inputs:
        if given.is_dir():
            with suppress(FlickerError):  # it holds none
                found.update(expand([given], _holds_descriptors, "descriptors"))
        elif given.exists() or given.name.endswith(SUFFIX):
            found.update(given.parent.glob(f"{glob.escape(given.name)}.*{_SUFFIX}"))
        else:
            raise FlickerError(f"{given}: no such file or folder")
    for path in found:
        path.unlink(missing_ok=True)
    return len(found)


def _holds_descriptors(path: Path) -> bool:
    """Whether a file is one of ours: by its name, or by its content if the results have another."""
    if path.suffix != _SUFFIX or not path.is_file():
        return False
    if path.match(f"*{SUFFIX}.*{_SUFFIX}"):
        return True
    with suppress(Exception), path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
        return bool(stored["format"].item() == FORMAT)
    return False


def load_descriptors(path: Path, identity: str) -> Descriptors:
    """The descriptors that were stored under this identity.

    A file that is missing, damaged or of another version holds none, so it is made again.
    """
    try:
        if not path.is_file():
            return {}
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            header = [stored[name].item() for name in ("format", "format_version", "identity")]
            if header != [FORMAT, FORMAT_VERSION, identity]:
                return {}
            vectors = np.asarray_chkfinite(stored["vectors"], np.float32)
            described = dict(zip(stored["described"].tolist(), vectors, strict=True))
            return dict.fromkeys(stored["undescribed"].tolist()) | described
    except Exception:  # damage can fail in zipfile, in NumPy or in Python's tokenizer
        return {}


def save_descriptors(path: Path, identity: str, descriptors: Mapping[str, Array | None]) -> None:
    """Replace the file."""
    described = {key: vector for key, vector in descriptors.items() if vector is not None}
    with writing(path, overwrite=True) as partial:
        partial.touch(0o600)
        with partial.open("wb") as file:
            np.savez(
                file,
                format=FORMAT,
                format_version=FORMAT_VERSION,
                identity=identity,
                described=np.array(list(described), str),
                vectors=np.array(list(described.values()), np.float32),
                undescribed=np.array([key for key in descriptors if key not in described], str),
            )
