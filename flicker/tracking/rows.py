"""What is kept of each frame and each person until a film's shots and tracks are known."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from flicker.features.appearance import APPEARANCE_SHAPE
from flicker.poses import Array
from flicker.results.layout import COLUMNS
from flicker.video.changes import LOOK_BACK, OUTLINE_SHAPE


def _columns(group: str) -> list[tuple[str, str, tuple[int, ...]]]:
    stored = COLUMNS[group].items()
    return [(name, f"<{kind}", shape) for name, (kind, shape) in stored if name != "joints_raw"]


#: A row for every frame of the selected stretch, processed or not.
FRAME_ROW = np.dtype(
    [
        *_columns("frames"),
        *_columns("timings"),
        ("changes", "<f4", (LOOK_BACK,)),
        ("outline", "u1", OUTLINE_SHAPE),
        ("selected", "?"),
        ("failed", "?"),
    ]
)
#: `evidence` is how far the score's logit is above that of a sure person.
PERSON_ROW = np.dtype(
    [*_columns("people"), ("evidence", "<f4"), ("appearance", "u1", APPEARANCE_SHAPE)]
)

#: Frames are settled in blocks of so many seconds, with as many more in view on each side.
BLOCK_SECONDS = 2.0
_LEAST_CONTEXT = 8


def concatenate(tables: Iterable[Array], row: np.dtype[np.void]) -> Array:
    """Rows of one type, joined as bytes: NumPy compares the types' fields for each table."""
    return np.frombuffer(bytearray().join(table.tobytes() for table in tables), row)


class Stretch(NamedTuple):
    """Consecutive frames, and their people."""

    frames: Array
    people: Array

    def people_in(self, frames: slice) -> slice:
        """The rows of the people in these rows of `frames`, of which there must be some."""
        indices = self.frames["index"][frames]
        return slice(*self.people["frame"].searchsorted([indices[0], indices[-1] + 1]).tolist())

    def part(self, frames: slice) -> Stretch:
        """A view of some of the frames."""
        return Stretch(self.frames[frames], self.people[self.people_in(frames)])


def blocks(stretches: Iterable[Stretch]) -> Iterator[tuple[Stretch, slice]]:
    """Each block of frames, as a slice of a stretch that also holds its context.

    The blocks follow from the frames' times alone, however the stretches come. What is written
    into one block's rows shows in the context of the next.
    """
    held, done = Stretch(np.empty(0, FRAME_ROW), np.empty(0, PERSON_ROW)), 0
    source, waiting, ended = iter(stretches), list[Stretch](), False
    while not ended:
        stretch = next(source, None)
        if not (ended := stretch is None):
            if not len(stretch.frames):
                continue
            waiting.append(stretch)
            began = (held.frames[done:] if done < len(held.frames) else waiting[0].frames)["time"][
                0
            ]
            if stretch.frames["time"][-1] < (began // BLOCK_SECONDS + 2) * BLOCK_SECONDS:
                continue
        frames, people = zip(held, *waiting, strict=True)
        held, waiting = Stretch(concatenate(frames, FRAME_ROW), concatenate(people, PERSON_ROW)), []
        while done < len(times := held.frames["time"]):
            start = times[done] // BLOCK_SECONDS * BLOCK_SECONDS
            first, _, stop, end = times.searchsorted(start + BLOCK_SECONDS * np.arange(-1, 3))
            stop = max(stop, done + 1)
            first, end = max(min(first, done - _LEAST_CONTEXT), 0), max(end, stop + _LEAST_CONTEXT)
            if end >= len(times) and not ended:
                break
            yield held.part(slice(first, end)), slice(done - first, stop - first)
            held, done = held.part(slice(first, None)), stop - first
