"""Spreading films over the workers of a Dask cluster that share a file system."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from flicker.errors import FlickerError, reason, require_extra
from flicker.estimation.model import is_shipped
from flicker.pipeline.batch import process_films
from flicker.pipeline.job import Outcome, Status
from flicker.pipeline.progress import Progress
from flicker.pipeline.settings import Settings
from flicker.results.journal import wait_until_free

_CONNECT_SECONDS = 10
#: How long a film waits for the lock of a worker that the scheduler has given up on.
_LOCK_SECONDS = 60


def process_on_cluster(
    plan: Sequence[tuple[Path, Path]],
    settings: Settings,
    scheduler: str,
    workers: int,
    overwrite: bool,
    progress: bool,
) -> list[Outcome]:
    """Run a task for each film, largest first. A film whose worker dies resumes on another."""
    require_extra("cluster", "distributed")
    from distributed import Client, as_completed

    if not is_shipped(settings.model):
        settings = replace(settings, model=str(Path(settings.model).absolute()))
    settings.estimator()  # a fault in the settings is one message, not one a film
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise FlickerError(f"{scheduler}: no Dask scheduler answers ({reason(error)})") from error
    outcomes: dict[Path, Outcome] = {}
    with client, Progress([film for film, _ in plan], settings.selection, show=progress) as bar:
        tasks = {
            client.submit(
                _process_film,
                *(film.absolute(), output.absolute(), settings, workers, overwrite),
                pure=False,
                priority=film.stat().st_size if film.is_file() else 0,
            ): (film, output)
            for film, output in plan
        }
        for task in as_completed(tasks, loop=client.loop):
            film, output = tasks[task]
            try:
                outcome = replace(task.result(), film=film, output=output)
            except Exception as error:  # whatever the cluster did to the task
                outcome = Outcome(film, output, Status.FAILED, problem=f"{film}: {reason(error)}")
            outcomes[film] = outcome
            bar.finish(
                outcome, outcome.frames - outcome.resumed if outcome.status is Status.DONE else 0
            )
    return [outcomes[film] for film, _ in plan]


def _process_film(
    film: Path, output: Path, settings: Settings, workers: int, overwrite: bool
) -> Outcome:
    wait_until_free(output, _LOCK_SECONDS)
    (outcome,) = process_films([(film, output)], settings, workers=workers, overwrite=overwrite)
    return outcome
