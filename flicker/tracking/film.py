"""Finds a film's shots and tracks, corrects left and right, and smooths the joints.

Only a few blocks of frames are in memory at a time, so this serves stored films and live streams.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from flicker.poses import Array, box_centre, box_height, upward
from flicker.skeleton import Skeleton
from flicker.tracking.confirmation import Confirmation
from flicker.tracking.rows import Stretch, blocks
from flicker.tracking.shots import FADE, find_transitions, shows_anything
from flicker.tracking.sides import exchange_sides, find_swapped_sides
from flicker.tracking.smoothing import smooth_tracks
from flicker.tracking.tracker import Tracker, observations

_CONFIRMATION = Confirmation()


def track_film(
    stretches: Iterable[Stretch], skeleton: Skeleton, *, smooth: bool
) -> Iterator[tuple[Stretch, Array]]:
    """Run `find_shots` and then `track_people`."""
    return track_people(find_shots(stretches, skeleton), skeleton, smooth=smooth)


def track_people(
    stretches: Iterable[Stretch], skeleton: Skeleton, *, smooth: bool
) -> Iterator[tuple[Stretch, Array]]:
    """Link the people in the output of `find_shots` into tracks, and drop unconfirmed tracks.

    Yields:
        A block of processed frames with their people, whose tracks are numbered in order of
        appearance; and those people's joints, smoothed if `smooth` is set.
    """
    confirmed, numbers = set[int](), dict[int, int]()
    for held, ready in blocks(_assign_tracks(stretches), skeleton):
        rows = held.people_in(ready)
        frame_rows = held.frames["index"].searchsorted(held.people["frame"])
        doubtful = set(held.people["track"][rows].tolist()) - confirmed
        confirmed |= _CONFIRMATION.confirmed(held, frame_rows, doubtful)
        people, joints = _correct_and_smooth(held, frame_rows, rows, skeleton, smooth)
        kept = np.flatnonzero([track in confirmed for track in people["track"].tolist()])
        tracks = [
            numbers.setdefault(track, len(numbers)) for track in people["track"][kept].tolist()
        ]
        people["track"][kept] = tracks
        kept = kept[np.lexsort([people["track"][kept], people["frame"][kept]])]
        yield Stretch(held.frames[ready], people[kept]), joints[kept]


def find_shots(stretches: Iterable[Stretch], skeleton: Skeleton) -> Iterator[Stretch]:
    """Fill in each frame's shot and transition, and drop verified people in dissolves and wipes."""
    shot, kind, begun = 0, 0, False
    for held, ready in blocks(stretches, skeleton):
        kinds, mixed = (values[ready] for values in find_transitions(held.frames))
        frames, people = held.part(ready)
        if not begun:  # a fade at the very start of a film begins no new shot
            shown = shows_anything(frames)
            kinds[(kinds == FADE) & (shown.cumsum() <= 1)], begun = 0, bool(shown.any())
        starts = np.cumsum(kinds > 0)
        frames["shot"], frames["transition"] = (
            shot + starts,
            np.append(kind, kinds[kinds > 0])[starts],
        )
        shot, kind = frames["shot"][-1], frames["transition"][-1]
        blended = np.isin(people["frame"], frames["index"][mixed]) & np.isfinite(people["evidence"])
        yield Stretch(frames, people[~blended])


def _assign_tracks(stretches: Iterable[Stretch]) -> Iterator[Stretch]:
    """Keep only the processed frames, and give each of their people a provisional track.

    The time spent decoding skipped frames is added to the next processed frame.
    """
    tracker, current, carried, size = Tracker(), 0, 0.0, None
    for frames, people in stretches:
        spent = carried + frames["decode"].cumsum(dtype=np.float64)
        processed = frames["selected"] & ~frames["failed"]
        frames, carried = frames[processed], spent[-1] - spent[processed].max(initial=0)
        if not len(frames):
            continue
        frames["decode"] = np.diff(spent[processed], prepend=0)
        frame_rows = frames["index"].searchsorted(people["frame"])
        size = size or (frames["width"][0], frames["height"][0])
        scales, heights = size / _sizes(frames)[frame_rows], box_height(people["torso"])
        # An unverified box's angle may be a guess that flips between frames, so it is ignored.
        up = upward(np.where(np.isfinite(people["evidence"]), people["angle"], 0))
        necks = box_centre(people["torso"]) + up * heights[:, None] / 2
        seen = observations(
            frames["time"][frame_rows], necks * scales, heights * scales[:, 1], people["appearance"]
        )
        bounds = itertools.pairwise(frame_rows.searchsorted(np.arange(len(frames) + 1)).tolist())
        tracks: list[int] = []
        for (first, end), shot, time in zip(
            bounds, frames["shot"].tolist(), frames["time"].tolist(), strict=True
        ):
            if shot != current:
                tracker.forget()
                current = shot
            tracks += tracker.follow(seen[first:end], time)
        people["track"] = tracks
        yield Stretch(frames, people)


def _sizes(frames: Array) -> Array:
    return np.column_stack([frames["width"], frames["height"]])


def _correct_and_smooth(
    held: Stretch, frame_rows: Array, rows: slice, skeleton: Skeleton, smooth: bool
) -> tuple[Array, Array]:
    """The people in `rows` with left and right corrected, and their smoothed joints.

    The corrections are also written into `held`, where the next block sees them as context.
    """
    order = held.people["track"].argsort(kind="stable")
    people, wanted = held.people[order], (order >= rows.start) & (order < rows.stop)
    sizes = _sizes(held.frames)  # they can change within a track
    scales = (sizes[0] / sizes[frame_rows[order]])[:, None]

    def columns() -> tuple[Array, Array, Array, Array, Array]:
        return (
            people["track"].astype(np.int64),
            held.frames["time"][frame_rows[order]],
            (people["joints"] + 0.5) * scales,
            people["confidence"].astype(np.float64),
            box_height(people["torso"]) * scales[:, 0, 1],
        )

    swapped = find_swapped_sides(*columns(), order < rows.start, np.array(skeleton.turned))
    exchange_sides(people, swapped, skeleton)
    held.people[order[wanted]] = people[wanted]
    joints = smooth_tracks(*columns(), wanted) / scales - 0.5 if smooth else people["joints"]
    back = order.argsort()[rows]
    return people[back], joints[back].astype(np.float32)
