"""Reading boxes from CSV, MOT and COCO files, with frames and pixels counted from 0."""

from __future__ import annotations

import itertools
import math
import re
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

from flicker import FlickerError
from flicker.datasets.coco import read_json
from flicker.datasets.tables import Row, as_name, read_lines, read_table

_ALIASES = {
    alias: name
    for name, aliases in {
        "name": "film video image filepath filename file_name file",
        "frame": "frame_index frame_id",
        "score": "confidence conf",
        "class": "label category",
        "x1": "x xmin x_min left",
        "y1": "y ymin y_min top",
        "x2": "xmax x_max right",
        "y2": "ymax y_max bottom",
        "width": "w",
        "height": "h",
    }.items()
    for alias in aliases.split()
}
_MOT_COLUMNS = ("frame", "id", "x1", "y1", "width", "height", "score", "class", "visibility")
#: In MOT's ground truth: a pedestrian, a person on a vehicle and a static person.
_MOT_PEOPLE = (-1, 1, 2, 7)
_PEOPLE = frozenset(
    "person persons people pedestrian human man woman child static_person person_on_vehicle".split()
)
_MAX_TITLE_LINES = 20
#: If no coordinate in a file exceeds this, they are fractions of the frame's size, not pixels.
_MAX_NORMALISED = 2.0
#: The file name of a film's frame, as flicker and FLIC write it, or as CVAT does.
_FRAME_NAME = re.compile(r"(?:(.+)-(?=\d{8}\.)|frame_)(\d+)\.\w+")


class Box(NamedTuple):
    """One person. The film's or picture's name, and the frame, are None if not given."""

    name: str | None
    frame: int | None
    corners: tuple[float, float, float, float]
    score: float
    #: Its file and line, for messages.
    place: str
    #: The first pixel's coordinate in its file: 0 or 1.
    first: int
    #: Whether the corners are fractions of the frame's width and height, and not pixels.
    normalised: bool = False


def folded(name: str) -> str:
    """A name normalised for letter case and Unicode form, which file systems and tools change."""
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", name).casefold())


def labels_beside(path: Path) -> Path:
    """The file in which CVAT's MOT export names its classes, one per line."""
    return path.with_name("labels.txt")


def read_boxes(path: Path) -> list[Box]:
    """All of a file's boxes. A box on a frame's picture is listed for its film as well."""
    if path.suffix.lower() == ".json":
        boxes = list(_coco(path))
    else:
        start = _start_of_mot(list(itertools.islice(_unquoted_lines(path), _MAX_TITLE_LINES)))
        boxes = list(_csv(path) if start is None else _mot(path, start))
    if not boxes:
        raise FlickerError(f"{path}: has no boxes of people")
    unscored = [box for box in boxes if math.isnan(box.score)]
    if 0 < len(unscored) < len(boxes):
        raise FlickerError(f"{unscored[0].place}: the score is missing, though others have one")
    normalised = all(max(box.corners) <= _MAX_NORMALISED for box in boxes)
    folders: dict[str, PureWindowsPath] = {}
    listed = []
    for box in boxes:
        x1, y1, x2, y2 = (at - (0 if normalised else box.first) for at in box.corners)
        box = box._replace(corners=(x1, y1, x2, y2), normalised=normalised)
        box = box._replace(score=1.0) if unscored else box
        if box.name is not None:
            whole = PureWindowsPath(box.name)  # which takes both kinds of slash
            if folders.setdefault(whole.name, whole.parent) != whole.parent:
                raise FlickerError(f"{path}: names {whole.name} in two folders")
            if box.frame is None and (named := _FRAME_NAME.fullmatch(whole.name)):
                listed.append(box._replace(name=named[1], frame=int(named[2])))
            box = box._replace(name=whole.name)
        listed.append(box)
    return listed


def _box(row: Row, first: int) -> Box:
    """A row's box. `first` is the number that the file gives its first frame and pixel."""
    x1, y1 = row.number("x1"), row.number("y1")
    x2 = row.number("x2") if "x2" in row.cells else x1 + row.number("width")
    y2 = row.number("y2") if "y2" in row.cells else y1 + row.number("height")
    if not (x2 > x1 and y2 > y1):
        raise FlickerError(f"{row.place}: the box is empty, or lacks a number")
    frame = row.number("frame") - first if "frame" in row.cells else None
    if frame is not None and not (frame >= 0 and frame.is_integer()):
        raise FlickerError(f"{row.place}: the frame must be a whole number from {first}")
    score = row.number("score") if "score" in row.cells else math.nan
    if row.cells.get("name") == "":
        raise FlickerError(f"{row.place}: the film's or picture's name is missing")
    return Box(
        row.cells.get("name"),
        None if frame is None else int(frame),
        (x1, y1, x2, y2),
        math.nan if score == -1 else score,
        row.place,
        first,
    )


def _csv(path: Path) -> Iterator[Box]:
    for row in read_table(path, ("frame|name", "x1", "y1", "x2|width", "y2|height"), _ALIASES):
        kind = row.cells.get("class", "person").lower()
        if not re.search("[a-z]", kind):
            raise FlickerError(f"{row.place}: the class is {kind!r}; name it, such as person")
        if kind in _PEOPLE:
            yield _box(row, first=0)


def _unquoted_lines(path: Path) -> Iterator[str]:
    return (line.replace('"', "").removesuffix("\n") for line in read_lines(path))


def _cells(line: str, like: str) -> list[str]:
    """Split a line with the separator that the line `like` uses."""
    separator = next((each for each in ";,\t" if each in like), None)
    return [cell.strip() for cell in line.strip(",; \t").split(separator)]


def _start_of_mot(lines: list[str]) -> int | None:
    """The index of a MOT file's first row, or None if the lines are not MOT's.

    Only titles, Excel's `sep=` or MOT's own header may come before that row.
    """
    for number, line in enumerate(lines):
        if re.fullmatch(r"\s*\d[\d.]*(?:[,;\s]+[-+.\d][-+.\deE]*){3}.*", line):
            above = (_cells(other, line) for other in lines[:number] if "bb_left" not in other)
            width = min(len(_cells(line, line)), 6)
            return None if any(len(cells) >= width for cells in above) else number
    return None


def _mot_people(path: Path) -> Collection[int]:
    """The classes of people: as `labels.txt` names them, or else as in MOT's ground truth."""
    if not (labels := labels_beside(path)).is_file() or labels == path:
        return _MOT_PEOPLE
    names = [as_name(line) for line in read_lines(labels) if line.strip()]
    people = [number for number, name in enumerate(names, 1) if name in _PEOPLE]
    if not people and len(names) > 1:
        raise FlickerError(f"{labels}: names no class of people; call them person there")
    return [-1, *(people or [1])]


def _mot(path: Path, start: int) -> Iterator[Box]:
    people = _mot_people(path)
    for number, line in itertools.islice(enumerate(_unquoted_lines(path), 1), start, None):
        if not any(cells := _cells(line, line)):
            continue
        row = Row(f"{path}, line {number}", dict(zip(_MOT_COLUMNS, cells, strict=False)), True)
        if not 6 <= len(cells) <= 10:
            raise FlickerError(f"{row.place}: MOT's rows have 6 to 10 numbers, not {len(cells)}")
        box = _box(row, first=1)
        if box.score != 0 and (len(cells) != 9 or row.number("class") in people):
            yield box


def _coco(path: Path) -> Iterator[Box]:
    """The boxes of a COCO dataset, or of a results list whose image ids are frame indices."""
    document: Any = read_json(path)
    try:
        names, people, labels = None, {1}, document
        if isinstance(document, dict):
            names = {image["id"]: image["file_name"] for image in document["images"]}
            people = {c["id"] for c in document["categories"] if c["name"].lower() == "person"}
            labels = document["annotations"]
        for number, label in enumerate(labels, 1):
            if label["category_id"] in people and not label.get("iscrowd"):
                cells = dict(zip(("x1", "y1", "width", "height"), label["bbox"], strict=True))
                image = label["image_id"]
                cells |= {"frame": image} if names is None else {"name": names[image]}
                cells["score"] = label.get("score", "")
                texts = {key: str(value) for key, value in cells.items()}
                yield _box(Row(f"{path}, annotation {number}", texts, False), first=0)
    except KeyError as error:
        raise FlickerError(f"{path}: is not a COCO file of boxes (no {error})") from error
    except (TypeError, ValueError, AttributeError) as error:
        raise FlickerError(f"{path}: is not a COCO file of boxes ({error})") from error
