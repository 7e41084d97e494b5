"""The command line. A command imports the library only when it runs, so that help is quick."""

from __future__ import annotations

import os
import signal
import sys
from typing import Annotated

import typer

import flicker
from flicker.cli import (
    bench,
    dataset,
    detectors,
    evaluate,
    export,
    find,
    info,
    movements,
    people,
    render,
    run,
    shots,
    tracks,
    train,
)
from flicker.cli.output import complain
from flicker.errors import FlickerError, UsageError, reason

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
app.command("run")(run.command)
app.command("info")(info.command)
app.command("shots")(shots.command)
app.command("tracks")(tracks.command)
app.command("people")(people.command)
app.command("movements")(movements.command)
app.command("find")(find.command)
app.command("render")(render.command)
app.command("export")(export.command)
app.add_typer(dataset.app, name="dataset")
app.command("train")(train.command)
app.command("eval")(evaluate.command)
app.command("bench")(bench.command)
app.command("detectors")(detectors.command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"flicker {flicker.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Human poses from films, on ordinary CPUs."""


def main() -> None:
    """Run a command. Exit with 1 if something failed, 2 for wrong usage and 130 if interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # handle it like Ctrl-C
    try:
        app(prog_name="flicker")
    except FlickerError as error:
        complain(str(error))
        sys.exit(2 if isinstance(error, UsageError) else 1)
    except OSError as error:
        name = f"{os.fsdecode(error.filename)}: " if error.filename else ""
        complain(name + reason(error))
        sys.exit(1)
