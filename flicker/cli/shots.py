"""`flicker shots`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from flicker.cli import options
from flicker.cli.answers import TABLE_SUFFIXES, Answer


def command(
    inputs: options.ResultFiles,
    output: Annotated[Path | None, Option("--output", "-o", help="A .csv or .json file.")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """List the shots, with their lengths, people and scales."""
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

    answer = Answer(inputs, output, TABLE_SUFFIXES, overwrite=overwrite, as_json=as_json)
    answer.give(Shot, answer.ask(lambda results: results.shots()), line)
    raise Exit(answer.status)
