"""Tables for R, pandas and spreadsheets: tidy CSV, wide CSV and Parquet. Each takes many films."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from flicker.errors import require_extra
from flicker.export.subset import Subset, blocks
from flicker.poses import Array, box_height
from flicker.results.kinematics import kinematics
from flicker.results.layout import Table
from flicker.results.people import joint_columns, person_columns
from flicker.skeleton import SHOULDERS

#: The version of the Parquet file's columns.
FORMAT_VERSION = 1
#: The integer columns that are empty for a frame without people, and so are held as floats.
_OPTIONAL_INTEGERS = ("track",)
_TIDY_START = ("film", "frame", "time", "shot", "track", "score")


def as_text(cell: str) -> str:
    """Prefix a cell with `'` if a spreadsheet would otherwise run it as a formula."""
    is_formula = cell.lstrip().startswith(tuple("=+-@")) or cell.startswith(("\t", "\r"))
    return f"'{cell}" if is_formula else cell


def save_csv(films: Iterable[Subset], path: Path, *, with_names: bool = False) -> None:
    """Write a row for each joint of each person in each frame."""
    tables = (table for film in films for table in _tidy(film))
    _write_csv(path, ({n: c for n, c in t.items() if with_names or n != "name"} for t in tables))


def save_wide(films: Iterable[Subset], path: Path, joint_names: Sequence[str]) -> None:
    """Write a row for each person in each frame. Joints that a film lacks have empty cells."""
    _write_csv(path, (table for film in films for table in _wide(film, joint_names)))


def save_parquet(films: Iterable[Subset], path: Path, joint_names: Sequence[str]) -> None:
    """Write the wide table with types, and with nulls for its empty cells."""
    require_extra("parquet", "pyarrow")
    import pyarrow as pa
    import pyarrow.parquet

    def typed(name: str, column: Array) -> pa.Array:
        if column.dtype == object:
            return pa.array(column, pa.string())
        array = pa.array(column, from_pandas=True)
        return array.cast(pa.int32()) if name in _OPTIONAL_INTEGERS else array

    with path.open("wb") as file, ExitStack() as stack:
        writer = None
        for table in (table for film in films for table in _wide(film, joint_names)):
            columns = {name: typed(name, column) for name, column in table.items()}
            batch = pa.table(columns, metadata={"flicker_format": str(FORMAT_VERSION)})
            writer = writer or stack.enter_context(pa.parquet.ParquetWriter(file, batch.schema))
            writer.write_table(batch)


def _tidy(film: Subset) -> Iterator[Table]:
    people, whole, names = film.people, _person_table(film), film.skeleton.names
    for rows in blocks(len(film)):
        table = {name: whole[name][rows].repeat(len(names)) for name in _TIDY_START}
        table["joint"] = np.tile(np.array(names, object), rows.stop - rows.start)
        table["x"], table["y"] = _joints_in_units(film, "joints", rows).reshape(-1, 2).T
        table["confidence"] = people["confidence"][rows].ravel()
        table["x_raw"], table["y_raw"] = _joints_in_units(film, "joints_raw", rows).reshape(-1, 2).T
        table["name"] = whole["name"][rows].repeat(len(names))
        wanted = film.is_wanted(table["confidence"])
        yield {name: column[wanted] for name, column in table.items()}


def _wide(film: Subset, joint_names: Sequence[str]) -> Iterator[Table]:
    places, confidence = _joints_in_units(film, "joints", slice(None)), film.people["confidence"]
    places = np.where(film.is_wanted(confidence)[..., None], places, np.nan)
    table = _person_table(film) | joint_columns(
        film.skeleton, joint_names, x=places[..., 0], y=places[..., 1], confidence=confidence
    )
    table["fps"] = np.full(len(film), film.frame_rate)
    if film.options.speeds:
        table |= joint_columns(film.skeleton, joint_names, speed=_speeds(film))
    if film.options.kinematics:
        people = film.people | {"confidence": confidence * film.is_wanted(confidence)}
        table |= kinematics(film.frames, people, film.skeleton, joint_names)
    if film.options.empty_frames:
        table = _with_empty_frames(film, table)
    for rows in blocks(len(table["frame"])):
        yield {name: column[rows] for name, column in table.items()}


def _person_table(film: Subset) -> Table:
    return person_columns(film.frames, film.people, film.film, film.names)


def _with_empty_frames(film: Subset, table: Table) -> Table:
    rows = np.setdiff1d(np.arange(len(film.frames["index"])), film.people["row"])
    known = {name: column[rows] for name, column in film.frames.items()}
    known |= {"frame": known["index"], "name": np.full(len(rows), None)}
    known |= {
        "film": np.full(len(rows), film.film, object),
        "fps": np.full(len(rows), film.frame_rate),
    }
    order = np.append(film.people["row"], rows).argsort(kind="stable")
    unknown = np.full(len(rows), np.nan, np.float32)
    return {n: np.append(column, known.get(n, unknown))[order] for n, column in table.items()}


def _joints_in_units(film: Subset, column: str, rows: slice) -> Array:
    """Joints in the export's units: pixels, or torso heights from mid-shoulders."""
    joints = film.people[column][rows]
    if film.options.units == "pixels":
        return joints
    return _from_neck(joints) / box_height(film.people["torso"][rows])[:, None, None]


def _from_neck(joints: Array) -> Array:
    return joints - joints[:, SHOULDERS].mean(1, keepdims=True)


def _speeds(film: Subset) -> Array:
    """Each joint's speed (N x J) in units a second, from the adjacent processed frames."""
    people, (before, after) = film.people, film.neighbours()
    joints, times = people["joints"], film.frames["time"][people["row"]]
    spans = np.where(before == after, np.nan, times[after] - times[before])
    if film.options.units == "torsos":
        joints, spans = _from_neck(joints), spans * box_height(people["torso"])
    wanted = film.is_wanted(people["confidence"])
    speeds = np.linalg.norm(joints[after] - joints[before], axis=2) / spans[:, None]
    return np.where(wanted & wanted[before] & wanted[after], speeds, np.nan)


def _write_csv(path: Path, tables: Iterable[Table]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        for number, table in enumerate(tables):
            if number == 0:
                file.write(",".join(map(csv_cell, table)) + "\r\n")
            columns = [_cells(name, column) for name, column in table.items()]
            file.writelines(",".join(row) + "\r\n" for row in zip(*columns, strict=True))


def _cells(name: str, column: Array) -> list[str]:
    """A column as text, with NaN and None as empty cells. Equal values are formatted once."""
    if column.dtype == object:
        cells = {text: csv_cell(text or "") for text in set(column.tolist())}
        return [cells[text] for text in column.tolist()]
    whole = column.dtype.kind == "i" or name in _OPTIONAL_INTEGERS
    pattern = "%d" if whole else "%.6f" if name in ("time", "fps") else "%.4f"
    values, places = np.unique(column, return_inverse=True)
    texts = ["" if value != value else pattern % value for value in values.tolist()]
    return np.array(texts, object)[places].tolist()


def csv_cell(text: str) -> str:
    """Escape and quote a user's text for a CSV file."""
    text = as_text(text)
    return '"{}"'.format(text.replace('"', '""')) if set(text) & set(',;"\r\n\t') else text
