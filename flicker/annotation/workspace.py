"""The folder of a dataset that flicker built, and its record of films and people."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from flicker.datasets.coco import read_json
from flicker.errors import FlickerError
from flicker.files import check_version, lock, writing
from flicker.poses import LEFT_ARM, N_JOINTS, RIGHT_ARM, Array, box_height

FORMAT, FORMAT_VERSION = "flicker-dataset", 1
MANIFEST, _WORK = "dataset.json", ".work"


@dataclass
class FilmEntry:
    """A film of the dataset.

    Attributes:
        source, digest: Its path when last seen, and what identifies its content.
        test_from: The time from which it is for testing: 0 for all of it, None for none.
        left_out: How many of the people seen in it are not in the dataset, by reason.
    """

    source: str
    digest: str
    test_from: float | None = None
    left_out: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Entry:
    """A person as the model saw them. Labels never change it."""

    film: str
    frame: int
    time: float
    shot: int
    size: tuple[int, int]
    torso: Array
    joints: Array
    confidence: Array

    @property
    def image(self) -> str:
        """The name of the frame's file."""
        return f"{self.film}-{self.frame:08}.jpg"

    @property
    def height(self) -> float:
        """The torso's."""
        return float(box_height(self.torso))

    @property
    def certainty(self) -> float:
        """The model's mean confidence in the arms."""
        return float(self.confidence[LEFT_ARM + RIGHT_ARM].mean())


@dataclass
class Workspace:
    """A dataset's films by name, and its people by id. Ids count from 1 and never change."""

    folder: Path
    films: dict[str, FilmEntry] = field(default_factory=dict)
    people: dict[int, Entry] = field(default_factory=dict)

    @classmethod
    def open(cls, folder: Path) -> Workspace:
        """Read a dataset whose build has finished."""
        if not (folder / MANIFEST).exists():
            raise FlickerError(f"{folder}: is not a dataset from `flicker dataset build`")
        workspace = cls.read(folder)
        if missing := workspace.missing_images():
            raise FlickerError(
                f"{workspace.picture(missing[0])}: is missing; repeat `flicker dataset build`"
            )
        return workspace

    @classmethod
    def read(cls, folder: Path) -> Workspace:
        """Read the record, if there is one yet."""
        if not (path := folder / MANIFEST).exists():
            return cls(folder)
        with stored(path, FORMAT) as document:
            films = {name: FilmEntry(**film) for name, film in document["films"].items()}
            people = {int(key): _entry(person) for key, person in document["people"].items()}
            if any(p.film not in films or Path(p.image).name != p.image for p in people.values()):
                raise ValueError("a person's film is unknown")
        return cls(folder, films, people)

    def save(self) -> None:
        """Write the record."""
        films = {name: asdict(film) for name, film in self.films.items()}
        people = {key: asdict(person) for key, person in self.people.items()}
        store(self.folder / MANIFEST, FORMAT, {"films": films, "people": people})

    @property
    def work(self) -> Path:
        """The folder of what can be made again."""
        return self.folder / _WORK

    def picture(self, person: Entry) -> Path:
        """The file of a person's frame."""
        return self.folder / "images" / person.image

    def missing_images(self) -> list[Entry]:
        """The people whose frames aren't written yet."""
        return [person for person in self.people.values() if not self.picture(person).exists()]

    def is_test(self, person: Entry) -> bool:
        """Whether the person is set aside for testing."""
        start = self.films[person.film].test_from
        return start is not None and person.time >= start


def _entry(stored: dict[str, Any]) -> Entry:
    shapes = {"torso": (4,), "joints": (N_JOINTS, 2), "confidence": (N_JOINTS,)}
    arrays = {name: np.array(stored[name], float).reshape(shape) for name, shape in shapes.items()}
    fields: dict[str, Any] = {"size": tuple(stored["size"]), "frame": int(stored["frame"])}
    fields.update(arrays)
    return Entry(**stored | fields)


@contextmanager
def exclusive(folder: Path) -> Iterator[None]:
    """Keep other builds and merges out of a dataset's folder, making it if it is new."""
    ours = (folder / MANIFEST).exists() or (folder / _WORK).is_dir()
    if folder.exists() and not ours and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise FlickerError(f"{folder}: holds something else; name a new folder or a built dataset")
    (folder / _WORK).mkdir(parents=True, exist_ok=True)
    with (folder / _WORK / "lock").open("ab") as file:
        if not lock(file.fileno()):
            raise FlickerError(f"{folder}: another build or merge is writing it")
        yield


def store(path: Path, kind: str, fields: dict[str, Any]) -> None:
    """Write one of a dataset's JSON files, whole or not at all."""
    document = {"format": kind, "format_version": FORMAT_VERSION} | fields
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing(path, overwrite=True) as partial:
        partial.write_text(json.dumps(document, default=np.ndarray.tolist), encoding="utf-8")


@contextmanager
def stored(path: Path, kind: str) -> Iterator[dict[str, Any]]:
    """The fields of a file from `store`. Whatever they lack in the block is reported as damage."""
    document = read_json(path)
    try:
        if document["format"] != kind:
            raise ValueError(f"it is not a {kind} file")
        check_version(path, document["format_version"], FORMAT_VERSION)
        yield document
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise FlickerError(f"{path}: is damaged ({error})") from error
