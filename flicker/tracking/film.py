"""From a film's rows to its shots, its tracks and their smooth joints.

It holds a few blocks of frames at a time, so it serves a stored film and a live one alike.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from flicker.poses import Array, box_centre, box_height, upward
from flicker.skeleton import Skeleton
from flicker.tracking.rows import Stretch, blocks
from flicker.tracking.shots import FADE, find_transitions, shows_anything
from flicker.tracking.sides import exchange_sides, misread
from flicker.tracking.smoothing import smooth_tracks
from flicker.tracking.tracker import Tracker, observations

#: A track is real if it has this much evidence in as many frames as make up these seconds, or
#: strong evidence in two. A frame with no other so near stands alone, and needs only be sure.
_EVIDENCE, _SECONDS, _STRONG = 0.1, 0.25, 4.0


def track_film(
    stretches: Iterable[Stretch], skeleton: Skeleton, *, smooth: bool
) -> Iterator[tuple[Stretch, Array]]:
    """`find_shots`, then `track_people`."""
    return track_people(find_shots(stretches, skeleton), skeleton, smooth=smooth)


def track_people(
    stretches: Iterable[Stretch], skeleton: Skeleton, *, smooth: bool
) -> Iterator[tuple[Stretch, Array]]:
    """The processed frames with their shots, their real people with tracks, and those's joints."""
    real, numbers = set[int](), dict[int, int]()
    for held, ready in blocks(_tracked(stretches), skeleton):
        rows = held.people_in(ready)
        places = held.frames["index"].searchsorted(held.people["frame"])
        real |= _real_tracks(held, places, real)
        people, joints = _steadied(held, places, rows, skeleton, smooth)
        kept = np.flatnonzero([track in real for track in people["track"].tolist()])
        tracks = [
            numbers.setdefault(track, len(numbers)) for track in people["track"][kept].tolist()
        ]
        people["track"][kept] = tracks
        kept = kept[np.lexsort([people["track"][kept], people["frame"][kept]])]
        yield Stretch(held.frames[ready], people[kept]), joints[kept]


def find_shots(stretches: Iterable[Stretch], skeleton: Skeleton) -> Iterator[Stretch]:
    """The stretches with shots, and without the people that a dissolve makes doubtful."""
    shot, kind, begun = 0, 0, False
    for held, ready in blocks(stretches, skeleton):
        kinds, mixed = (values[ready] for values in find_transitions(held.frames))
        frames, people = held.part(ready)
        if not begun:  # a film that opens with a fade has had no shot before it
            shown = shows_anything(frames)
            kinds[(kinds == FADE) & (shown.cumsum() <= 1)], begun = 0, bool(shown.any())
        starts = np.cumsum(kinds > 0)
        frames["shot"], frames["transition"] = (
            shot + starts,
            np.append(kind, kinds[kinds > 0])[starts],
        )
        shot, kind = frames["shot"][-1], frames["transition"][-1]
        doubtful = np.isin(people["frame"], frames["index"][mixed]) & np.isfinite(
            people["evidence"]
        )
        yield Stretch(frames, people[~doubtful])


def _tracked(stretches: Iterable[Stretch]) -> Iterator[Stretch]:
    """The processed frames. Each is charged with the decoding of those passed over before it."""
    tracker, current, unpaid, size = Tracker(), 0, 0.0, None
    for frames, people in stretches:
        spent = unpaid + frames["decode"].cumsum(dtype=np.float64)
        processed = frames["selected"] & ~frames["failed"]
        frames, unpaid = frames[processed], spent[-1] - spent[processed].max(initial=0)
        if not len(frames):
            continue
        frames["decode"] = np.diff(spent[processed], prepend=0)
        places = frames["index"].searchsorted(people["frame"])
        size = size or (frames["width"][0], frames["height"][0])
        scales, heights = size / _sizes(frames)[places], box_height(people["torso"])
        # An unverified box is steady, but its direction may be a guess that flips.
        up = upward(np.where(np.isfinite(people["evidence"]), people["angle"], 0))
        necks = box_centre(people["torso"]) + up * heights[:, None] / 2
        seen = observations(
            frames["time"][places], necks * scales, heights * scales[:, 1], people["appearance"]
        )
        bounds = itertools.pairwise(places.searchsorted(np.arange(len(frames) + 1)).tolist())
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


def _real_tracks(held: Stretch, places: Array, known: set[int]) -> set[int]:
    """The tracks, other than those known, that are sure somewhere in the stretch."""
    times, shots, real = held.frames["time"], held.frames["shot"], set()
    for track in set(held.people["track"].tolist()) - known:
        own = held.people["track"] == track
        evidence, best = np.sort(held.people["evidence"][own])[::-1], places[own][0]
        near = np.count_nonzero((abs(times - times[best]) <= _SECONDS) & (shots == shots[best]))
        needed = max((near + 1) // 2, 2)
        if near == 1:
            sure = evidence[0] >= 0
        else:
            sure = (evidence >= _EVIDENCE).sum() >= needed or (evidence >= _STRONG).sum() >= 2
        if sure:
            real.add(track)
    return real


def _steadied(
    held: Stretch, places: Array, rows: slice, skeleton: Skeleton, smooth: bool
) -> tuple[Array, Array]:
    """These people with their sides put right, in `held` too; and their smooth joints."""
    order = held.people["track"].argsort(kind="stable")
    people, wanted = held.people[order], (order >= rows.start) & (order < rows.stop)
    sizes = _sizes(held.frames)
    scales = (sizes[0] / sizes[places[order]])[:, None]  # a frame's size can change within a track

    def columns() -> tuple[Array, Array, Array, Array, Array]:
        return (
            people["track"].astype(np.int64),
            held.frames["time"][places[order]],
            (people["joints"] + 0.5) * scales,
            people["confidence"].astype(np.float64),
            box_height(people["torso"]) * scales[:, 0, 1],
        )

    swapped = misread(*columns(), order < rows.start, np.array(skeleton.turned))
    exchange_sides(people, np.flatnonzero(swapped), skeleton)
    held.people[order[wanted]] = people[wanted]
    joints = smooth_tracks(*columns(), wanted) / scales - 0.5 if smooth else people["joints"]
    back = order.argsort()[rows]
    return people[back], joints[back].astype(np.float32)
