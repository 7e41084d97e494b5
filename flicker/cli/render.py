"""`flicker render`."""

from __future__ import annotations

from typing import Annotated

from typer import Exit, Option

from flicker.cli import options
from flicker.cli.output import say


def command(
    inputs: options.ResultFiles,
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A video (.mp4, .mov, .mkv), a contact sheet (.png, .jpg) or a folder. "
            "[default: NAME.overlay.mp4]",
        ),
    ] = None,
    start: options.Start = None,
    end: options.End = None,
    track: options.Tracks = None,
    video: options.Video = None,
    min_confidence: Annotated[
        float | None,
        Option(min=0, max=1, help="Hide joints with a lower confidence. [default: 0.3]"),
    ] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Draw the poses on their films, as videos or a contact sheet."""
    from flicker.cli.batch import Batch
    from flicker.poses import MIN_CONFIDENCE
    from flicker.rendering.overlay import OVERLAY, Painter, render
    from flicker.results.layout import film_name
    from flicker.results.library import find_results, plan_outputs
    from flicker.video.selection import Selection

    stretch = Selection.of(1, start, end)
    least = MIN_CONFIDENCE if min_confidence is None else min_confidence
    targets = plan_outputs(inputs, find_results(inputs), output, OVERLAY, film_name)
    batch = Batch(targets, track)
    for path in batch.sources:
        with batch.attempt():
            painter = Painter(*batch.open(path), least)
            say(
                render(
                    painter, targets[path], stretch, video, overwrite=overwrite, progress=not quiet
                )
            )
    raise Exit(batch.status)
