"""A film to process, and the outcome."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from flicker.errors import FlickerError, reason
from flicker.pipeline.settings import Settings
from flicker.results import open_results


class Status(StrEnum):
    """Whether a film was processed, skipped as already finished, or failed."""

    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"


@dataclass
class Outcome:
    """The outcome of one film in `flicker.run_all`.

    Attributes:
        film, output: The paths of the film and of its results file.
        status: `done`, `skipped` if the result was already there, or `failed`.
        frames, people: The numbers of processed frames and of poses in the results file.
        resumed: The processed frames that an earlier run had stored.
        seconds: The wall time that this run spent on it.
        problem: A line on why it failed or what is wrong with it; None if all is well.
        flicker_version: The flicker that wrote its results file.
        uncarried_edits: A line on each earlier track edit that this run could not carry over.

    Example:
        >>> (outcome,) = flicker.run_all(["missing.mp4"], workers=0)
        >>> print(outcome.status, outcome.problem)
        failed missing.mp4: no such file
    """

    film: Path
    output: Path
    status: Status
    frames: int = 0
    people: int = 0
    resumed: int = 0
    seconds: float = 0.0
    problem: str | None = None
    flicker_version: str | None = None
    uncarried_edits: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Job:
    """A film, its output path and settings, and an estimate of the seconds to process."""

    film: Path
    output: Path
    settings: Settings
    overwrite: bool = False
    seconds: float = 0.0

    def succeeded(self, status: Status, resumed: int = 0) -> Outcome:
        """The outcome of this job, read from its results file."""
        results, problem = open_results(self.output), None
        if results.attrs["damaged"]:
            problem = f"{self.film}: {results.attrs['damage']}; kept what could be read"
        elif failed := len(results.failed_frames):
            problem = f"{self.film}: skipped {failed} frame(s) that killed workers"
        (frames, people), version = results.lengths(), results.attrs["flicker_version"]
        uncarried = tuple(results.uncarried_edits) if status is Status.DONE else ()
        counts = frames, people, resumed
        return Outcome(self.film, self.output, status, *counts, 0, problem, version, uncarried)

    def failed(self, error: Exception) -> Outcome:
        """The outcome of this job after an error, with a one-line message that names the film."""
        line = str(error) if isinstance(error, FlickerError) else reason(error)
        if not isinstance(error, FlickerError | OSError):
            line = f"{type(error).__name__}: {line}"
        if not line.startswith((str(self.film), str(self.output))):
            line = f"{self.film}: {line}"
        return Outcome(self.film, self.output, Status.FAILED, problem=line)
