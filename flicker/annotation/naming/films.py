"""One results file as the page sees it: its edits and its tracks' thumbnails."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from flicker.errors import FlickerError
from flicker.rendering.gallery import as_jpeg
from flicker.rendering.thumbnails import Still, draw_stills, rows_along, side_by_side, stills_in
from flicker.results import open_results
from flicker.results.edits import Edits, edits_path
from flicker.results.provenance import file_stamp

_SIDE = 144


class TrackId(NamedTuple):
    """A results file's position on the shelf, and a track's number in it."""

    film: int
    track: int

    @classmethod
    def parse(cls, text: str) -> TrackId:
        return cls(*map(int, text.split("-")))

    def __str__(self) -> str:
        return f"{self.film}-{self.track}"


class Film:
    """A results file and its edits, as they were when `refresh` last read them.

    Attributes:
        stamp: It changes when the edits do.
        stills: Each track's start, middle and end, also if it is dropped. They are kept so that a
            thumbnail doesn't need all of a long film's poses.
    """

    def __init__(self, path: Path) -> None:
        self.path, self.results = path, open_results(path)
        self._results_stamp, self.stamp = file_stamp(path), object()
        self.stills: dict[int, list[Still]] = {}
        self.edits = Edits()
        self.refresh()

    def refresh(self) -> None:
        """Read the edits again if they have changed. Raises if the results have."""
        if file_stamp(self.path) != self._results_stamp:  # the page's track numbers no longer hold
            raise FlickerError(f"{self.path}: has changed; start `flicker people` again")
        if (stamp := file_stamp(edits_path(self.path))) == self.stamp:
            return
        results = open_results(self.path)  # so that its columns don't stay in memory
        if not self.stills or results.edits.splits != self.edits.splits:
            people = results.read("people", dropped=True)
            along = rows_along(people["track"]).items()
            self.stills = {track: stills_in(results, people, rows) for track, rows in along}
        self.stamp, self.edits = stamp, results.edits

    def stills_between(self, track: int, first: int, last: int, count: int) -> list[Still]:
        """Up to `count` stills of a track, evenly spread between two frames."""
        results = open_results(self.path)
        people = results.read("people", dropped=True)
        inside = (people["track"] == track) & (people["frame"] >= first) & (people["frame"] <= last)
        rows = inside.nonzero()[0]
        spread = rows_along(people["track"][rows], min(count, len(rows)))[track]
        return stills_in(results, people, rows[spread])


def strip(film: Path, stills: list[Still]) -> bytes:
    """A JPEG of these stills, which are in the film's order, side by side."""
    return as_jpeg(side_by_side([each for _, each in draw_stills(film, stills, (_SIDE, _SIDE))]))
