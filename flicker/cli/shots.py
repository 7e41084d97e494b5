"""`flicker shots`."""

from __future__ import annotations

from itertools import groupby
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from flicker.cli import options
from flicker.cli.answers import GALLERY_SUFFIXES, TABLE_SUFFIXES, Answer


def command(
    inputs: options.ResultFiles,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A table (.csv, .json) or thumbnails (.png, .jpg, .html)."),
    ] = None,
    video: options.Video = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """List the shots, with their lengths, people and scales."""
    from flicker.results import open_results
    from flicker.results.shots import Shot
    from flicker.video.selection import format_time

    def line(shot: Shot) -> dict[str, object]:
        return {
            "results": shot.results,
            "shot": shot.shot,
            "start": format_time(shot.start),
            "end": format_time(shot.end),
            "seconds": shot.length,
            "transition": shot.transition,
            "people": shot.people,
            "size": shot.size,
            "scale": shot.scale,
        }

    def draw(path: Path) -> None:
        from flicker.rendering.excerpts import FilmFinder, shot_excerpt
        from flicker.rendering.gallery import write_gallery

        excerpts = []
        for results, own in groupby(shots, lambda shot: shot.results):
            frames, film = open_results(results).frames, answer.film_labels[results]
            excerpts += [
                shot_excerpt(s, film, frames["index"][frames["shot"] == s.shot]) for s in own
            ]
        write_gallery(path, "Shots", excerpts, FilmFinder(video, output, progress=not quiet))

    suffixes = TABLE_SUFFIXES + GALLERY_SUFFIXES
    answer = Answer(inputs, output, suffixes, overwrite=overwrite, as_json=as_json)
    shots = answer.ask(lambda results: results.shots())
    answer.give(Shot, shots, line, draw)
    raise Exit(answer.status)
