"""Reading text files, and CSV tables as programs and spreadsheets save them."""

from __future__ import annotations

import csv
import itertools
import math
import re
import reprlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from flicker.errors import FlickerError, reason
from flicker.files import require_file

MAX_TEXT_BYTES = 1 << 30
_MAX_LINE_LENGTH = 1_000_000
#: As many as a spreadsheet has.
_MAX_COLUMNS = 16_384
_HEADER_SEARCH_LINES = 20
_MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "null", "none"})


@contextmanager
def _open_text(path: Path) -> Iterator[TextIO]:
    require_file(path)
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise FlickerError(f"{path}: is over the limit of {MAX_TEXT_BYTES >> 30} GB")
    try:
        with path.open(encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError as error:
        raise FlickerError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise FlickerError(f"{path}: {reason(error)}") from error


def read_text(path: Path) -> str:
    """The text of a UTF-8 file."""
    with _open_text(path) as file:
        return file.read()


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file with their newlines, read one at a time."""
    with _open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE_LENGTH + 1), ""), 1):
            if len(line) > _MAX_LINE_LENGTH:
                raise FlickerError(
                    f"{path}, line {number}: is over the limit of {_MAX_LINE_LENGTH:,} characters"
                )
            yield line


@dataclass(frozen=True)
class Row:
    """One row's cells by column name, and its file and line for messages."""

    place: str
    cells: dict[str, str]
    decimal_comma: bool

    def text(self, column: str) -> str:
        """The cell; empty if there is none, or if it holds a word such as NaN or null."""
        text = self.cells.get(column, "")
        return "" if text.lower() in _MISSING else text

    def number(self, column: str) -> float:
        """The cell as a number; NaN if it is empty."""
        text = self.cells[column]
        if text.lower() in _MISSING:
            return math.nan
        try:
            value = float(text.replace(",", ".") if self.decimal_comma else text)
        except ValueError:
            value = math.inf
        if math.isinf(value):
            raise FlickerError(
                f"{self.place}: {column} is {reprlib.repr(text)}, not a plain number"
            )
        return value


def as_name(text: str) -> str:
    """A column's or a joint's name in lower case, with underscores between its words."""
    return re.sub(r"[\s.-]+", "_", text.strip().lower())


def read_table(
    path: Path, required: Sequence[str], aliases: Mapping[str, str] | None = None
) -> Iterator[Row]:
    """The rows under the header that has the `required` columns, whose names are lower case.

    Cells may be separated by commas, semicolons or tabs. Title lines and empty rows are skipped.

    Args:
        required: Names, or alternatives such as `x2|width`.
        aliases: Other names that a column may have, each mapped to its usual name.
    """
    lines = read_lines(path)
    try:
        header_line, delimiter, names = _find_header(path, lines, required, aliases or {})
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if not any(cells):
                continue
            place = f"{path}, line {header_line + reader.line_num}"
            if len(cells) < len(names) or any(cells[len(names) :]):
                raise FlickerError(f"{place}: {len(cells)} cells under {len(names)} columns")
            yield Row(place, dict(zip(names, cells, strict=False)), delimiter != ",")
    except csv.Error as error:
        raise FlickerError(f"{path}: is not a CSV table ({reason(error)})") from error


def _column_names(cells: list[str], aliases: Mapping[str, str]) -> list[str]:
    """A header's names. An alias is replaced unless the column that it stands for is there too."""
    names = [as_name(cell) for cell in cells]
    present = set(names)
    return [name if aliases.get(name) in present else aliases.get(name, name) for name in names]


def _find_header(
    path: Path, lines: Iterator[str], required: Sequence[str], aliases: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    """Read up to the header. Returns its line number, its delimiter and its columns' names."""
    fewest_missing = list(required)
    for number, line in enumerate(itertools.islice(lines, _HEADER_SEARCH_LINES), 1):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if len(cells) > _MAX_COLUMNS:
                raise FlickerError(
                    f"{path}, line {number}: is over the limit of {_MAX_COLUMNS:,} columns"
                )
            names = _column_names(cells, aliases)
            missing = [name for name in required if not set(name.split("|")) & set(names)]
            if not missing:
                if twice := [name for name, n in Counter(names).items() if name and n > 1]:
                    raise FlickerError(f"{path}: has two columns named {twice[0]}")
                while not names[-1]:
                    names.pop()
                return number, delimiter, names
            fewest_missing = min(fewest_missing, missing, key=len)
    wanted = ", ".join(fewest_missing).replace("|", " or ")
    raise FlickerError(f"{path}: the header has no column {wanted}")
