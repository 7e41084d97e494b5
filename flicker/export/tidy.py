"""Tidy CSV: a row for each joint of each person in each frame."""

from __future__ import annotations

import csv
from pathlib import Path

from flicker.poses import JOINT_NAMES
from flicker.results.reader import Results

_HEADER = "film frame time shot track score joint x y confidence x_raw y_raw".split()


def as_text(cell: str) -> str:
    """A name as a cell that no spreadsheet will run as a formula."""
    return f"'{cell}" if cell.lstrip().startswith(tuple("=+-@")) or cell[:1] in "\t\r" else cell


def save_csv(results: Results, path: Path) -> None:
    """Write the table as UTF-8."""
    frames, people = results.frames, results.people
    film = as_text(Path(results.attrs["source"]).name)
    rows = frames["index"].searchsorted(people["frame"])
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerow(_HEADER)
        for person, row in enumerate(rows):
            start = [film, frames["index"][row], f"{frames['time'][row]:.6f}", frames["shot"][row]]
            start += [people["track"][person], f"{people['score'][person]:.4f}"]
            columns = (
                people[name][person].tolist() for name in ("joints", "confidence", "joints_raw")
            )
            table.writerows(
                [*start, name, f"{x:.3f}", f"{y:.3f}", f"{sure:.4f}", f"{u:.3f}", f"{v:.3f}"]
                for name, (x, y), sure, (u, v) in zip(JOINT_NAMES, *columns, strict=True)
            )
