"""What a CSV or a COCO file from a labeller says, before it is matched to a dataset."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import NamedTuple
from urllib.parse import unquote

from flicker.annotation.labels import Joints, as_joints, checked_name
from flicker.datasets.coco import load_coco, read_json
from flicker.datasets.predictions import SHORT_NAMES, joint_columns
from flicker.datasets.tables import Row, as_name, read_table
from flicker.errors import FlickerError, UsageError
from flicker.poses import MODEL_LABELLED, Array
from flicker.skeleton import COCO_JOINT_NAMES, JOINT_NAMES, UPPER_BODY

_JOINTS = dict(zip([*SHORT_NAMES, *JOINT_NAMES], 2 * JOINT_NAMES, strict=True))
_COLUMNS = {
    "person": "person person_id",
    "image": "image image_url url filepath filename file_name file",
    "labeller": "labeller labeler annotator worker workerid worker_id _worker_id",
    "joint": "joint keypoint bodypart",
    "reject": "reject rejected",
    "origin": "origin",
    "x": "x",
    "y": "y",
} | {f"{name}_{axis}": f"{name}_{axis}" for name in _JOINTS for axis in "xy"}
#: Mechanical Turk puts `Input.` before what it was given, and `Answer.` before what it collected.
_ALIASES = {
    prefix + alias: name
    for name, aliases in _COLUMNS.items()
    for alias in aliases.split()
    for prefix in ("", "input_" if name in ("person", "image", "origin") else "answer_")
}
#: A `reject` cell that rejects nobody, as people, spreadsheets, R and pandas write it.
_NO = re.compile(r"|[-.]|-?0+([.,]0*)?|no?|f(alse)?|falsch|faux|falso|ok|keep|accept(ed)?", re.I)


@dataclass
class Submission:
    """What a file says of one person, before it is matched to the dataset.

    Attributes:
        place: Where it says so, for messages.
        person, image, labeller: Those that it names.
        rejection: The reason to reject the person, if any.
        origin: What the person's origin was when the file was handed out, if it still says.
    """

    place: str
    person: int | None
    image: str | None
    labeller: str | None = None
    joints: Joints = field(default_factory=dict)
    rejection: str | None = None
    origin: str = ""


class LabelFile(NamedTuple):
    """A file's people.

    Attributes:
        images: Those of which it lists everyone, with the boxes of the people whom it passes over.
        predicted: Whether it is a model's output, as from `flicker export`.
    """

    submissions: list[Submission]
    images: dict[str, list[Array]]
    predicted: bool = False


def read_label_file(path: Path) -> LabelFile:
    """Read a COCO keypoint file or a table."""
    found = _read_coco(path) if path.suffix.lower() == ".json" else LabelFile(_read_table(path), {})
    points = [point for each in found.submissions for point in each.joints.values() if point]
    if not found.submissions:
        raise FlickerError(f"{path}: has no labels")
    if points and max(abs(value) for point in points for value in point) <= 1.5:
        raise FlickerError(f"{path}: the joints are shares of the picture; give them in pixels")
    return found


def _read_coco(path: Path) -> LabelFile:
    """Ids are ignored: CVAT gives new ones."""
    dataset, submissions = load_coco(path).with_skeleton(UPPER_BODY), []
    images = {_name(p): [r.box for r in dataset.regions.get(p, ())] for p in dataset.splits}
    for person in dataset.people:
        named = enumerate(as_joints(person.joints).items())
        joints = {name: at for joint, (name, at) in named if at or joint not in person.unknown}
        place, image = f"{path}, annotation {person.id}", _name(person.picture)
        if any(joints.values()):
            submissions.append(Submission(place, None, image, None, joints, None, person.origin))
    predicted = all(
        label.get("origin") == MODEL_LABELLED and "score" in label
        for label in read_json(path)["annotations"]
    )
    return LabelFile(submissions, images, predicted)


def _name(picture: Path) -> str:
    return PureWindowsPath(picture.name).name.lower()


def _read_table(path: Path) -> list[Submission]:
    """A row a person, or a row a joint. Work that Mechanical Turk marks as rejected is left out."""
    whole: list[Submission] = []
    pieced: dict[object, Submission] = {}
    for row in read_table(path, ["person|image"], _ALIASES):
        if row.cells.get("assignmentstatus", "").lower() == "rejected":
            continue
        found = _submission(row)
        if "joint" in row.cells:
            rejection = found.rejection
            found = pieced.setdefault((found.person, found.image, found.labeller), found)
            found.rejection = found.rejection or rejection
        else:
            whole.append(found)
        for name, point in _points(path, row):
            if found.joints.setdefault(name, point) != point:
                raise FlickerError(f"{row.place}: a second {name}; add a column person or labeller")
    return [*whole, *pieced.values()]


def _submission(row: Row) -> Submission:
    person = row.number("person") if "person" in row.cells else math.nan
    address = row.text("image").partition("?")[0]
    image = PureWindowsPath(unquote(address)).name or None
    if not (person.is_integer() or (math.isnan(person) and image)):
        raise FlickerError(f"{row.place}: needs a person's number or an image's name")
    try:
        labeller = checked_name(row.cells["labeller"]) if row.cells.get("labeller") else None
    except UsageError as error:
        raise FlickerError(f"{row.place}: {error}") from error
    reason = row.text("reject")
    return Submission(
        row.place,
        int(person) if person.is_integer() else None,
        image,
        labeller,
        rejection=None if _NO.fullmatch(reason) else reason,
        origin=row.text("origin"),
    )


def _points(path: Path, row: Row) -> Iterator[tuple[str, list[float] | None]]:
    if "joint" not in row.cells:
        columns = {JOINT_NAMES[j]: f"{start}_" for j, start in joint_columns(path, row).items()}
    elif not {"x", "y"} <= row.cells.keys():
        raise FlickerError(f"{path}: a table with a column joint needs the columns x and y")
    elif (name := as_name(row.cells["joint"])) in _JOINTS:
        columns = {_JOINTS[name]: ""}
    elif name in COCO_JOINT_NAMES:  # an ear or a leg
        columns = {}
    else:
        raise FlickerError(
            f"{row.place}: {row.cells['joint']!r} is not a joint, such as left_elbow"
        )
    for name, start in columns.items():
        x, y = (row.number(start + axis) for axis in "xy")
        if math.isnan(x) != math.isnan(y):
            raise FlickerError(f"{row.place}: {name} has only one of x and y")
        hidden = math.isnan(x) or (x, y) in ((0, 0), (-1, -1))
        yield name, None if hidden else [round(x, 2), round(y, 2)]
