"""DeepLabCut's multi-animal CSV.

Its readers take a row's position as the frame number, so every table starts at the film's first
frame. Every row has columns for every individual, so a table can be mostly empty cells.
"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from flicker.export.subset import Subset
from flicker.export.tables import csv_cell
from flicker.poses import Array

#: The pattern of a file's name after the film's name.
FILES = r"-(shot\d{4,}\.csv|shots\.csv|tracks\.tsv)"

_COORDINATES = ("x", "y", "likelihood")
#: A film gets one table for each shot if those have at most this many cells in all, or at most this
#: many for each filled cell.
_FREE_CELLS, _CELLS_PER_FILLED = 10_000_000, 10


def save_dlc(film: Subset, folder: Path, name: str) -> None:
    """Write a table for each shot with people, or one for all if those would be mostly empty."""
    people, labels = film.in_every_frame(), film.individuals(shared=False)
    shots = list(_shots(film, people))
    width = len(film.skeleton) * len(_COORDINATES)
    cells = width * sum(end * len(np.unique(people["track"][rows])) for _, rows, end in shots)
    if cells <= max(_FREE_CELLS, _CELLS_PER_FILLED * width * len(people["frame"])):
        tables = [(f"shot{shot:04}", rows, end) for shot, rows, end in shots]
    else:
        labels, tables = film.individuals(shared=True), [("shots", slice(None), shots[-1][2])]
        _write_tracks(folder / f"{name}-tracks.tsv", people, labels)
    for suffix, rows, end in tables:
        with (folder / f"{name}-{suffix}.csv").open("w", encoding="utf-8", newline="") as file:
            _write_table(file, film, {n: column[rows] for n, column in people.items()}, labels, end)


def _shots(film: Subset, people: dict[str, Array]) -> Iterator[tuple[int, slice, int]]:
    """Yield each shot that has people: its number, their rows, and its last frame's index + 1."""
    shots = film.frames["shot"][people["row"]]
    for shot in np.unique(shots).tolist():
        last = film.frames["index"][film.frames["shot"].searchsorted(shot, "right") - 1]
        yield shot, slice(*shots.searchsorted([shot, shot + 1])), int(last) + 1


def _write_table(
    file: TextIO, film: Subset, people: dict[str, Array], labels: dict[int, str], end: int
) -> None:
    tracks, frames = people["track"].tolist(), people["frame"].tolist()
    places = {label: n for n, label in enumerate(dict.fromkeys(labels[t] for t in tracks))}
    columns = [
        ("flicker", csv_cell(label), csv_cell(joint), coordinate)
        for label in places
        for joint in film.skeleton.names
        for coordinate in _COORDINATES
    ]
    for level in zip(("scorer", "individuals", "bodyparts", "coords"), *columns, strict=True):
        file.write(",".join(level) + "\r\n")
    values = np.dstack([people["joints"], people["confidence"]])
    values[~film.is_wanted(people["confidence"]), :2] = np.nan
    width = len(film.skeleton) * len(_COORDINATES)
    row, filled = 0, ",%.4f" * width
    for index in range(end):
        # pandas would take a first row of empty cells for one more line of the header.
        cells = [("," if index else ",nan") * width] * len(places)
        while row < len(frames) and frames[row] == index:
            text = filled % tuple(values[row].ravel().tolist())
            cells[places[labels[tracks[row]]]] = text.replace("nan", "")
            row += 1
        file.write(f"{index}{''.join(cells)}\r\n")


def _write_tracks(path: Path, people: dict[str, Array], labels: dict[int, str]) -> None:
    """Write which track each individual stands for, and when."""
    tracks, frames = people["track"].tolist(), people["frame"].tolist()
    last = dict(zip(tracks, frames, strict=True))
    first = dict(zip(tracks[::-1], frames[::-1], strict=True))
    lines = ["individual\ttrack\tfirst_frame\tlast_frame"]
    lines += [f"{csv_cell(label)}\t{t}\t{first[t]}\t{last[t]}" for t, label in labels.items()]
    path.write_text("\n".join(lines) + "\n", "utf-8")
