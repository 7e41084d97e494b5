"""The unit of work: a short run of consecutive frames, and the rows that it becomes."""

from __future__ import annotations

import json
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from flicker.poses import Array
from flicker.results.layout import COLUMNS
from flicker.tracking.tracker import LOOK_SHAPE
from flicker.video.frames import Frame
from flicker.video.reader import Bookmark
from flicker.video.selection import Selection
from flicker.video.shots import LOOK_BACK
from flicker.video.source import Source

#: Runs hold this many frames to process, counted from the film's first. Their bounds decide which
#: frames the detector sees, so they follow from the film alone.
_GROUP = 8
#: A run ends sooner at so many frames in all, or bytes: the eighth of 1080p, or the fourth if that
#: has 10 bits.
_MOST_FRAMES, _MOST_BYTES = 64, 23_500_000

#: A row for every frame of the selected stretch, processed or not.
FRAME_ROW = np.dtype(
    [
        *(
            (name, "<" + COLUMNS["frames"][name].dtype)
            for name in ("index", "time", "width", "height")
        ),
        *((name, "<f4") for name in COLUMNS["timings"]),
        ("changes", "<f4", (LOOK_BACK,)),
        ("selected", "?"),
        ("failed", "?"),
    ]
)
PERSON_ROW = np.dtype(
    [
        *(
            (name, "<" + column.dtype, column.shape)
            for name, column in COLUMNS["people"].items()
            if name not in ("track", "joints_raw")
        ),
        ("look", "u1", LOOK_SHAPE),
    ]
)


@dataclass
class Run:
    """Frames for one worker. Those that only serve to find cuts are thinned.

    Attributes:
        film: The file that they are from.
        context: The frames just before the run, thinned.
        frames, decode_seconds: The run's own frames, and the time spent reading each.
        resume: Where to start reading to make the context of the next run.
        damage: What was known to be wrong with the film by the end of the run.
    """

    film: Path
    context: list[Frame]
    frames: list[Frame] = field(default_factory=list)
    decode_seconds: list[float] = field(default_factory=list)
    resume: Bookmark | None = None
    damage: str | None = None

    def singles(self) -> Iterator[Run]:
        """The same work as a run for each frame."""
        context = self.context
        for frame, seconds in zip(self.frames, self.decode_seconds, strict=True):
            yield Run(self.film, context, [frame], [seconds])
            context = [*context, frame.thin()][-LOOK_BACK:]

    def blank_rows(self) -> Array:
        """The frames' rows as far as they are known without looking at a pixel."""
        rows = np.zeros(len(self.frames), FRAME_ROW)
        for row, frame in zip(rows, self.frames, strict=True):
            row["index"], row["time"], row["selected"] = frame.index, frame.time, not frame.thinned
            row["width"], row["height"] = frame.size
        rows["decode"], rows["changes"] = self.decode_seconds, np.nan
        return rows


@dataclass(frozen=True, eq=False)
class Rows:
    """What a run became: `FRAME_ROW`s, `PERSON_ROW`s, and the run's own notes."""

    frames: Array
    people: Array
    resume: Bookmark | None = None
    damage: str | None = None

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        """The rows of consecutive runs, without their notes."""
        frames = np.frombuffer(b"".join(part.frames.tobytes() for part in parts), FRAME_ROW)
        people = np.frombuffer(b"".join(part.people.tobytes() for part in parts), PERSON_ROW)
        return cls(frames, people)

    def to_bytes(self) -> bytes:
        """A line of JSON, then the rows."""
        notes = json.dumps([len(self.frames), self.resume, self.damage]).encode()
        return b"".join([notes, b"\n", self.frames.tobytes(), self.people.tobytes()])

    @classmethod
    def from_bytes(cls, record: bytes) -> Rows:
        """The inverse of `to_bytes`."""
        notes, _, rows = record.partition(b"\n")
        count, resume, damage = json.loads(notes)
        frames = np.frombuffer(rows, FRAME_ROW, count)
        people = np.frombuffer(rows[frames.nbytes :], PERSON_ROW)
        return cls(frames, people, resume and Bookmark(*resume), damage)


def cut_into_runs(source: Source, selection: Selection, last: Rows | None) -> Iterator[Run]:
    """The runs of a film, after those that ended with the rows `last`."""
    done = int(last.frames["index"][-1]) if last else -1
    recent: deque[tuple[Frame, Callable[[], Bookmark]]] = deque(maxlen=LOOK_BACK)
    run, size, began = None, 0, time.perf_counter()
    for frame in source.frames(last.resume if last else None):
        if selection.has_ended(frame.time):
            break
        if not selection.has_begun(frame.time):
            source.damage = None  # outside the stretch, it harms nothing
            began = time.perf_counter()
            continue
        kept = frame if frame.index % selection.every == 0 else frame.thin()
        if frame.index > done:
            run = run or Run(source.path, [earlier.thin() for earlier, _ in recent])
            run.frames.append(kept)
            run.decode_seconds.append(time.perf_counter() - began)
            run.damage, size = source.damage, size + kept.nbytes
        recent.append((kept, source.marker()))
        ends_group = (frame.index + 1) % (_GROUP * selection.every) == 0
        if run and (ends_group or len(run.frames) >= _MOST_FRAMES or size >= _MOST_BYTES):
            yield replace(run, resume=recent[0][1]())
            run, size = None, 0
        began = time.perf_counter()
    if run:
        yield replace(run, resume=recent[0][1]())
