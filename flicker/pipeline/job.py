"""One film's way to its results file: skip, start or resume, store rows, finish."""

from __future__ import annotations

import itertools
import json
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from importlib.metadata import version
from pathlib import Path

from flicker.errors import FlickerError, reason
from flicker.files import check_output, file_digest, protect_inputs, remove_leftovers
from flicker.pipeline.segments import Rows, Segment, cut_into_segments
from flicker.pipeline.settings import ANOTHER_FILM, Identity, Settings, difference
from flicker.results import open_results
from flicker.results.journal import Journal, journal_path
from flicker.results.provenance import film_stamp, is_film_of
from flicker.results.writer import writing_results
from flicker.video.selection import format_time
from flicker.video.source import Source, open_source


class Status(StrEnum):
    """How a film ended up."""

    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"


@dataclass
class Outcome:
    """What became of one film.

    Attributes:
        frames, people: The rows of its results file.
        resumed: The processed frames that an earlier run had stored.
        seconds: The wall time that this run spent on it.
        problem: A line on why it failed or what is wrong with it; None if all is well.
    """

    film: Path
    output: Path
    status: Status
    frames: int = 0
    people: int = 0
    resumed: int = 0
    seconds: float = 0.0
    problem: str | None = None


class Job:
    """The parent's state for one film. Every method may raise `FlickerError`."""

    def __init__(
        self, film: Path, output: Path, settings: Settings, identity: Identity, overwrite: bool
    ) -> None:
        self.outcome = Outcome(film, output, Status.FAILED)
        self._film, self._output = film, output
        self._settings, self._identity, self._overwrite = settings, identity, overwrite
        self._began = time.perf_counter()
        self._source: Source | None = None
        self._journal: Journal | None = None
        self._last: Rows | None = None
        self._records = 0
        self._damage: str | None = None

    def open(self, threads: int = 0) -> bool:
        """Check the film and the output, and take up stored rows. False if all is done."""
        protect_inputs(self._output, self._film)
        self._source = open_source(self._film, threads)
        if self._is_finished() and not journal_path(self._output).exists():
            return False
        self._stamp = film_stamp(self._film)
        self._identity = {"film_digest": file_digest(self._film)} | self._identity
        self._output.parent.mkdir(parents=True, exist_ok=True)
        check_output(self._output, overwrite=True)
        self._journal = Journal(self._output)
        self._records = -1  # the journal isn't ours to remove until we know whose rows it holds
        remove_leftovers(self._output)
        self._take_up(self._journal)
        if self._is_finished():  # by a run that was killed at its very end, or has only just ended
            self._records = 0
        return self.outcome.status is not Status.SKIPPED

    def _is_finished(self) -> bool:
        if self._overwrite or not self._output.is_file():
            return False
        advice = "use --overwrite to replace it"
        try:
            results = open_results(self._output)
        except FlickerError as error:
            raise FlickerError(f"{error}; {advice}") from error
        other = difference(results.attrs["settings"], self._identity)
        if other or not is_film_of(results, self._film):
            other = other or ANOTHER_FILM
            raise FlickerError(f"{self._output}: was made from {other}; {advice}")
        self._report(Status.SKIPPED)
        return True

    def _take_up(self, journal: Journal) -> None:
        """Keep the stored rows if they are of this film and these settings."""
        try:
            header = next(journal.records(), None)
            if header and (other := difference(json.loads(header), self._identity)):
                raise FlickerError(
                    f"{journal.path}: was begun from {other}; use --overwrite to start again"
                )
        except FlickerError:
            if not self._overwrite:
                raise
            header = None
        count = 0
        for rows in self._stored() if header else ():
            self._note(rows)
            self.outcome.resumed += int(rows.frames["selected"].sum())
            count += 1
        journal.keep(1 + count if header else 0)
        self._records = count
        if not header:
            journal.append(json.dumps(self._identity).encode())

    def _stored(self) -> Iterator[Rows]:
        """The stored segments, for as long as each follows on from the one before."""
        assert self._journal is not None
        expected = None
        for record in itertools.islice(self._journal.records(), 1, None):
            rows = Rows.from_bytes(record)
            if expected not in (None, rows.frames["index"][0]):
                return
            expected = rows.frames["index"][-1] + 1
            yield rows

    def _note(self, rows: Rows) -> None:
        self._last, self._damage = rows, self._damage or rows.damage

    @property
    def seconds_done(self) -> float:
        """How much of the selected stretch of film is stored."""
        return (
            float(self._last.frames["time"][-1]) - self._settings.selection.start
            if self._last
            else 0
        )

    def segments(self) -> Iterator[Segment]:
        """The segments that remain to be done."""
        assert self._source is not None
        with self._source as source:
            yield from cut_into_segments(source, self._settings.selection, self._last)

    def store(self, rows: Rows) -> None:
        """Keep the rows of the next segment."""
        assert self._journal is not None
        self._journal.append(rows.to_bytes())
        self._records += 1
        self._note(rows)

    def finish(self) -> None:
        """Turn the stored rows into the results file."""
        from flicker.pipeline.closing import finish  # late: scipy.optimize is slow to import

        assert self._source is not None
        digest = self._identity["film_digest"]
        if film_stamp(self._film) != self._stamp and file_digest(self._film) != digest:
            self._records = 0
            raise FlickerError(f"{self._film}: changed while it was being read; run it again")
        failed, selected, count = [], 0, 0
        for rows in self._stored():
            failed += rows.frames["index"][rows.frames["failed"]].tolist()
            selected, count = selected + int(rows.frames["selected"].sum()), count + 1
        if count != self._records:
            raise FlickerError(f"{self._output}: another run wrote to it too; run it again")
        if not selected:
            self._records = 0
            length = (
                f" of its {format_time(self._source.duration)}" if self._source.duration else ""
            )
            raise FlickerError(f"{self._film}: has no frame in the chosen stretch{length}")
        damage = self._damage or self._source.damage
        with writing_results(self._output, overwrite=self._overwrite) as writer:
            finish(self._stored, writer, smoothing=self._settings.smooth)
            writer.describe(
                {
                    "damaged": damage is not None,
                    "damage": damage or "",
                    "source": _text(self._film.absolute()),
                    "source_stamp": self._stamp,
                    "flicker_version": version("flicker"),
                    "model": _text(self._settings.model),
                    "detector": _text(self._settings.detector),
                    "settings": json.dumps(self._identity),
                }
            )
            writer.record_failures(failed)
        self._records = 0
        self._report(Status.DONE)

    def _report(self, status: Status) -> None:
        results, outcome = open_results(self._output), self.outcome
        outcome.status, outcome.frames, outcome.people = status, *results.lengths()
        if failed := results.failed_frames.tolist():
            outcome.problem = f"{self._film}: skipped {len(failed)} frame(s) that killed workers"
        if results.attrs["damaged"]:
            outcome.problem = f"{self._film}: {results.attrs['damage']}; kept what could be read"

    def fail(self, error: FlickerError | OSError) -> None:
        """Note why the film failed, naming it."""
        line = str(error) if isinstance(error, FlickerError) else reason(error)
        named = line.startswith((str(self._film), str(self._output)))
        self.outcome.status = Status.FAILED
        self.outcome.problem = line if named else f"{self._film}: {line}"

    def close(self) -> Outcome:
        """Let go of the files. The journal stays if it holds rows that no result has yet."""
        if self._source is not None:
            self._source.__exit__()
        if self._journal is not None:
            self._journal.close(remove=self._records == 0)
        self.outcome.seconds = time.perf_counter() - self._began
        return self.outcome


def _text(name: Path | str) -> str:
    """A path as HDF5 can store it, even if the file system's bytes aren't UTF-8."""
    return os.fsencode(name).decode(errors="replace")
