"""Reading a results file."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from numbers import Real
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from flicker.errors import FlickerError, UsageError, reason, require_extra
from flicker.files import StrPath, check_version, require_file
from flicker.poses import Array, Poses
from flicker.results.edits import Edits, Tracks, edits_path
from flicker.results.edits_file import load_edits, updating_edits
from flicker.results.journal import journal_path
from flicker.results.layout import FORMAT, FORMAT_VERSION, cuts_only, file_columns, poses_in
from flicker.results.people import joint_columns, person_columns
from flicker.results.shots import Shot, frame_ends, list_shots, shots_of
from flicker.results.splits import split_at
from flicker.results.tracks import TRACK_INPUTS, Track, list_tracks
from flicker.skeleton import UPPER_BODY, Skeleton

if TYPE_CHECKING:
    import h5py
    import pandas

    from flicker.results.movements import Movement

_REQUIRED = set("source model detector flicker_version damaged damage settings".split())


class NoSuchFrameError(FlickerError, KeyError):
    """A frame was asked for that wasn't processed."""

    __str__ = FlickerError.__str__  # KeyError's own puts the message in quotes


class Columns(Mapping[str, Array]):
    """The arrays of one group, available as `columns["time"]` or `columns.time`."""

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
    """The poses of one film.

    Each group is read into memory on first use, and no file stays open. If the file is replaced in
    the meantime, asking for anything that is not yet in memory raises `FlickerError`.

    Args:
        path: A file that `flicker run` wrote.

    Attributes:
        path: The results file.
        attrs: Its attributes, with `settings` as a dictionary.
        skeleton: The names and bones of its joints.

    Example:
        >>> results = flicker.Results("movie.poses.h5")
        >>> results.film, results.skeleton.names[2], results.people["joints"].shape
        ('movie.mp4', 'left_wrist', (48, 11, 2))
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
        """The film's file name, without its folder."""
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
        """Read a column, deriving it if the file's format version lacks it."""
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
        """Read columns from the file, without keeping them in memory.

        Args:
            group: `frames`, `shots`, `people` or `timings`.
            names: The columns to read; by default all of the group's.
            dropped: Whether `people` includes the dropped tracks.

        Returns:
            A mapping from each column's name to its array.

        Example:
            >>> flicker.open_results("movie.poses.h5").read("shots", ["start"])["start"].tolist()
            [0.0, 1.0, 2.0]
        """
        edits = self.edits if group == "people" else Edits()
        hidden, columns = [] if dropped else list(edits.dropped), {}
        with self._open() as file:
            for name in names or file_columns(self.skeleton)[group]:
                columns[name] = self._column(file, f"{group}/{name}")
            if edits.splits or hidden:
                tracks = edits.renumbered(file["people/frame"][()], file["people/track"][()])
                rows = ~np.isin(tracks, hidden) if hidden else slice(None)
                columns = {n: (tracks if n == "track" else c)[rows] for n, c in columns.items()}
        return Columns(columns)

    @cached_property
    def frames(self) -> Columns:
        """The columns with a row for each processed frame, such as `index` and `time`."""
        return self.read("frames")

    @cached_property
    def people(self) -> Columns:
        """The columns with a row for each person in each frame, without the dropped tracks."""
        return self.read("people")

    @cached_property
    def timings(self) -> Columns:
        """The seconds that each stage took, with a row for each processed frame."""
        return self.read("timings")

    @cached_property
    def failed_frames(self) -> Array:
        """The indices of the frames that were skipped because they kept killing workers."""
        with self._open() as file:
            return np.asarray(file["failed_frames"])

    def lengths(self) -> tuple[int, int]:
        """Count the stored rows without reading them.

        Returns:
            The number of rows in `frames`, and in `people` with the dropped tracks included.

        Example:
            >>> flicker.open_results("movie.poses.h5").lengths()
            (72, 48)
        """
        with self._open() as file:
            return len(file["frames/index"]), len(file["people/frame"])

    def rows_at(self, index: int) -> slice:
        """Find the rows of `people` that belong to one frame.

        Args:
            index: The frame's index in the film.

        Returns:
            A slice for any column of `people`.

        Raises:
            KeyError: If the frame wasn't processed.

        Example:
            >>> results = flicker.open_results("movie.poses.h5")
            >>> results.people["track"][results.rows_at(60)].tolist()
            [1]
        """
        if not isinstance(index[()] if isinstance(index, np.ndarray) else index, Real):
            raise UsageError(f"a frame's index is a whole number, not {type(index).__name__}")
        indices = self.frames["index"]
        row = np.searchsorted(indices, index)
        if row == len(indices) or indices[row] != index:
            raise NoSuchFrameError(f"frame {index} is not in {self.path}")
        return slice(*np.searchsorted(self.people["frame"], [index, index + 1]).tolist())

    def at(self, index: int) -> Poses:
        """Get the people in one frame.

        Args:
            index: The frame's index in the film.

        Returns:
            A copy of their poses, with their tracks.

        Raises:
            KeyError: If the frame wasn't processed.

        Example:
            >>> poses = flicker.open_results("movie.poses.h5").at(60)
            >>> len(poses), poses.track.tolist()
            (1, [1])
        """
        return poses_in(self.people, self.rows_at(index), self.skeleton)

    def to_pandas(self) -> pandas.DataFrame:
        """Make a table of all poses. This needs pandas.

        Returns:
            A row for each person in each frame, with columns such as `time` and `left_wrist_x`.

        Example:
            >>> table = flicker.open_results("movie.poses.h5").to_pandas()
            >>> table.groupby("track")["nose_x"].count().tolist()
            [24, 24]
        """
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
        """List the film's shots.

        Returns:
            A record for each shot, with the columns of `flicker shots` as attributes.

        Example:
            >>> shots = flicker.open_results("movie.poses.h5").shots()
            >>> [(shot.start, shot.transition, shot.people) for shot in shots]
            [(0.0, 'start', 1), (1.0, 'cut', 0), (2.0, 'cut', 1)]
        """
        people = self.read("people", ("frame", "torso"))
        return list_shots(self.read("shots"), self.frames, people, str(self.path), self.film)

    def tracks(self, *, join: bool = True) -> list[Track]:
        """List the film's tracks, in order of appearance.

        Args:
            join: Whether tracks that share a name share a record.

        Returns:
            A record for each track, with the columns of `flicker tracks` as attributes.

        Example:
            >>> tracks = flicker.open_results("movie.poses.h5").tracks()
            >>> [(track.track, track.start) for track in tracks]
            [(0, 0.0), (1, 2.0)]
        """
        people, names = self.read("people", TRACK_INPUTS), self.track_names
        ends = frame_ends(self.frames, self.read("shots"))
        return list_tracks(self.frames, people, ends, names, str(self.path), self.film, join=join)

    def movements(self, track: Tracks | None = None) -> list[Movement]:
        """Divide each hand's time into stretches of `move`, `hold`, `rest` and `unseen`.

        Args:
            track: Only the tracks with these numbers or names.

        Returns:
            A record for each stretch, with the columns of `flicker movements` as attributes, in
            order of track, hand and time.

        Raises:
            FlickerError: If fewer than 4 frames a second were processed.

        Example:
            >>> first = flicker.open_results("movie.poses.h5").movements(track=1)[0]
            >>> first.track, first.hand, first.start
            (1, 'left', 2.0)
        """
        from flicker.results.hands import hands_of  # late: scipy is slow to import
        from flicker.results.movements import list_movements

        hands = hands_of(self, None if track is None else self.select_tracks(track))
        return list_movements(hands, self.track_names, str(self.path), self.film)

    def kinematics(self) -> dict[str, Array]:
        """Measure joint angles, the trunk's lean, and the wrists' places and speeds.

        Returns:
            Columns with a row for each row of `people`: `frame`, `time`, `track`, and those of
            `flicker export --kinematics`. A value is NaN where one of its joints is unsure.

        Example:
            >>> columns = flicker.open_results("movie.poses.h5").kinematics()
            >>> columns["left_elbow_angle"].shape, "left_knee_angle" in columns
            ((48,), False)
        """
        from flicker.results.kinematics import kinematics

        known = person_columns(self.frames, self.people, self.film, {})
        measured = kinematics(self.frames, self.people, self.skeleton, self.skeleton.names)
        return {name: known[name].copy() for name in ("frame", "time", "track")} | measured

    def stored_tracks(self) -> Columns:
        """The `frame`, `track` and `torso` of every pose as it is stored, without the edits."""
        with self._open() as file:
            return Columns({n: file[f"people/{n}"][()] for n in ("frame", "track", "torso")})

    @cached_property
    def tracks_digest(self) -> str:
        """A digest that two results share only if their stored tracks are the same."""
        digest = hashlib.sha256(self.attrs["settings"]["film_digest"].encode())
        for column in self.stored_tracks().values():
            digest.update(column.data)
        return digest.hexdigest()[:32]

    @cached_property
    def _stored_numbers(self) -> frozenset[int]:
        with self._open() as file:
            return frozenset(np.unique(file["people/track"][()]).tolist())

    def _numbers(self, edits: Edits) -> frozenset[int]:
        return self._stored_numbers.union(edits.splits)

    @cached_property
    def edits(self) -> Edits:
        """The track edits as flicker holds them. The properties below are the stable way in."""
        stored = load_edits(edits_path(self._location))
        return stored.get(self.tracks_digest, Edits()) if stored else Edits()

    @property
    def track_names(self) -> dict[int, str]:
        """The name of each track that has one and isn't dropped."""
        return {t: name for t, name in self.edits.names.items() if t not in self.edits.dropped}

    @property
    def track_groups(self) -> dict[int, str]:
        """The key of each track that the user put in a group. Tracks of one key are one person."""
        return {t: e.group for t, e in self.edits.tracks.items() if e.group and not e.dropped}

    @property
    def tracks_apart(self) -> dict[int, frozenset[str]]:
        """For each track that the user moved out of groups, the keys of those groups."""
        return {t: e.apart for t, e in self.edits.tracks.items() if e.apart and not e.dropped}

    @property
    def dropped_tracks(self) -> list[int]:
        """The tracks that `people` leaves out."""
        return sorted(self.edits.dropped)

    @property
    def uncarried_edits(self) -> list[str]:
        """A line on each edit of an earlier run that doesn't apply to these tracks."""
        stored = load_edits(path := edits_path(self._location))
        if stored and self.tracks_digest not in stored:
            gone = "which were made for another film, or for results that no longer exist"
            return [f"the edits in {path.name}, {gone}"] if any(stored.values()) else []
        later = ["any edits of a later run, whose results are gone"] * bool(self.edits.carried_to)
        return [*later, *map(str, self.edits.uncarried)]

    def select_tracks(self, wanted: Tracks, *, missing_ok: bool = False) -> list[int]:
        """Look up tracks by number or name.

        Args:
            wanted: A number, a name, a comma-separated list of them, or an iterable of these.
            missing_ok: Whether to skip tracks that are missing or dropped, instead of raising.

        Returns:
            The tracks' numbers, in increasing order.

        Example:
            >>> results = flicker.open_results("movie.poses.h5")
            >>> results.select_tracks(["1,0", "guest"], missing_ok=True)
            [0, 1]
        """
        try:
            return self.edits.shown(wanted, self._numbers(self.edits), missing_ok=missing_ok)
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}") from None

    def edit_tracks(
        self,
        *,
        names: Mapping[Any, str] | None = None,
        drop: Tracks = (),
        restore: Tracks = (),
        split: Iterable[tuple[int | str, float]] = (),
        unsplit: Tracks = (),
        groups: Mapping[Any, str] | None = None,
        apart: Mapping[Any, Iterable[str]] | None = None,
    ) -> None:
        """Name, drop, restore and split tracks, and correct their grouping into people.

        The edits are saved in a file beside the results. If one is invalid, none is saved.

        Args:
            names: The new name for each track or tuple of tracks. An empty name removes a name.
            drop: Tracks to hide from every command, in any form that `select_tracks` takes.
            restore: Dropped tracks to bring back.
            split: Pairs of a track and a time in seconds. From then on, the track is a new one,
                with the next free number and no name. Splits are made before the other edits.
            unsplit: Tracks that splits made. Each rejoins the part before it, and loses its edits.
            groups: A key of letters and digits for each track or tuple of tracks. Tracks of one
                key are one person, also across results files. An empty key removes a key.
            apart: For each track or tuple of tracks, the keys of all the groups that it is not in.

        Example:
            >>> results = flicker.open_results("movie.poses.h5")
            >>> results.edit_tracks(names={0: "host"}, drop=[1])
            >>> results.track_names, results.dropped_tracks
            ({0: 'host'}, [1])
            >>> results.edit_tracks(names={"host": ""}, restore=[1])
            >>> results.edit_tracks(split=[(0, 0.6)])
            >>> [(track.track, round(track.start, 2)) for track in results.tracks()]
            [(0, 0.0), (2, 0.62), (1, 2.0)]
        """
        given: list[Any] = [{} if each is None else each for each in (names, groups, apart)]

        def change(edits: Edits) -> Edits:
            edits = edits.unsplit(unsplit, self._numbers(edits))
            if split:
                edits = split_at(edits, split, self.frames, self.stored_tracks())
            return edits.changed(self._numbers(edits), drop, restore, *given)

        self.change_edits(change)

    def change_edits(self, change: Callable[[Edits], Edits]) -> None:
        """Replace the saved `edits` by a function of them, which may raise to leave them."""
        digest = self.tracks_digest
        with updating_edits(edits_path(self._location)) as stored:
            self.lengths()  # raises if a new run has replaced the file, which would miss the edit
            try:
                stored[digest] = replace(change(stored.get(digest, Edits())), carried_to="")
            except UsageError as error:
                raise UsageError(f"{self.path}: {error}") from None
        self.edits = stored[digest]
        self.__dict__.pop("people", None)


def open_results(path: StrPath) -> Results:
    """Open a results file.

    Args:
        path: A file that `flicker run` wrote, in this or any earlier release.

    Returns:
        Its `Results`.

    Raises:
        FlickerError: If the file is missing, unfinished, damaged or from a newer release.

    Example:
        >>> results = flicker.open_results("movie.poses.h5")
        >>> results.frames["index"][:3].tolist()
        [0, 1, 2]
    """
    return Results(path)
