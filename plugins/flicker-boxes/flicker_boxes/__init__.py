"""Person boxes that another program found, as a detector for flicker."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flicker import Detections, FlickerError, Place
from flicker.pictures import PICTURE_SUFFIXES
from flicker_boxes.formats import Box, read_boxes


class BoxesDetector:
    """Takes people's boxes from a CSV, MOT or COCO file.

    Args:
        path: The file.
        threshold: The least score, in the file's own units; by default all boxes count.
        torsos: Whether the boxes are torsos, and not whole people.
    """

    def __init__(self, path: Path, threshold: float | None = None, torsos: bool = False) -> None:
        self._path, self._torsos = path, torsos
        self._films: dict[str | None, dict[int | None, list[Box]]] = {}
        for box in read_boxes(path):
            listed = self._films.setdefault(box.name, {}).setdefault(box.frame, [])
            if threshold is None or box.score >= threshold:
                listed.append(box)

    def check_films(self, films: Sequence[Path]) -> None:
        """Refuse to lay one film's boxes on another."""
        names = Counter(self._name_of(film) for film in films)
        for name, count in names.items():
            if count > 1 and name in self._films:
                cause = f"{count} inputs are named {name}" if name else "names no film"
                raise FlickerError(f"{self._path}: {cause}; run them one at a time")
        if not names.keys() & self._films.keys():
            raise FlickerError(f"{self._path}: has no boxes for {films[0].name}")

    def _name_of(self, film: Path) -> str | None:
        return next((name for name in (film.name, film.stem) if name in self._films), None)

    def detect(self, image: NDArray[np.uint8], place: Place | None = None) -> Detections:
        if place is None:
            raise ValueError("it needs to know which frame of which file a picture is")
        frames = self._films.get(self._name_of(place.path), {})
        is_film = place.path.suffix.lower() not in PICTURE_SUFFIXES
        if is_film and not frames.keys() - {None}:
            raise ValueError(f"{self._path} has no boxes with frames for {place.path.name}")
        found = frames.get(place.frame) or frames.get(None, [])
        boxes, scores = [box.corners for box in found], [box.score for box in found]
        return Detections(np.array(boxes), np.clip(scores, 0, 1), whole_people=not self._torsos)
