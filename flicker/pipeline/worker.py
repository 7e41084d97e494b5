"""What a worker does with a segment."""

from __future__ import annotations

import time

import numpy as np

from flicker.detection import Detections, Place
from flicker.errors import FlickerError
from flicker.features.resample import resample
from flicker.pipeline.interpolation import torsos_through
from flicker.pipeline.segments import PERSON_ROW, Rows, Segment
from flicker.pipeline.settings import Settings
from flicker.poses import Array, Poses, box_height
from flicker.tracking.tracker import LOOK_SHAPE
from flicker.video import shots


class Worker:
    """Turns segments into rows with one estimator."""

    def __init__(self, settings: Settings) -> None:
        self._estimator = settings.estimator()
        self._longest_span = getattr(self._estimator.detector, "interpolate_seconds", None) or 0.0

    def warm_up(self) -> None:
        """Compile or load the kernels, so that no frame's timings include that."""
        picture = np.zeros((64, 64, 3), np.uint8)
        _person_rows(picture, 0, self._estimator(picture, [[24, 20, 40, 44]]))
        shots.changes(picture, [picture])

    def process(self, segment: Segment) -> Rows:
        """The rows of a segment."""
        rows, people = segment.blank_rows(), [np.empty(0, PERSON_ROW)]
        rows["changes"] = _changes(segment)
        chosen, pictures = np.flatnonzero(rows["selected"]), dict[int, Array]()

        def picture(position: int) -> Array:
            if position not in pictures:
                began = time.perf_counter()
                pictures[position] = segment.frames[chosen[position]].picture()
                rows["decode"][chosen[position]] += time.perf_counter() - began
            return pictures[position]

        def detect(position: int) -> Detections:
            image, index = picture(position), segment.frames[chosen[position]].index
            began = time.perf_counter()
            try:
                found = self._estimator.detect(image, Place(segment.film, index))
            except FlickerError as error:
                raise FlickerError(f"frame {index}: {error}") from error
            rows["detect"][chosen] += (time.perf_counter() - began) / len(chosen)
            return found

        abrupt = np.diff(_abrupt(rows).cumsum()[chosen], prepend=0) > 0
        torsos = torsos_through(rows["time"][chosen], abrupt, detect, self._longest_span)
        for position, found in enumerate(torsos):
            if len(found):
                row = rows[chosen[position]]
                poses, (row["parse"], row["refine"]) = self._estimator.pose(
                    picture(position), found
                )
                people.append(_person_rows(picture(position), row["index"], poses))
            pictures.pop(position, None)
        return Rows(rows, np.concatenate(people), segment.resume, segment.damage)


def _changes(segment: Segment) -> list[Array]:
    thumbnails = [frame.thumbnail() for frame in (*segment.context, *segment.frames)]
    own = range(len(segment.context), len(thumbnails))
    return [shots.changes(thumbnails[at], thumbnails[:at][::-1]) for at in own]


def _abrupt(rows: Array) -> Array:
    """Whether each frame is unlike the one before, in content or in size."""
    resized = np.diff([rows["width"], rows["height"]]).any(0)
    return np.asarray(shots.may_be_cuts(rows["changes"]) | np.append(False, resized))


def _person_rows(picture: Array, index: int, poses: Poses) -> Array:
    rows = np.zeros(len(poses), PERSON_ROW)
    rows["frame"] = index
    for name, column in poses.columns().items():
        if name in PERSON_ROW.fields:
            rows[name] = column
    for look, torso in zip(rows["look"], poses.torso, strict=True):
        head_to_waist = torso + box_height(torso) * np.array([0.1, -0.5, -0.1, -0.2])
        look[:] = resample(picture, head_to_waist, LOOK_SHAPE[2], LOOK_SHAPE[1])
    return rows
