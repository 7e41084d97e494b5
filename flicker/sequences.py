"""Image sequences: folders of numbered pictures that are the frames of one film."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path

from flicker.errors import FlickerError
from flicker.pictures import PICTURE_SUFFIXES

_LAST_NUMBER = re.compile(r"(?!\.)(.*?)(\d+)(\D*)", re.ASCII | re.DOTALL)


def find_sequences(folder: Path) -> list[list[Path]]:
    """Each set of two or more pictures in a folder whose names differ only in their last number.

    The pictures are in the order of those numbers. Hidden files and overlays are left out.
    """
    numbered: dict[tuple[str, str], list[tuple[int, Path]]] = {}
    for path in sorted(folder.iterdir()):
        is_frame = path.suffix.lower() in PICTURE_SUFFIXES and not path.stem.endswith(".overlay")
        if is_frame and (name := _LAST_NUMBER.fullmatch(path.name)):
            numbered.setdefault((name[1], name[3].lower()), []).append((int(name[2]), path))
    return [[path for _, path in sorted(group)] for group in numbered.values() if len(group) > 1]


def list_frames(folder: Path) -> list[Path]:
    """The pictures of a folder's sequence. Raises unless it has exactly one."""
    sequences = find_sequences(folder)
    if not sequences:
        raise FlickerError(f"{folder}: holds no numbered frames")
    if len(sequences) > 1:
        names = " and ".join(frames[0].name for frames in sequences[:2])
        raise FlickerError(
            f"{folder}: {names} begin different sequences; give each a folder of its own"
        )
    return sequences[0]


def sequence_digest(folder: Path) -> str:
    """A digest of the bytes of a folder's frames, in order."""
    digest = hashlib.sha256()
    for path in list_frames(folder):
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()[:32]


def sequence_stamp(folder: Path) -> str:
    """A digest of the names, sizes and dates of a folder's frames, which is quicker to take."""
    statuses = ((path.name, path.stat()) for frames in find_sequences(folder) for path in frames)
    facts = [(name, each.st_size, each.st_mtime_ns, each.st_ctime_ns) for name, each in statuses]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]
