"""The columns of a results file."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from flicker.poses import N_JOINTS, Array

FORMAT, FORMAT_VERSION = "flicker-results", 2
SUFFIX = ".poses.h5"
#: How a shot can begin. `frames/transition` holds places in this list.
TRANSITIONS = ("start", "cut", "dissolve", "fade")

#: Columns by name, all of one length.
Table: TypeAlias = dict[str, Array]


class Column(NamedTuple):
    """A column's type, and the shape of one row."""

    dtype: str
    shape: tuple[int, ...] = ()


COLUMNS = {
    "frames": {
        "index": Column("i8"),
        "time": Column("f8"),
        "shot": Column("i4"),
        "transition": Column("u1"),
        "width": Column("i4"),
        "height": Column("i4"),
    },
    "people": {
        "frame": Column("i8"),
        "track": Column("i4"),
        "torso": Column("f4", (4,)),
        "angle": Column("f4"),
        "score": Column("f4"),
        "joints": Column("f4", (N_JOINTS, 2)),
        "confidence": Column("f4", (N_JOINTS,)),
        "joints_raw": Column("f4", (N_JOINTS, 2)),
        "modes": Column("i2", (2,)),
        "armlets": Column("i2", (2,)),
    },
    "timings": {stage: Column("f4") for stage in ("decode", "detect", "parse", "refine")},
}


def cuts_only(shots: Array) -> Array:
    """`frames/transition` for `frames/shot`, if every shot but the first began with a cut."""
    return np.where(shots > 0, TRANSITIONS.index("cut"), TRANSITIONS.index("start")).astype("u1")


def film_name(results: Path) -> str:
    """`movie` for `movie.poses.h5`."""
    return results.name.removesuffix(SUFFIX) if results.name.endswith(SUFFIX) else results.stem
