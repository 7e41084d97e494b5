"""A picture file as a film, of one frame or of several, and opening either kind of file."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Self, TypeAlias

import av

from flicker.errors import FlickerError
from flicker.files import require_file
from flicker.pictures import PICTURE_SUFFIXES, count_frames, read_frames
from flicker.poses import Array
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
                self._index, wrapped = index, av.VideoFrame.from_ndarray(picture, "rgb24")
                yield Frame.of(wrapped, index, elapsed, Display())
                elapsed += seconds or 1 / ASSUMED_RATE
        except FlickerError:
            if not elapsed:
                raise
            self.damage = f"only its first {self._index + 1} frames can be read"

    def marker(self) -> Callable[[], Bookmark]:
        """Makes the bookmark of the last frame."""
        bookmark = Bookmark(self._index, 0, 1, None, 0, (None, None, 0.0))
        return lambda: bookmark


class Arrays(Pictures):
    """RGB pictures from anywhere, at a steady rate, to be read once."""

    def __init__(self, pictures: Iterable[Array], rate: float) -> None:
        self.path, self.rate, self._pictures = Path("stream"), rate, pictures
        self.damage, self.duration, self._index = None, 0.0, 0

    def _all_frames(self) -> Iterator[Frame]:
        for index, picture in enumerate(self._pictures):
            wrapped = av.VideoFrame.from_ndarray(picture, "rgb24")
            yield Frame.of(wrapped, index, index / self.rate, Display())


Source: TypeAlias = Film | Pictures


def open_source(path: Path, threads: int = 0) -> Source:
    """Open a film or a picture."""
    require_file(path)
    return Pictures(path) if path.suffix.lower() in PICTURE_SUFFIXES else Film(path, threads)
