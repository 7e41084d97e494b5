"""Turning the files and folders of a command into jobs."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from flicker.errors import FlickerError, UsageError
from flicker.files import StrPath
from flicker.pictures import PICTURE_SUFFIXES, is_drawing
from flicker.pipeline.job import Job
from flicker.pipeline.settings import Settings
from flicker.results.layout import SUFFIX
from flicker.results.library import FILM_SUFFIXES, expand, plan_outputs
from flicker.results.provenance import is_output_of
from flicker.sequences import find_sequences
from flicker.video.container import open_container
from flicker.video.writer import MARK

#: For scheduling, a picture counts as one frame, and a film of unknown length as ten minutes.
_PICTURE_SECONDS, _UNKNOWN_SECONDS = 0.04, 600.0


def plan_jobs(
    inputs: Sequence[Path], output: StrPath | None, settings: Settings, overwrite: bool
) -> list[Job]:
    """A job for each named file, and for the films and pictures under each named folder.

    With `settings.fps`, each folder of numbered pictures is one job.
    """
    probed, for_files = cache(probe), replace(settings, fps=None) if settings.fps else settings

    def is_wanted(path: Path) -> bool:
        if settings.fps and _is_picture(path):
            return bool(frame_count(path.parent)) or not probed(path).drawn
        known = path.suffix.lower() in FILM_SUFFIXES | PICTURE_SUFFIXES
        return (known and not probed(path).drawn) or path.is_dir()  # an unreadable folder

    @cache
    def frame_count(folder: Path) -> int:
        return sum(map(len, find_sequences(folder)))

    if settings.fps:  # a sequence takes its folder's name, which "." doesn't give
        inputs = [path.resolve() if path.name in ("", "..") else path for path in inputs]
    films, lengths, named = {}, {}, set(inputs)
    for file, below in expand(inputs, is_wanted, "films or pictures").items():
        if settings.fps and file not in named and _is_picture(file) and frame_count(file.parent):
            films[file.parent] = below.parent if below.parent.name else Path(file.parent.name)
            lengths[file.parent] = frame_count(file.parent) / settings.fps
        else:
            films[file] = below
    if settings.fps and not lengths:
        raise UsageError("--fps is for folders of numbered pictures, and the inputs have none")

    def stem(name: Path) -> str:
        return name.name if name.name in folder_names else name.stem

    folder_names = {folder.name for folder in lengths}
    jobs = []
    for film, results in plan_outputs(inputs, films, output, SUFFIX, stem, is_output_of).items():
        seconds = settings.selection.span(lengths.get(film) or probed(film).seconds)
        chosen = settings if film in lengths else for_files
        jobs.append(Job(film, results, chosen, overwrite, seconds))
    return jobs


def _is_picture(path: Path) -> bool:
    return path.suffix.lower() in PICTURE_SUFFIXES


class Probe(NamedTuple):
    """A film's estimated seconds (0 if unreadable), and whether it is flicker's own drawing."""

    seconds: float
    drawn: bool


def probe(film: Path) -> Probe:
    """Read a film's or a picture's name and header, without decoding it."""
    named = film.stem.endswith(".overlay")
    if _is_picture(film):
        return Probe(_PICTURE_SECONDS, named or is_drawing(film))
    try:
        with open_container(film) as container:
            tags = {key.lower(): text for key, text in container.metadata.items()}
            seconds = (container.duration or 0) / 1e6 or _UNKNOWN_SECONDS
            return Probe(seconds, named or tags.get("comment", "").startswith(MARK))
    except (FlickerError, OSError):
        return Probe(0.0, named)
