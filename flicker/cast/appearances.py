"""What a results file says about its tracks: when they are seen, with whom, and where best."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flicker.cast.views import best_views, view_quality
from flicker.poses import Array, Poses, box_height
from flicker.results import Results
from flicker.results.layout import poses_in
from flicker.results.motion import Timeline, starts_of
from flicker.results.shots import SCALES, frame_ends


@dataclass(frozen=True, eq=False)
class Appearance:
    """One track.

    Attributes:
        spans: N x 2, the start and the end of each stretch in which it is seen, in seconds.
        scale_seconds: How long it is seen at each of `SCALES`.
        views, view_times: The indices and the times of the frames that show it best, best first.
        poses: Its pose in each of those.
        key: A digest of the views, under which their descriptors are stored.
    """

    track: int
    shot: int
    spans: Array
    scale_seconds: Array
    views: tuple[int, ...]
    view_times: tuple[float, ...]
    poses: Poses
    key: str


@dataclass(frozen=True, eq=False)
class FilmTracks:
    """The tracks of one results file in order of appearance, without the dropped ones.

    Attributes:
        start, end: The processed part of the film, in seconds.
        together: N x 2, the pairs of positions in `tracks` that share a frame.
    """

    path: Path
    film: str
    start: float
    end: float
    tracks: list[Appearance]
    together: Array


def list_appearances(results: Results) -> FilmTracks:
    """Read a results file's tracks."""
    frames, people = results.frames, results.read("people")
    ends = frame_ends(frames, results.read("shots"))
    timeline = Timeline(frames, people, ends)
    quality, seconds = view_quality(people, timeline), timeline.end - timeline.time
    sizes = box_height(people["torso"])[timeline.order] / frames["height"][timeline.frame_rows]
    scales = (sizes[:, None] < np.array(list(SCALES.values())[:-1])).sum(1)

    tracks, firsts = [], starts_of(timeline.track)
    for rows in map(slice, firsts, np.append(firsts, len(seconds))[1:]):
        views = rows.start + np.array(best_views(quality[rows], timeline.time[rows]))
        poses = poses_in(people, timeline.order[views], results.skeleton)
        shown = timeline.frame[views], poses.joints, poses.confidence, poses.torso, poses.angle
        tracks.append(
            Appearance(
                track=int(timeline.track[rows.start]),
                shot=int(frames["shot"][timeline.frame_rows[rows.start]]),
                spans=merged_spans(np.column_stack([timeline.time[rows], timeline.end[rows]])),
                scale_seconds=np.bincount(scales[rows], seconds[rows], len(SCALES)),
                views=tuple(timeline.frame[views].tolist()),
                view_times=tuple(timeline.time[views].tolist()),
                poses=poses,
                key=hashlib.sha256(b"".join(each.tobytes() for each in shown)).hexdigest()[:24],
            )
        )
    order = timeline.time[firsts].argsort(kind="stable")  # a split's second part has a late number
    positions = order.argsort()[timeline.track[firsts].searchsorted(people["track"])]
    tracks, together = [tracks[n] for n in order], _sharing_a_frame(people["frame"], positions)
    start, end = (float(frames["time"][0]), float(ends[-1])) if len(ends) else (0.0, 0.0)
    return FilmTracks(results.path, results.film, start, end, tracks, together)


def merged_spans(spans: Array) -> Array:
    """The union of spans (N x 2), as spans in order that neither touch nor overlap."""
    starts, ends = spans[spans[:, 0].argsort(kind="stable")].T
    ends = np.maximum.accumulate(ends)
    gaps = starts[1:] > ends[:-1]
    return np.column_stack([starts[np.append(True, gaps)], ends[np.append(gaps, True)]])


def _sharing_a_frame(frames: Array, tracks: Array) -> Array:
    """The distinct pairs (N x 2) of tracks that are in one frame. The rows are in frame order."""
    pairs, step, count = [np.empty(0, np.int64)], 1, len(tracks) + 1
    while (same := frames[step:] == frames[:-step]).any():
        first, second = tracks[:-step][same], tracks[step:][same]
        pairs.append(np.unique(np.minimum(first, second) * count + np.maximum(first, second)))
        step += 1
    return np.column_stack(np.divmod(np.unique(np.concatenate(pairs)), count))
