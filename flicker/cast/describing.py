"""Reading tracks' views from the films and describing them, in worker processes."""

from __future__ import annotations

import itertools
from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import loky
import numpy as np

from flicker.cast.appearances import Appearance
from flicker.cast.plugins import Choice, blaming
from flicker.cast.protocol import Describer, View
from flicker.cast.store import Descriptors
from flicker.errors import FlickerError
from flicker.features.pyramid import Pyramid
from flicker.poses import Array
from flicker.rendering.overlay import as_processed
from flicker.results import Results
from flicker.video.seeking import frames_at

#: A task has whole shots, until it has this many tracks.
_TASK_TRACKS = 24
#: Workers are started only if each gets this many tracks, since one takes a second to start.
_TRACKS_A_WORKER = 40
_LONGEST_VECTOR = 4096


@dataclass(frozen=True, eq=False)
class Task:
    """Some tracks of one film.

    Attributes:
        sizes: The width and the height that the results give for each view's frame.
    """

    results: Path
    film: Path
    tracks: list[Appearance]
    sizes: dict[int, tuple[int, int]]


def plan_tasks(results: Results, film: Path, tracks: Sequence[Appearance]) -> list[Task]:
    """Divide tracks into tasks at the ends of shots, so that no frame is decoded twice."""
    parts: list[list[Appearance]] = [[]]
    for _, shot in itertools.groupby(sorted(tracks, key=lambda t: t.shot), lambda t: t.shot):
        if len(parts[-1]) >= _TASK_TRACKS:
            parts.append([])
        parts[-1] += shot
    frames, tasks = results.frames, []
    for part in parts:
        indices = [index for track in part for index in track.views]
        rows = frames["index"].searchsorted(indices)
        sizes = zip(frames["width"][rows].tolist(), frames["height"][rows].tolist(), strict=True)
        tasks.append(Task(results.path, film, part, dict(zip(indices, sizes, strict=True))))
    return tasks


def read_views(task: Task) -> Iterator[tuple[Appearance, list[View]]]:
    """Each track with its views. A frame is held only until its last track has been given."""
    times = {i: t for each in task.tracks for i, t in zip(each.views, each.view_times, strict=True)}
    waiting, pictures = list(task.tracks), dict[int, Pyramid]()
    for frame in frames_at(task.film, times, times.values()):
        if frame.size == (size := task.sizes[frame.index]):
            pictures[frame.index] = frame.pyramid()
        else:
            pictures[frame.index] = Pyramid.of(np.asarray(as_processed(frame, size)))
        for track in (track for track in waiting if max(track.views) == frame.index):
            poses = (track.poses.select(slice(n, n + 1)) for n in range(len(track.views)))
            yield track, list(map(View, map(pictures.__getitem__, track.views), poses))
        waiting = [track for track in waiting if max(track.views) > frame.index]
        needed = {index for track in waiting for index in track.views}
        pictures = {index: each for index, each in pictures.items() if index in needed}


#: Each describer's descriptors, by its name; or why the film could not be read.
Described = dict[str, Descriptors] | FlickerError


def describe_task(describers: dict[str, Describer], task: Task) -> Described:
    """Describe a task's tracks. A describer's failure is raised, and a film's is returned."""
    described: dict[str, Descriptors] = {name: {} for name in describers}
    tracks = read_views(task)
    while True:
        try:
            track, views = next(tracks)
        except StopIteration:
            return described
        except FlickerError as error:
            return error
        for name, describer in describers.items():
            with blaming(name):
                described[name][track.key] = _checked(describer.describe(views))


def _checked(vector: Array | None) -> Array | None:
    if vector is None:
        return None
    vector = np.array(vector, np.float32)
    if vector.ndim != 1 or not 0 < len(vector) <= _LONGEST_VECTOR or not np.isfinite(vector).all():
        raise ValueError(f"it must give None, or a vector of 1 to {_LONGEST_VECTOR} finite numbers")
    return vector


def describe_tasks(
    tasks: Sequence[Task],
    choices: Sequence[Choice],
    describers: dict[str, Describer],
    workers: int | None,
) -> Generator[Described, None, None]:
    """Describe the tasks in order.

    Args:
        choices, describers: The same describers, for workers to load and for this process to use.
        workers: The number of processes, or 0 for none. By default, as many as are worth starting.
    """
    if workers is None:
        worth = sum(len(task.tracks) for task in tasks) // _TRACKS_A_WORKER
        workers = min(loky.cpu_count(), worth, len(tasks))
        if workers == 1:  # this process is as quick, and has already started
            workers = 0
    if not workers:
        yield from (describe_task(describers, task) for task in tasks)
        return
    from flicker.pipeline.pool import new_executor  # late: it imports all that finds poses

    pool = new_executor(min(workers, len(tasks)))
    try:
        yield from pool.map(_work, itertools.repeat(choices), tasks)
    except loky.BrokenProcessPool:
        raise FlickerError("a worker process died; repeat the command to go on") from None
    finally:
        pool.shutdown(kill_workers=True)


_own_describers: dict[str, Describer] = {}


def _work(choices: Sequence[Choice], task: Task) -> Described:
    if not _own_describers:
        _own_describers.update({choice.name: choice.load() for choice in choices})
    return describe_task(_own_describers, task)
