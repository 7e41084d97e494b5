"""Where a method goes wrong: a table of each person's errors, and a sheet of the worst."""

from __future__ import annotations

import csv
import math
from pathlib import Path

import numpy as np
from PIL import Image

from flicker.datasets import Dataset
from flicker.datasets.portraits import portrait
from flicker.evaluation.report import compare, similarities
from flicker.pictures import read_picture
from flicker.poses import Array, torso_of
from flicker.rendering.drawing import contact_sheet

_TILES, _TILE_SIDE, _COLUMNS = 24, 256, 6
#: The indices of the colours in which labels and predictions are drawn: green and pink.
_LABEL, _PREDICTION = 2, 3
#: Errors are capped at this in a person's mean. A joint without a prediction counts as this too.
_MAX_ERROR = 100


def _ranked(dataset: Dataset, predicted: Array, swap: bool) -> tuple[Array, Array, Array]:
    """Each joint's error, each person's mean, and the people in order from the worst."""
    errors = compare(dataset, predicted, swap=swap).errors
    if (answered := np.isfinite(predicted[..., 0]).any(0)).any():
        errors[:, ~answered] = np.nan
    means = np.ma.masked_invalid(np.minimum(errors, _MAX_ERROR)).mean(1).filled(np.nan)
    return errors, means, np.argsort(-means, kind="stable")


def save_errors(dataset: Dataset, predicted: Array, path: Path, *, swap: bool) -> None:
    """Write a CSV with one row per person, worst first. An unlabelled joint's cell is empty."""
    errors, means, order = _ranked(dataset, predicted, swap)
    oks = similarities(dataset, predicted)
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        table = csv.writer(file)
        table.writerow(
            ["example", "person", "image", "split", "oks", "mean_error", *dataset.skeleton.names]
        )
        for row in order:
            person = dataset.people[row]
            name = person.picture.name
            if name.startswith(("=", "+", "-", "@")):  # a spreadsheet would take it for a formula
                name = f"./{name}"
            similarity = "" if math.isnan(oks[row]) else f"{oks[row]:.4f}"
            cells = ["" if math.isnan(e) else f"{e:.2f}" for e in (means[row], *errors[row])]
            ids = person.id, person.review_id or person.id
            table.writerow([*ids, name, person.split, similarity, *cells])


def worst_sheet(dataset: Dataset, predicted: Array, *, swap: bool) -> Image.Image:
    """The people with the largest mean errors, each with their labels and the prediction."""
    (_, means, order), tiles = _ranked(dataset, predicted, swap), []
    for row in order[:_TILES]:
        person, missed = dataset.people[row], np.isnan(predicted[row]).all()
        poses = {_LABEL: person.joints, _PREDICTION: predicted[row]}
        tile = portrait(
            read_picture(person.picture),
            torso_of(person.joints),
            poses,
            _TILE_SIDE,
            dataset.skeleton,
        )
        outcome = "missed" if missed else f"error {means[row]:.0f}"
        tiles.append((tile, f"{person.review_id or person.id}: {outcome}"))
    return contact_sheet(tiles, _COLUMNS)
