"""Choosing the files of an export, and writing each whole or not at all."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from flicker.errors import FlickerError
from flicker.export.coco import save_coco
from flicker.export.dlc import save_dlc, shots_with_people
from flicker.export.sleap import save_sleap
from flicker.export.tidy import save_csv
from flicker.files import check_output, protect_inputs, writing
from flicker.results import Results
from flicker.results.layout import film_name
from flicker.results.library import find_results, plan_outputs

_SUFFIXES = {"csv": ".poses.csv", "coco": ".coco.json", "sleap": ".slp", "dlc": ".dlc"}
_SAVERS = {"csv": save_csv, "coco": save_coco, "sleap": save_sleap}


def plan_exports(inputs: Sequence[Path], to: str, output: str | None) -> list[tuple[Path, Path]]:
    """Each results file with the path of its export, which for `dlc` is a folder."""
    if to == "dlc" and output and len(inputs) == 1 and not inputs[0].is_dir():
        return [(inputs[0], Path(output))]
    return [*plan_outputs(inputs, find_results(inputs), output, _SUFFIXES[to], film_name).items()]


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
