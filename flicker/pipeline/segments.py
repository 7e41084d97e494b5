"""The unit of work: a segment of consecutive frames, and the rows that it becomes."""

from __future__ import annotations

import json
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from flicker.poses import Array
from flicker.skeleton import Skeleton
from flicker.tracking.rows import FRAME_ROW, concatenate, person_row
from flicker.video.frames import Frame
from flicker.video.reader import Bookmark
from flicker.video.selection import Selection
from flicker.video.source import Source

#: A segment holds this many frames to process, counted from the start of the film. Its bounds
#: decide which frames the detector sees, so they must depend on the film alone.
GROUP = 32
#: The frames before a segment that are needed to measure its first frame's change.
CONTEXT = 1
#: A segment ends earlier at this many frames, skipped ones included.
_MOST_FRAMES = 64


@dataclass
class Segment:
    """Consecutive frames for one worker.

    Frames that only serve to find cuts are thinned to what a thumbnail needs. Large frames are
    reduced to about full HD, so a segment fits in about 110 MB, not counting a film's first frame.

    Attributes:
        film: The file that they are from.
        context: The frames just before the segment, thinned.
        frames, decode_seconds: The segment's own frames, and the time spent reading each.
        resume: Where to start reading to get the context of the next segment.
        damage: What was known to be wrong with the film by the end of the segment.
    """

    film: Path
    context: list[Frame]
    frames: list[Frame] = field(default_factory=list)
    decode_seconds: list[float] = field(default_factory=list)
    resume: Bookmark | None = None
    damage: str | None = None

    @property
    def is_photograph(self) -> bool:
        """Whether it holds a film's first frame and no other, as a photograph's segment does."""
        return [frame.index for frame in self.frames] == [0]

    def singles(self) -> Iterator[Segment]:
        """Split the segment into segments of one frame each."""
        context = self.context
        for frame, seconds in zip(self.frames, self.decode_seconds, strict=True):
            yield Segment(self.film, context, [frame], [seconds])
            context = [*context, frame.thin()][-CONTEXT:]

    def blank_rows(self) -> Array:
        """The frames' rows, with only the fields that need no pixels filled in."""
        rows = np.zeros(len(self.frames), FRAME_ROW)
        for row, frame in zip(rows, self.frames, strict=True):
            row["index"], row["time"], row["selected"] = frame.index, frame.time, not frame.thinned
            row["width"], row["height"] = frame.size
        rows["decode"], rows["change"] = self.decode_seconds, np.nan
        return rows


@dataclass(frozen=True, eq=False)
class Rows:
    """The result of a segment: its frames' and people's rows, and its `resume` and `damage`."""

    frames: Array
    people: Array
    resume: Bookmark | None = None
    damage: str | None = None

    @classmethod
    def joined(cls, parts: Sequence[Rows]) -> Rows:
        """Concatenate the rows of consecutive segments, leaving `resume` and `damage` empty."""
        frames = concatenate([part.frames for part in parts])
        return cls(frames, concatenate([part.people for part in parts]))

    def to_bytes(self) -> bytes:
        """Serialise for the journal: a line of JSON, then the rows' bytes."""
        notes = json.dumps([len(self.frames), self.resume, self.damage]).encode()
        return b"".join([notes, b"\n", self.frames.tobytes(), self.people.tobytes()])

    @classmethod
    def from_bytes(cls, record: bytes, skeleton: Skeleton) -> Rows:
        """The inverse of `to_bytes`."""
        notes, _, rows = record.partition(b"\n")
        count, resume, damage = json.loads(notes)
        frames = np.frombuffer(rows, FRAME_ROW, count)
        people = np.frombuffer(rows[frames.nbytes :], person_row(skeleton))
        return cls(frames, people, resume and Bookmark(*resume), damage)


def cut_into_segments(
    source: Source, frames: Iterator[Frame], selection: Selection, done: int = -1
) -> Iterator[Segment]:
    """Group consecutive frames into segments. Frames up to index `done` serve only as context."""
    recent: deque[tuple[Frame, Callable[[], Bookmark]]] = deque(maxlen=CONTEXT)
    segment, began = None, time.perf_counter()
    for frame in frames:
        if selection.has_ended(frame.time):
            break
        if not selection.has_begun(frame.time):
            source.damage = None  # damage before the selected stretch doesn't matter
            began = time.perf_counter()
            continue
        if frame.index % selection.every or frame.index <= done:
            kept = frame.thin()
        else:  # the first frame may be a photograph, which keeps all its pixels
            kept = frame.reduced() if frame.index else frame
        if frame.index > done:
            segment = segment or Segment(source.path, [earlier.thin() for earlier, _ in recent])
            segment.frames.append(kept)
            segment.decode_seconds.append(time.perf_counter() - began)
            segment.damage = source.damage
        recent.append((kept, source.marker()))
        ends_group = (frame.index + 1) % (GROUP * selection.every) == 0
        if segment and (ends_group or len(segment.frames) >= _MOST_FRAMES):
            yield replace(segment, resume=recent[0][1]())
            segment = None
        began = time.perf_counter()
    if segment:
        yield replace(segment, resume=recent[0][1]())
