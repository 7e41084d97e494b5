"""Recognising a film that the dataset has already, under any name and in any container."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from itertools import islice
from pathlib import Path

from flicker.annotation.building.candidates import pictures
from flicker.annotation.workspace import FilmRecord, Workspace
from flicker.errors import FlickerError
from flicker.results.provenance import film_digest
from flicker.video.source import open_source

_MAX_NAME_LENGTH = 60
#: A content digest covers this many frames, and every `_LINE_STEP`th line of each.
_FRAMES, _LINE_STEP = 1500, 8
_IMAGES_COMPARED = 5


def content_digest(film: Path, frames: int | None = _FRAMES) -> str:
    """A digest of a film's first decoded frames, which is the same in any container."""
    digest = hashlib.sha256()
    with open_source(film) as source:
        for frame in islice(source.frames(), frames):
            digest.update(frame.planes[0][::_LINE_STEP, : frame.stored_size[0]].tobytes())
            digest.update(str(frame.size).encode())
    return digest.hexdigest()[:32]


def identify(workspace: Workspace, film: Path, digest: str) -> str:
    """The film's name in the dataset. A new film gets a name and a record."""
    films = workspace.films
    name = next((name for name, known in films.items() if known.digest == digest), None)
    content = (name and films[name].content) or content_digest(film)
    name = name or next((n for n in films if _has_same_frames(workspace, n, film, content)), None)
    if name is None:
        name = _free_name(film, films)
        films[name] = FilmRecord(str(film.absolute()), digest)
    films[name].content = content
    return name


def _has_same_frames(workspace: Workspace, name: str, film: Path, content: str) -> bool:
    """Whether a film has exactly the frames of the known film with this name.

    Films that start alike, as episodes do, are compared to their ends. If the known film's file is
    gone, the dataset's last images of it are compared instead.
    """
    known = workspace.films[name]
    if known.content not in (None, content):
        return False
    with suppress(FlickerError):
        if film_digest(source := Path(known.source)) == known.digest:
            known.content = known.content or content_digest(source)  # version 1 has none
            return known.content == content and (
                content_digest(film, None) == content_digest(source, None)
            )
    people = {person.frame: person for person in workspace.people.values() if person.film == name}
    with suppress(FlickerError):
        frames = pictures(film, [people[index] for index in sorted(people)[-_IMAGES_COMPARED:]])
        return bool(people) and all(workspace.shows(people[i], picture) for i, picture in frames)
    return False


def _free_name(film: Path, taken: Collection[str]) -> str:
    """An unused name that is safe in a file name, a URL and a spreadsheet."""
    plain = unicodedata.normalize("NFKD", film.stem).encode("ascii", "ignore").decode()
    stem = re.sub(r"[^a-z0-9]+", "-", plain.lower())[:_MAX_NAME_LENGTH].strip("-") or "film"
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)
