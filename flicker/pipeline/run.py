"""`flicker.run`."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from loky import cpu_count

from flicker.detection import DEFAULT_DETECTOR
from flicker.detection.plugins import check_films, resolve
from flicker.errors import FlickerError, UsageError
from flicker.files import StrPath
from flicker.pipeline.batch import process_films
from flicker.pipeline.job import Outcome, Status
from flicker.pipeline.settings import Settings
from flicker.results import Results, open_results
from flicker.results.library import plan_outputs
from flicker.video.selection import Selection

_MOST_WORKERS = 1024


def run_all(
    inputs: Iterable[StrPath] | StrPath,
    output: StrPath | None = None,
    *,
    every: int = 1,
    start: str | float | None = None,
    end: str | float | None = None,
    model: StrPath = "default",
    detector: StrPath = DEFAULT_DETECTOR,
    detector_options: Mapping[str, Any] | None = None,
    refine: bool = True,
    smooth: bool = True,
    alpha: float | None = None,
    cascade: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> list[Outcome]:
    """Find the poses in films, pictures and folders of them, as `flicker run` does.

    A finished result is skipped and an unfinished one resumed. One film's failure doesn't stop
    the others: it is in that film's outcome.

    Args:
        inputs: Files and folders.
        output: The folder of the results, or for one file of input its results file. By default
            `NAME.poses.h5` in the current folder.
        every: Process the frames whose index is a multiple of this.
        start, end: The stretch to process, in seconds or as `1:23:45`.
        model, detector, detector_options, refine, alpha, cascade: As for `PoseEstimator`, but a
            detector only by name.
        smooth: Whether joints are smoothed along their tracks.
        workers: The worker processes; by default all usable cores. 0 works in this process.
        scheduler: The address of a Dask scheduler whose workers take a film each.
        overwrite: Replace whatever is at an output's path.
        progress: Show a progress bar on stderr.
    """
    if workers is not None and not 0 <= workers <= _MOST_WORKERS:
        raise UsageError(f"--workers must be from 0 to {_MOST_WORKERS}, not {workers}")
    if not isinstance(detector, str | os.PathLike):
        raise UsageError("worker processes need a detector's name; register it as a plugin")
    selection = Selection.of(every, start, end)
    name, given = resolve(str(detector), detector_options)
    settings = Settings(
        str(model), name, refine, alpha, cascade, smooth, selection, tuple(given.items())
    )
    paths = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
    plan = plan_outputs([Path(path) for path in paths], None if output is None else Path(output))
    check_films(name, given, [film for film, _ in plan])
    if scheduler is not None:
        from flicker.pipeline.cluster import process_on_cluster

        return process_on_cluster(plan, settings, scheduler, workers or 0, overwrite, progress)
    workers = cpu_count() if workers is None else workers
    return list(
        process_films(plan, settings, workers=workers, overwrite=overwrite, progress=progress)
    )


def run(film: StrPath, output: StrPath | None = None, **options: Any) -> Results:
    """Find the poses in one film or picture, and open its results.

    Takes the options of `run_all`. Raises `FlickerError` if there is no result; of a damaged film
    there is one, with `attrs["damaged"]` set.
    """
    if not isinstance(film, str | os.PathLike) or Path(film).is_dir():
        raise UsageError("flicker.run takes one file; use flicker.run_all for folders and lists")
    (outcome,) = run_all(film, output, **options)
    if outcome.status is Status.FAILED:
        raise FlickerError(outcome.problem)
    return open_results(outcome.output)
