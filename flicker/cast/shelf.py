"""`flicker.people`: from results files to people."""

from __future__ import annotations

import itertools
import os
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from tqdm import tqdm

from flicker.cast.appearances import FilmTracks, list_appearances
from flicker.cast.builtin import ClothesDescriber
from flicker.cast.grouping import (
    SCENE_SECONDS,
    Corrections,
    Cue,
    Evidence,
    group_tracks,
    similar_groups,
    track_fits,
)
from flicker.cast.plugins import BUILTIN, choose_describer
from flicker.cast.store import Descriptors, descriptors_path, load_descriptors, save_descriptors
from flicker.cast.summary import Person, list_people
from flicker.errors import FlickerError, UsageError
from flicker.files import StrPath, checked_path
from flicker.poses import Array
from flicker.results import Results, open_results
from flicker.results.edits import edits_path
from flicker.results.library import find_results
from flicker.results.provenance import file_stamp

if TYPE_CHECKING:
    from flicker.cast.describing import Task

#: Films shorter than this, next to each other in one folder, are taken for clips of one scene.
_CLIP_SECONDS = SCENE_SECONDS / 2


@dataclass(eq=False)
class _Entry:
    """One results file as it was last read.

    Attributes:
        stamp: Changes when the file or its edits do.
        corrections: By the tracks' own numbers.
        descriptors: By the describer's name.
    """

    stamp: object
    film: FilmTracks
    film_digest: str
    corrections: Corrections
    descriptors: dict[str, Descriptors]


class Shelf:
    """Results files whose tracks are grouped together. `people` explains the other arguments.

    Args:
        report: Is told of a file that fails, which is then left out. By default that raises.
        warn: Is told if descriptors can't be kept.
    """

    def __init__(
        self,
        paths: Iterable[Path],
        describer: str = BUILTIN,
        describer_options: Mapping[str, Any] | None = None,
        *,
        video: Path | None = None,
        workers: int | None = None,
        progress: bool = False,
        report: Callable[[FlickerError], None] | None = None,
        warn: Callable[[str], None] = warnings.warn,
    ) -> None:
        if not (workers is None or (isinstance(workers, int) and workers >= 0)):
            raise UsageError(f"workers must be a whole number, 0 or more, not {workers!r}")
        chosen = choose_describer(describer, describer_options)
        self._choices = [chosen] if describer == BUILTIN else [chosen, choose_describer()]
        self._describers = {choice.name: choice.load() for choice in self._choices}
        self.paths, self._video = sorted(paths, key=_natural_order), video
        self._workers, self._progress, self._report, self._warn = workers, progress, report, warn
        self._entries: dict[Path, _Entry] = {}

    @property
    def films(self) -> list[FilmTracks]:
        """The tracks of each file, as `describe` last read them."""
        return [self._entries[path].film for path in self.paths]

    def describe(self) -> None:
        """Read the files that have changed, and describe the tracks that have no descriptors."""
        tasks: list[Task] = []
        for path in list(self.paths):
            with self._attempt(path):
                tasks += self._read(path)
        if not tasks:
            return
        from flicker.cast.describing import describe_tasks

        total, hidden = sum(len(task.tracks) for task in tasks), None if self._progress else True
        answers = describe_tasks(tasks, self._choices, self._describers, self._workers)
        with closing(answers), tqdm(total=total, unit="track", leave=False, disable=hidden) as bar:
            for path, own in itertools.groupby(tasks, lambda task: task.results):
                entry, errors = self._entries[path], []
                try:
                    for task, answer in zip(own, answers, strict=False):
                        if isinstance(answer, FlickerError):
                            errors.append(answer)
                        else:
                            for name, descriptors in answer.items():
                                entry.descriptors[name] |= descriptors
                        bar.update(len(task.tracks))
                finally:  # so that an interrupted call loses nothing
                    self._save(entry)
                with self._attempt(path):
                    if errors:
                        raise errors[0]

    def people(self) -> list[Person]:
        """Group the tracks, with the edits as they are now."""
        self.describe()
        evidence, corrections = self.evidence(), self._corrections()
        groups = group_tracks(evidence, corrections)
        fits, similar = track_fits(evidence, groups), similar_groups(evidence, groups)
        return list_people(self.films, groups.roots(), corrections.names, fits, similar)

    def evidence(self) -> Evidence:
        """What `describe` has found, with the tracks numbered through the films."""
        films, (name, describer) = self.films, next(iter(self._describers.items()))
        firsts = np.cumsum([0, *(len(film.tracks) for film in films)])
        together = [film.together + first for film, first in zip(films, firsts, strict=False)]
        clothes = self._cue(BUILTIN, ClothesDescriber().same_in_scene)
        lasting = clothes if name == BUILTIN else self._cue(name, 0)
        return Evidence(
            times=_on_one_clock(films),
            together=np.concatenate([np.empty((0, 2), int), *together]),
            lasting=lasting._replace(same_within=describer.same_within),
            different_beyond=describer.different_beyond,
            clothes=clothes,
        )

    @contextmanager
    def _attempt(self, path: Path) -> Iterator[None]:
        try:
            yield
        except FlickerError as error:
            if self._report is None:
                raise
            self.paths.remove(path)
            self._report(error)

    def _read(self, path: Path) -> list[Task]:
        """Bring a file's entry up to date. Returns the tasks for its tracks that lack vectors."""
        stamp, entry = (file_stamp(path), file_stamp(edits_path(path))), self._entries.get(path)
        if entry is None or entry.stamp != stamp:
            results, earlier = open_results(path), entry
            digest = results.attrs["settings"]["film_digest"]
            corrections = Corrections(
                results.track_names, results.track_groups, results.tracks_apart
            )
            entry = _Entry(stamp, list_appearances(results), digest, corrections, {})
            for choice in self._choices:
                entry.descriptors[choice.name] = load_descriptors(
                    descriptors_path(path, choice.name), f"{digest} {choice.identity}"
                )
                if earlier and earlier.film_digest == digest:
                    entry.descriptors[choice.name] |= earlier.descriptors[choice.name]
            self._entries[path] = entry
        known = entry.descriptors.values()
        missing = [t for t in entry.film.tracks if not all(t.key in each for each in known)]
        if not missing:
            return []
        from flicker.cast.describing import plan_tasks  # late: these import the decoder and numba
        from flicker.rendering.overlay import film_of

        results = open_results(path)
        return plan_tasks(results, film_of(results, self._video), missing)

    def _save(self, entry: _Entry) -> None:
        """Store the descriptors of the present tracks, and of no earlier ones."""
        for choice in self._choices:
            known = entry.descriptors[choice.name]
            path = descriptors_path(entry.film.path, choice.name)
            if kept := {t.key: known[t.key] for t in entry.film.tracks if t.key in known}:
                _check_lengths(choice.name, kept.values())
                try:
                    save_descriptors(path, f"{entry.film_digest} {choice.identity}", kept)
                except FlickerError as error:
                    self._warn(f"{error}; the film will be read again next time")

    def _cue(self, name: str, same_within: float) -> Cue:
        entries = (self._entries[path] for path in self.paths)
        every = [e.descriptors[name][track.key] for e in entries for track in e.film.tracks]
        known = {number: vector for number, vector in enumerate(every) if vector is not None}
        _check_lengths(name, every)
        vectors = np.stack(list(known.values())) if known else np.empty((0, 1), np.float32)
        return Cue(np.fromiter(known, int), vectors, same_within)

    def _corrections(self) -> Corrections:
        entries = (self._entries[path] for path in self.paths)
        said = list(enumerate((e.corrections, t.track) for e in entries for t in e.film.tracks))
        return Corrections(
            names={n: own.names[track] for n, (own, track) in said if track in own.names},
            keys={n: own.keys[track] for n, (own, track) in said if track in own.keys},
            apart={n: own.apart[track] for n, (own, track) in said if track in own.apart},
        )


def _check_lengths(describer: str, vectors: Iterable[Array | None]) -> None:
    if len({len(vector) for vector in vectors if vector is not None}) > 1:
        raise FlickerError(f"the describer {describer!r} gives vectors of different lengths")


def _natural_order(path: Path) -> list[object]:
    """A key by which `out2` comes before `out10`."""
    parts = re.split(r"(\d+)", os.path.abspath(path), flags=re.ASCII)
    return [(int(part), part) if n % 2 else part for n, part in enumerate(parts)]


def _on_one_clock(films: Sequence[FilmTracks]) -> Array:
    """Each track's start, with the clips of a folder laid end to end and other films far apart."""
    times, clock, folder_before = list[float](), 0.0, None
    for film in films:
        folder = film.path.absolute().parent if film.end < _CLIP_SECONDS else None
        if folder is None or folder != folder_before:
            clock = (clock // SCENE_SECONDS + 2) * SCENE_SECONDS
        times += [clock + track.spans[0, 0] - film.start for track in film.tracks]
        clock, folder_before = clock + film.end - film.start, folder
    return np.array(times)


def people(
    results: StrPath | Results | Iterable[StrPath | Results],
    *,
    describer: str = BUILTIN,
    describer_options: Mapping[str, Any] | None = None,
    video: StrPath | None = None,
    workers: int | None = None,
    progress: bool = False,
) -> list[Person]:
    """Group tracks into people, across shots and films.

    The first call reads a few frames of each track from the films, and keeps their descriptors in
    a file beside each results file. Names and other track edits steer the grouping.

    Args:
        results: Results, their files or folders of them.
        describer: `builtin`, which goes by clothes and hair, or an installed one such as `faces`.
        describer_options: Its options, such as `{"models": folder}`.
        video: The film, or a folder with the films, if they have moved since the run.
        workers: The number of worker processes; by default all usable cores. 0 uses none.
        progress: Whether to show progress on stderr.

    Returns:
        The people, longest screen time first. Every track that isn't dropped is in one of them.

    Raises:
        FlickerError: If a results file or a film that is needed can't be read.

    Example:
        >>> [(len(person.tracks), person.name) for person in flicker.people("movie.poses.h5")]
        [(1, None), (1, None)]
    """
    single = isinstance(results, str | os.PathLike | Results) or not isinstance(results, Iterable)
    given: Iterable[Any] = [results] if single else results  # type: ignore[assignment]
    paths = [r.path if isinstance(r, Results) else checked_path(r, "results") for r in given]
    moved = None if video is None else checked_path(video, "video")
    shelf = Shelf(
        find_results(paths),
        describer,
        describer_options,
        video=moved,
        workers=workers,
        progress=progress,
    )
    return shelf.people()
