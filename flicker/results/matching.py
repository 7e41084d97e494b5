"""Matching the tracks of two runs of one film, by time and place."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flicker.poses import Array, overlap

#: Two torso boxes in one frame may be the same person's from this intersection over union.
_MIN_OVERLAP = 0.35


def owners_of(frames: Array, torsos: Array, paths: Sequence[Array]) -> Array:
    """For each pose of a new run, the index of the earlier track in its place, or -1.

    A pose and a track match only if each is the other's best in that frame.

    Args:
        frames, torsos: The new poses' frame indices, which rise, and their boxes.
        paths: For each earlier track, rows of a frame's index and the box there. Between those
            frames the box is interpolated, so the runs need not have processed the same frames.
    """
    owners, best = np.full(len(frames), -1), np.full(len(frames), _MIN_OVERLAP)
    favoured = np.zeros(len(frames), bool)
    for number, path in enumerate(paths):
        rows = np.arange(*frames.searchsorted([path[0, 0], path[-1, 0] + 1]))
        if not len(rows):
            continue
        boxes = np.stack([np.interp(frames[rows], path[:, 0], side) for side in path.T[1:]], 1)
        overlaps = np.nan_to_num(overlap(boxes, torsos[rows]))
        _, firsts, inverse = np.unique(frames[rows], return_index=True, return_inverse=True)
        is_favourite = overlaps == np.maximum.reduceat(overlaps, firsts)[inverse]
        better = overlaps > best[rows]
        won = rows[better]
        owners[won], best[won], favoured[won] = number, overlaps[better], is_favourite[better]
    return np.where(favoured, owners, -1)


def rows_by_track(tracks: Array) -> dict[int, Array]:
    """Each track's rows, in their order."""
    order = tracks.argsort(kind="stable")
    numbers, firsts = np.unique(tracks[order], return_index=True)
    return dict(zip(numbers.tolist(), np.split(order, firsts[1:]), strict=False))
