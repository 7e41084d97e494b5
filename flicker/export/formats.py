"""The list of export formats, and writing each atomically."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import NamedTuple

from flicker.errors import FlickerError, UsageError, reason
from flicker.export import coco, dlc, eaf, movement, openpose, sleap, tables, timeseries
from flicker.export.subset import Options, Subset
from flicker.files import check_output, protect_inputs, temporary_path, writing
from flicker.rendering.overlay import film_of
from flicker.results import Results
from flicker.results.layout import film_name
from flicker.results.library import plan_outputs
from flicker.skeleton import Skeleton


class Format(NamedTuple):
    """The suffix of a format's outputs, and the fields of `Options` that it takes."""

    suffix: str
    options: tuple[str, ...]


_WIDE_OPTIONS = ("min_confidence", "units", "empty_frames", "speeds", "kinematics")
FORMATS = {
    "csv": Format(".poses.csv", ("min_confidence", "units")),
    "wide": Format(".wide.csv", _WIDE_OPTIONS),
    "parquet": Format(".parquet", _WIDE_OPTIONS),
    "eaf": Format(".eaf", ("gesture", "video")),
    "openpose": Format(".openpose", ("min_confidence",)),
    "coco": Format(".coco.json", ("min_confidence", "pictures", "video")),
    "sleap": Format(".slp", ("min_confidence", "video")),
    "dlc": Format(".dlc", ("min_confidence",)),
    "movement": Format(".nc", ("min_confidence",)),
}
#: The formats that can hold many films in one file.
TABLES, _TABLE_SUFFIXES = ("csv", "wide", "parquet"), (".csv", ".parquet")
#: The formats that are a folder of files: each one's writer, and the pattern of its files' names
#: after the film's name.
_FOLDERS: dict[str, tuple[Callable[[Subset, Path, str], None], str]] = {
    "dlc": (dlc.save_dlc, dlc.FILES),
    "openpose": (openpose.save_openpose, openpose.FILES),
}
#: The formats that read the film, and what they lack if it can't be found.
_WITHOUT_FILM = {
    "sleap": "without it, joints are for the frames as a player shows them",
    "eaf": "without it, ELAN will ask for it, and times count from its first frame",
}
#: The formats that number frames but hold no times.
_WITHOUT_TIMES = ("sleap", "dlc")


def check_options(to: str, options: Options) -> None:
    """Raise if an option is given that the format has no use for."""
    for field in fields(options):
        if getattr(options, field.name) != field.default and field.name not in FORMATS[to].options:
            takers = ", ".join(name for name, f in FORMATS.items() if field.name in f.options)
            raise UsageError(f"--{field.name.replace('_', '-')} is for {takers}, not for {to}")
    if not 0 <= (options.min_confidence or 0) <= 1:
        raise UsageError("--min-confidence must be from 0 to 1")


def plan_exports(
    inputs: Sequence[Path], files: dict[Path, Path], to: str, output: str | None
) -> dict[Path, Path]:
    """Choose the output of each results file. Tables share one if `output` names a file."""
    is_file = output and not output.endswith(("/", os.sep)) and not os.path.isdir(output)
    if output and is_file and to in TABLES and Path(output).suffix.lower() in _TABLE_SUFFIXES:
        return dict.fromkeys(files, Path(output))
    if output and to in _FOLDERS and list(inputs) == list(files) and len(files) == 1:
        return dict.fromkeys(files, Path(output))
    return plan_outputs(inputs, files, output, FORMATS[to].suffix, film_name)


def export_table(
    films: Iterable[Subset],
    to: str,
    output: Path,
    skeletons: Iterable[Skeleton],
    *,
    with_names: bool,
    overwrite: bool,
) -> None:
    """Write one of the `TABLES`. Films are read one at a time.

    Args:
        skeletons: Those of all the films. A wide table has columns for every joint in any of them.
    """
    joint_names = list(dict.fromkeys(name for skeleton in skeletons for name in skeleton.names))

    def protected() -> Iterator[Subset]:
        for film in films:
            _protect(output, film.results)
            yield film

    output.parent.mkdir(parents=True, exist_ok=True)
    with writing(output, overwrite=overwrite) as partial:
        if to == "csv":
            tables.save_csv(protected(), partial, with_names=with_names)
        else:
            save = tables.save_wide if to == "wide" else tables.save_parquet
            save(protected(), partial, joint_names)


def export(film: Subset, to: str, output: Path, *, overwrite: bool = False) -> list[str]:
    """Write one film in any format, and return any notes for the user."""
    results, options, name = film.results, film.options, film_name(film.results.path)
    if to in TABLES:
        export_table(
            [film], to, output, [film.skeleton], with_names=bool(film.names), overwrite=overwrite
        )
        return []
    _protect(output, results, *filter(None, [options.video]))
    output.parent.mkdir(parents=True, exist_ok=True)
    notes: list[str] = []
    if to in _FOLDERS:
        save, pattern = _FOLDERS[to]
        with _writing_folder(output, re.escape(name) + pattern, overwrite=overwrite) as folder:
            save(film, folder, name)
    elif to == "coco":
        _export_coco(film, output, overwrite=overwrite)
    elif to == "eaf":
        video, notes = _film_if_found(film, to)
        for linked in timeseries.series_files(output):
            _protect(linked, results, *filter(None, [video]))
        notes += eaf.export_eaf(film, output, video, overwrite=overwrite)
    else:
        with writing(output, overwrite=overwrite) as partial:
            if to == "movement":
                movement.save_movement(film, partial)
            else:
                video, notes = _film_if_found(film, to)
                sleap.save_sleap(film, partial, video)
    if to in _WITHOUT_TIMES and film.has_variable_rate:
        notes.append(
            f"{output}: counts frames, but the film's rate varies; for times, use --to movement"
        )
    return notes


def _export_coco(film: Subset, output: Path, *, overwrite: bool) -> None:
    with writing(output, overwrite=overwrite) as partial:
        stem = coco.picture_stem(film, output)
        coco.save_coco(film, partial, stem)
        if film.options.pictures:
            video = film_of(film.results, film.options.video)
            pictures, pattern = (
                output.with_name(coco.PICTURE_FOLDER),
                re.escape(stem) + coco.PICTURES,
            )
            with _writing_folder(pictures, pattern, overwrite=overwrite) as folder:
                coco.save_pictures(film, video, folder, stem)


def _film_if_found(film: Subset, to: str) -> tuple[Path | None, list[str]]:
    """The film's file, or None and a note on what the export lacks without it."""
    try:
        return film_of(film.results, film.options.video), []
    except FlickerError as error:
        if film.options.video:
            raise
        return None, [f"{error} ({_WITHOUT_FILM[to]})"]


def _protect(output: Path, results: Results, *others: Path) -> None:
    protect_inputs(output, results.path, Path(results.attrs["source"]), *others)


@contextmanager
def _writing_folder(folder: Path, pattern: str, *, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary folder whose files are moved into `folder` if the block succeeds.

    They replace all the files there whose names match `pattern`.
    """
    existed = folder.is_dir()
    if os.path.lexists(folder) and not existed:
        raise FlickerError(f"{folder}: this export is many files, and needs a folder")
    earlier = {p.name for p in folder.glob("*") if re.fullmatch(pattern, p.name)}
    for name in sorted(earlier):
        check_output(folder / name, overwrite=overwrite)
    staged = temporary_path(folder if existed else folder.parent)
    try:
        staged.mkdir()
        yield staged
        if not existed:
            staged.rename(folder)
            return
        for path in list(staged.iterdir()):
            if path.name in earlier:
                shutil.copymode(folder / path.name, path)
                earlier.remove(path.name)
            path.replace(folder / path.name)
        for name in earlier:
            (folder / name).unlink()
    except OSError as error:
        raise FlickerError(f"{folder}: can't write ({reason(error)})") from error
    finally:
        shutil.rmtree(staged, ignore_errors=True)
