"""From a build's inputs to each film's results and distinct candidates."""

from __future__ import annotations

import hashlib
import json
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flicker.annotation.building.candidates import (
    Candidate,
    appearance,
    candidates_in,
    is_blurred,
    pictures,
)
from flicker.annotation.building.hits import HIT_SUFFIXES, Hit, read_hits
from flicker.annotation.building.identity import identify
from flicker.annotation.building.picking import distinct
from flicker.annotation.building.plan import Keep, Plan
from flicker.annotation.workspace import Instance, Workspace
from flicker.detection.plugins import check_films
from flicker.errors import FlickerError
from flicker.files import file_digest, writing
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


@dataclass(frozen=True, eq=False)
class FilmCandidates:
    """What one film has to give.

    Attributes:
        results: The file of its poses.
        people: Those worth labelling who aren't in the dataset yet.
        cuts: The times of its cuts.
    """

    name: str
    film: Path
    results: Path
    people: list[Instance]
    cuts: Array
    left_out: Counter[str]


class _Source(NamedTuple):
    film: Path
    results: Path
    hits: list[Hit] | None


def gather(
    inputs: Sequence[Path],
    workspace: Workspace,
    plan: Plan,
    settings: Settings,
    workers: int,
    progress: bool,
    problems: list[str],
) -> Iterator[FilmCandidates]:
    """Each film once, however it is named. What goes wrong with one is added to `problems`.

    Args:
        settings, workers: For the films that come without their results.
    """
    found, sources, jobs = _expand(inputs), dict[str, _Source](), list[Job]()
    check_films(settings.detector, settings.detector_options, list(found))
    method = hashlib.sha256(json.dumps(settings.identity()).encode()).hexdigest()[:8]
    for path in sorted(found, key=lambda path: not _is_results(path)):
        try:
            film, digest = _film_of(path)
            if (name := identify(workspace, film, digest)) in sources:
                continue
            workspace.films[name].source, workspace.films[name].digest = (
                str(film.absolute()),
                digest,
            )
            poses = path if _is_results(path) else workspace.work / f"{digest}-{method}{SUFFIX}"
            jobs += [] if poses == path else plan_jobs([film], poses, settings, False)
            sources[name] = _Source(film, poses, found[path])
        except FlickerError as error:
            problems.append(str(error))
    outcomes = process_films(jobs, workers, progress=progress) if jobs else []
    failed = {each.output: each.problem for each in outcomes if each.status is Status.FAILED}
    for name, (film, path, hits) in sources.items():
        try:
            if path in failed:
                raise FlickerError(failed[path])
            if (results := open_results(path)).attrs["damaged"]:
                problems.append(f"{film}: {results.attrs['damage']}; kept what could be read")
            yield _select(name, film, results, hits, workspace, plan, progress)
        except FlickerError as error:
            problems.append(str(error))


def _film_of(path: Path) -> tuple[Path, str]:
    """A film, or that of a results file, and the digest of its bytes."""
    if not _is_results(path):
        return path, file_digest(path)
    film = find_film(results := open_results(path))
    if not is_film_of(results, film):
        raise FlickerError(f"{film}: is not the film that {path} was made from")
    return film, results.attrs["settings"]["film_digest"]


def _expand(inputs: Sequence[Path]) -> dict[Path, list[Hit] | None]:
    """The films and the results files, each with its hits unless it is wanted whole."""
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


def _select(
    name: str,
    film: Path,
    results: Results,
    hits: list[Hit] | None,
    workspace: Workspace,
    plan: Plan,
    progress: bool,
) -> FilmCandidates:
    left_out: Counter[str] = Counter()
    candidates = candidates_in(results, name, plan, hits, left_out)
    appearances = _appearances(film, candidates, workspace, progress)
    sharp = np.flatnonzero(~(is_blurred(appearances) & plan.drops("blurred")))
    left_out["blurred"] = len(candidates) - len(sharp)
    candidates = [candidates[row] for row in sharp]
    step = 1 if hits else plan.every
    taken = _taken([each.instance for each in candidates], workspace, name, step)
    rows = np.flatnonzero(~taken).tolist()
    if plan.drops("near-duplicate"):
        rows = distinct(candidates, appearances[sharp], taken, hard=plan.keep is Keep.HARD)
    left_out["near-duplicate"] = len(candidates) - len(rows) - int(taken.sum())
    cuts = results.frames["time"][1:][np.diff(results.frames["shot"]) > 0]
    people = [candidates[row].instance for row in rows]
    return FilmCandidates(name, film, results.path, people, cuts, left_out)


def _appearances(
    film: Path, candidates: Sequence[Candidate], workspace: Workspace, progress: bool
) -> Array:
    """Each candidate's `appearance`, from a cache if a stopped build has left one."""
    if not candidates:
        return np.empty((0, 1))
    torsos: dict[int, list[Array]] = {}
    for candidate in candidates:
        torsos.setdefault(candidate.instance.frame, []).append(candidate.instance.torso)
    name = candidates[0].instance.film
    key = json.dumps([workspace.films[name].digest, torsos], default=np.ndarray.tolist)
    cache = workspace.work / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.npy"
    if not cache.exists():
        frames = pictures(
            film, (each.instance for each in candidates), f"{name}: looking", progress
        )
        measured = [appearance(picture, torso) for i, picture in frames for torso in torsos[i]]
        with writing(cache, overwrite=True) as partial:
            np.save(partial, np.array(measured, np.float32))
    return np.asarray(np.load(cache))


def _taken(people: Sequence[Instance], workspace: Workspace, film: str, every: int) -> Array:
    """Who is in the dataset already, even if another model or detector saw them then."""
    corners: dict[int, list[Array]] = {}
    for known in workspace.people.values():
        if known.film == film:
            corners.setdefault(known.frame // every, []).append(known.torso[:2])
    near = (
        any(
            np.linalg.norm(n - p.torso[:2]) < 0.4 * p.height
            for n in corners.get(p.frame // every, ())
        )
        for p in people
    )
    return np.fromiter(near, bool)
