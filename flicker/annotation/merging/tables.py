"""Labels in a CSV file from a spreadsheet or a crowd service: a row a person, or a row a joint."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from flicker.annotation.labels import checked_name
from flicker.datasets.predictions import SHORT_NAMES, joint_columns
from flicker.datasets.tables import Row, as_name, read_table
from flicker.errors import FlickerError, UsageError
from flicker.poses import COCO_JOINT_NAMES, JOINT_NAMES

_JOINTS = dict(zip([*SHORT_NAMES, *JOINT_NAMES], 2 * JOINT_NAMES, strict=True))
_COLUMNS = {
    "person": "person person_id",
    "image": "image image_url url filepath filename file_name file",
    "labeller": "labeller labeler annotator worker workerid worker_id _worker_id",
    "joint": "joint keypoint bodypart",
    "reject": "reject rejected",
    "x": "x",
    "y": "y",
} | {f"{name}_{axis}": f"{name}_{axis}" for name in _JOINTS for axis in "xy"}
#: Mechanical Turk puts `Input.` before what it was given, and `Answer.` before what it collected.
_ALIASES = {
    prefix + alias: name
    for name, aliases in _COLUMNS.items()
    for alias in aliases.split()
    for prefix in ("", "input_" if name in ("person", "image") else "answer_")
}
_NO = frozenset({"", "0", "no", "n", "false", "-"})


@dataclass
class Submission:
    """What a file says of one person, before it is matched to the dataset.

    Attributes:
        place: Where it says so, for messages.
        person, image, labeller: Those that it names.
        joints: As in `Label`.
        rejection: The reason to reject the person, if any.
    """

    place: str
    person: int | None
    image: str | None
    labeller: str | None = None
    joints: dict[str, list[float] | None] = field(default_factory=dict)
    rejection: str | None = None


def read_submissions(path: Path) -> list[Submission]:
    """The table's people. Work that Mechanical Turk marks as rejected is left out."""
    whole: list[Submission] = []
    pieced: dict[object, Submission] = {}
    for row in read_table(path, ["person|image"], _ALIASES):
        if row.cells.get("assignmentstatus", "").lower() == "rejected":
            continue
        found = _submission(row)
        if "joint" in row.cells:
            found = pieced.setdefault((found.person, found.image, found.labeller), found)
        else:
            whole.append(found)
        for name, point in _points(path, row):
            if found.joints.setdefault(name, point) != point:
                raise FlickerError(f"{row.place}: a second {name}; add a column person or labeller")
    return [*whole, *pieced.values()]


def _submission(row: Row) -> Submission:
    person = row.number("person") if "person" in row.cells else math.nan
    address = row.cells.get("image", "").partition("?")[0]
    image = PureWindowsPath(unquote(address)).name or None
    if not (person.is_integer() or (math.isnan(person) and image)):
        raise FlickerError(f"{row.place}: needs a person's number or an image's name")
    try:
        labeller = checked_name(row.cells["labeller"]) if "labeller" in row.cells else None
    except UsageError as error:
        raise FlickerError(f"{row.place}: {error}") from error
    reason = row.cells.get("reject", "")
    return Submission(
        row.place,
        int(person) if person.is_integer() else None,
        image,
        labeller,
        rejection=None if reason.lower() in _NO else reason,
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
        yield name, None if math.isnan(x) or (x, y) in ((0, 0), (-1, -1)) else [x, y]
