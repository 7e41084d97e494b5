"""The real films of docs/training.md, and the part that each belongs to."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from flicker.datasets import Split
from flicker.training.corpus.pictures import Picture
from flicker.training.corpus.sources import sampled_frames, split_at

#: The folders that belong to one part as a whole.
_PARTS = {
    "samples": Split.TRAIN,
    "friends-scene": Split.VALIDATION,
    "agent327": Split.VALIDATION,
    "friends-clip": Split.TEST,
    "interview": Split.TEST,
    "sports": Split.TEST,
}
_FRAME_STEP = 30


def films_of(folder: Path, split: Split) -> list[Path]:
    """One part's films in the folders under `folder`. The talk shows are split by name order."""
    shows = enumerate(sorted(folder.glob("talk-shows/*.mp4")))
    whole = (sorted(folder.glob(f"{name}/*")) for name, part in _PARTS.items() if part is split)
    return [
        *(film for films in whole for film in films),
        *(film for position, film in shows if split_at(position, test_every=5) is split),
    ]


def training_frames(folder: Path, frames: Path) -> Iterator[Picture]:
    """About a frame a second of the training films."""
    for number, film in enumerate(films_of(folder, Split.TRAIN)):
        yield from sampled_frames(film, _FRAME_STEP, frames / f"{number:03}")
