"""The people of one film that are exported, and the export's options."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flicker.poses import MIN_CONFIDENCE, Array
from flicker.results import Results

_BLOCK = 4096
#: With more tracks that have no name, these share individuals.
_MOST_UNNAMED_TRACKS = 30


@dataclass(frozen=True)
class Options:
    """The options of `flicker export` that change what is written, by the same names."""

    min_confidence: float | None = None
    units: str = "pixels"
    empty_frames: bool = False
    speeds: bool = False
    kinematics: bool = False
    gesture: tuple[str, ...] = ()
    pictures: bool = False
    video: Path | None = None


class Subset:
    """Some or all of the tracks of a results file.

    Attributes:
        people: The tracks' rows of `results.people`, with a column `row` that indexes `frames`.
        names: The names of the tracks that have one.
        film: The film's label in tables.
    """

    def __init__(
        self,
        results: Results,
        tracks: Sequence[int] | None = None,
        options: Options | None = None,
        film: str | None = None,
    ) -> None:
        self.results, self.frames, self.options = results, results.frames, options or Options()
        self.film = film or results.film
        chosen = slice(None) if tracks is None else np.isin(results.people["track"], tracks)
        self.people = {name: column[chosen] for name, column in results.people.items()}
        self.people["row"] = self.frames["index"].searchsorted(self.people["frame"])
        self.names, self.skeleton = results.track_names, results.skeleton

    def __len__(self) -> int:
        return len(self.people["frame"])

    @property
    def frame_rate(self) -> float:
        """The film's mean frames a second; NaN if only one frame was processed."""
        indices, times = self.frames["index"], self.frames["time"]
        if len(times) < 2:
            return np.nan
        return float((indices[-1] - indices[0]) / (times[-1] - times[0]))

    @property
    def has_variable_rate(self) -> bool:
        """Whether any frame is more than half a frame from where a steady rate would put it."""
        indices, times = self.frames["index"], self.frames["time"]
        return bool(times[-1] and (abs(times / times[-1] * indices[-1] - indices) > 0.5).any())

    def is_wanted(self, confidence: Array) -> Array:
        """Which joints pass `--min-confidence`. Without it, all do."""
        return np.asarray(confidence >= (self.options.min_confidence or 0))

    def is_sure(self, confidence: Array) -> Array:
        """Which joints count as visible, in formats that say so."""
        least = self.options.min_confidence
        return np.asarray(confidence >= (MIN_CONFIDENCE if least is None else least))

    def neighbours(self) -> tuple[Array, Array]:
        """For each row, its track's rows in the previous and the next processed frame.

        Where the track is not seen in that frame, the row's own index is given.
        """
        order = self.people["track"].argsort(kind="stable")
        steps = np.diff([self.people["track"][order], self.people["row"][order]])
        linked = (steps[0] == 0) & (steps[1] == 1)
        before, after = np.arange(len(self)), np.arange(len(self))
        before[order[1:][linked]], after[order[:-1][linked]] = order[:-1][linked], order[1:][linked]
        return before, after

    def in_every_frame(self) -> dict[str, Array]:
        """The people, with interpolated rows for the frames that `--every` skipped.

        Readers that have no times need adjacent frames to compute speeds. A new row lies on the
        straight line between a track's poses in consecutive processed frames, and has the lower of
        their confidences.
        """
        people, (_, following) = self.people, self.neighbours()
        counts = np.maximum(people["frame"][following] - people["frame"], 1)
        before = np.repeat(np.arange(len(self)), counts)
        steps = np.arange(len(before)) - np.repeat(counts.cumsum() - counts, counts)
        in_order = (people["frame"][before] + steps).argsort(kind="stable")
        before, steps = before[in_order], steps[in_order]
        rows = {n: people[n][before] for n in ("frame", "row", "track", "score", "confidence")}
        rows["frame"] += steps
        rows["joints"], new = people["joints"][before], np.flatnonzero(steps)
        after, share = following[before[new]], (steps[new] / counts[before[new]])[:, None, None]
        rows["joints"][new] += share * (people["joints"][after] - rows["joints"][new])
        rows["confidence"][new] = np.minimum(rows["confidence"][new], people["confidence"][after])
        return rows

    def individuals(self, *, shared: bool | None = None) -> dict[int, str]:
        """The label of each track, for formats that have a column or a tier for each individual.

        A label is the track's name, or else `track_N`. If two tracks with one name are seen at the
        same time, the second gets `NAME_2`.

        Args:
            shared: Whether the unnamed tracks take turns in `person`, `person_2` and so on, which
                needs only as many labels as there are people at once. By default they do if there
                are many.
        """
        tracks, first = np.unique(self.people["track"], return_index=True)
        last = len(self) - 1 - np.unique(self.people["track"][::-1], return_index=True)[1]
        starts, ends = self.people["row"][first], self.people["row"][last]
        if shared is None:
            shared = len(np.setdiff1d(tracks, list(self.names))) > _MOST_UNNAMED_TRACKS
        labels: dict[int, str] = {}
        busy_until: dict[str, int] = {}
        for place in starts.argsort(kind="stable"):
            track = int(tracks[place])
            name = self.names.get(track, "person" if shared else f"track_{track}")
            label, number = name, 1
            while busy_until.get(label, -1) >= starts[place]:
                number += 1
                label = f"{name}_{number}"
            # Two empty frames between different people keep readers from measuring a speed there.
            labels[track], busy_until[label] = label, ends[place] + 2 * (track not in self.names)
        return labels


def numbered(labels: dict[int, str], tracks: Array) -> tuple[list[str], Array]:
    """The distinct labels of `Subset.individuals`, and each of these tracks' index among them."""
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels.values()))}
    return list(numbers), np.array([numbers[labels[track]] for track in tracks.tolist()], int)


def blocks(count: int) -> Iterator[slice]:
    """Split `count` rows into slices that are small enough to convert at once; at least one."""
    return (slice(start, min(start + _BLOCK, count)) for start in range(0, count or 1, _BLOCK))
