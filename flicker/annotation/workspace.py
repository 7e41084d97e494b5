"""The folder of a built dataset, and its manifest of films and people."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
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
from flicker.poses import Array, Poses, box_height
from flicker.skeleton import HIPS, LEFT_ARM, RIGHT_ARM, SHOULDERS, UPPER_BODY, Skeleton

FORMAT, FORMAT_VERSION = "flicker-dataset", 3
MANIFEST, _WORK = "dataset.json", ".work"
_ADDED_FORMAT = "flicker-person"
#: The first id of people whom labellers add. Builds number theirs from 1.
FIRST_ADDED = 1_000_001
#: A joint with a lower confidence is hidden in the model's label.
MIN_VISIBLE_CONFIDENCE = 0.15
#: How much JPEG compression may change the mean of an 8 x 8 block, in grey levels.
_JPEG_ERROR = 12


@dataclass
class FilmRecord:
    """A film of the dataset.

    Attributes:
        source: Its path when it was last seen.
        digest: The digest of its bytes.
        content: The digest of its first decoded frames, which is the same in any container.
        test_from: The time at which its test part starts: 0 for the whole film, None for no part.
        validation_from: The same for its validation part, which ends where the test part starts.
        left_out: How many of the people detected in it are not in the dataset, by reason.
        copy_of: The films that it is a re-encoded or trimmed copy of. For each, the offset in
            seconds that turns this film's times into that film's.
    """

    source: str
    digest: str
    content: str | None = None
    test_from: float | None = None
    validation_from: float | None = None
    left_out: dict[str, int] = field(default_factory=dict)
    copy_of: dict[str, float] = field(default_factory=dict)

    def split_at(self, time: float) -> Split:
        """The split of the frame at this time."""
        if self.test_from is not None and time >= self.test_from:
            return Split.TEST
        held_out = self.validation_from is not None and time >= self.validation_from
        return Split.VALIDATION if held_out else Split.TRAIN


@dataclass(frozen=True, eq=False)
class Instance:
    """A person in a frame, as the model posed them. Labels are stored separately."""

    film: str
    frame: int
    time: float
    shot: int
    size: tuple[int, int]
    torso: Array
    joints: Array
    confidence: Array
    skeleton: Skeleton = UPPER_BODY

    @property
    def image(self) -> str:
        """The name of the frame's file."""
        return f"{self.film}-{self.frame:08}.jpg"

    @cached_property
    def height(self) -> float:
        """The height of the torso in pixels."""
        return float(box_height(self.torso))

    @cached_property
    def certainty(self) -> float:
        """The model's mean confidence in the arms."""
        return float(self.confidence[LEFT_ARM + RIGHT_ARM].mean())

    @cached_property
    def pose(self) -> Array:
        """The model's label: NaN for unsure or out-of-frame joints, except shoulders and hips."""
        inside = ((self.joints >= 0) & (self.joints < self.size)).all(1)
        shown = inside & (self.confidence >= MIN_VISIBLE_CONFIDENCE)
        shown[SHOULDERS + HIPS] = True
        return np.where(shown[:, None], self.joints, np.nan)

    @property
    def box(self) -> Array:
        """The box around the head and the visible joints."""
        return body_box(self.pose, self.torso, self.size)

    @property
    def upper_box(self) -> Array:
        """The same box without the legs, as a model of the upper body would give it."""
        return body_box(self.pose[: len(UPPER_BODY)], self.torso, self.size)

    def with_pose(self, poses: Poses, row: int) -> Instance:
        """The person with the joints of one row of `poses`, rounded as they are stored."""
        joints, confidence = (
            a[row].astype(float).round(2) for a in (poses.joints, poses.confidence)
        )
        return replace(self, joints=joints, confidence=confidence, skeleton=poses.skeleton)

    def with_skeleton(self, skeleton: Skeleton) -> Instance:
        """The person with another skeleton's joints, matched by name.

        Joints that the person lacks are hidden, and placed between the hips.
        """
        if skeleton == self.skeleton:
            return self
        own = self.skeleton.names
        rows = [own.index(name) if name in own else len(own) for name in skeleton.names]
        joints = np.vstack([self.joints, self.joints[HIPS].mean(0).round(2)])[rows]
        confidence = np.append(self.confidence, 0)[rows]
        return replace(self, joints=joints, confidence=confidence, skeleton=skeleton)


@dataclass
class Workspace:
    """Everything that a dataset holds, except its labels.

    Attributes:
        films: By name.
        people: By id. Ids never change.
        detections: By image, the boxes (K x 4) of everyone whom the model detected, including
            those who are not in `people`. Version 1 has none.
        skeleton: The joints of every person and label.
        model: The name or path of the model that poses the people whom labellers add.
    """

    folder: Path
    films: dict[str, FilmRecord] = field(default_factory=dict)
    people: dict[int, Instance] = field(default_factory=dict)
    detections: dict[str, Array] = field(default_factory=dict)
    skeleton: Skeleton = UPPER_BODY
    model: str = "default"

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
        """Read the manifest. A folder without one gives an empty workspace."""
        workspace = cls(folder)
        if (path := folder / MANIFEST).exists():
            with stored(path, FORMAT) as document:
                if "skeleton" in document:  # versions 1 and 2 are of the upper body
                    workspace.skeleton = Skeleton(**document["skeleton"])
                    workspace.model = str(document["model"])
                workspace.films = {name: _film(film) for name, film in document["films"].items()}
                if any(film.copy_of.keys() - workspace.films for film in workspace.films.values()):
                    raise ValueError("a film's original is unknown")
                for key, person in document["people"].items():
                    workspace.people[int(key)] = workspace._instance(person)
                for image, boxes in document.get("detections", {}).items():
                    workspace.detections[image] = np.array(boxes, float).reshape(-1, 4)
            workspace.read_added()
        return workspace

    def read_added(self) -> None:
        """Read the people whom labellers have added. An empty file only reserves an id."""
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
            np.array(fields["joints"], float).reshape(len(self.skeleton), 2),
            np.array(fields["confidence"], float).reshape(len(self.skeleton)),
            self.skeleton,
        )
        if person.film not in self.films or Path(person.image).name != person.image:
            raise ValueError("a person's film is unknown")
        return person

    def save(self) -> None:
        """Write the manifest."""
        films = {name: asdict(film) for name, film in self.films.items()}
        people = {n: _instance_fields(p) for n, p in self.people.items() if not is_added(n)}
        fields: dict[str, Any] = {"films": films, "people": people, "detections": self.detections}
        fields |= {"skeleton": asdict(self.skeleton), "model": self.model}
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
        """The folder of caches and locks, which can be deleted."""
        return self.folder / _WORK

    def picture(self, person: Instance) -> Path:
        """The file of a person's frame."""
        return self.folder / "images" / person.image

    def shows(self, person: Instance, picture: Array) -> bool:
        """Whether a picture is the person's frame, apart from JPEG's artefacts."""
        if (image := read_picture(self.picture(person))).shape != picture.shape:
            return False
        ours, theirs = (np.array(Image.fromarray(p).reduce(8), int) for p in (image, picture))
        return bool(np.abs(ours - theirs).mean(-1).max() <= _JPEG_ERROR)

    def note_detections(self, person: Instance, poses: Poses) -> None:
        """Record the boxes of everyone whom a model detected in a person's frame."""
        found = (
            replace(person, torso=t).with_pose(poses, row) for row, t in enumerate(poses.torso)
        )
        boxes = [each.with_skeleton(self.skeleton).box for each in found]
        self.detections[person.image] = np.array(boxes, float).reshape(-1, 4).round(2)

    def missing_images(self) -> list[Instance]:
        """The people whose frames aren't written yet."""
        return [person for person in self.people.values() if not self.picture(person).exists()]

    def split(self, person: Instance) -> Split:
        """The split that a person is in."""
        return self.films[person.film].split_at(person.time)

    def films_in_use(self) -> list[str]:
        """The films whose splits are fixed, because they or their copies have people."""
        used = {person.film for person in self.people.values()}
        used |= {original for name in used for original in self.films[name].copy_of}
        return [name for name in self.films if name in used]

    def by_image(self) -> dict[str, list[int]]:
        """The ids of the people in each image."""
        found: dict[str, list[int]] = {}
        for number, person in self.people.items():
            found.setdefault(person.image, []).append(number)
        return found


def is_added(person: int) -> bool:
    """Whether an id is of a person whom a labeller added, rather than a build."""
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
        {name: float(offset) for name, offset in fields.get("copy_of", {}).items()},
    )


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
    """Lock a dataset's folder against other builds and merges. Creates it if it is new."""
    ours = (folder / MANIFEST).exists() or (folder / _WORK).is_dir()
    if folder.exists() and not ours and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise FlickerError(f"{folder}: holds something else; name a new folder or a built dataset")
    (folder / _WORK).mkdir(parents=True, exist_ok=True)
    with (folder / _WORK / "lock").open("ab") as file:
        if not lock(file.fileno()):
            raise FlickerError(f"{folder}: another build or merge is writing it")
        yield


def store(path: Path, kind: str, fields: dict[str, Any]) -> None:
    """Write one of a dataset's JSON files atomically, with its format and version."""
    document = {"format": kind, "format_version": FORMAT_VERSION} | fields
    path.parent.mkdir(parents=True, exist_ok=True)
    with writing(path, overwrite=True) as partial:
        partial.write_text(json.dumps(document, default=np.ndarray.tolist), encoding="utf-8")


@contextmanager
def stored(path: Path, kind: str) -> Iterator[dict[str, Any]]:
    """Yield the fields of a file from `store`. Errors in parsing them are reported as damage."""
    document = read_json(path)
    try:
        if document["format"] != kind:
            raise ValueError(f"it is not a {kind} file")
        check_version(path, document["format_version"], FORMAT_VERSION)
        yield document
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise FlickerError(f"{path}: is damaged ({error})") from error
