"""The real films of docs/training.md, and the part that each belongs to."""

from __future__ import annotations

from pathlib import Path

from flicker.datasets import Split
from flicker.training.corpus.sources import split_at

#: The folders that belong to one part as a whole.
_PARTS = {
    "samples": Split.TRAIN,
    "friends-scene": Split.VALIDATION,
    "agent327": Split.VALIDATION,
    "friends-clip": Split.TEST,
    "interview": Split.TEST,
    "sports": Split.TEST,
}


def films_of(folder: Path, split: Split) -> list[Path]:
    """One part's films in the folders under `folder`. The talk shows are split by name order."""
    shows = enumerate(sorted(folder.glob("talk-shows/*.mp4")))
    whole = (sorted(folder.glob(f"{name}/*")) for name, part in _PARTS.items() if part is split)
    return [
        *(film for films in whole for film in films),
        *(film for position, film in shows if split_at(position, test_every=5) is split),
    ]
