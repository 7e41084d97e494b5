"""What the commands that ask questions share: querying many results files, and writing the rows."""

from __future__ import annotations

import csv
from collections.abc import Callable, Iterable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

from typer import Exit

from flicker.cli.output import as_json_text, complain, print_json, say
from flicker.errors import UsageError, printable

if TYPE_CHECKING:
    from flicker.results import Results

TABLE_SUFFIXES, GALLERY_SUFFIXES = (".csv", ".json"), (".png", ".jpg", ".jpeg", ".html")


class Answer:
    """Collects one command's rows from many results files, and prints or writes them.

    Attributes:
        paths: The results files to query.
        film_labels: After `ask`, a distinct label for each file's film, by the file's path.
        status: The exit status, which is 1 once any file has failed.
    """

    def __init__(
        self,
        inputs: Sequence[Path],
        output: Path | None,
        suffixes: Sequence[str],
        *,
        overwrite: bool,
        as_json: bool,
    ) -> None:
        from flicker.files import check_output, protect_inputs
        from flicker.results.library import find_results

        self.paths, self.status = list(find_results(inputs)), 0
        self.film_labels: dict[str, str] = {}
        self._output, self._overwrite, self._as_json = output, overwrite, as_json
        if output is not None:
            if output.suffix.lower() not in suffixes:
                raise UsageError(f"{output}: name a file that ends in {', '.join(suffixes)}")
            protect_inputs(output, *self.paths)
            check_output(output, overwrite=overwrite)

    def ask(
        self, question: Callable[[Results], Iterable[Any] | None], tracks: list[str] | None = None
    ) -> list[Any]:
        """Collect the rows of every file, or of those that have one of `tracks`.

        A failing file is reported. If all fail, exit with 1.
        """
        from flicker.cli.batch import Batch
        from flicker.results.library import film_labels

        batch, answered = Batch(self.paths, tracks), 0
        rows: list[Any] = []
        for path in batch.sources:
            with batch.attempt():
                rows += question(batch.open(path)[0]) or ()
                answered += 1
        if not answered:
            raise Exit(1)
        self.status = batch.status
        self.film_labels = {str(path): name for path, name in film_labels(batch.sources).items()}
        return rows

    def give(
        self,
        kind: type,
        rows: Sequence[Any],
        line: Callable[[Any], dict[str, object]],
        draw: Callable[[Path], None] | None = None,
    ) -> None:
        """Write or print the rows, which are instances of the dataclass `kind`.

        Args:
            line: Gives a row's cells for the printed table, by their headings.
            draw: Writes an output that is not a table, such as a contact sheet.
        """
        from flicker.files import writing

        if self._output is not None:
            with writing(self._output, overwrite=self._overwrite) as partial:
                if partial.suffix.lower() == ".csv":
                    _write_csv(partial, kind, rows)
                elif partial.suffix.lower() == ".json":
                    partial.write_text(as_json_text(list(map(vars, rows))) + "\n", "utf-8")
                elif draw:
                    draw(partial)
        if self._as_json:
            print_json(list(map(vars, rows)))
        elif self._output is not None:
            say(self._output)
        elif rows:
            _print_lines([line(row) for row in rows])
        if not rows:
            noun = kind.__name__.lower()
            complain("found nobody" if noun == "person" else f"found no {noun}s")


def _print_lines(lines: list[dict[str, object]]) -> None:
    """Print aligned columns without wrapping. `print_table` is too slow for thousands of rows."""
    from rich.cells import cell_len

    columns = []
    for heading in lines[0]:
        values = [line[heading] for line in lines]
        texts = [heading, *map(_shown, values)]
        width = max(map(cell_len, texts))
        align = str.rjust if any(isinstance(value, int | float) for value in values) else str.ljust
        columns.append([align(text, width + len(text) - cell_len(text)) for text in texts])
    for cells in zip(*columns, strict=True):
        print("  ".join(cells).rstrip())


def _shown(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.2f}"
    return "-" if value is None else printable(value)


def _write_csv(path: Path, kind: type, rows: Sequence[Any]) -> None:
    from flicker.export.tables import as_text

    def cell(name: str, value: object) -> object:
        if isinstance(value, str) and as_text(value) != value:
            return f"./{value}" if name == "results" else as_text(value)  # a path stays a path
        if isinstance(value, tuple):
            return " ".join(map(str, value))
        return f"{value:.6f}" if isinstance(value, float) else value

    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        table = csv.writer(file)
        table.writerow(field.name for field in fields(kind))
        table.writerows([cell(*item) for item in vars(row).items()] for row in rows)
