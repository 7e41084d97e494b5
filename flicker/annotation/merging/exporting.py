"""`flicker dataset export`: a copy of the merged dataset that other tools train on."""

from __future__ import annotations

import os
import secrets
import shutil
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from flicker.annotation.labels import Labels
from flicker.annotation.merging.publishing import combine, dataset_of, publish
from flicker.annotation.workspace import Workspace, exclusive
from flicker.datasets.coco import save_coco
from flicker.datasets.dataset import Dataset
from flicker.datasets.yolo import FOLDERS, save_yolo
from flicker.errors import FlickerError
from flicker.estimation.estimator import PoseEstimator
from flicker.pictures import read_picture

#: Marks a folder as an export, which `--overwrite` may replace.
_MARK = ".flicker-export"


def export(
    folder: Path, layout: str, output: Path, *, model_labels: bool = False, overwrite: bool = False
) -> dict[str, Any]:
    """Merge the labels, and write them with their images as `coco` or `yolo`. Returns a report."""
    work = Workspace.open(folder).work
    writable = all(os.access(path, os.W_OK) for path in (folder, work) if path.exists())
    lock = exclusive(folder) if writable else nullcontext()
    with _new_folder(output, folder, overwrite) as partial, lock:
        workspace = Workspace.open(folder)
        if _detect_bystanders(workspace) and writable:
            workspace.save()
        if writable:
            _, everyone, notes = publish(workspace)
        else:
            merged = combine(workspace, Labels(folder).by_person())
            everyone, notes = dataset_of(workspace, merged), []
        dataset = everyone if model_labels else everyone.reviewed()
        if not dataset.people:
            raise FlickerError(f"{folder}: has nobody to export")
        for split, name in FOLDERS.items():
            for picture in dataset.part(split).by_picture():
                (partial / "images" / name).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(picture, partial / "images" / name / picture.name)
        {"coco": _save_coco_parts, "yolo": save_yolo}[layout](dataset, partial)
    pictures = dataset.by_picture()
    return {
        "output": str(output),
        "people": len(dataset.people),
        "images": len(pictures),
        "splits": dict(Counter(str(person.split) for person in dataset.people)),
        "regions": sum(len(dataset.regions.get(picture, ())) for picture in pictures),
        "unreviewed": len(everyone.people) - len(dataset.people),
        "notes": notes,
    }


def _save_coco_parts(dataset: Dataset, folder: Path) -> None:
    (folder / "annotations").mkdir()
    for split, name in FOLDERS.items():
        if (part := dataset.part(split)).people:
            save_coco(part, folder / "annotations" / f"person_keypoints_{name}.json")


def _detect_bystanders(workspace: Workspace) -> bool:
    """Detect everyone in the images without detections, as in version 1. False if none lack any."""
    people = (p for p in workspace.people.values() if p.image not in workspace.detections)
    if unknown := {person.image: person for person in people}:
        estimator = PoseEstimator()
        for person in unknown.values():
            workspace.note_detections(person, estimator(read_picture(workspace.picture(person))))
    return bool(unknown)


@contextmanager
def _new_folder(output: Path, source: Path, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary folder, whose files are moved into `output` if the block succeeds."""
    output = output.resolve()
    if source.resolve().is_relative_to(output):
        raise FlickerError(f"{output}: holds the dataset itself; name another output")
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        if not (output / _MARK).exists():
            raise FlickerError(f"{output}: holds something else; name a new folder")
        if not overwrite:
            raise FlickerError(f"{output}: already exists; use --overwrite to replace it")
    partial = output.with_name(f".flicker-{secrets.token_hex(4)}")
    partial.mkdir(parents=True)
    try:
        yield partial
        output.mkdir(exist_ok=True)
        (output / _MARK).touch()
        for name in ("images", "labels", "annotations"):  # whatever else a user put there stays
            shutil.rmtree(output / name, ignore_errors=True)
        (output / "data.yaml").unlink(missing_ok=True)
        for path in partial.iterdir():
            path.replace(output / path.name)
    finally:
        shutil.rmtree(partial, ignore_errors=True)
