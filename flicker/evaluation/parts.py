"""Choosing whom to score, and counting those who are left out."""

from __future__ import annotations

from typing import NamedTuple

from flicker.datasets import Dataset, Split
from flicker.datasets.coco import named_split
from flicker.errors import FlickerError

ALL = "all"


class Chosen(NamedTuple):
    """The people to score.

    Attributes:
        name: The split's name, or `ALL`.
        part: Everyone in that split.
        scored: Those of them who are large and complete enough to be scored.
        left_out: How many of the dataset's people are not scored, by reason.
    """

    name: str
    part: Dataset
    scored: Dataset
    left_out: dict[str, int]


def choose(everyone: Dataset, name: str, *, model_labels: bool) -> Chosen:
    """The people of the split with this name, or of `ALL`."""
    part = everyone if name == ALL else everyone.part(Split(name))
    if not (scorable := part.scored()).people:
        raise FlickerError(f"{everyone.path}: has nobody to score with --split {name}")
    scored = scorable if model_labels else scorable.reviewed()
    left_out = {
        "in other parts": len(everyone.people) - len(part.people),
        "too small or without a torso": len(part.people) - len(scorable.people),
        "unreviewed": len(scorable.people) - len(scored.people),
    }
    part = part if model_labels else part.reviewed()
    return Chosen(name, part, part.scored(), {why: n for why, n in left_out.items() if n})


def default_split(dataset: Dataset, *, fitted: bool) -> str:
    """The test part, or else the validation part.

    A file is scored whole if its name states one part, or if it states no parts at all.

    Args:
        fitted: Whether the method to be scored may have been trained on this dataset.
    """
    if not dataset.states_splits:
        if fitted:
            raise FlickerError(
                f"{dataset.path}: states no splits; add --split test if what you score was trained "
                "on this file, and otherwise --split all"
            )
        return ALL
    present = {person.split for person in dataset.people}
    if present == {Split.TRAIN} and dataset.path.is_file() and named_split(dataset.path):
        return Split.TRAIN
    return next((split for split in (Split.TEST, Split.VALIDATION) if split in present), Split.TEST)
