"""Tracked poses from frames that the caller supplies."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from numbers import Real
from typing import Any

from flicker.errors import UsageError
from flicker.estimation.estimator import PoseEstimator, checked_image
from flicker.pipeline.segments import cut_into_segments
from flicker.pipeline.worker import process
from flicker.poses import Array, Poses
from flicker.results.layout import poses_in
from flicker.tracking.film import track_film
from flicker.tracking.rows import Stretch
from flicker.video.selection import Selection
from flicker.video.source import Arrays

_OPTIONS = {"model", "refine", "detector", "detector_options", "alpha", "cascade"}


def stream(
    frames: Iterable[Array], fps: float = 25, *, smooth: bool = True, **options: Any
) -> Iterator[tuple[int, Poses]]:
    """Find, track and smooth the poses in any sequence of frames, as `run` does for a file.

    The work is done in this process. Shots, tracks and sides depend on later frames, so a frame's
    poses are yielded with a delay of at most 8 seconds of frames plus 50 frames.

    Args:
        frames: RGB pictures, height x width x 3, uint8. Each is copied, so one array may be reused.
        fps: The frames a second.
        smooth: Whether to smooth the joints over time.
        options: Keyword arguments for `PoseEstimator`.

    Returns:
        An iterator over each frame's index and its `Poses`.

    Example:
        >>> from skimage.data import astronaut
        >>> frames = [astronaut()] * 3
        >>> [(index, poses.track.tolist()) for index, poses in flicker.stream(frames, fps=25)]
        [(0, [0]), (1, [0]), (2, [0])]
    """
    if not (isinstance(fps, Real) and 0 < float(fps) < math.inf):
        raise UsageError(f"fps must be a number over 0, not {fps!r}")
    if not isinstance(frames, Iterable) or isinstance(frames, str | bytes):
        raise UsageError("flicker.stream takes RGB arrays; use flicker.run for a file")
    if unknown := options.keys() - _OPTIONS:
        raise UsageError(f"flicker.stream has no option {min(unknown)!r}")
    source = Arrays(map(checked_image, frames), float(fps))
    return _tracked(source, PoseEstimator(**options), smooth)


def _tracked(source: Arrays, estimator: PoseEstimator, smooth: bool) -> Iterator[tuple[int, Poses]]:
    segments = cut_into_segments(source, source.frames(), Selection())
    rows = (process(segment, estimator) for segment in segments)
    stretches = (Stretch(each.frames, each.people) for each in rows)
    for stretch, joints in track_film(stretches, estimator.skeleton, smooth=smooth):
        stretch.people["joints"] = joints
        for row, index in enumerate(stretch.frames["index"].tolist()):
            people = stretch.people_in(slice(row, row + 1))
            yield index, poses_in(stretch.people, people, estimator.skeleton)
