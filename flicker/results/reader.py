"""Reading a results file."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from numbers import Real
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from flicker.errors import FlickerError, UsageError, reason, require_extra
from flicker.files import StrPath, check_version, require_file
from flicker.poses import Array, Poses
from flicker.results.edits import Edits, Tracks, edits_path, load_edits, update_edits
from flicker.results.journal import journal_path
from flicker.results.layout import FORMAT, FORMAT_VERSION, cuts_only, file_columns, poses_in
from flicker.results.people import joint_columns, person_columns
from flicker.results.shots import Shot, frame_ends, list_shots, shots_of
from flicker.results.tracks import TRACK_INPUTS, Track, list_tracks
from flicker.skeleton import UPPER_BODY, Skeleton

if TYPE_CHECKING:
    import h5py
    import pandas

_REQUIRED = set("source model detector flicker_version damaged damage settings".split())


class NoSuchFrameError(FlickerError, KeyError):
    """A frame was asked for that wasn't processed."""

    __str__ = FlickerError.__str__  # KeyError's own puts the message in quotes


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

    All that it returns is of the run that it was opened on: once the file has been replaced,
    asking for anything that is not yet in memory raises `FlickerError`.

    Attributes:
        path: The results file.
        attrs: Its attributes, with `settings` as a dictionary.
        skeleton: The names and bones of its joints.
    """

    def __init__(self, path: StrPath) -> None:
        if not isinstance(path, str | os.PathLike):
            raise UsageError(f"results are opened by their file's path, not {type(path).__name__}")
        self.path = Path(path)
        self._location = self.path.absolute()
        self._stamp: tuple[object, ...] | None = None
        with self._open() as file:
            self.attrs: dict[str, Any] = {
                name: value.tolist() if isinstance(value, np.ndarray | np.generic) else value
                for name, value in file.attrs.items()
            }
            if self.attrs.get("format") != FORMAT:
                raise FlickerError(f"{path}: is not a flicker results file")
            self._version = check_version(
                self.path, self.attrs.get("format_version"), FORMAT_VERSION
            )
            if missing := _REQUIRED - self.attrs.keys():
                raise FlickerError(f"{path}: is damaged: it lacks the attribute {min(missing)!r}")
            self.attrs["settings"] = json.loads(self.attrs["settings"])
            self.skeleton = self._read_skeleton(file)

    def _read_skeleton(self, file: h5py.File) -> Skeleton:
        if self._version < 3:
            return UPPER_BODY
        skeleton = Skeleton(*(file.attrs[n] for n in ("joint_names", "bones", "mirror_pairs")))
        if file["people/joints"].shape[1:] != (len(skeleton), 2):
            raise FlickerError(f"{self.path}: is damaged: its joints don't fit its skeleton")
        return skeleton

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """There is nothing to close."""

    def __repr__(self) -> str:
        return f"Results({str(self.path)!r})"

    @property
    def film(self) -> str:
        """The film's name without its folder, whichever system made the results."""
        return PureWindowsPath(self.attrs["source"]).name

    @contextmanager
    def _open(self) -> Iterator[h5py.File]:
        import h5py  # late: most workers of a pool never need it

        path = self._location if self._stamp else self.path
        try:
            if not path.exists() and journal_path(path).exists():
                raise FlickerError(f"{path}: is unfinished; repeat `flicker run` to resume it")
            require_file(path)
            if not h5py.is_hdf5(path):
                raise FlickerError(f"{path}: is not a flicker results file")
            # Through a Python file, HDF5 takes no lock and shares nothing with other handles.
            with path.open("rb") as stream, h5py.File(stream, "r") as file:
                status = os.fstat(stream.fileno())
                stamp = (status.st_size, status.st_mtime_ns, file.attrs.get("settings"))
                if self._stamp not in (None, stamp):
                    raise FlickerError(f"{path}: has changed since it was opened; open it again")
                self._stamp = stamp
                yield file
        except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
            raise FlickerError(f"{path}: can't be read ({reason(error)})") from error

    def _column(self, file: h5py.File, name: str) -> Array:
        """A column as today's format has it."""
        if self._version == 1:
            if name == "people/angle":
                return np.zeros(len(file["people/frame"]), np.float32)
            if name == "frames/transition":
                return cuts_only(file["frames/shot"][()])
        if self._version < 3 and name.startswith("shots/"):
            frames = {n: self._column(file, f"frames/{n}") for n in ("time", "shot", "transition")}
            return shots_of(frames)[name.removeprefix("shots/")]
        return file[name][()]

    def read(self, group: str, names: Iterable[str] = (), *, dropped: bool = False) -> Columns:
        """Some of a group's columns, or all, read afresh and not kept.

        Args:
            dropped: Whether `people` includes the dropped tracks.
        """
        hidden = self.dropped_tracks if group == "people" and not dropped else []
        with self._open() as file:
            rows = ~np.isin(file["people/track"][()], hidden) if hidden else slice(None)
            names = names or file_columns(self.skeleton)[group]
            return Columns({name: self._column(file, f"{group}/{name}")[rows] for name in names})

    @cached_property
    def frames(self) -> Columns:
        """A row for each processed frame."""
        return self.read("frames")

    @cached_property
    def people(self) -> Columns:
        """A row for each person in each frame, in frame order, without the dropped tracks."""
        return self.read("people")

    @cached_property
    def timings(self) -> Columns:
        """The seconds of each stage, a row for each processed frame."""
        return self.read("timings")

    @cached_property
    def failed_frames(self) -> Array:
        """The indices of the frames that were skipped because they kept killing workers."""
        with self._open() as file:
            return np.asarray(file["failed_frames"])

    def lengths(self) -> tuple[int, int]:
        """The stored rows of `frames` and of `people`, without reading them."""
        with self._open() as file:
            return len(file["frames/index"]), len(file["people/frame"])

    def rows_at(self, index: int) -> slice:
        """The rows of `people` in the frame with this index; KeyError if it wasn't processed."""
        if not isinstance(index[()] if isinstance(index, np.ndarray) else index, Real):
            raise UsageError(f"a frame's index is a whole number, not {type(index).__name__}")
        indices = self.frames["index"]
        row = np.searchsorted(indices, index)
        if row == len(indices) or indices[row] != index:
            raise NoSuchFrameError(f"frame {index} is not in {self.path}")
        return slice(*np.searchsorted(self.people["frame"], [index, index + 1]).tolist())

    def at(self, index: int) -> Poses:
        """The people in the frame with this index; KeyError if it wasn't processed."""
        return poses_in(self.people, self.rows_at(index), self.skeleton)

    def to_pandas(self) -> pandas.DataFrame:
        """A row for each person in each frame, with columns such as `left_wrist_x`."""
        require_extra("tables", "pandas")
        import pandas

        people, (x, y) = self.people, np.moveaxis(self.people["joints"], 2, 0)
        return pandas.DataFrame(
            person_columns(self.frames, people, self.film, self.track_names)
            | joint_columns(
                self.skeleton, self.skeleton.names, x=x, y=y, confidence=people["confidence"]
            )
        )

    def shots(self) -> list[Shot]:
        """The rows of `flicker shots`."""
        people = self.read("people", ("frame", "torso"))
        return list_shots(self.read("shots"), self.frames, people, str(self.path), self.film)

    def tracks(self, *, join: bool = True) -> list[Track]:
        """The rows of `flicker tracks`. With `join`, the tracks of one name share a row."""
        people, names = self.read("people", TRACK_INPUTS), self.track_names
        ends = frame_ends(self.frames, self.read("shots"))
        return list_tracks(self.frames, people, ends, names, str(self.path), self.film, join=join)

    @cached_property
    def _tracks_digest(self) -> str:
        """Equal for two results only if their tracks are the same people with the same numbers."""
        digest = hashlib.sha256(self.attrs["settings"]["film_digest"].encode())
        for column in self.read("people", ("frame", "track", "torso"), dropped=True).values():
            digest.update(column.data)
        return digest.hexdigest()[:32]

    @cached_property
    def _track_numbers(self) -> frozenset[int]:
        return frozenset(np.unique(self.read("people", ["track"], dropped=True)["track"]).tolist())

    @cached_property
    def _edits(self) -> Edits:
        stored = load_edits(edits_path(self._location))
        return stored.get(self._tracks_digest, Edits()) if stored else Edits()

    @property
    def track_names(self) -> dict[int, str]:
        """The name of each track that has one and isn't dropped."""
        return {t: name for t, name in self._edits.names.items() if t not in self._edits.dropped}

    @property
    def dropped_tracks(self) -> list[int]:
        """The tracks that `people` leaves out."""
        return sorted(self._edits.dropped)

    def select_tracks(self, wanted: Tracks, *, missing_ok: bool = False) -> list[int]:
        """The rising numbers of tracks given by number or name, such as `["0,3", "host", 7]`.

        Args:
            missing_ok: Pass over those that this film lacks or has dropped, rather than raise.
        """
        try:
            return self._edits.shown(wanted, self._track_numbers, missing_ok=missing_ok)
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}") from None

    def edit_tracks(
        self,
        *,
        names: Mapping[Any, str] | None = None,
        drop: Tracks = (),
        restore: Tracks = (),
    ) -> None:
        """Name, drop and restore tracks, in a file beside the results. All edits hold, or none.

        Args:
            names: Such as `{(0, 3): "host"}`. An empty name takes a track's name away.
            drop, restore: Tracks, as `select_tracks` takes them.
        """
        digest, numbers = self._tracks_digest, self._track_numbers
        try:
            self._edits = update_edits(
                edits_path(self._location),
                digest,
                lambda edits: edits.changed(numbers, {} if names is None else names, drop, restore),
            )
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}") from None
        self.__dict__.pop("people", None)


def open_results(path: StrPath) -> Results:
    """Open a file that `flicker run` wrote."""
    return Results(path)
