"""From a build's inputs to each film's results and distinct candidates."""

from __future__ import annotations

import hashlib
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from flicker.annotation.building.candidates import EVERY, appearance, is_blurred, pictures, sift
from flicker.annotation.building.picking import distinct
from flicker.annotation.workspace import Entry, Workspace
from flicker.detection.plugins import DEFAULT_DETECTOR, check_films, resolve
from flicker.errors import FlickerError
from flicker.files import file_digest, writing
from flicker.pipeline.run import run
from flicker.pipeline.settings import Settings
from flicker.poses import Array
from flicker.rendering.overlay import find_film
from flicker.results import Results, open_results
from flicker.results.layout import SUFFIX
from flicker.results.library import FILM_SUFFIXES, expand
from flicker.results.provenance import is_film_of

_LONGEST_NAME = 60


@dataclass(frozen=True, eq=False)
class Offer:
    """What one film has to give.

    Attributes:
        people: Those worth labelling who aren't in the dataset yet.
        cuts: The times of its cuts.
    """

    name: str
    film: Path
    digest: str
    people: list[Entry]
    cuts: Array
    left_out: Counter[str]


def offers(
    inputs: Sequence[Path], workspace: Workspace, options: dict[str, Any], problems: list[str]
) -> Iterator[Offer]:
    """Each film once, however it is named. What goes wrong with one is added to `problems`.

    Args:
        options: For `run`, on films that come without their results.
    """
    found = expand(
        inputs,
        _is_wanted,
        "films or results",
    )
    names = {film.digest: name for name, film in workspace.films.items()}
    method, seen = _method(options, list(found)), set()
    for path in sorted(found, key=lambda path: not _is_results(path)):
        try:
            given = open_results(path) if _is_results(path) else None
            digest = given.attrs["settings"]["film_digest"] if given else file_digest(path)
            if digest in seen:
                continue
            film = find_film(given) if given else path
            if given and not is_film_of(given, film):
                raise FlickerError(f"{film}: is not the film that {path} was made from")
            own = workspace.work / f"{digest}-{method}{SUFFIX}"
            results = given or run(film, own, every=EVERY, smooth=False, **options)
            if results.attrs["damaged"]:
                problems.append(f"{film}: {results.attrs['damage']}; kept what could be read")
            name = names.setdefault(digest, _free_name(film, names.values()))
            seen.add(digest)
            yield _offer(name, film, digest, results, workspace, options["progress"])
        except FlickerError as error:
            problems.append(str(error))


def _is_wanted(path: Path) -> bool:
    """An overlay from `flicker render` has skeletons drawn on it, so it is not wanted."""
    is_film = path.suffix.lower() in FILM_SUFFIXES and not path.stem.endswith(".overlay")
    return is_film or path.name.endswith(SUFFIX)


def _is_results(path: Path) -> bool:
    return path.suffix.lower() in (".h5", ".hdf5")


def _method(options: dict[str, Any], films: list[Path]) -> str:
    """A digest of what finds the people. It names the results, so that only like ones resume."""
    name, given = resolve(
        options.get("detector", DEFAULT_DETECTOR), options.get("detector_options")
    )
    check_films(name, given, films)
    settings = Settings(options.get("model", "default"), name, detector_options=given)
    settings.estimator()  # a fault in the settings is one message, not one a film
    return hashlib.sha256(json.dumps(settings.identity()).encode()).hexdigest()[:8]


def _free_name(film: Path, taken: Collection[str]) -> str:
    """A name that is safe in a file's name, an address and a spreadsheet."""
    plain = unicodedata.normalize("NFKD", film.stem).encode("ascii", "ignore").decode()
    stem = re.sub(r"[^a-z0-9]+", "-", plain.lower())[:_LONGEST_NAME].strip("-") or "film"
    names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
    return next(name for name in names if name not in taken)


def _offer(
    name: str, film: Path, digest: str, results: Results, workspace: Workspace, progress: bool
) -> Offer:
    left_out: Counter[str] = Counter()
    candidates = sift(results, name, left_out)
    cache = workspace.work / f"{file_digest(results.path)}-{len(candidates)}.npy"
    if not cache.exists():
        torsos: dict[int, list[Array]] = {}
        for candidate in candidates:
            torsos.setdefault(candidate.entry.frame, []).append(candidate.entry.torso)
        read = pictures(film, torsos, f"{name}: looking", progress)
        measured = [
            appearance(picture, torso) for index, picture in read for torso in torsos[index]
        ]
        with writing(cache, overwrite=True) as partial:
            np.save(partial, np.array(measured or np.empty((0, 1)), np.float32))
    appearances = np.load(cache)
    sharp = np.flatnonzero(~is_blurred(appearances))
    left_out["blurred"] = len(candidates) - len(sharp)
    candidates = [candidates[row] for row in sharp]
    taken = _taken([each.entry for each in candidates], workspace, name)
    rows = distinct(candidates, appearances[sharp], taken)
    left_out["near-duplicate"] = len(candidates) - len(rows) - int(taken.sum())
    cuts = results.frames["time"][1:][np.diff(results.frames["shot"]) > 0]
    return Offer(name, film, digest, [candidates[row].entry for row in rows], cuts, left_out)


def _taken(people: Sequence[Entry], workspace: Workspace, film: str) -> Array:
    """Who is in the dataset already, even if another model or detector saw them then."""
    necks: dict[int, list[Array]] = {}
    for known in workspace.people.values():
        if known.film == film:
            necks.setdefault(known.frame // EVERY, []).append(known.torso[:2])
    near = (
        any(
            np.linalg.norm(n - p.torso[:2]) < 0.4 * p.height
            for n in necks.get(p.frame // EVERY, ())
        )
        for p in people
    )
    return np.fromiter(near, bool)
