"""From the files and folders of a command to jobs."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from flicker.errors import FlickerError
from flicker.files import StrPath
from flicker.pictures import PICTURE_SUFFIXES
from flicker.pipeline.job import Job
from flicker.pipeline.settings import Settings
from flicker.results.layout import SUFFIX
from flicker.results.library import FILM_SUFFIXES, expand, plan_outputs
from flicker.results.provenance import is_output_of
from flicker.video.container import open_container
from flicker.video.writer import MARK

#: A picture weighs as much as a frame, and a film of unknown length as ten minutes.
_PICTURE_SECONDS, _UNKNOWN_SECONDS = 0.04, 600.0


def plan_jobs(
    inputs: Sequence[Path], output: StrPath | None, settings: Settings, overwrite: bool
) -> list[Job]:
    """A job for each named file, and for the films and pictures under each named folder."""
    probed, selection = cache(probe), settings.selection

    def is_wanted(path: Path) -> bool:
        known = path.suffix.lower() in FILM_SUFFIXES | PICTURE_SUFFIXES
        return (known and not probed(path).drawn) or path.is_dir()  # unlisted, it fails by name

    films = expand(inputs, is_wanted, "films or pictures")
    plan = plan_outputs(inputs, films, output, SUFFIX, is_own=is_output_of)
    return [
        Job(film, results, settings, overwrite, selection.span(probed(film).seconds))
        for film, results in plan.items()
    ]


class Probe(NamedTuple):
    """A guess at a film's seconds, 0 if it can't be read, and whether flicker drew on it."""

    seconds: float
    drawn: bool


def probe(film: Path) -> Probe:
    """What a film's or a picture's name and header say."""
    named = film.stem.endswith(".overlay")
    if film.suffix.lower() in PICTURE_SUFFIXES:
        return Probe(_PICTURE_SECONDS, named)
    try:
        with open_container(film) as container:
            tags = {key.lower(): text for key, text in container.metadata.items()}
            seconds = (container.duration or 0) / 1e6 or _UNKNOWN_SECONDS
            return Probe(seconds, named or tags.get("comment", "").startswith(MARK))
    except (FlickerError, OSError):
        return Probe(0.0, named)
