"""`flicker export`."""

from __future__ import annotations

from enum import StrEnum
from typing import Annotated

from typer import Exit, Option

from flicker.cli import options
from flicker.cli.output import complain, say
from flicker.errors import FlickerError


class Format(StrEnum):
    CSV = "csv"
    COCO = "coco"
    SLEAP = "sleap"
    DLC = "dlc"


def command(
    inputs: options.ResultFiles,
    to: Annotated[Format, Option(help="Tidy CSV, COCO keypoints, SLEAP or DeepLabCut CSV.")],
    output: Annotated[
        str | None, Option("--output", "-o", help="A file, or a folder. [default: this folder]")
    ] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write results in another tool's format."""
    from flicker.export.files import export, plan_exports
    from flicker.results import open_results

    status = 0
    for path, target in plan_exports(inputs, to, output):
        try:
            export(open_results(path), to, target, overwrite=overwrite)
            say(target)
        except FlickerError as error:
            complain(str(error))
            status = 1
    raise Exit(status)
