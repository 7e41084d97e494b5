"""Working through many results files. A bad one is reported, and doesn't stop the others."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from flicker.cli.output import complain
from flicker.errors import FlickerError, UsageError
from flicker.results import Results, open_results


class Batch:
    """The results of one command, with the tracks that were asked for.

    Attributes:
        sources: For each readable file that has one of the tracks, the path of its film.
        has_names: Whether any of those has a track with a name.
        status: The exit status so far.
    """

    def __init__(self, paths: Iterable[Path], tracks: list[str] | None) -> None:
        paths = list(paths)
        self.status, self.has_names, self._several = 0, False, len(paths) > 1
        self.sources: dict[Path, str] = {}
        self._tracks: dict[Path, list[int] | None] = {}
        for path in paths:
            with self.attempt():
                self._admit(open_results(path), tracks)
        if tracks and not self.sources and not self.status:
            raise UsageError(f"none of the results has the track {', '.join(tracks)}")

    def _admit(self, results: Results, tracks: list[str] | None) -> None:
        chosen = results.select_tracks(tracks, missing_ok=self._several) if tracks else None
        if chosen != []:
            self.has_names |= bool(results.track_names)
            self.sources[results.path], self._tracks[results.path] = results.attrs["source"], chosen

    def open(self, path: Path) -> tuple[Results, list[int] | None]:
        """A file of `sources` and its chosen tracks, or None for all."""
        results = open_results(path)
        if results.attrs["damaged"]:
            complain(f"{path}: lacks part of its film ({results.attrs['damage']})")
            self.status = 1
        return results, self._tracks[path]

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Report the failure of the work on one file, and go on."""
        try:
            yield
        except FlickerError as error:
            if not self._several:
                raise
            complain(str(error))
            self.status = 1
