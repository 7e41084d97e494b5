"""Opening any input as a film: a video, a picture file, or a folder of numbered pictures."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self, TypeAlias

import av
import numpy as np

from flicker.errors import FlickerError
from flicker.files import require_file
from flicker.pictures import PICTURE_SUFFIXES, count_frames, read_frames, read_picture
from flicker.poses import Array
from flicker.sequences import list_frames
from flicker.video.container import MAX_PIXELS
from flicker.video.display import Display
from flicker.video.frames import Frame
from flicker.video.reader import ASSUMED_RATE, Bookmark, Film


class Pictures:
    """A photograph, an animation or a stack, with the interface of `Film`."""

    def __init__(self, path: Path) -> None:
        self.path, self.count = path, count_frames(path, MAX_PIXELS)
        self.damage: str | None = None
        self.rate = ASSUMED_RATE if self.count > 1 else 1.0
        self.duration = self.count / self.rate
        self._index = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """There is nothing to close."""

    def frames(self, resume: Bookmark | None = None) -> Iterator[Frame]:
        """Every frame up to the first that is damaged; with `resume`, from that frame on."""
        return itertools.islice(self._all_frames(), resume.frame if resume else 0, None)

    def _all_frames(self) -> Iterator[Frame]:
        elapsed = 0.0
        try:
            for index, (picture, seconds) in enumerate(read_frames(self.path, MAX_PIXELS)):
                yield self._frame(picture, index, elapsed)
                elapsed += seconds or 1 / ASSUMED_RATE
        except FlickerError:
            if not elapsed:
                raise
            self.damage = f"only its first {self._index + 1} frames can be read"

    def _frame(self, picture: Array, index: int, time: float) -> Frame:
        self._index = index
        return Frame.of(av.VideoFrame.from_ndarray(picture, "rgb24"), index, time, Display())

    def marker(self) -> Callable[[], Bookmark]:
        """A function that makes the last frame's bookmark."""
        bookmark = Bookmark(self._index)
        return lambda: bookmark


class Arrays(Pictures):
    """An iterable of RGB arrays as a film with a steady rate. It can be read only once."""

    def __init__(self, pictures: Iterable[Array], rate: float) -> None:
        self.path, self.rate, self._pictures = Path("stream"), rate, pictures
        self.damage, self.duration, self._index = None, 0.0, 0

    def _all_frames(self) -> Iterator[Frame]:
        for index, picture in enumerate(self._pictures):
            yield self._frame(picture, index, index / self.rate)


class ImageSequence(Pictures):
    """A folder of numbered pictures at a steady rate. An unreadable one is blank, and is damage."""

    def __init__(self, path: Path, rate: float) -> None:
        self.path, self.rate, self._files = path, rate, list_frames(path)
        self.count, self.damage, self._index = len(self._files), None, 0
        self.duration = self.count / rate

    def frames(self, resume: Bookmark | None = None) -> Iterator[Frame]:
        """Every frame; with `resume`, from that frame on."""
        return self.frames_from(resume.frame if resume else 0)

    def frames_from(self, first: int) -> Iterator[Frame]:
        """The frames from this index on. Earlier ones are not read."""
        for index in range(first, self.count):
            file = self._files[index]
            try:
                picture = read_picture(file, MAX_PIXELS)
            except FlickerError:
                picture, self.damage = self._blank, self.damage or f"{file.name} can't be read"
            yield self._frame(picture, index, index / self.rate)

    @cached_property
    def _blank(self) -> Array:
        for file in self._files:
            with suppress(FlickerError):
                return np.zeros_like(read_picture(file, MAX_PIXELS))
        raise FlickerError(f"{self.path}: none of its frames can be read")


Source: TypeAlias = Film | Pictures


def open_source(path: Path, threads: int = 0, fps: float | None = None) -> Source:
    """Open a video, a picture, or a folder of numbered pictures, which runs at `fps`."""
    if path.is_dir():
        return ImageSequence(path, fps or ASSUMED_RATE)
    require_file(path)
    return Pictures(path) if path.suffix.lower() in PICTURE_SUFFIXES else Film(path, threads)
