"""Folders of pictures without people."""

from __future__ import annotations

from pathlib import Path

from flicker.datasets.dataset import Split
from flicker.pictures import list_pictures


def load_negatives(folder: Path, *splits: Split) -> list[Path]:
    """The folder's pictures that belong to the given splits.

    In name order, every fifth picture is for testing, starting with the first. Every tenth is for
    validation, starting with the second.
    """
    return [path for i, path in enumerate(list_pictures(folder)) if _split_of(i) in splits]


def _split_of(position: int) -> Split:
    if position % 5 == 0:
        return Split.TEST
    return Split.VALIDATION if position % 10 == 1 else Split.TRAIN
