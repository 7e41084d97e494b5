"""Labelled people, whatever the layout that they were read from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flicker.errors import FlickerError
from flicker.poses import MODEL_LABELLED, Array


class Split(StrEnum):
    """A part of a dataset: fit on `train`, choose settings on `validation`, report on `test`."""

    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


class Footage(NamedTuple):
    """Where a picture is from, and its size. `hits` are FLIC's `poselet_hit_idx`."""

    film: str
    frame: int
    width: int
    height: int
    hits: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Person:
    """One labelled person.

    Attributes:
        id: The row of `examples.mat` from 0, or the COCO annotation's id.
        picture: The picture's file.
        joints: 11 x 2, NaN where not labelled.
        torso: The given torso box; NaN if there is none.
        split: The part of the dataset, or None for a person who belongs to none.
        scored: Whether the person is large and complete enough to be scored or parsed.
        origin: Who made the label, if the dataset says.
        footage: The frame of film, in FLIC's layout.
        unknown: The NaN joints of which the labels say nothing. Other NaN joints don't show.
    """

    id: int
    picture: Path
    joints: Array
    torso: Array
    split: Split | None
    scored: bool
    origin: str = ""
    footage: Footage | None = None
    unknown: tuple[int, ...] = ()


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled people in pictures.

    Attributes:
        path: The file of labels.
        layout: `flic` or `coco`.
        people: Everyone with a label.
        boxes: For each picture, whole-person boxes (K x 4) of everyone in it, labelled or not.
            A picture without an entry may have unlabelled people anywhere.
        pictures: The pictures by their ids, in a layout that has any.
        empty: The training pictures that are known to show nobody.
    """

    path: Path
    layout: str
    people: tuple[Person, ...]
    boxes: Mapping[Path, Array]
    pictures: Mapping[int, Path] = field(default_factory=dict)
    empty: tuple[Path, ...] = ()

    def part(self, *splits: Split) -> Dataset:
        """The people of the given splits."""
        return replace(self, people=tuple(p for p in self.people if p.split in splits))

    def scored(self) -> Dataset:
        """The people that can be scored."""
        return replace(self, people=tuple(p for p in self.people if p.scored))

    def reviewed(self) -> Dataset:
        """Without the labels that are only a model's. Raises if that leaves nobody."""
        people = tuple(p for p in self.people if p.origin != MODEL_LABELLED)
        if self.people and not people:
            raise FlickerError(
                f"{self.path}: these people are model-labelled and unreviewed; review and merge "
                "them with `flicker dataset`, or use --model-labels"
            )
        return replace(self, people=people)

    @property
    def joints(self) -> Array:
        """Everyone's joints, N x 11 x 2."""
        return np.stack([person.joints for person in self.people])

    @property
    def torsos(self) -> Array:
        """Everyone's given torso, N x 4."""
        return np.stack([person.torso for person in self.people])

    def by_picture(self) -> dict[Path, list[int]]:
        """For each picture, the positions in `people` of those who are in it."""
        rows: dict[Path, list[int]] = {}
        for row, person in enumerate(self.people):
            rows.setdefault(person.picture, []).append(row)
        return rows
