"""The requests of the page on which people are named."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from flicker.annotation.naming import corrections
from flicker.annotation.naming.films import Film, TrackId, strip
from flicker.annotation.naming.session import NamingSession
from flicker.annotation.serving.server import PageServer
from flicker.cast.summary import Person
from flicker.errors import UsageError
from flicker.rendering.overlay import film_of
from flicker.results.library import film_labels
from flicker.video.selection import format_time

#: How many frames of a track are offered as places to split it.
_SPLIT_FRAMES = 12
_KEPT_PICTURES = 4000


def review_people(
    paths: Sequence[Path],
    regroup: Callable[[], list[Person]],
    *,
    video: Path | None,
    port: int,
    browser: bool,
) -> None:
    """Serve the page until Ctrl-C.

    Args:
        regroup: Groups the tracks of the results at `paths`, with their edits as they now are.
        video: The film, or a folder with the films, if they have moved since the run.
    """
    with NamingServer(NamingSession(paths, regroup), video, port) as server:
        server.serve_until_stopped(browser=browser)


class NamingServer(PageServer):
    """Serves one session. Raises at once if a film, which the thumbnails need, is missing."""

    def __init__(self, session: NamingSession, video: Path | None = None, port: int = 0) -> None:
        self.session = session
        self._sources = {film: film_of(film.results, video) for film in session.films}
        self._picture = lru_cache(_KEPT_PICTURES)(self._draw)
        super().__init__(__package__, port)

    def get(self, route: str) -> bytes | dict[str, Any]:
        if route == "setup":
            sources = {film.path: film.results.attrs["source"] for film in self.session.films}
            return {"command": "flicker people", "films": list(film_labels(sources).values())}
        kind, text, first, last = route.split("/")
        place, track = TrackId.parse(text)
        film, frames = dict(enumerate(self.session.films))[place], (int(first), int(last))
        if kind == "times":
            stills = film.stills_between(track, *frames, _SPLIT_FRAMES)
            has_more = len(film.stills_between(track, *frames, len(stills) + 1)) > len(stills)
            return {
                "stills": [[still.frame, still.time, format_time(still.time)] for still in stills],
                "complete": not has_more,
            }
        return self._picture(kind, film, track, frames)

    def _draw(self, kind: str, film: Film, track: int, frames: tuple[int, int]) -> bytes:
        if kind == "track":
            return strip(self._sources[film], film.stills[track])
        if kind == "frames":
            return strip(self._sources[film], film.stills_between(track, *frames, _SPLIT_FRAMES))
        raise KeyError(kind)

    def post(self, route: str, asked: dict[str, Any]) -> dict[str, Any]:
        with self.lock:
            if route == "view":  # apart from the changes, since grouping a shelf takes seconds
                return self.session.view()
            self.session.require(asked["revision"])
            _act(self.session, route, asked)
            return {"revision": self.session.revision()}


def _act(session: NamingSession, route: str, asked: dict[str, Any]) -> None:
    label, edits, tracks = str(asked.get("label")), session.edits(), _ids(asked.get("tracks", []))
    if not edits.keys() >= set(tracks):
        raise UsageError("there is no such track")
    match route:
        case "name":
            session.change(label, corrections.named(edits, tracks, asked["name"]))
        case "merge":
            session.change(label, corrections.merged(edits, tracks))
        case "move-out":
            changes: dict[Any, Any] = {}
            for person in asked["people"]:
                changes |= corrections.moved_out(
                    edits | changes, _ids(person["tracks"]), _ids(person["rest"])
                )
            session.change(label, changes)
        case "drop" | "restore":
            session.change(label, corrections.dropped(edits, tracks, is_dropped=route == "drop"))
        case "split":
            (track,) = tracks
            session.split(label, track, asked["seconds"])
        case "undo":
            session.undo()
        case "redo":
            session.redo()
        case _:
            raise UsageError("there is no such page")


def _ids(texts: list[str]) -> list[TrackId]:
    return [TrackId.parse(text) for text in texts]
