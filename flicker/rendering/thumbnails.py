"""Small pictures of a person or of a whole frame, with the poses drawn on them."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

from flicker.poses import Array, Poses, box_centre
from flicker.rendering.excerpts import view
from flicker.rendering.overlay import as_processed
from flicker.results import Results
from flicker.results.layout import poses_in
from flicker.results.matching import rows_by_track
from flicker.skeleton import FACE
from flicker.video.seeking import frames_at

#: A track is shown at its start, middle and end, since it may pass from one person to another.
FRAMES_A_TRACK = 3


class Still(NamedTuple):
    """A processed frame's index, time and size, and the poses to draw on it."""

    frame: int
    time: float
    size: tuple[int, int]
    poses: Poses


def still_of(results: Results, index: int, poses: Poses) -> Still:
    """The still of a processed frame."""
    frames = results.frames
    row = frames["index"].searchsorted(index)
    size = int(frames["width"][row]), int(frames["height"][row])
    return Still(index, float(frames["time"][row]), size, poses)


def rows_along(tracks: Array, count: int = FRAMES_A_TRACK) -> dict[int, Array]:
    """For each track, `count` of its rows, evenly spread from the first to the last."""
    return {
        track: rows[np.linspace(0, len(rows) - 1, count).round().astype(int)]
        for track, rows in rows_by_track(tracks).items()
    }


def stills_in(results: Results, people: Mapping[str, Array], rows: Array) -> list[Still]:
    """A still of each of these rows of `people`."""
    return [
        still_of(results, int(people["frame"][row[0]]), poses_in(people, row, results.skeleton))
        for row in rows[:, None]
    ]


def draw_stills(
    film: Path, stills: Sequence[Still], size: tuple[int, int], *, whole: bool = False
) -> Iterator[tuple[int, Image.Image]]:
    """Yield each still's position in the list and its thumbnail, in the film's order.

    Args:
        whole: Whether to show the whole frame, and not a square around the still's one person.
    """
    positions: dict[int, list[int]] = {}
    for position, still in enumerate(stills):
        positions.setdefault(still.frame, []).append(position)
    firsts = {index: stills[own[0]] for index, own in positions.items()}
    for frame in frames_at(film, firsts, [still.time for still in firsts.values()]):
        picture = as_processed(frame, firsts[frame.index].size)
        for position in positions[frame.index]:
            poses = stills[position].poses
            box = _around_frame(picture.size, size) if whole else _around_pose(poses, picture.size)
            confidence = poses.confidence.copy()
            confidence[:, FACE] = 0  # its dots would hide who this is
            yield position, view(picture, replace(poses, confidence=confidence), box, size)


def side_by_side(thumbnails: Sequence[Image.Image]) -> Image.Image:
    """Thumbnails of one size, in a row."""
    return Image.fromarray(np.hstack([np.asarray(thumbnail) for thumbnail in thumbnails]))


def _around_frame(frame_size: tuple[int, int], size: tuple[int, int]) -> Array:
    """The smallest box that holds the frame and has the aspect ratio of `size`."""
    margin = (np.divide(frame_size, size).max() * np.array(size) - frame_size) / 2
    return np.concatenate([-margin, frame_size + margin])


def _around_pose(pose: Poses, frame_size: tuple[int, int]) -> Array:
    """A square box around one person with a margin, kept inside the frame where it fits."""
    size = np.array(frame_size)
    box = np.clip(np.nan_to_num(pose.box[0]), 0, np.tile(size, 2))
    extent = (box[2:] - box[:2]).max()
    side = max(min(1.25 * extent, size.min()), extent, 16)
    corner = np.clip(box_centre(box) - side / 2, 0, size - side)
    corner = np.where(side > size, (size - side) / 2, corner)
    return np.concatenate([corner, corner + side])
