"""Writing a results file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from flicker.files import writing
from flicker.results.layout import FORMAT, FORMAT_VERSION, Table, file_columns
from flicker.skeleton import Skeleton

if TYPE_CHECKING:
    import h5py

_CHUNK_ROWS = 1024


class ResultsWriter:
    """Appends rows to the groups of an open HDF5 file, buffering about one chunk of each."""

    def __init__(self, file: h5py.File, skeleton: Skeleton) -> None:
        self.skeleton, self._file, self._columns = skeleton, file, file_columns(skeleton)
        self._waiting: dict[str, list[Table]] = {group: [] for group in self._columns}
        self._waiting_rows = dict.fromkeys(self._columns, 0)

    def append(self, group: str, table: Table) -> None:
        """Add rows, which must have all of the group's columns."""
        if rows := len(next(iter(table.values()))):
            self._waiting[group].append(table)
            self._waiting_rows[group] += rows
        if self._waiting_rows[group] >= _CHUNK_ROWS:
            self._flush(group)

    def _flush(self, group: str) -> None:
        """Write a group's buffered rows. The first call creates its columns."""
        tables, rows = self._waiting[group], self._waiting_rows[group]
        self._waiting[group], self._waiting_rows[group] = [], 0
        is_new, stored = group not in self._file, self._file.require_group(group)
        for name, (dtype, shape) in self._columns[group].items():
            parts = [table[name] for table in tables] or [np.empty((0, *shape))]
            values = np.concatenate(parts).astype(dtype)
            if is_new:
                stored.create_dataset(
                    name,
                    data=values,
                    maxshape=(None, *shape),
                    chunks=(min(max(rows, 1), _CHUNK_ROWS), *shape),
                    compression="gzip",
                    shuffle=True,
                )
            elif rows:
                column = stored[name]
                column.resize(len(column) + rows, axis=0)
                column[-rows:] = values

    def record_failures(self, indices: list[int]) -> None:
        """Store the indices of the frames that were skipped because they killed workers."""
        self._file["failed_frames"] = np.array(indices, np.int64)

    def describe(self, attributes: Mapping[str, object]) -> None:
        """Set attributes of the file."""
        self._file.attrs.update(attributes)

    def finish(self) -> None:
        """Write the remaining rows, the skeleton and the format's name and version."""
        for group in self._columns:
            self._flush(group)
        self.describe(
            {
                "format": FORMAT,
                "format_version": FORMAT_VERSION,
                "joint_names": self.skeleton.names,
                "bones": np.array(self.skeleton.bones, np.int32).reshape(-1, 2),
                "mirror_pairs": np.array(self.skeleton.mirror_pairs, np.int32).reshape(-1, 2),
                "complete": True,
            }
        )


@contextmanager
def writing_results(path: Path, skeleton: Skeleton, *, overwrite: bool) -> Iterator[ResultsWriter]:
    """Write a results file under a temporary name, and rename it once it is complete."""
    with (
        writing(path, overwrite=overwrite) as partial,
        filling_results(partial, skeleton) as writer,
    ):
        yield writer


@contextmanager
def filling_results(path: Path, skeleton: Skeleton) -> Iterator[ResultsWriter]:
    """Write a results file directly to `path`, which should come from `files.writing`."""
    import h5py  # late: most workers of a pool never need it

    # Through a Python file, a full disk is an ordinary OSError, and no lock is asked for.
    with path.open("w+b") as stream, h5py.File(stream, "w", rdcc_nbytes=0) as file:
        writer = ResultsWriter(file, skeleton)
        yield writer
        writer.finish()
