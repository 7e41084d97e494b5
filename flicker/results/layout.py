"""The columns of a results file."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from flicker.poses import Array, Poses
from flicker.skeleton import Skeleton

FORMAT, FORMAT_VERSION = "flicker-results", 3
SUFFIX = ".poses.h5"
#: How a shot can begin. The `transition` columns hold indices into this.
TRANSITIONS = ("start", "cut", "dissolve", "fade", "wipe")
_POSE_COLUMNS = tuple(Poses.blank().columns())

#: Columns by name, all of one length.
Table: TypeAlias = dict[str, Array]


class Column(NamedTuple):
    """A column's type, and the shape of one row."""

    dtype: str
    shape: tuple[int, ...] = ()


FRAME_COLUMNS = {
    "index": Column("i8"),
    "time": Column("f8"),
    "shot": Column("i4"),
    "transition": Column("u1"),
    "width": Column("i4"),
    "height": Column("i4"),
}
SHOT_COLUMNS = {
    "shot": Column("i4"),
    "start": Column("f8"),
    "end": Column("f8"),
    "transition": Column("u1"),
}
TIMING_COLUMNS = {stage: Column("f4") for stage in ("decode", "detect", "parse", "refine")}


def file_columns(skeleton: Skeleton) -> dict[str, dict[str, Column]]:
    """The columns of each group, in a file whose poses have this skeleton."""
    people = {
        "frame": Column("i8"),
        "track": Column("i4"),
        "torso": Column("f4", (4,)),
        "angle": Column("f4"),
        "score": Column("f4"),
        "joints": Column("f4", (len(skeleton), 2)),
        "confidence": Column("f4", (len(skeleton),)),
        "joints_raw": Column("f4", (len(skeleton), 2)),
        "modes": Column("i2", (2,)),
        "armlets": Column("i2", (2,)),
    }
    return {
        "frames": FRAME_COLUMNS,
        "shots": SHOT_COLUMNS,
        "people": people,
        "timings": TIMING_COLUMNS,
    }


def poses_in(people: Mapping[str, Array] | Array, rows: Array | slice, skeleton: Skeleton) -> Poses:
    """A copy of some rows of `people`, which is a table or a structured array, as `Poses`."""
    columns = {name: people[name][rows].copy() for name in _POSE_COLUMNS}
    return Poses(**columns, skeleton=skeleton)


def cuts_only(shots: Array) -> Array:
    """Make `frames/transition` from `frames/shot`, assuming a cut before each later shot."""
    return np.where(shots > 0, TRANSITIONS.index("cut"), TRANSITIONS.index("start")).astype("u1")


def film_name(results: Path) -> str:
    """The name that outputs are based on: `movie` for `movie.poses.h5`."""
    return results.name.removesuffix(SUFFIX) if results.name.endswith(SUFFIX) else results.stem
