"""The rows that are kept for each frame and person until a film's shots and tracks are known."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from flicker.features.appearance import APPEARANCE_SHAPE
from flicker.poses import Array
from flicker.results.layout import FRAME_COLUMNS, TIMING_COLUMNS, Column, file_columns
from flicker.skeleton import Skeleton
from flicker.video.changes import OUTLINE_SHAPE


def _fields(columns: Mapping[str, Column]) -> list[tuple[str, str, tuple[int, ...]]]:
    return [(name, f"<{dtype}", shape) for name, (dtype, shape) in columns.items()]


#: A row for every frame of the selected stretch, processed or not.
FRAME_ROW = np.dtype(
    [
        *_fields(FRAME_COLUMNS),
        *_fields(TIMING_COLUMNS),
        ("change", "<f4"),
        ("outline", "u1", OUTLINE_SHAPE),
        ("selected", "?"),
        ("failed", "?"),
    ]
)


@cache
def person_row(skeleton: Skeleton) -> np.dtype[np.void]:
    """The type of a row for one person in one frame.

    Its `evidence` is the logit of the person's score minus that of the detector's threshold.
    """
    columns = file_columns(skeleton)["people"]
    del columns["joints_raw"]
    extras = [("evidence", "<f4"), ("appearance", "u1", APPEARANCE_SHAPE)]
    return np.dtype([*_fields(columns), *extras])


#: Frames are tracked in blocks of this many seconds, with as much context on each side.
BLOCK_SECONDS = 2.0
#: The least context on each side, in frames.
_LEAST_CONTEXT = 8


def concatenate(tables: Sequence[Array]) -> Array:
    """Join structured arrays of one type as bytes, which is faster than `np.concatenate`."""
    return np.frombuffer(bytearray().join(table.tobytes() for table in tables), tables[0].dtype)


class Stretch(NamedTuple):
    """Consecutive frames, and their people."""

    frames: Array
    people: Array

    def people_in(self, frames: slice) -> slice:
        """The slice of `people` that belongs to a non-empty slice of `frames`."""
        indices = self.frames["index"][frames]
        return slice(*self.people["frame"].searchsorted([indices[0], indices[-1] + 1]).tolist())

    def part(self, frames: slice) -> Stretch:
        """A view of some of the frames, with their people."""
        return Stretch(self.frames[frames], self.people[self.people_in(frames)])


def blocks(stretches: Iterable[Stretch], skeleton: Skeleton) -> Iterator[tuple[Stretch, slice]]:
    """Regroup stretches into blocks of `BLOCK_SECONDS`, each with its context.

    The blocks depend only on the frames' times, not on how the input is divided. Changes to one
    block's rows are visible in the context of the next.

    Yields:
        A stretch that holds a block and its context, and the block's slice of its frames.
    """
    held, done = Stretch(np.empty(0, FRAME_ROW), np.empty(0, person_row(skeleton))), 0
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
        held, waiting = Stretch(concatenate(frames), concatenate(people)), []
        while done < len(times := held.frames["time"]):
            start = times[done] // BLOCK_SECONDS * BLOCK_SECONDS
            first, _, stop, end = times.searchsorted(start + BLOCK_SECONDS * np.arange(-1, 3))
            stop = max(stop, done + 1)
            first, end = max(min(first, done - _LEAST_CONTEXT), 0), max(end, stop + _LEAST_CONTEXT)
            if end >= len(times) and not ended:
                break
            yield held.part(slice(first, end)), slice(done - first, stop - first)
            held, done = held.part(slice(first, None)), stop - first
