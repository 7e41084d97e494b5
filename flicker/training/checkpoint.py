"""Checkpoints, from which a stopped training resumes."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import numpy as np

from flicker.datasets import Dataset
from flicker.errors import FlickerError
from flicker.files import writing
from flicker.poses import Array
from flicker.records import Record, flatten, restore

_FORMAT_VERSION = 1
_STAMP = "fingerprint"


def fingerprint(settings: object, datasets: Iterable[Dataset], extra: Iterable[Path] = ()) -> str:
    """A digest of what a training depends on: settings, labels and the pictures' names."""
    digest = hashlib.sha256(f"{_FORMAT_VERSION} {settings!r} {[p.name for p in extra]}".encode())
    for dataset in datasets:
        for person in dataset.people:
            digest.update(f"{person.picture.name} {person.split}".encode())
            digest.update(person.joints.tobytes() + person.torso.tobytes())
    return digest.hexdigest()


class Checkpoint:
    """Named groups of arrays in the folder `OUTPUT.checkpoint`, tied to one fingerprint."""

    def __init__(self, output: Path, fingerprint: str) -> None:
        self.folder = output.with_name(f"{output.name}.checkpoint")
        self._fingerprint = fingerprint
        for path in self.folder.glob("[!.]*.npz"):
            with np.load(path) as saved:
                if str(saved.get(_STAMP)) != fingerprint:
                    raise FlickerError(
                        f"{self.folder}: is from a training with other data or settings; "
                        "repeat that command, or delete the folder to start again"
                    )

    def load(self, name: str) -> dict[str, Array] | None:
        """The arrays last saved under `name`, if any."""
        path = self.folder / f"{name}.npz"
        if not path.exists():
            return None
        with np.load(path) as saved:
            return {key: saved[key] for key in saved if key != _STAMP}

    def save(self, name: str, arrays: Mapping[str, Array]) -> None:
        """Replace the arrays under `name`, all or nothing."""
        self.folder.mkdir(exist_ok=True)
        stamped = {**arrays, _STAMP: np.array(self._fingerprint)}
        with writing(self.folder / f"{name}.npz", overwrite=True) as partial:
            np.savez(partial, allow_pickle=False, **stamped)

    def once(self, name: str, compute: Callable[[], dict[str, Array]]) -> dict[str, Array]:
        """The arrays under `name`, computed and saved first if there are none."""
        arrays = self.load(name)
        if arrays is None:
            arrays = compute()
            self.save(name, arrays)
        return arrays

    def record(self, name: str, kind: type[Record], compute: Callable[[], Record]) -> Record:
        """`once` for a dataclass of arrays."""
        return restore(kind, self.once(name, lambda: flatten(compute())))

    def discard(self) -> None:
        """Delete the saved state, once the model is safely written."""
        for path in self.folder.glob("*.npz"):
            path.unlink()
        if self.folder.is_dir() and not any(self.folder.iterdir()):
            self.folder.rmdir()
