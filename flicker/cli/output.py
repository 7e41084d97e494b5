"""Prints reports to stdout and messages to stderr. Users' text is never read as markup."""

from __future__ import annotations

import json
import math
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import Any, TextIO

import typer

from flicker.errors import printable

_UNLIMITED_WIDTH = 10_000
#: The real stdout, while `reserve_stdout` keeps it for a JSON report.
_reports: list[TextIO] = []


def complain(message: str) -> None:
    """Print one line to stderr."""
    print(f"flicker: {printable(message)}", file=sys.stderr)


def say(line: object) -> None:
    """Print one line to stdout."""
    print(printable(line))


def reserve_stdout(context: typer.Context, as_json: bool) -> bool:
    """With `--json`, redirect all other output to stderr, including plugins' and workers'."""
    if as_json:
        _reports.append(sys.stdout)
        context.call_on_close(_reports.pop)
        if sys.stdout is sys.__stdout__:  # never undone, since C libraries flush at exit
            _reports[-1] = context.with_resource(os.fdopen(os.dup(1), "w"))
            os.dup2(2, 1)
        context.with_resource(redirect_stdout(sys.stderr))
    return as_json


def print_json(report: Any) -> None:
    """Print a report to the real stdout."""
    print(as_json_text(report), file=_reports[-1] if _reports else None)


def as_json_text(report: Any) -> str:
    """Format a report as strict JSON, with null for NaN and infinity."""

    def strict(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: strict(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [strict(item) for item in value]
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return json.dumps(strict(report), indent=2, default=str)


def print_table(header: Sequence[str] | None, rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, with numbers aligned to the right."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        if isinstance(value, float):
            return Text("-" if math.isnan(value) else f"{value:.2f}")
        return Text(f"{value:,}" if isinstance(value, int) else printable(value))

    rows = list(rows)
    table = Table(box=None, pad_edge=False, show_header=header is not None)
    for column, value in enumerate(rows[0]):
        side: Any = "right" if isinstance(value, int | float) and header else "left"
        table.add_column(header[column] if header else "", justify=side, overflow="fold")
    for row in rows:
        table.add_row(*map(cell, row))
    console = Console(width=None if sys.stdout.isatty() else _UNLIMITED_WIDTH)
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        print(line.rstrip())


@contextmanager
def resumable(*, overwrite: bool = False) -> Iterator[None]:
    """Turn Ctrl-C into a message that says how to resume."""
    try:
        yield
    except KeyboardInterrupt:
        command = "the same command without --overwrite" if overwrite else "the same command"
        complain(f"stopped; {command} goes on from here")
        raise typer.Exit(130) from None
