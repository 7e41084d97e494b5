"""Excerpts, which are the parts of tracks that sheets, pages and reels show, and their pictures."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import numpy as np
from PIL import Image
from tqdm import tqdm

from flicker.analysis.search import Moment
from flicker.errors import printable
from flicker.files import protect_inputs
from flicker.poses import MIN_CONFIDENCE, Array, Poses
from flicker.rendering.drawing import draw_poses
from flicker.rendering.overlay import as_processed, film_of
from flicker.results import Results
from flicker.results.shots import Shot
from flicker.results.tracks import Track
from flicker.video.frames import Frame
from flicker.video.selection import format_time

Item = TypeVar("Item")


@dataclass(frozen=True)
class Excerpt:
    """A part of a track, the frame that shows it best, and two lines of caption.

    Attributes:
        track: None for a shot, which is shown whole, with all its people.
        frames: The frames of its thumbnail, side by side, if not just `frame`.
    """

    results: str
    film: str
    track: int | None
    frame: int
    start: float
    end: float
    heading: str
    details: str
    frames: tuple[int, ...] | None = None

    @property
    def shown(self) -> tuple[int, ...]:
        """The frames of its thumbnail. A shot that `--every` skipped has none."""
        return (self.frame,) if self.frames is None else self.frames


def moment_excerpt(moment: Moment, rank: int, film: str) -> Excerpt:
    """The excerpt of a search hit, headed by its rank. `film` is what to call its film."""
    heading = f"{rank}. {format_time(moment.time)}  {film}"
    return _excerpt(moment, film, heading, f"{_who(moment)}, score {moment.score:.2f}")


def track_excerpt(track: Track, film: str, frames: Array) -> Excerpt:
    """The excerpt of a track, headed by its number. `film` is what to call its film."""
    details = f"{format_time(track.start)} to {format_time(track.end)}  {film}"
    return replace(_excerpt(track, film, _who(track), details), frames=tuple(frames.tolist()))


def shot_excerpt(shot: Shot, film: str, frames: Array) -> Excerpt:
    """The excerpt of a shot, which shows the middle one of its processed `frames`."""
    middle, film = frames[len(frames) // 2 :][:1].tolist(), printable(film)
    heading = f"shot {shot.shot}" + (f", {shot.scale}" if shot.scale else "")
    details = f"{format_time(shot.start)}  {shot.transition}  {film}"
    where = shot.results, film, None, middle[0] if middle else -1, shot.start, shot.end
    return Excerpt(*where, heading, details, tuple(middle))


def _who(row: Moment | Track) -> str:
    return f"track {row.track}" + (f" ({row.name})" if row.name else "")


def _excerpt(row: Moment | Track, film: str, heading: str, details: str) -> Excerpt:
    film, heading, details = map(printable, (film, heading, details))
    return Excerpt(row.results, film, row.track, row.frame, row.start, row.end, heading, details)


class FilmFinder:
    """Finds the film of each results file, and verifies it only once.

    Args:
        moved: The film, or a folder with the films, if they have moved since the run.
        output: The file being written, which must not be one of the films.
        progress: Whether `counted` shows a progress bar.
    """

    def __init__(self, moved: Path | None, output: Path | None, *, progress: bool) -> None:
        self._moved, self._output, self._progress = moved, output, progress
        self._films: dict[Path, Path] = {}

    def film_of(self, results: Results) -> Path:
        """The film that results were made from."""
        if results.path not in self._films:
            film = film_of(results, self._moved)
            if self._output:
                protect_inputs(self._output, film)
            self._films[results.path] = film
        return self._films[results.path]

    def counted(self, items: Iterable[Item], total: int) -> Iterator[Item]:
        """Iterate over the items with a progress bar."""
        return iter(tqdm(items, total=total, leave=False, disable=None if self._progress else True))


def pose_of(results: Results, track: int | None, index: int) -> Poses:
    """A track's pose in a processed frame; empty if it is not seen there. None is everyone."""
    poses = results.at(index)
    return poses if track is None else poses.select(poses.track == track)


def picture_of(results: Results, frame: Frame) -> Image.Image:
    """A frame's picture, at the size in which its poses were found."""
    frames = results.frames
    row = frames["index"].searchsorted(frame.index, "right") - 1
    return as_processed(frame, (frames["width"][row], frames["height"][row]))


def view(picture: Image.Image, pose: Poses, box: Array, size: tuple[int, int]) -> Image.Image:
    """Crop a picture to a box, resize that to `size`, and draw the pose on it.

    The box should have the aspect ratio of `size`. Any part of it outside the picture is black.
    """
    left, top, right, bottom = np.round(box).astype(int).tolist()
    part = picture.crop((left, top, right, bottom))
    scale = np.divide(size, part.size)
    joints = (pose.joints + 0.5 - (left, top)) * scale - 0.5
    pose = replace(pose, joints=joints, torso=pose.torso * scale[1])
    return draw_poses(
        np.asarray(part.resize(size, reducing_gap=2)), pose, pose.track, MIN_CONFIDENCE
    )
