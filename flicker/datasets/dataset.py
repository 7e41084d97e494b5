"""The `Dataset` value: labelled people, independent of the file format they came from."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flicker.errors import FlickerError
from flicker.poses import MODEL_LABELLED, Array, torso_of, upper_body_box
from flicker.skeleton import HIPS, SHOULDERS, UPPER_BODY, Skeleton

#: How far the head reaches above the torso, in torso heights.
_HEAD_HEIGHT = 0.75


class Split(StrEnum):
    """A part of a dataset: fit on `train`, choose settings on `validation`, report on `test`."""

    TRAIN = "train"
    VALIDATION = "validation"
    TEST = "test"


#: What other tools call the parts.
SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), Split.TRAIN),
    **dict.fromkeys(("val", "valid", "validation"), Split.VALIDATION),
    **dict.fromkeys(("test", "testing"), Split.TEST),
}


class Footage(NamedTuple):
    """A picture's film, frame and size. `hits` are FLIC's `poselet_hit_idx`."""

    film: str
    frame: int
    width: int
    height: int
    hits: tuple[int, ...] = ()


class Region(NamedTuple):
    """A person's box and area.

    In `Dataset.regions`, it marks unlabelled people for training and scoring to ignore. A `crowd`
    may hold any number of them.
    """

    box: Array
    area: float
    crowd: bool = True

    @classmethod
    def of(cls, box: Array) -> Region:
        """A crowd region with the box's own area."""
        return cls(box, float((box[2:] - box[:2]).prod()))


@dataclass(frozen=True, eq=False)
class Person:
    """One labelled person.

    Attributes:
        id: The row of `examples.mat` from 0, or the COCO annotation's id.
        picture: The picture's file.
        joints: J x 2 in the order of the dataset's skeleton, NaN where not labelled.
        torso: The given torso box; NaN if there is none.
        split: The part of the dataset, or None for a person who belongs to none.
        scored: Whether the person is large and complete enough to be scored or parsed.
        origin: Who made the label, or `model-labelled`; empty if the file doesn't say.
        footage: The film and frame, which only FLIC's layout stores.
        unknown: The NaN joints that may be visible. The other NaN joints are known to be hidden.
        unreviewed: The joints of a reviewed person that a model placed and nobody has checked.
        box, area: The person's extent, if the labels give it.
        review_id: Their number on the review page, if that isn't `id`.
        outside: The joints that a COCO file gives only under `outside_keypoints`.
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
    unreviewed: tuple[int, ...] = ()
    box: Array | None = None
    area: float | None = None
    review_id: int | None = None
    outside: tuple[int, ...] = ()

    @property
    def reviewed_joints(self) -> Array:
        """The joints that a method can be scored against: NaN where `unreviewed`."""
        joints = self.joints.copy()
        joints[list(self.unreviewed)] = np.nan
        return joints

    @property
    def region(self) -> Region:
        """The given box and area, or else those of the labelled joints, clipped to the frame."""
        box = self.box
        if box is None:
            size = (self.footage.width, self.footage.height) if self.footage else None
            box = body_box(self.joints, self.torso, size)
        return Region(box, self.area or Region.of(box).area, crowd=False)


def body_box(joints: Array, torso: Array, size: tuple[int, int] | None) -> Array:
    """The box around one pose and its head. `torso` is used if the joints give none."""
    if not np.isnan(own := torso_of(joints)).any():
        torso = own
    box = upper_body_box(joints[None], ~np.isnan(joints[None, :, 0]), torso[None])[0]
    if np.isnan(joints[SHOULDERS]).any():  # the head can't be placed, so leave room above
        above = np.array([0, (torso[3] - torso[1]) * _HEAD_HEIGHT])
        box = np.append(np.fmin(box[:2], torso[:2] - above), np.fmax(box[2:], torso[2:]))
    return box if size is None else np.clip(box, 0, np.tile(size, 2))


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled people in pictures.

    Attributes:
        path: The file of labels.
        layout: `flic`, `coco` or `yolo`.
        people: Everyone with a label.
        boxes: For each picture, a whole-person box (K x 4) for everyone in it, labelled or not.
            A picture without an entry may have unlabelled people anywhere.
        pictures: The pictures by their ids, in a layout that has any.
        empty: The training pictures that are known to show nobody.
        regions: For each picture, the boxes of anyone who is in it but not in `people`.
        splits: The part of each picture, in a layout that lists pictures without people too.
        states_splits: False if the file names no parts, so that they were assigned by image id.
        skeleton: The joints that each person has.
    """

    path: Path
    layout: str
    people: tuple[Person, ...]
    boxes: Mapping[Path, Array]
    pictures: Mapping[int, Path] = field(default_factory=dict)
    empty: tuple[Path, ...] = ()
    regions: Mapping[Path, Sequence[Region]] = field(default_factory=dict)
    splits: Mapping[Path, Split | None] = field(default_factory=dict)
    states_splits: bool = True
    skeleton: Skeleton = UPPER_BODY

    def with_skeleton(self, skeleton: Skeleton) -> Dataset:
        """The same people with another skeleton's joints, matched by name. New ones are unknown."""
        if skeleton == self.skeleton:
            return self
        own = self.skeleton.names
        rows = [own.index(name) if name in own else len(own) for name in skeleton.names]

        def converted(person: Person) -> Person:
            unknown = {*person.unknown, len(own)}
            return replace(
                person,
                joints=np.vstack([person.joints, [np.nan, np.nan]])[rows],
                unknown=tuple(j for j, row in enumerate(rows) if row in unknown),
                unreviewed=tuple(j for j, row in enumerate(rows) if row in person.unreviewed),
                outside=tuple(j for j, row in enumerate(rows) if row in person.outside),
            )

        return replace(self, people=tuple(map(converted, self.people)), skeleton=skeleton)

    def part(self, *splits: Split) -> Dataset:
        """The people and the pictures of the given splits."""
        return replace(
            self,
            people=tuple(p for p in self.people if p.split in splits),
            splits={picture: split for picture, split in self.splits.items() if split in splits},
        )

    def scored(self) -> Dataset:
        """The people that can be scored."""
        return replace(self, people=tuple(p for p in self.people if p.scored))

    def reviewed(self) -> Dataset:
        """The dataset without unreviewed model labels. Raises if that leaves nobody.

        Model-labelled people become regions. A reviewed person's unreviewed joints become unknown,
        except shoulders and hips, which give the person's place and size.
        """
        people = tuple(
            _without_unreviewed_joints(p) for p in self.people if p.origin != MODEL_LABELLED
        )
        if self.people and not people:
            raise FlickerError(
                f"{self.path}: these people are model-labelled and unreviewed; review and merge "
                "them with `flicker dataset`, or use --model-labels"
            )
        regions = dict(self.regions)
        for person in self.people:
            if person.origin == MODEL_LABELLED:
                known = regions.get(person.picture, ())
                regions[person.picture] = [*known, Region.of(person.region.box)]
        return replace(self, people=people, regions=regions)

    @property
    def joints(self) -> Array:
        """Everyone's joints, N x J x 2."""
        return np.stack([person.joints for person in self.people])

    @property
    def torsos(self) -> Array:
        """Everyone's given torso, N x 4."""
        return np.stack([person.torso for person in self.people])

    def by_picture(self) -> dict[Path, list[int]]:
        """For each picture, the indices in `people` of those who are in it."""
        rows: dict[Path, list[int]] = {}
        for row, person in enumerate(self.people):
            rows.setdefault(person.picture, []).append(row)
        return rows


def _without_unreviewed_joints(person: Person) -> Person:
    if not (dropped := sorted(set(person.unreviewed) - {*SHOULDERS, *HIPS})):
        return person
    joints = person.joints.copy()
    joints[dropped] = np.nan
    return replace(
        person,
        joints=joints,
        unknown=tuple(sorted({*person.unknown, *dropped})),
        unreviewed=tuple(joint for joint in person.unreviewed if joint not in dropped),
        box=person.region.box,
    )
