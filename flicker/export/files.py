"""Choosing the files of an export, and writing each whole or not at all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from flicker.errors import FlickerError, UsageError
from flicker.export.coco import save_coco
from flicker.export.dlc import save_dlc, shots_with_people
from flicker.export.sleap import save_sleap
from flicker.export.tidy import save_csv
from flicker.files import check_output, protect_inputs, writing
from flicker.results import Results
from flicker.results.layout import film_name
from flicker.results.library import distinct_names, find_results

_SUFFIXES = {"csv": ".poses.csv", "coco": ".coco.json", "sleap": ".slp", "dlc": ".dlc"}
_SAVERS = {"csv": save_csv, "coco": save_coco, "sleap": save_sleap}


def plan_exports(inputs: Sequence[Path], to: str, output: Path | None) -> list[tuple[Path, Path]]:
    """Each results file with the path of its export, which for `dlc` is a folder."""
    found = find_results(inputs)
    single = len(inputs) == 1 and not inputs[0].is_dir()
    if single and output and (to == "dlc" or (output.suffix and not output.is_dir())):
        return [(inputs[0], output)]
    folder = output or Path()
    if not folder.is_dir() and (folder.exists() or folder.suffix in (".csv", ".json", ".slp")):
        raise UsageError(f"{folder}: with several inputs the output must be a folder")
    names = distinct_names(found, film_name)
    return [(path, folder / f"{name}{_SUFFIXES[to]}") for path, name in names.items()]


def export(results: Results, to: str, output: Path, *, overwrite: bool = False) -> None:
    """Write results as `csv`, `coco`, `sleap` or `dlc`."""
    savers: dict[Path, Callable[[Path], None]] = {}
    stale: set[Path] = set()
    if to == "dlc":
        if output.exists() and not output.is_dir():
            raise FlickerError(f"{output}: DeepLabCut tables, one a shot, need a folder")
        prefix = f"{film_name(results.path)}-shot"
        for shot in shots_with_people(results):
            savers[output / f"{prefix}{shot:04}.csv"] = partial(save_dlc, results, shot)
        tables = output.glob("*-shot[0-9][0-9][0-9][0-9]*.csv")
        stale = {path for path in tables if path.stem.rstrip("0123456789") == prefix} - set(savers)
    else:
        savers[output] = partial(_SAVERS[to], results)
    (output if to == "dlc" else output.parent).mkdir(parents=True, exist_ok=True)
    for path in (*savers, *stale):
        protect_inputs(path, results.path, Path(results.attrs["source"]))
        check_output(path, overwrite=overwrite)
    for path, save in savers.items():
        with writing(path, overwrite=overwrite) as temporary:
            save(temporary)
    for path in stale:
        path.unlink()
