"""`flicker.run` and `flicker.run_all`."""

from __future__ import annotations

import inspect
import os
import warnings
from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np
from loky import cpu_count

from flicker.detection import DEFAULT_DETECTOR
from flicker.detection.plugins import check_films
from flicker.errors import FlickerError, UsageError
from flicker.files import StrPath, checked_path
from flicker.pipeline.batch import process_films
from flicker.pipeline.job import Outcome, Status
from flicker.pipeline.planning import plan_jobs
from flicker.pipeline.settings import Settings
from flicker.results import Results, open_results
from flicker.results.edits import uncarried_message
from flicker.video.selection import Selection

_MOST_WORKERS = 1024


def run_all(
    inputs: Iterable[StrPath] | StrPath,
    output: StrPath | None = None,
    *,
    every: int = 1,
    start: str | float | None = None,
    end: str | float | None = None,
    fps: float | None = None,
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
        fps: Run each folder of numbered pictures as one film, at this frame rate.
        model, detector, detector_options, refine, alpha, cascade: As for `PoseEstimator`, but a
            detector only by name.
        smooth: Whether joints are smoothed along their tracks.
        workers: The worker processes; by default all usable cores. 0 works in this process.
        scheduler: The address of a Dask scheduler whose workers take a film each.
        overwrite: Start every film again, and replace whatever is at its output's path.
        progress: Show progress on stderr.

    Returns:
        An `Outcome` for each film.

    Example:
        >>> (outcome,) = flicker.run_all(["movie.mp4"], "results", every=12, workers=0)
        >>> print(outcome.status, outcome.output.name, outcome.frames)
        done movie.poses.h5 6
    """
    if workers is None:
        workers = 0 if scheduler else cpu_count()
    if not (isinstance(workers, Integral) and 0 <= int(workers) <= _MOST_WORKERS):
        raise UsageError(f"--workers must be from 0 to {_MOST_WORKERS}, not {workers!r}")
    if not isinstance(overwrite, int | np.bool_):
        raise UsageError(f"overwrite must be True or False, not {overwrite!r}")
    chosen: dict[str, Any] = {"model": model, "detector": detector, "alpha": alpha}
    chosen |= {"detector_options": detector_options, "selection": _selection(every, start, end)}
    settings = Settings(refine=refine, cascade=cascade, smooth=smooth, fps=fps, **chosen)
    if isinstance(inputs, str | bytes | os.PathLike) or not isinstance(inputs, Iterable):
        inputs = [inputs]
    paths = [checked_path(path, "an input") for path in inputs]
    if not (jobs := plan_jobs(paths, output, settings, overwrite)):
        return []
    check_films(settings.detector, settings.detector_options, [job.film for job in jobs])
    if scheduler is not None:
        from flicker.pipeline.cluster import process_on_cluster

        return process_on_cluster(jobs, scheduler, int(workers), progress=progress)
    return process_films(jobs, int(workers), progress=progress)


def _selection(every: Any, start: Any, end: Any) -> Selection:
    if not (isinstance(every, Real) and float(every).is_integer()):
        raise UsageError(f"--every must be a whole number from 1, not {every!r}")
    for time in (start, end):
        if not isinstance(time, str | Real | None):
            raise UsageError(f"{time!r} is not a time; give seconds, or text such as '1:23:45'")
    return Selection.of(int(float(every)), start, end)


def run(film: StrPath, output: StrPath | None = None, **options: Any) -> Results:
    """Find the poses in one film or picture, and open its results.

    Args:
        film: A video, a picture, or with `fps` a folder of numbered pictures.
        output: The results file or its folder. By default `NAME.poses.h5` in the current folder.
        options: The keywords of `run_all`.

    Returns:
        The results. Those of a damaged film hold what could be read, with `attrs["damaged"]` set.

    Raises:
        FlickerError: If there is no result.

    Warns:
        UserWarning: If some track edits of an earlier run could not be carried over.

    Example:
        >>> results = flicker.run("movie.mp4", "start.h5", every=6, end=1, workers=0)
        >>> results.frames["index"].tolist()
        [0, 6, 12, 18]
    """
    if not isinstance(film, str | os.PathLike) or not _is_one_film(Path(film), options.get("fps")):
        raise UsageError("flicker.run takes one film; use flicker.run_all for folders and lists")
    if unknown := options.keys() - inspect.signature(run_all).parameters.keys():
        raise UsageError(f"flicker.run has no option {min(unknown)!r}")
    (outcome,) = run_all(film, output, **options)
    if outcome.status is Status.FAILED:
        raise FlickerError(outcome.problem)
    if outcome.uncarried_edits:
        warnings.warn(uncarried_message(outcome.output, outcome.uncarried_edits), stacklevel=2)
    return open_results(outcome.output)


def _is_one_film(path: Path, fps: float | None) -> bool:
    if not os.path.isdir(path):
        return True
    return fps is not None and len(plan_jobs([path], None, Settings(fps=fps), False)) == 1
