"""`flicker render`."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flicker.cli import options
from flicker.cli.output import say


def command(
    results: Annotated[Path, Argument(metavar="RESULTS", help="A results file.")],
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="A video (.mp4, .mov, .mkv) or a contact sheet (.png, .jpg). "
            "[default: NAME.overlay.mp4]",
        ),
    ] = None,
    start: options.Start = None,
    end: options.End = None,
    video: Annotated[Path | None, Option(help="The film, if it has moved.")] = None,
    min_confidence: Annotated[
        float | None, Option(min=0, max=1, help="Hide joints that are less sure. [default: 0.3]")
    ] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Draw the poses on their film, as a video or a contact sheet."""
    from flicker.poses import MIN_CONFIDENCE
    from flicker.rendering.overlay import render
    from flicker.results import open_results
    from flicker.video.selection import Selection

    written = render(
        open_results(results),
        output,
        Selection.of(1, start, end),
        film=video,
        min_confidence=MIN_CONFIDENCE if min_confidence is None else min_confidence,
        overwrite=overwrite,
        progress=not quiet,
    )
    say(written)
