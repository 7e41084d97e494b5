"""A dataset at a glance: counts, a contact sheet, and the average image of each pose mode."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from flicker.annotation.labels import Labels
from flicker.annotation.merging.publishing import combine, counts_of, dataset_of
from flicker.annotation.workspace import MANIFEST, Workspace
from flicker.datasets import Person, load_dataset
from flicker.datasets.portraits import portrait
from flicker.errors import FlickerError
from flicker.estimation.model import Model
from flicker.estimation.model_file import load_model
from flicker.features.crop import Grid
from flicker.features.pyramid import Pyramid
from flicker.files import check_output, writing
from flicker.modec.trees import ARM_CHAIN, ARM_PARTS
from flicker.pictures import read_picture, save_drawing
from flicker.poses import MODEL_LABELLED, Array
from flicker.rendering.drawing import contact_sheet
from flicker.skeleton import Skeleton

_TILES, _TILE_SIDE, _MODE_SIDE, _COLUMNS = 48, 224, 160, 8
#: Averages hardly change past this many people.
_MAX_AVERAGED = 3000


def describe(
    path: Path, output: Path | None, model: str, images: Path | None, *, overwrite: bool
) -> dict[str, Any]:
    """Count a dataset's people, and write `sheet.png` and `modes.png`.

    A built dataset is shown with all its labels so far, and its pictures go into its `info/`.
    """
    built = {}
    if (path / MANIFEST).exists():
        workspace = Workspace.open(path)
        merged = combine(workspace, Labels(path).by_person())
        dataset = dataset_of(workspace, merged)
        left_out = sum((Counter(f.left_out) for f in workspace.films.values()), Counter[str]())
        built = counts_of(merged) | {"left_out": dict(left_out)}
        output, overwrite = output or path / "info", overwrite or output is None
    else:
        dataset = load_dataset(path, images)
    people = dataset.people
    shown, loaded = [p for p in people if (p.torso[2:] > p.torso[:2]).all()], load_model(model)
    if not shown:
        raise FlickerError(f"{path}: has nobody with a torso")
    (folder := output or Path()).mkdir(parents=True, exist_ok=True)
    drawings: dict[Path, Callable[[], Image.Image]] = {
        folder / "sheet.png": lambda: sheet(shown, dataset.skeleton),
        folder / "modes.png": lambda: mode_averages(shown, loaded),
    }
    for target in drawings:
        check_output(target, overwrite=overwrite)
    for target, draw in drawings.items():
        with writing(target, overwrite=overwrite) as partial:
            save_drawing(draw(), partial)
    return count_people(people) | built | {"pictures": list(map(str, drawings))}


def count_people(people: Sequence[Person]) -> dict[str, Any]:
    """Count the people in total, by split and by film."""
    films: dict[str, Counter[str]] = {}
    for person in people:
        if person.footage:
            films.setdefault(person.footage.film, Counter())[str(person.split)] += 1
    return {
        "people": len(people),
        "images": len({person.picture for person in people}),
        "model_labelled": sum(person.origin == MODEL_LABELLED for person in people),
        "splits": dict(Counter(str(person.split or "none") for person in people)),
        "films": {
            film: {
                "people": splits.total(),
                "test": splits["test"],
                "validation": splits["validation"],
            }
            for film, splits in films.items()
        },
    }


def _model_crop(person: Person, grid: Grid, side: int) -> Array:
    picture, crop = read_picture(person.picture), grid.around(person.torso)
    pixels = crop.planes(Pyramid.of(picture), side // grid.cells).transpose(1, 2, 0)
    crop.fill_outside(pixels, picture.shape[:2], 0)
    return pixels


def sheet(people: Sequence[Person], skeleton: Skeleton) -> Image.Image:
    """A contact sheet of people sampled evenly from the dataset, with their poses and ids."""
    tiles = []
    for row in np.linspace(0, len(people) - 1, min(len(people), _TILES)).round().astype(int):
        person = people[row]
        poses = {int(person.origin == MODEL_LABELLED): person.joints}
        tile = portrait(read_picture(person.picture), person.torso, poses, _TILE_SIDE, skeleton)
        tiles.append((tile, str(person.id)))
    return contact_sheet(tiles, _COLUMNS)


def mode_averages(people: Sequence[Person], model: Model) -> Image.Image:
    """For each of a model's modes, the mean picture of its nearest arms, with right arms mirrored.

    The commonest come first, each captioned with its number and its count of arms.
    """
    grid, means = model.grid, model.modec.shapes.means[:, ARM_PARTS]
    sums, counts = np.zeros((len(means), _MODE_SIDE, _MODE_SIDE, 3)), np.zeros(len(means), int)
    for person in people[:: len(people) // _MAX_AVERAGED + 1]:
        pixels = _model_crop(person, grid, _MODE_SIDE)
        arms = ARM_CHAIN.parts_of(grid.around(person.torso).to_cells(person.joints), grid)[
            :, ARM_PARTS
        ]
        for arm, seen in zip(arms, (pixels, pixels[:, ::-1]), strict=True):
            if not np.isnan(arm).any():
                mode = ((means - arm) ** 2).sum((1, 2)).argmin()
                sums[mode] += seen
                counts[mode] += 1
    tiles = []
    for mode in np.argsort(-counts, kind="stable"):
        low, high = sums[mode].min(), sums[mode].max()
        stretched = 255 * (sums[mode] - low) / max(high - low, 1)
        tiles.append((Image.fromarray(stretched.astype(np.uint8)), f"{mode}: {counts[mode]} arms"))
    return contact_sheet(tiles, _COLUMNS)
