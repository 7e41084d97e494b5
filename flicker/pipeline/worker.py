"""What a worker does with a segment."""

from __future__ import annotations

import time

import av
import numpy as np

from flicker.detection import Place
from flicker.estimation.clip import Clip
from flicker.estimation.estimator import Found, PoseEstimator
from flicker.features.pyramid import Pyramid
from flicker.pipeline.segments import Rows, Segment
from flicker.pipeline.settings import Settings
from flicker.poses import Array
from flicker.tracking.rows import person_row
from flicker.video.changes import measure
from flicker.video.display import Display
from flicker.video.frames import Frame

#: A possible cut has at least this change. In fast action every frame does, so it must also change
#: this many times more than the frame before it or the one after.
_MIN_CHANGE, _CUT_RATIO = 0.3, 1.4


class Worker:
    """Turns segments into rows with one estimator."""

    def __init__(self, settings: Settings) -> None:
        self._estimator = settings.estimator()

    def warm_up(self) -> None:
        """Compile or load the kernels, so that no frame's timings include that."""
        self._estimator.warm_up()
        frame = Frame.of(av.VideoFrame(8, 8, "yuv420p"), 0, 0.0, Display())
        frame.pyramid().level(1)
        measure(2 * [frame.thumbnail()])

    def process(self, segment: Segment) -> Rows:
        """Find the poses in a segment."""
        return process(segment, self._estimator)


def process(segment: Segment, estimator: PoseEstimator) -> Rows:
    """Measure how much each frame of a segment changes, and find the poses in the selected ones."""
    rows = segment.blank_rows()
    changes, outlines = measure([frame.thumbnail() for frame in segment.context + segment.frames])
    rows["change"], rows["outline"] = changes[-len(rows) :], outlines[-len(rows) :]
    chosen = np.flatnonzero(rows["selected"])

    def read(position: int) -> Pyramid:
        frame, began = segment.frames[chosen[position]], time.perf_counter()
        pyramid = frame.pyramid()
        _ = pyramid.shown  # converts the pixels now, so that this counts as decoding
        rows["decode"][chosen[position]] += time.perf_counter() - began
        return pyramid

    cuts_so_far = possible_cuts(rows).cumsum()
    indices = rows["index"][chosen]
    clip = Clip(
        rows["time"][chosen].tolist(),
        (np.diff(cuts_so_far[chosen], prepend=0) > 0).tolist(),
        read,
        [Place(segment.film, index) for index in indices.tolist()],
        is_still=segment.is_photograph,
    )
    people = _person_rows(estimator.find(clip), indices)
    rows["detect"][chosen] = clip.detecting / max(len(chosen), 1)
    rows["parse"][chosen], rows["refine"][chosen] = clip.parsing, clip.refining
    return Rows(rows, people, segment.resume, segment.damage)


def possible_cuts(rows: Array) -> Array:
    """Whether each frame may begin a new shot."""
    steps = np.concatenate([[0], np.nan_to_num(rows["change"]), [0]])
    least = np.maximum(_MIN_CHANGE, _CUT_RATIO * np.minimum(steps[:-2], steps[2:]))
    resized = np.append(False, np.diff([rows["width"], rows["height"]]).any(0))
    return (steps[1:-1] > least) | resized


def _person_rows(found: Found, indices: Array) -> Array:
    rows = np.zeros(len(found.poses), person_row(found.poses.skeleton))
    rows["frame"] = indices[found.positions]
    rows["evidence"], rows["appearance"] = found.evidence, found.appearance
    for name, column in found.poses.columns().items():
        rows[name] = column
    return rows
