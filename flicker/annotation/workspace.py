"""The folder of a dataset that flicker built, and its record of films and people."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from flicker.datasets.coco import read_json
from flicker.datasets.dataset import Split, body_box
from flicker.errors import FlickerError
from flicker.files import check_version, lock, writing
from flicker.pictures import read_picture
from flicker.poses import N_JOINTS, Array, box_height
from flicker.skeleton import HIPS, LEFT_ARM, RIGHT_ARM, SHOULDERS

FORMAT, FORMAT_VERSION = "flicker-dataset", 2
MANIFEST, _WORK = "dataset.json", ".work"
_ADDED_FORMAT = "flicker-person"
#: People whom labellers add count from here, so that a build can go on counting from 1.
FIRST_ADDED = 1_000_001
#: Below this confidence, the model is taken to say that a joint doesn't show.
LEAST_SHOWN = 0.15
#: In grey levels, for the mean of a block of pixels.
_JPEG_ERROR = 12


@dataclass
class FilmRecord:
    """A film of the dataset.

    Attributes:
        source: Its path when last seen.
        digest, content: What identifies its bytes, and its frames in any container.
        test_from: The time from which it is for testing: 0 for all of it, None for none.
        validation_from: Likewise for validation, up to the test part.
        left_out: How many of the people seen in it are not in the dataset, by reason.
    """

    source: str
    digest: str
    content: str | None = None
    test_from: float | None = None
    validation_from: float | None = None
    left_out: dict[str, int] = field(default_factory=dict)

    def split_at(self, time: float) -> Split:
        """The part that a moment of the film is in."""
        if self.test_from is not None and time >= self.test_from:
            return Split.TEST
        held_out = self.validation_from is not None and time >= self.validation_from
        return Split.VALIDATION if held_out else Split.TRAIN


@dataclass(frozen=True, eq=False)
class Instance:
    """A person in a frame, as the model saw them. Labels never change it."""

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

    @cached_property
    def height(self) -> float:
        """The torso's."""
        return float(box_height(self.torso))

    @cached_property
    def certainty(self) -> float:
        """The model's mean confidence in the arms."""
        return float(self.confidence[LEFT_ARM + RIGHT_ARM].mean())

    @cached_property
    def pose(self) -> Array:
        """The model's label: its joints, with NaN for arms and faces that it doesn't see."""
        inside = ((self.joints >= 0) & (self.joints < self.size)).all(1)
        shown = inside & (self.confidence >= LEAST_SHOWN)
        shown[SHOULDERS + HIPS] = True
        return np.where(shown[:, None], self.joints, np.nan)

    @property
    def box(self) -> Array:
        """Around the head and the upper body."""
        return body_box(self.pose, self.torso, self.size)


@dataclass
class Workspace:
    """What a dataset holds apart from its labels.

    Attributes:
        films: By name.
        people: By id. Ids never change.
        detections: By image, the boxes (K x 4) of all whom the model saw, in `people` or not.
            Version 1 has none.
    """

    folder: Path
    films: dict[str, FilmRecord] = field(default_factory=dict)
    people: dict[int, Instance] = field(default_factory=dict)
    detections: dict[str, Array] = field(default_factory=dict)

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
        workspace = cls(folder)
        if (path := folder / MANIFEST).exists():
            with stored(path, FORMAT) as document:
                workspace.films = {name: _film(film) for name, film in document["films"].items()}
                for key, person in document["people"].items():
                    workspace.people[int(key)] = workspace._instance(person)
                for image, boxes in document.get("detections", {}).items():
                    workspace.detections[image] = np.array(boxes, float).reshape(-1, 4)
            workspace.read_added()
        return workspace

    def read_added(self) -> None:
        """Take in the people whom labellers have added. An empty file only reserves an id."""
        for path in sorted(self.folder.glob("added/*.json")):
            if path.stem.isdecimal() and int(path.stem) not in self.people and path.stat().st_size:
                with stored(path, _ADDED_FORMAT) as document:
                    self.people[int(path.stem)] = self._instance(document)

    def _instance(self, fields: dict[str, Any]) -> Instance:
        width, height = map(int, fields["size"])
        person = Instance(
            fields["film"],
            int(fields["frame"]),
            float(fields["time"]),
            int(fields["shot"]),
            (width, height),
            np.array(fields["torso"], float).reshape(4),
            np.array(fields["joints"], float).reshape(N_JOINTS, 2),
            np.array(fields["confidence"], float).reshape(N_JOINTS),
        )
        if person.film not in self.films or Path(person.image).name != person.image:
            raise ValueError("a person's film is unknown")
        return person

    def save(self) -> None:
        """Write the record."""
        films = {name: _film_fields(film) for name, film in self.films.items()}
        people = {n: _instance_fields(p) for n, p in self.people.items() if not is_added(n)}
        fields = {"films": films, "people": people, "detections": self.detections}
        store(self.folder / MANIFEST, FORMAT, fields)

    def add(self, person: Instance) -> int:
        """Store a person whom the model missed, under an id that no other labeller gets."""
        (self.folder / "added").mkdir(exist_ok=True)
        number = max(FIRST_ADDED - 1, *self.people)
        while True:
            number += 1
            try:
                (path := self.folder / "added" / f"{number}.json").touch(exist_ok=False)
            except FileExistsError:
                continue
            store(path, _ADDED_FORMAT, _instance_fields(person))
            self.people[number] = person
            return number

    @property
    def work(self) -> Path:
        """The folder of what can be made again."""
        return self.folder / _WORK

    def picture(self, person: Instance) -> Path:
        """The file of a person's frame."""
        return self.folder / "images" / person.image

    def shows(self, person: Instance, picture: Array) -> bool:
        """Whether a picture is the person's frame, but for what JPEG does to it."""
        if (image := read_picture(self.picture(person))).shape != picture.shape:
            return False
        ours, theirs = (np.array(Image.fromarray(p).reduce(8), int) for p in (image, picture))
        return bool(np.abs(ours - theirs).mean(-1).max() <= _JPEG_ERROR)

    def note_detections(
        self, person: Instance, torsos: Array, joints: Array, confidence: Array
    ) -> None:
        """Record all whom the model sees in a person's frame."""
        found = zip(torsos, joints, confidence, strict=True)
        boxes = [replace(person, torso=t, joints=j, confidence=c).box for t, j, c in found]
        self.detections[person.image] = np.array(boxes, float).reshape(-1, 4).round(2)

    def missing_images(self) -> list[Instance]:
        """The people whose frames aren't written yet."""
        return [person for person in self.people.values() if not self.picture(person).exists()]

    def split(self, person: Instance) -> Split:
        """The part that a person is in."""
        return self.films[person.film].split_at(person.time)

    def by_image(self) -> dict[str, list[int]]:
        """The ids of the people in each image."""
        found: dict[str, list[int]] = {}
        for number, person in self.people.items():
            found.setdefault(person.image, []).append(number)
        return found


def is_added(person: int) -> bool:
    """Whether an id is of someone whom a labeller found, and no build."""
    return not 0 < person < FIRST_ADDED


def _film(fields: dict[str, Any]) -> FilmRecord:
    starts = fields["test_from"], fields.get("validation_from")
    test_from, validation_from = (None if start is None else float(start) for start in starts)
    return FilmRecord(
        str(fields["source"]),
        str(fields["digest"]),
        fields.get("content"),
        test_from,
        validation_from,
        {reason: int(count) for reason, count in fields["left_out"].items()},
    )


def _film_fields(film: FilmRecord) -> dict[str, Any]:
    return {
        "source": film.source,
        "digest": film.digest,
        "content": film.content,
        "test_from": film.test_from,
        "validation_from": film.validation_from,
        "left_out": film.left_out,
    }


def _instance_fields(person: Instance) -> dict[str, Any]:
    return {
        "film": person.film,
        "frame": person.frame,
        "time": person.time,
        "shot": person.shot,
        "size": person.size,
        "torso": person.torso,
        "joints": person.joints,
        "confidence": person.confidence,
    }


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
