"""What a worker does with a segment."""

from __future__ import annotations

import time

import numpy as np

from flicker.detection import Place
from flicker.estimation.clip import Clip
from flicker.estimation.estimator import Found, PoseEstimator
from flicker.features.crop import Grid
from flicker.pipeline.segments import Rows, Segment
from flicker.pipeline.settings import Settings
from flicker.poses import Array, Torso
from flicker.tracking.rows import APPEARANCE_SHAPE, PERSON_ROW, concatenate
from flicker.video.changes import LEAST_CHANGE, changes, outline

#: A person's appearance reaches from the head to the waist, and is half a torso wide.
_APPEARANCE = Grid(APPEARANCE_SHAPE[1], torso_cells=3.0, torso_row=2.6)
_APPEARANCE_ASPECT = 0.36


class Worker:
    """Turns segments into rows with one estimator."""

    def __init__(self, settings: Settings) -> None:
        self._estimator = settings.estimator()

    def warm_up(self) -> None:
        """Compile or load the kernels, so that no frame's timings include that."""
        picture = np.zeros((64, 64, 3), np.uint8)
        poses = self._estimator(picture, [[24, 20, 40, 44]] * 2, [0, 1])
        _person_rows(picture, 0, Found(poses, np.zeros(2)))
        changes(picture, [picture])
        outline(picture)

    def process(self, segment: Segment) -> Rows:
        """The rows of a segment."""
        return process(segment, self._estimator)


def process(segment: Segment, estimator: PoseEstimator) -> Rows:
    """The rows of a segment."""
    rows = segment.blank_rows()
    thumbnails = [frame.thumbnail() for frame in (*segment.context, *segment.frames)]
    own = range(len(segment.context), len(thumbnails))
    rows["changes"] = [changes(thumbnails[at], thumbnails[:at][::-1]) for at in own]
    rows["outline"] = [outline(thumbnails[at]) for at in own]
    chosen = np.flatnonzero(rows["selected"])

    def read(position: int) -> Array:
        began = time.perf_counter()
        picture = segment.frames[chosen[position]].picture()
        rows["decode"][chosen[position]] += time.perf_counter() - began
        return picture

    resized = np.append(False, np.diff([rows["width"], rows["height"]]).any(0))
    jolts = ((rows["changes"][:, 0] > LEAST_CHANGE) | resized).cumsum()
    indices = rows["index"][chosen].tolist()
    clip = Clip(
        rows["time"][chosen].tolist(),
        (np.diff(jolts[chosen], prepend=0) > 0).tolist(),
        read,
        [Place(segment.film, index) for index in indices],
    )
    people = [
        _person_rows(clip.picture(at), indices[at], found)
        for at, found in enumerate(estimator.find(clip))
        if len(found.poses)
    ]
    rows["detect"][chosen] = clip.detecting / max(len(chosen), 1)
    rows["parse"][chosen], rows["refine"][chosen] = clip.parsing, clip.refining
    return Rows(rows, concatenate(people, PERSON_ROW), segment.resume, segment.damage)


def _person_rows(picture: Array, index: int, found: Found) -> Array:
    poses, rows = found.poses, np.zeros(len(found.poses), PERSON_ROW)
    rows["frame"], rows["evidence"] = index, found.evidence
    for name, column in poses.columns().items():
        rows[name] = column
    for colours, torso in zip(
        rows["appearance"], map(Torso.of_box, poses.torso, poses.angle), strict=True
    ):
        colours[:] = _APPEARANCE.around(torso, _APPEARANCE_ASPECT).planes(picture, 1)
    return rows
