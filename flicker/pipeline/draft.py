"""A film's unfinished result: when stored rows may be resumed, and when a file may be replaced."""

from __future__ import annotations

import itertools
import json
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from flicker.errors import FlickerError
from flicker.estimation.model_file import read_skeleton
from flicker.files import check_output, writing
from flicker.pipeline.identity import ANOTHER_FILM, difference, difference_in_result
from flicker.pipeline.job import Job
from flicker.pipeline.segments import Rows
from flicker.results import open_results
from flicker.results.journal import Journal, read_header, read_records
from flicker.results.provenance import film_digest, film_stamp, is_film_of
from flicker.skeleton import UPPER_BODY, Skeleton
from flicker.tracking.rows import FRAME_ROW, person_row
from flicker.version import __version__
from flicker.video.selection import format_time
from flicker.video.source import Source

#: A journal is resumed only by the release and row layout that began it. The skeleton is not part
#: of this: it follows from the model, which is compared with the other settings.
_ROW_FORMAT = f"{__version__} {FRAME_ROW} {person_row(UPPER_BODY)}"


def is_finished(job: Job) -> bool:
    """Whether the job's result exists. Raises if another file is there and must be kept."""
    if not os.path.lexists(job.output) or _may_replace(job):
        return False
    if not job.output.is_file():
        check_output(job.output, overwrite=False)
    try:
        results = open_results(job.output)
    except FlickerError as error:
        raise FlickerError(f"{error}; use --overwrite to replace it") from error
    other = difference_in_result(results, job.settings)
    if other := other or (None if is_film_of(results, job.film) else ANOTHER_FILM):
        raise FlickerError(f"{job.output}: was made from {other}; use --overwrite to replace it")
    if (header := read_header(job.output)) and not difference(header, results.attrs["settings"]):
        with suppress(FlickerError):  # remove the journal of a run that was killed as it finished
            Journal(job.output).close(remove=True)
    return True


def _may_replace(job: Job) -> bool:
    """Whether `--overwrite` is given now, or was given for this file when the journal began."""
    replaces = read_header(job.output).get("replaces")
    return job.overwrite or (job.output.exists() and replaces == film_stamp(job.output))


def stored_rows(output: Path, skeleton: Skeleton) -> Iterator[Rows]:
    """The segments in a result's journal, up to the first that doesn't follow the one before."""
    expected = None
    for record in itertools.islice(read_records(output), 1, None):
        rows = Rows.from_bytes(record, skeleton)
        if expected not in (None, rows.frames["index"][0]):
            return
        expected = rows.frames["index"][-1] + 1
        yield rows


class Closing(NamedTuple):
    """The closing pass's input: the result's path, the file to write, and what to store in it."""

    output: Path
    temporary: Path
    skeleton: Skeleton
    failed_frames: list[int]
    attributes: dict[str, object]


class Draft:
    """A job's rows so far, in a journal that stays locked until the draft is closed.

    Attributes:
        last: The rows of the last stored segment.
        resumed: How many processed frames an earlier run had stored.
    """

    def __init__(self, job: Job) -> None:
        self._job, self._stamp = job, film_stamp(job.film)
        self._identity = {"film_digest": film_digest(job.film)} | job.settings.identity()
        job.output.parent.mkdir(parents=True, exist_ok=True)
        check_output(job.output, overwrite=True)
        self._journal = Journal(job.output)
        self._keep_journal, self._segments = True, 0
        self._failed: list[int] = []
        self._damage: str | None = None
        self.last: Rows | None = None
        self.resumed = self._selected = 0

    @cached_property
    def _skeleton(self) -> Skeleton:
        """Read on first use, so that a bad model file fails the pool once, and not each film."""
        return read_skeleton(self._job.settings.model)

    def resume(self) -> None:
        """Continue from the stored rows, or start again. Raises if they belong to another job."""
        job, journal = self._job, self._journal
        self._replaces = job.output.exists() and _may_replace(job)
        header = {} if job.overwrite else json.loads(next(journal.records(), "{}"))
        same_format = header.get("code") == _ROW_FORMAT
        wanted = self._identity if same_format else {"film_digest": self._identity["film_digest"]}
        if header and (other := difference(header, wanted)):
            raise FlickerError(
                f"{journal.path}: was begun from {other}; use --overwrite to start again"
            )
        self._keep_journal = False
        for rows in stored_rows(job.output, self._skeleton) if same_format else ():
            self._note(rows)
        self.resumed = self._selected
        journal.keep(1 + self._segments if same_format else 0)
        if not same_format:
            header = {"code": _ROW_FORMAT, "replaces": self._replaces and film_stamp(job.output)}
            journal.append(json.dumps(self._identity | header).encode())

    def append(self, rows: Rows) -> None:
        """Store the rows of the next segment."""
        self._journal.append(rows.to_bytes())
        self._note(rows)

    def _note(self, rows: Rows) -> None:
        self.last, self._damage, self._keep_journal = rows, self._damage or rows.damage, True
        self._failed += rows.frames["index"][rows.frames["failed"]].tolist()
        self._selected += int(rows.frames["selected"].sum())
        self._segments += 1

    @contextmanager
    def publishing(self, source: Source) -> Iterator[Closing]:
        """Yield the closing pass's input. On success, the file that it wrote becomes the result."""
        job, damage = self._job, self._damage or source.damage
        self._check(source)
        attributes: dict[str, object] = {
            "damaged": damage is not None,
            "damage": damage or "",
            "source": _storable(job.film.absolute()),
            "source_stamp": self._stamp,
            "flicker_version": __version__,
            "model": _storable(job.settings.model),
            "detector": _storable(job.settings.detector),
            "settings": json.dumps(self._identity),
        }
        with writing(job.output, overwrite=job.overwrite or self._replaces) as temporary:
            paths = job.output.absolute(), temporary.absolute()
            yield Closing(*paths, self._skeleton, self._failed, attributes)
        self._keep_journal = False

    def _check(self, source: Source) -> None:
        film, output = self._job.film, self._job.output
        if film_digest(film) != self._identity["film_digest"]:
            self._keep_journal = False
            raise FlickerError(f"{film}: changed while it was being read; run it again")
        if not self._selected:
            self._keep_journal = False
            length = f" of its {format_time(source.duration)}" if source.duration else ""
            raise FlickerError(f"{film}: has no frame in the chosen stretch{length}")
        if sum(1 for _ in stored_rows(output, self._skeleton)) != self._segments:
            raise FlickerError(f"{output}: another run wrote to it too; run it again")

    def close(self) -> None:
        """Unlock the journal, and delete it unless a later run can resume from it."""
        self._journal.close(remove=not self._keep_journal)


def _storable(name: Path | str) -> str:
    """A path as HDF5 can store it, even if the file system's bytes aren't UTF-8."""
    return os.fsencode(name).decode(errors="replace")
