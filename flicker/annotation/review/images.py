"""The pictures that the review page asks for: frames, thumbnails, and neighbouring frames."""

from __future__ import annotations

import threading
from pathlib import Path

import numpy as np
from PIL import Image

from flicker.annotation.workspace import Instance, Workspace
from flicker.errors import FlickerError, reason
from flicker.poses import box_centre
from flicker.rendering.gallery import as_jpeg
from flicker.video.seeking import bookmark_before
from flicker.video.source import open_source

#: How many frames before and after a person's the page can show.
MAX_OFFSET = 5
_THUMBNAIL_PIXELS, _THUMBNAIL_TORSOS = 128, 2.6


def frame_file(workspace: Workspace, person: Instance) -> Path:
    """The file of a person's frame. A symbolic link out of the dataset counts as missing."""
    path = workspace.picture(person).resolve()
    if not (path.is_relative_to(workspace.folder.resolve()) and path.is_file()):
        raise FlickerError(f"{person.image} is missing")
    return path


def thumbnail_box(person: Instance) -> list[int]:
    """The square of the frame that a person's thumbnail shows."""
    half = max(round(_THUMBNAIL_TORSOS * person.height / 2), 1)
    x, y = box_centre(person.torso).round().astype(int).tolist()
    return [x - half, y - half, x + half, y + half]


def thumbnail(workspace: Workspace, person: Instance) -> bytes:
    """A small JPEG of the `thumbnail_box`."""
    box = np.array(thumbnail_box(person))
    try:
        with Image.open(frame_file(workspace, person)) as image:
            needed = np.ceil(np.array(image.size) * _THUMBNAIL_PIXELS / (box[2] - box[0]))
            image.draft("RGB", (int(needed[0]), int(needed[1])))
            crop = image.crop(tuple(box * image.width / person.size[0])).convert("RGB")
    except OSError as error:
        raise FlickerError(f"{person.image}: {reason(error)}") from error
    return as_jpeg(crop.resize((_THUMBNAIL_PIXELS, _THUMBNAIL_PIXELS)))


class NearbyFrames:
    """Reads the frames around a person's frame from the film, and caches the last person's."""

    def __init__(self) -> None:
        self._lock, self._image, self._frames = threading.Lock(), "", dict[int, bytes]()

    def get(self, workspace: Workspace, person: Instance, offset: int) -> bytes:
        """The JPEG of the frame `offset` frames after the person's."""
        with self._lock:
            if self._image != person.image:
                self._frames, self._image = _read_around(workspace, person), person.image
            if offset not in self._frames:
                raise FlickerError("the film has no such frame")
            return self._frames[offset]


def _read_around(workspace: Workspace, person: Instance) -> dict[int, bytes]:
    if not (film := Path(workspace.films[person.film].source)).exists():
        raise FlickerError(f"the film is no longer at {film}")
    pictures = {}
    with open_source(film) as source:
        seconds = person.frame / source.rate if film.is_dir() else person.time
        start = bookmark_before(source, seconds - 2 * MAX_OFFSET / source.rate)
        for frame in source.frames(start):
            if (offset := frame.index - person.frame) > MAX_OFFSET:
                break
            if offset >= -MAX_OFFSET:
                pictures[offset] = frame.picture()
    if 0 not in pictures or not workspace.shows(person, pictures[0]):
        raise FlickerError(f"{film} is no longer the film that this frame is from")
    return {offset: as_jpeg(Image.fromarray(picture)) for offset, picture in pictures.items()}
