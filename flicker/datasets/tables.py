"""CSV tables, as programs and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from flicker.errors import FlickerError, reason
from flicker.files import require_file

MAX_TEXT_BYTES = 1 << 30
_HEADER_SEARCH_LINES = 20
_MISSING = frozenset({"", "nan", "na", "n/a", "#n/a", "<na>", "null", "none"})


def read_text(path: Path) -> str:
    """The text of a UTF-8 file."""
    require_file(path)
    if path.stat().st_size > MAX_TEXT_BYTES:
        raise FlickerError(f"{path}: is over the limit of {MAX_TEXT_BYTES >> 30} GB")
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise FlickerError(f"{path}: is not UTF-8 text; save it as UTF-8") from error
    except OSError as error:
        raise FlickerError(f"{path}: {reason(error)}") from error


@dataclass(frozen=True)
class Row:
    """One row's cells by column name, and its place for messages."""

    place: str
    cells: dict[str, str]
    decimal_comma: bool

    def text(self, column: str) -> str:
        """The cell; empty if there is none, or if it holds a program's word for that."""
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
            raise FlickerError(f"{self.place}: {column} is {text!r}, not a plain number")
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
        aliases: For other names that a column may have, its own.
    """
    lines = io.StringIO(read_text(path)).readlines()
    try:
        start, delimiter, names = _find_header(path, lines, required, aliases or {})
        reader = csv.reader(lines[start + 1 :], delimiter=delimiter, skipinitialspace=True)
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if not any(cells):
                continue
            place = f"{path}, line {start + 1 + reader.line_num}"
            if len(cells) < len(names) or any(cells[len(names) :]):
                raise FlickerError(f"{place}: {len(cells)} cells under {len(names)} columns")
            yield Row(place, dict(zip(names, cells, strict=False)), delimiter != ",")
    except csv.Error as error:
        raise FlickerError(f"{path}: is not a CSV table ({reason(error)})") from error


def _find_header(
    path: Path, lines: list[str], required: Sequence[str], aliases: Mapping[str, str]
) -> tuple[int, str, list[str]]:
    fewest_missing = list(required)
    for index, line in enumerate(lines[:_HEADER_SEARCH_LINES]):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [as_name(cell) for cell in cells]
            names = [
                name if aliases.get(name) in names else aliases.get(name, name) for name in names
            ]
            missing = [name for name in required if not set(name.split("|")) & set(names)]
            if not missing:
                if twice := [name for name in names if name and names.count(name) > 1]:
                    raise FlickerError(f"{path}: has two columns named {twice[0]}")
                while not names[-1]:
                    names.pop()
                return index, delimiter, names
            fewest_missing = min(fewest_missing, missing, key=len)
    wanted = ", ".join(fewest_missing).replace("|", " or ")
    raise FlickerError(f"{path}: the header has no column {wanted}")
