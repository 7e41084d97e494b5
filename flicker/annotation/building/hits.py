"""Reading the output of `flicker find`, to build a dataset of one gesture."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flicker.datasets.coco import read_json
from flicker.datasets.tables import read_table
from flicker.errors import FlickerError
from flicker.poses import Array

HIT_SUFFIXES = (".csv", ".json")
_NUMBERS = ("track", "start", "end", "time")
#: In seconds: the rounding error of a hit's times.
_ROUNDING = 0.006


class Hit(NamedTuple):
    """A stretch of one track, and the time of its best frame."""

    track: float
    start: float
    end: float
    time: float

    def rows(self, tracks: Array, times: Array, stepped: Array) -> Array:
        """A mask over a film's rows of people: the hit's best row, and its rows in `stepped`."""
        inside = (tracks == self.track) & (times >= self.start - _ROUNDING)
        inside &= times <= self.end + _ROUNDING
        best = np.where(inside, np.abs(times - self.time), np.inf)
        return np.asarray(inside & (stepped | (best == best.min(initial=np.inf))))


def read_hits(path: Path) -> dict[Path, list[Hit]]:
    """The hits by results file. A file is looked for in the current folder, then beside `path`."""
    try:
        if path.suffix.lower() == ".json":
            rows = [(e["results"], [float(e[key]) for key in _NUMBERS]) for e in read_json(path)]
        else:
            table = read_table(path, ["results", *_NUMBERS])
            rows = [(row.cells["results"], [*map(row.number, _NUMBERS)]) for row in table]
        hits: dict[Path, list[Hit]] = {}
        for name, numbers in rows:
            if not all(map(math.isfinite, numbers)):
                raise FlickerError(f"{path}: a hit in {name} lacks its track or a time")
            places = Path(name), path.parent / name, path.parent / Path(name).name
            results = next((place for place in places if place.exists()), places[0])
            hits.setdefault(results, []).append(Hit(*numbers))
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise FlickerError(f"{path}: is not a list of hits from `flicker find`") from error
    if not hits:
        raise FlickerError(f"{path}: has no hits")
    return hits
