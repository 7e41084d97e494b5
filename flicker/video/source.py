"""A still picture as a film of one frame, and opening either kind."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Self, TypeAlias

import av

from flicker.files import require_file
from flicker.pictures import PICTURE_SUFFIXES, read_picture
from flicker.video.container import MAX_PIXELS
from flicker.video.frames import Display, Frame
from flicker.video.reader import Bookmark, Film


class Still:
    """A picture with the interface of `Film`, upright by its EXIF orientation."""

    damage: str | None = None
    rate, duration = 1.0, 1.0

    def __init__(self, path: Path) -> None:
        self.path = path
        self._picture = read_picture(path, MAX_PIXELS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """There is nothing to close."""

    def frames(self, resume: Bookmark | None = None) -> Iterator[Frame]:
        """The one frame."""
        yield Frame.of(av.VideoFrame.from_ndarray(self._picture, "rgb24"), 0, 0.0, Display())

    def marker(self) -> Callable[[], Bookmark]:
        """Makes the bookmark of the start."""
        return lambda: Bookmark(0, 0, 1, None, 0, (None, None, 0.0))


Source: TypeAlias = Film | Still


def open_source(path: Path, threads: int = 0) -> Source:
    """Open a film or a picture."""
    require_file(path)
    return Still(path) if path.suffix.lower() in PICTURE_SUFFIXES else Film(path, threads)
