"""Reading a labeller's CSV or COCO file, before it is matched to the dataset's people."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple
from urllib.parse import unquote

from flicker.annotation.labels import Joints, as_joints, checked_name
from flicker.annotation.workspace import Workspace
from flicker.datasets.coco import load_coco, read_json
from flicker.datasets.predictions import FLIC_NAMES, joint_columns
from flicker.datasets.tables import Row, as_name, read_table
from flicker.errors import FlickerError, UsageError
from flicker.poses import MODEL_LABELLED, Array
from flicker.skeleton import COCO_JOINT_NAMES, Skeleton

#: Each column, and the headers that are understood as it.
_COLUMNS = {
    "person": "person person_id",
    "image": "image image_url url filepath filename file_name file",
    "labeller": "labeller labeler annotator worker workerid worker_id _worker_id",
    "joint": "joint keypoint bodypart",
    "reject": "reject rejected",
    "origin": "origin",
    "x": "x",
    "y": "y",
}
#: The most that resizing a picture to whole pixels changes its aspect ratio.
_ASPECT_TOLERANCE = 0.01
#: The ways in which people, spreadsheets, R and pandas write "no" in the column `reject`.
_NO = re.compile(r"|[-.]|-?0+([.,]0*)?|no?|f(alse)?|falsch|faux|falso|ok|keep|accept(ed)?", re.I)


@dataclass
class Submission:
    """A file's label of one person.

    Attributes:
        place: The file and the line or annotation, for messages.
        person, image, labeller: As far as the file states them.
        rejection: The reason to reject the person, if any.
        origin: The person's origin when the file was handed out, if the file has kept it.
        scale: The factor by which the joints were scaled from a resized picture to the dataset's.
    """

    place: str
    person: int | None
    image: str | None
    labeller: str | None = None
    joints: Joints = field(default_factory=dict)
    rejection: str | None = None
    origin: str = ""
    scale: float = 1.0


class LabelFile(NamedTuple):
    """The contents of a labeller's file.

    Attributes:
        images: The images that a COCO file lists, each with the boxes of its regions to ignore.
        predicted: Whether it is a model's output, as from `flicker export`.
        is_table: Whether it is a CSV, which unlike a COCO file is not edited on the picture.
    """

    submissions: list[Submission]
    images: dict[str, list[Array]]
    predicted: bool = False
    is_table: bool = False


def read_label_file(path: Path, workspace: Workspace) -> LabelFile:
    """Read a COCO keypoint file or a table, in the dataset's skeleton and pixels."""
    if path.suffix.lower() == ".json":
        found = _read_coco(path, workspace)
    else:
        found = LabelFile(_read_table(path, workspace.skeleton), {}, is_table=True)
    points = [point for each in found.submissions for point in each.joints.values() if point]
    if not found.submissions:
        raise FlickerError(f"{path}: has no labels")
    scale = max(each.scale for each in found.submissions)
    if points and max(abs(value) for point in points for value in point) <= 1.5 * scale:
        raise FlickerError(f"{path}: the joints are shares of the picture; give them in pixels")
    return found


def _read_coco(path: Path, workspace: Workspace) -> LabelFile:
    """Read a COCO file. Its ids are ignored, because CVAT renumbers them."""
    dataset, document = load_coco(path).with_skeleton(workspace.skeleton), read_json(path)
    sizes = {person.image: person.size for person in workspace.people.values()}
    scales = {_name(e["file_name"]): _scale(path, e, sizes) for e in document["images"]}
    images = {
        _name(picture): [r.box * scales[_name(picture)] for r in dataset.regions.get(picture, ())]
        for picture in dataset.splits
    }
    submissions = []
    for person in dataset.people:
        place, image = f"{path}, annotation {person.id}", _name(person.picture)
        pose = person.joints * scales[image]
        # A tool that resizes a file leaves flicker's own key `outside_keypoints` as it is.
        pose[[*person.outside]] = person.joints[[*person.outside]]
        named = enumerate(as_joints(pose, dataset.skeleton).items())
        joints = {name: at for joint, (name, at) in named if at or joint not in person.unknown}
        if any(joints.values()):
            submissions.append(
                Submission(place, None, image, None, joints, None, person.origin, scales[image])
            )
    predicted = all(
        label.get("origin") == MODEL_LABELLED and "score" in label
        for label in document["annotations"]
    )
    return LabelFile(submissions, images, predicted)


def _scale(path: Path, image: dict[str, Any], sizes: Mapping[str, tuple[int, int]]) -> float:
    """The factor from the size that a COCO file states for an image to its size in the dataset."""
    name = _name(image["file_name"])
    try:
        width, height = (float(image.get(side) or 0) for side in ("width", "height"))
    except (TypeError, ValueError, OverflowError) as error:
        raise FlickerError(f"{path}: the size of {name} is not a number") from error
    if name not in sizes or not (width > 0 and height > 0):
        return 1.0
    own_width, own_height = sizes[name]
    if not math.isclose(width / height, own_width / own_height, rel_tol=_ASPECT_TOLERANCE):
        raise FlickerError(
            f"{path}: {name} is {width:g} x {height:g} there, but {own_width} x {own_height} in "
            "the dataset; label the pictures without cropping, padding or stretching them"
        )
    return (own_width + own_height) / (width + height)


def _name(picture: object) -> str:
    """The last part of a picture's path, with either kind of slash, in lower case."""
    return PureWindowsPath(str(picture)).name.lower()


def _joint_names(skeleton: Skeleton) -> dict[str, str]:
    """Each joint's name by the spellings that a table may use for it."""
    return {
        spelling: name
        for name in skeleton.names
        for spelling in (as_name(name), FLIC_NAMES.get(name, name))
    }


def _aliases(joints: Iterable[str]) -> dict[str, str]:
    """Each column's name by the headers that are understood as it."""
    columns = _COLUMNS | {f"{name}_{axis}": f"{name}_{axis}" for name in joints for axis in "xy"}
    # Mechanical Turk puts `Input.` before the given columns, and `Answer.` before collected ones.
    return {
        prefix + alias: name
        for name, aliases in columns.items()
        for alias in aliases.split()
        for prefix in ("", "input_" if name in ("person", "image", "origin") else "answer_")
    }


def _read_table(path: Path, skeleton: Skeleton) -> list[Submission]:
    """Read a table with a row a person or a row a joint, without Mechanical Turk's rejections."""
    names = _joint_names(skeleton)
    whole: list[Submission] = []
    by_joint: dict[object, Submission] = {}
    for row in read_table(path, ["person|image"], _aliases(names)):
        if row.cells.get("assignmentstatus", "").lower() == "rejected":
            continue
        found = _submission(row)
        if "joint" in row.cells:
            rejection = found.rejection
            found = by_joint.setdefault((found.person, found.image, found.labeller), found)
            found.rejection = found.rejection or rejection
        else:
            whole.append(found)
        for name, point in _points(path, row, skeleton, names):
            if found.joints.setdefault(name, point) != point:
                raise FlickerError(f"{row.place}: a second {name}; add a column person or labeller")
    return [*whole, *by_joint.values()]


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


def _points(
    path: Path, row: Row, skeleton: Skeleton, names: Mapping[str, str]
) -> Iterator[tuple[str, list[float] | None]]:
    if "joint" not in row.cells:
        columns = {
            skeleton.names[j]: f"{s}_" for j, s in joint_columns(path, row, skeleton).items()
        }
    elif not {"x", "y"} <= row.cells.keys():
        raise FlickerError(f"{path}: a table with a column joint needs the columns x and y")
    elif (name := as_name(row.cells["joint"])) in names:
        columns = {names[name]: ""}
    elif name in COCO_JOINT_NAMES:  # an ear or a leg that the dataset lacks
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
