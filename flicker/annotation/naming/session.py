"""Saving the page's changes as track edits, and undoing them."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple

from flicker.annotation.naming.cards import cards_of, tile
from flicker.annotation.naming.corrections import Shelved
from flicker.annotation.naming.films import Film, TrackId
from flicker.annotation.serving.server import Conflict
from flicker.cast.summary import Person
from flicker.errors import UsageError
from flicker.results.edits import Edits, TrackEdit
from flicker.results.splits import split_at

_CHANGED = "The tracks were changed elsewhere, so nothing was saved. This is how they are now"


class _Step(NamedTuple):
    """One change: what to call it, and the edits before and after it, by the film's position."""

    label: str
    before: Mapping[int, Edits]
    after: Mapping[int, Edits]


class NamingSession:
    """The results files under review. `regroup` groups their tracks, with the edits as saved."""

    def __init__(self, paths: Sequence[Path], regroup: Callable[[], list[Person]]) -> None:
        self.films, self._regroup = [Film(path) for path in paths], regroup
        self._done, self._undone = list[_Step](), list[_Step]()

    def revision(self) -> str:
        """Read what has changed on disk. Returns a digest that changes whenever a file does."""
        for film in self.films:
            film.refresh()
        return hashlib.sha256(repr([film.stamp for film in self.films]).encode()).hexdigest()

    def require(self, revision: str) -> None:
        """Raise unless the files are as the page last saw them."""
        if revision != self.revision():
            raise Conflict(_CHANGED)

    def view(self) -> dict[str, Any]:
        """Everything that the page shows."""
        revision, cards = self.revision(), cards_of(self._regroup(), self.films)
        dropped = (track for track, edit in self.edits().items() if edit.dropped)
        return {
            "revision": revision,
            "cards": cards,
            "dropped": [tile(self.films, track) for track in dropped],
            "undo": self._done[-1].label if self._done else None,
            "redo": self._undone[-1].label if self._undone else None,
        }

    def edits(self) -> dict[TrackId, TrackEdit]:
        """Every track's edits."""
        return {
            TrackId(place, track): film.edits.of(track)
            for place, film in enumerate(self.films)
            for track in film.stills
        }

    def change(self, label: str, changes: Shelved) -> None:
        """Save new edits of some tracks, as one step."""
        by_film: dict[int, dict[int, TrackEdit]] = {}
        for (place, track), edit in changes.items():
            by_film.setdefault(place, {})[track] = edit
        self._do(label, {n: self.films[n].edits.with_tracks(own) for n, own in by_film.items()})

    def split(self, label: str, track: TrackId, seconds: float) -> None:
        """Make a track a new one from a time on."""
        film = self.films[track.film]
        frames, stored = film.results.read("frames"), film.results.stored_tracks()
        self._do(
            label, {track.film: split_at(film.edits, [(track.track, seconds)], frames, stored)}
        )

    def undo(self) -> None:
        """Take back the last step, if there is one."""
        self._reverse(self._done, self._undone)

    def redo(self) -> None:
        """Repeat the last step that was taken back, if there is one."""
        self._reverse(self._undone, self._done)

    def _do(self, label: str, edits: Mapping[int, Edits]) -> None:
        after = {place: new for place, new in edits.items() if new != self.films[place].edits}
        if not after:
            raise UsageError("That changes nothing")
        step = _Step(label, {place: self.films[place].edits for place in after}, after)
        self._save(step)
        self._done.append(step)
        self._undone.clear()

    def _reverse(self, source: list[_Step], target: list[_Step]) -> None:
        if not source:
            return
        label, before, after = source[-1]
        try:
            self._save(step := _Step(label, after, before))
        except Conflict:
            source.pop()
            raise Conflict(
                f"'{label}' stays, since its film's tracks were changed elsewhere"
            ) from None
        source.pop()
        target.append(step)

    def _save(self, step: _Step) -> None:
        """Write the step's edits to all of its films, or to none."""
        with ExitStack() as on_failure:
            for place, new in step.after.items():
                self._replace(place, step.before[place], new)
                on_failure.callback(self._replace, place, new, step.before[place])
            on_failure.pop_all()

    def _replace(self, place: int, expected: Edits, new: Edits) -> None:
        def change(stored: Edits) -> Edits:
            if stored != expected:
                raise Conflict(_CHANGED)
            return new

        self.films[place].results.change_edits(change)
