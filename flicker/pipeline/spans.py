"""Producing a film's rows, with the workers doing the decoding wherever that is safe.

A span is consecutive segments that one worker decodes, from the keyframe before them. Spans overlap
by a frame, and one is accepted only if that frame has the same index, time and pixels as in the
span before. So every span agrees with a straight read of the film. At the first mismatch, damage or
dead worker, the parent decodes the rest.
"""

from __future__ import annotations

import ctypes
import itertools
from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from typing import NamedTuple

from flicker.errors import FlickerError
from flicker.pipeline.job import Job
from flicker.pipeline.pool import LocalPool, Pool, ProcessPool
from flicker.pipeline.segments import CONTEXT, GROUP, Rows, Segment, cut_into_segments
from flicker.results.provenance import film_stamp
from flicker.video.entries import REORDERING, Entry, enter, list_entries
from flicker.video.frames import Frame
from flicker.video.reader import Bookmark, Film
from flicker.video.seeking import bookmark_before
from flicker.video.selection import Selection
from flicker.video.source import Source

#: A span has from 64 to 320 frames to process. Seeking costs less in long spans, but they get
#: shorter near the end, so that each worker has about four left.
_SHORTEST, _PREFERRED, _SPANS_LEFT = 64, 320, 4
#: A film with more frames than this between its keyframes is left to the parent.
_LONGEST_LEAD = 1000
#: A span's entry is the frame before the context of its first segment.
_OVERLAP = CONTEXT + 1


class Span(NamedTuple):
    """The frames from `_OVERLAP` after an entry, up to an index or with None to the end."""

    film: Path
    origin: float | None
    entry: Entry
    stop: int | None


def find_rows(pool: Pool, job: Job, source: Source, last: Rows | None) -> Iterator[Rows]:
    """The rows of a film's segments in order, after the rows `last`."""
    selection = job.settings.selection
    frames = job.seconds * source.rate / selection.every
    can_seek = isinstance(source, Film) and source.is_indexed
    if isinstance(pool, ProcessPool) and can_seek and frames >= pool.workers * _SHORTEST:
        last, has_ended = yield from _rows_from_spans(pool, job, last)
        if has_ended:
            return
    yield from pool.map(_segments(source, selection, last))


def _segments(source: Source, selection: Selection, last: Rows | None) -> Iterator[Segment]:
    start = last.resume if last else None
    # The pixels just after damage depend on where decoding began, so it begins where it first did.
    if last is None or (last.damage and isinstance(source, Film)):
        start = bookmark_before(source, selection.start)
    done = int(last.frames["index"][-1]) if last else -1
    return cut_into_segments(source, source.frames(start), selection, done)


def _rows_from_spans(
    pool: ProcessPool, job: Job, last: Rows | None
) -> Generator[Rows, None, tuple[Rows | None, bool]]:
    """Yield rows from spans. Returns the last rows, and whether they end the selected stretch."""
    ((_, opening),) = pool.attempt(partial(_process_opening, film=job.film), [last])
    yield from opening or ()
    last = opening[-1] if opening else last
    if not (opening and last and last.resume) or last.damage:
        return last, False
    with closing(_plan(job, last.resume, pool.workers)) as spans:
        for span, answer in pool.attempt(_process, spans):
            assert last.resume
            if not answer or not _is_same_frame(answer[0], last.resume):
                break
            yield from answer[1]
            last = answer[1][-1] if answer[1] else last
            if span.stop is None:
                return last, True
    return last, False


def _process_opening(pool: LocalPool, last: Rows | None, film: Path) -> list[Rows]:
    """Process the next segments by a straight read, to check the first span against."""
    rows: list[Rows] = []
    with Film(film, threads=1) as source:
        for segment in _segments(source, pool.settings.selection, last):
            rows += pool.map([segment])
            if len(segment.context) + len(segment.frames) >= _OVERLAP:
                break
    return rows


def _is_same_frame(ours: Bookmark, theirs: Bookmark) -> bool:
    facts = [(at.frame, at.ticks, at.checksum, *at.clock[:2]) for at in (ours, theirs)]
    return facts[0] == facts[1]


def _plan(job: Job, known: Bookmark, workers: int) -> Generator[Span, None, None]:
    """Spans that start just after keyframes, and near the end between them to keep all busy."""
    selection, origin = job.settings.selection, known.clock[0]
    group, shortest, preferred = (
        count * selection.every for count in (GROUP, _SHORTEST, _PREFERRED)
    )
    with Film(job.film, threads=1) as film:
        entries, unit = list_entries(film, known), float(film.unit)
        if (start := next(entries, None)) is None:
            return
        end = (selection.start + job.seconds) * film.rate
        for entry in entries:
            if entry.lead > _LONGEST_LEAD:
                return
            if (entry.frame + _OVERLAP) % group:  # spans must end where segments do
                continue
            if selection.has_ended(entry.ticks * unit - (origin or 0)):
                break
            length, share = entry.frame - start.frame, (end - start.frame) / workers
            least = min(max(share / _SPANS_LEFT, shortest), preferred)
            if length >= least and (entry.lead < group or 0 < share <= length):
                yield Span(job.film, origin, start, entry.frame + _OVERLAP)
                start = entry
        yield Span(job.film, origin, start, None)


def _process(pool: LocalPool, span: Span) -> tuple[Bookmark, list[Rows]] | None:
    """Process a span. Returns its context frame's bookmark and its rows, or None if unsafe."""
    entry, seam = span.entry, list[Bookmark]()

    def frames() -> Iterator[Frame]:
        count = None if span.stop is None else span.stop - entry.frame
        for frame in itertools.islice(enter(film, entry, span.origin), count):
            if frame.index == entry.frame + 1:
                seam.append(film.marker()())
            yield frame

    def rebased(rows: Rows) -> Rows:
        """Correct the bookmark, since a film doesn't know its packets' numbers after a seek."""
        assert rows.resume
        within = rows.resume.frame - entry.frame + entry.lead + REORDERING
        resume = rows.resume._replace(packet=entry.keyframe.packet, within=within)
        return replace(rows, resume=resume)

    try:
        film, done = _opened(span.film, film_stamp(span.film)), entry.frame + _OVERLAP - 1
        segments = cut_into_segments(film, frames(), pool.settings.selection, done)
        rows = list(map(rebased, pool.map(segments)))
    except (FlickerError, OSError):  # if the film is at fault, the parent will report it
        return None
    return (seam[0], rows) if seam and not film.damage else None


@lru_cache(1)  # opening a long film takes as long as several frames
def _opened(path: Path, stamp: str) -> Film:
    film = Film(path, threads=1)
    next(film.frames())
    return film


def release_decoder() -> None:
    """Close this worker's film, and have glibc give back the memory of its frames."""
    if _opened.cache_info().currsize:
        _opened.cache_clear()
        with suppress(AttributeError, OSError, TypeError):
            ctypes.CDLL(None).malloc_trim(0)
