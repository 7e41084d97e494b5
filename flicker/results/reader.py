"""Reading a results file."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np

from flicker.errors import FlickerError, reason
from flicker.files import StrPath, check_version, require_file
from flicker.poses import Array, Poses
from flicker.results.journal import journal_path
from flicker.results.layout import COLUMNS, FORMAT, FORMAT_VERSION


class Columns(Mapping[str, Array]):
    """A group's arrays, as `columns["time"]` or `columns.time`."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self._arrays = arrays

    def __getitem__(self, name: str) -> Array:
        return self._arrays[name]

    def __getattr__(self, name: str) -> Array:
        if name.startswith("_") or name not in self._arrays:
            raise AttributeError(name)
        return self._arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __repr__(self) -> str:
        return f"Columns({', '.join(f'{name} {a.shape}' for name, a in self._arrays.items())})"


class Results:
    """The poses of one film. A group is read into memory on first use; no file stays open.

    Attributes:
        path: The results file.
        attrs: Its attributes, with `settings` as a dictionary.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as file:
            self.attrs: dict[str, Any] = {
                name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
                for name, value in file.attrs.items()
            }
            if self.attrs.get("format") != FORMAT:
                raise FlickerError(f"{path}: is not a flicker results file")
            check_version(path, self.attrs.get("format_version"), FORMAT_VERSION)
            self.attrs["settings"] = json.loads(self.attrs["settings"])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """There is nothing to close."""

    def __repr__(self) -> str:
        return f"Results({str(self.path)!r})"

    @contextmanager
    def _open(self) -> Iterator[h5py.File]:
        if not self.path.exists() and journal_path(self.path).exists():
            raise FlickerError(f"{self.path}: is unfinished; repeat `flicker run` to resume it")
        require_file(self.path)
        try:
            if not h5py.is_hdf5(self.path):
                raise FlickerError(f"{self.path}: is not a flicker results file")
            with h5py.File(self.path, "r", locking=False) as file:
                yield file
        except (OSError, KeyError, ValueError, RuntimeError) as error:
            raise FlickerError(f"{self.path}: can't be read ({reason(error)})") from error

    def _group(self, group: str) -> Columns:
        with self._open() as file:
            return Columns({name: file[group][name][()] for name in COLUMNS[group]})

    @cached_property
    def frames(self) -> Columns:
        """A row for each processed frame."""
        return self._group("frames")

    @cached_property
    def people(self) -> Columns:
        """A row for each person in each frame, in frame order."""
        return self._group("people")

    @cached_property
    def timings(self) -> Columns:
        """The seconds of each stage, a row for each processed frame."""
        return self._group("timings")

    @cached_property
    def failed_frames(self) -> Array:
        """The indices of the frames that were skipped because they kept killing workers."""
        with self._open() as file:
            return np.asarray(file["failed_frames"])

    def lengths(self) -> tuple[int, int]:
        """The rows of `frames` and of `people`, without reading them."""
        with self._open() as file:
            return len(file["frames/index"]), len(file["people/frame"])

    def rows_at(self, index: int) -> slice:
        """The rows of `people` in the frame with this index; KeyError if it wasn't processed."""
        indices = self.frames["index"]
        row = np.searchsorted(indices, index)
        if row == len(indices) or indices[row] != index:
            raise KeyError(f"frame {index} is not in {self.path}")
        return slice(*np.searchsorted(self.people["frame"], [index, index + 1]).tolist())

    def at(self, index: int) -> Poses:
        """The people in the frame with this index; KeyError if it wasn't processed."""
        rows = self.rows_at(index)
        poses = Poses.blank(rows.stop - rows.start)
        for name, column in poses.columns().items():
            if name in self.people:
                column[:] = self.people[name][rows]
        return poses


def open_results(path: StrPath) -> Results:
    """Open a file that `flicker run` wrote."""
    return Results(Path(path))
