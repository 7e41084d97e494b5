"""Person boxes that another program found, as a detector for flicker."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flicker import Detections, FlickerError, Place
from flicker.pictures import PICTURE_SUFFIXES
from flicker_boxes.formats import Box, folded, labels_beside, read_boxes


class BoxesDetector:
    """Takes people's boxes from a CSV, MOT or COCO file.

    Args:
        path: The file.
        threshold: The minimum score, in the file's own units; by default all boxes count.
        torsos: Whether the boxes are torsos, and not whole people.
    """

    def __init__(self, path: Path, threshold: float | None = None, torsos: bool = False) -> None:
        self._path, self._torsos = path, torsos
        self._films: dict[str | None, dict[int | None, list[Box]]] = {}
        for box in read_boxes(path):
            listed = self._films.setdefault(box.name, {}).setdefault(box.frame, [])
            if threshold is None or box.score >= threshold:
                listed.append(box)
        self._spellings: dict[str, list[str]] = {}
        for name in filter(None, self._films):
            self._spellings.setdefault(folded(name), []).append(name)

    @staticmethod
    def files_read(path: Path, **_: object) -> list[Path]:
        """The files besides `path` that affect the detections."""
        return [labels_beside(path)] if path.suffix.lower() != ".json" else []

    def check_films(self, films: Sequence[Path]) -> None:
        """Raise if the file has no boxes for these films, or can't tell two of them apart."""
        names = Counter(self._name_of(film) for film in films)
        for name, count in names.items():
            if count > 1 and name in self._films:
                cause = f"{count} inputs are named {name}" if name else "names no film"
                raise FlickerError(f"{self._path}: {cause}; run them one at a time")
        if not names.keys() & self._films.keys():
            raise FlickerError(f"{self._path}: has no boxes for {films[0].name}")

    def _name_of(self, film: Path) -> str | None:
        """A film's name in the file: an exact match, or one that differs in case or Unicode."""
        for name in (film.name, film.stem):
            spellings = [name] if name in self._films else self._spellings.get(folded(name), [])
            if len(spellings) > 1:
                raise FlickerError(f"{self._path}: {' and '.join(spellings)} may both be {name}")
            if spellings:
                return spellings[0]
        return None

    def detect(self, image: NDArray[np.uint8], place: Place | None = None) -> Detections:
        if place is None:
            raise ValueError("it needs to know which frame of which file a picture is")
        frames = self._films.get(self._name_of(place.path), {})
        is_film = place.path.suffix.lower() not in PICTURE_SUFFIXES
        if is_film and not frames.keys() - {None}:
            raise ValueError(f"{self._path} has no boxes with frames for {place.path.name}")
        found = frames.get(place.frame) or frames.get(None, [])
        size = np.tile(image.shape[1::-1], 2)
        boxes = [size * box.corners - 0.5 if box.normalised else box.corners for box in found]
        scores = np.clip([box.score for box in found], 0, 1)
        return Detections(np.array(boxes), scores, whole_people=not self._torsos)
