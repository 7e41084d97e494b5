"""From a build's inputs to each film's results, and the distinct candidates in them."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, partial
from itertools import compress
from pathlib import Path

import numpy as np

from flicker.annotation.building.candidates import Candidate, candidates_in, is_blurred, passes
from flicker.annotation.building.copies import (
    CopyFinder,
    Fingerprints,
    add_fingerprints,
    load_fingerprints,
)
from flicker.annotation.building.hits import HIT_SUFFIXES, Hit, read_hits
from flicker.annotation.building.identity import identify
from flicker.annotation.building.picking import distinct
from flicker.annotation.building.plan import Keep, Plan
from flicker.annotation.building.posing import Posing
from flicker.annotation.building.scanning import Scan, scan
from flicker.annotation.workspace import Instance, Workspace
from flicker.detection.plugins import check_films
from flicker.errors import FlickerError
from flicker.files import file_digest
from flicker.pipeline.batch import process_films
from flicker.pipeline.job import Job, Status
from flicker.pipeline.planning import plan_jobs, probe
from flicker.pipeline.settings import Settings
from flicker.poses import Array
from flicker.rendering.overlay import find_film
from flicker.results import Results, open_results
from flicker.results.layout import SUFFIX
from flicker.results.library import FILM_SUFFIXES, expand
from flicker.results.provenance import is_film_of

#: Two torsos at one time are of one person if their corners are within this many torso heights.
_SAME_PERSON = 0.4


@dataclass(frozen=True, eq=False)
class FilmCandidates:
    """The people that one film offers to a build.

    Attributes:
        results: The files of its poses.
        people: Those worth labelling who aren't in the dataset yet.
        cuts: The times of its cuts.
        left_out: How many others were filtered out, by reason.
    """

    name: str
    film: Path
    results: list[Path]
    people: list[Instance]
    cuts: Array
    left_out: Counter[str]


@dataclass
class _Source:
    """A film, and its results files, each with its hits unless all of it is wanted."""

    film: Path
    results: dict[Path, list[Hit] | None] = field(default_factory=dict)


def gather(
    inputs: Sequence[Path],
    workspace: Workspace,
    plan: Plan,
    model: str | None,
    settings: Settings,
    *,
    workers: int,
    progress: bool,
    problems: list[str],
) -> list[FilmCandidates]:
    """Each film's candidates, however often it is named. Errors are added to `problems`.

    Args:
        model: The model that the user named, if any.
        settings, workers: For the films that come without their results.
    """
    found = _expand(inputs)
    check_films(settings.detector, settings.detector_options, list(found))
    sources = _group_by_film(found, workspace, problems)
    given = [open_results(path) for source in sources.values() for path in source.results]
    posing = Posing(workspace, model, given)
    _run_films(sources, workspace, posing.for_films(settings), workers, progress, problems)
    opened: dict[str, list[Results]] = {}
    for name, source in sources.items():
        with _reporting(problems):
            opened[name] = [open_results(path) for path in source.results]
    # Longer films come first, so that a trimmed film counts as the copy.
    known = dict.fromkeys(workspace.films_in_use())
    fingerprints, offered = cache(partial(load_fingerprints, workspace)), {}
    for name in sorted(opened, key=lambda name: -_duration(opened[name])):
        with _reporting(problems):
            film, left_out = sources[name].film, Counter[str]()
            problems += [
                f"{film}: {results.attrs['damage']}; kept what could be read"
                for results in opened[name]
                if results.attrs["damaged"]
            ]
            candidates = _candidates(name, sources[name], opened[name], plan, posing)
            candidates = [each for each in candidates if passes(each, plan, left_out)]
            compared = [] if name in known else list(known)
            following = plan.every - 1 if compared else 0
            scanned = scan(
                film, candidates, workspace, posing, following=following, progress=progress
            )
            if name not in known:
                workspace.films[name].copy_of = _originals(scanned, compared, fingerprints)
            if candidates:
                add_fingerprints(workspace, name, scanned.sampled)
                known[name] = None
            step = 1 if any(sources[name].results.values()) else plan.every
            people = _distinct_people(scanned, workspace, plan, step, left_out)
            paths, cuts = list(sources[name].results), _cuts(opened[name])
            offered[name] = FilmCandidates(name, film, paths, people, cuts, left_out)
    return [offered[name] for name in sources if name in offered]


@contextmanager
def _reporting(problems: list[str]) -> Iterator[None]:
    """Record the error of one film, so that the build goes on with the others."""
    try:
        yield
    except FlickerError as error:
        problems.append(str(error))


def _group_by_film(
    inputs: dict[Path, list[Hit] | None], workspace: Workspace, problems: list[str]
) -> dict[str, _Source]:
    """The inputs by their film's name in the dataset. New films get a record."""
    sources: dict[str, _Source] = {}
    for path in sorted(inputs, key=lambda path: not _is_results(path)):
        with _reporting(problems):
            film, digest = _film_of(path)
            if (name := identify(workspace, film, digest)) not in sources:
                sources[name], record = _Source(film), workspace.films[name]
                record.source, record.digest = str(film.absolute()), digest
            if _is_results(path):
                sources[name].results[path] = inputs[path]
    return sources


def _run_films(
    sources: dict[str, _Source],
    workspace: Workspace,
    settings: Settings,
    workers: int,
    progress: bool,
    problems: list[str],
) -> None:
    """Make results for the sources that have none. Those that fail are removed."""
    jobs, names = list[Job](), dict[Path, str]()
    for name in [name for name, source in sources.items() if not source.results]:
        with _reporting(problems):
            method = hashlib.sha256(json.dumps(settings.identity()).encode()).hexdigest()[:8]
            path = workspace.work / f"{workspace.films[name].digest}-{method}{SUFFIX}"
            jobs += plan_jobs([sources[name].film], path, settings, False)
            sources[name].results[path], names[path] = None, name
        if not sources[name].results:
            del sources[name]
    for outcome in process_films(jobs, workers, progress=progress) if jobs else []:
        if outcome.status is Status.FAILED:
            problems.append(str(outcome.problem))
            del sources[names[outcome.output]]


def _film_of(path: Path) -> tuple[Path, str]:
    """The film that a path is or was made from, and the digest of its bytes."""
    if not _is_results(path):
        return path, file_digest(path)
    film = find_film(results := open_results(path))
    if not is_film_of(results, film):
        raise FlickerError(f"{film}: is not the film that {path} was made from")
    return film, results.attrs["settings"]["film_digest"]


def _expand(inputs: Sequence[Path]) -> dict[Path, list[Hit] | None]:
    """The films and the results files, each with its hits unless all of it is wanted."""
    lists = [path for path in inputs if path.suffix.lower() in HIT_SUFFIXES and path.is_file()]
    whole = expand([path for path in inputs if path not in lists], _is_wanted, "films or results")
    hits: dict[Path, list[Hit]] = {}
    for path in lists:
        for results, found in read_hits(path).items():
            hits.setdefault(Path(os.path.realpath(results)), []).extend(found)
    return {**dict.fromkeys(whole), **{path: hits[path] for path in hits if path not in whole}}


def _is_wanted(path: Path) -> bool:
    """An overlay from `flicker render` has skeletons drawn on it, so it is not wanted."""
    if path.suffix.lower() in FILM_SUFFIXES:
        return not probe(path).drawn
    return path.name.endswith(SUFFIX)


def _is_results(path: Path) -> bool:
    return path.suffix.lower() in (".h5", ".hdf5")


def _duration(results: Sequence[Results]) -> float:
    return sum(np.ptp(each.frames["time"]) for each in results if len(each.frames["time"]))


def _cuts(results: Sequence[Results]) -> Array:
    cuts = [each.frames["time"][1:][np.diff(each.frames["shot"]) > 0] for each in results]
    return np.unique(np.concatenate(cuts))


def _candidates(
    name: str, source: _Source, results: Sequence[Results], plan: Plan, posing: Posing
) -> list[Candidate]:
    """The people of all of a film's results in frame order, once each where results overlap."""
    found: list[Candidate] = []
    for each, hits in zip(results, source.results.values(), strict=True):
        new = candidates_in(each, name, plan, hits, repose=posing.is_needed(each))
        earlier, first_track = (
            [c.instance for c in found],
            1 + max((c.track for c in found), default=-1),
        )
        repeated = _among([c.instance for c in new], earlier, 1 if hits else plan.every)
        found += [replace(c, track=first_track + c.track) for c in compress(new, ~repeated)]
    return sorted(found, key=lambda candidate: candidate.instance.frame)


def _originals(
    scanned: Scan, films: Sequence[str], fingerprints: Callable[[str], Fingerprints]
) -> dict[str, float]:
    """Those of the films that the scanned one is a copy of, as `FilmRecord.copy_of`."""
    if not (films and scanned.candidates):
        return {}
    finder = CopyFinder(scanned.consecutive)
    offsets = {name: finder.offset(fingerprints(name)) for name in films}
    return {name: offset for name, offset in offsets.items() if offset is not None}


def _distinct_people(
    scanned: Scan, workspace: Workspace, plan: Plan, step: int, left_out: Counter[str]
) -> list[Instance]:
    """Apply the remaining filters, and leave out the people whom the dataset has already."""
    rows = np.flatnonzero([passes(each, plan, left_out) for each in scanned.candidates])
    sharp = rows[~(is_blurred(scanned.appearances[rows]) & plan.drops("blurred"))]
    left_out["blurred"] = len(rows) - len(sharp)
    candidates = [scanned.candidates[row] for row in sharp]
    taken = _among([each.instance for each in candidates], workspace.people.values(), step)
    kept = np.flatnonzero(~taken).tolist()
    if plan.drops("near-duplicate"):
        kept = distinct(candidates, scanned.appearances[sharp], taken, hard=plan.keep is Keep.HARD)
    left_out["near-duplicate"] = len(candidates) - len(kept) - int(taken.sum())
    return [candidates[row].instance for row in kept]


def _among(people: Sequence[Instance], known: Iterable[Instance], step: int) -> Array:
    """Which people have a known one at the same place, in the same `step` frames of their film."""
    corners: dict[tuple[str, int], list[Array]] = {}
    for person in known:
        corners.setdefault((person.film, person.frame // step), []).append(person.torso[:2])
    near = (
        any(
            np.linalg.norm(corner - person.torso[:2]) < _SAME_PERSON * person.height
            for corner in corners.get((person.film, person.frame // step), ())
        )
        for person in people
    )
    return np.fromiter(near, bool)
