"""DeepLabCut's multi-animal CSV. Its tables are dense by individual, so there is one a shot."""

from __future__ import annotations

import csv
from pathlib import Path

import numpy as np

from flicker.poses import JOINT_NAMES
from flicker.results.reader import Results

_COORDINATES = ("x", "y", "likelihood")


def shots_with_people(results: Results) -> list[int]:
    """The numbers of the shots that have a table."""
    rows = results.frames["index"].searchsorted(results.people["frame"])
    return np.unique(results.frames["shot"][rows]).tolist()


def save_dlc(results: Results, shot: int, path: Path) -> None:
    """Write one shot: a row for each processed frame, and empty cells where a track is absent."""
    people, indices = results.people, results.frames["index"][results.frames["shot"] == shot]
    rows = slice(results.rows_at(indices[0]).start, results.rows_at(indices[-1]).stop)
    tracks = np.unique(people["track"][rows])
    columns = [
        ("flicker", f"track_{track}", joint, coordinate)
        for track in tracks
        for joint in JOINT_NAMES
        for coordinate in _COORDINATES
    ]
    width = len(JOINT_NAMES) * len(_COORDINATES)
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file)
        table.writerows(
            zip(("scorer", "individuals", "bodyparts", "coords"), *columns, strict=True)
        )
        for index in indices.tolist():
            cells, here = [""] * len(columns), results.rows_at(index)
            for row in range(here.start, here.stop):
                values = np.column_stack([people["joints"][row], people["confidence"][row]])
                at = width * int(tracks.searchsorted(people["track"][row]))
                cells[at : at + width] = [f"{value:.4f}" for value in values.ravel().tolist()]
            table.writerow([index, *cells])
