"""`flicker dataset build`."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Sequence
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from loky import cpu_count
from PIL import Image

from flicker.annotation.building.candidates import pictures
from flicker.annotation.building.picking import pick, repeats_any
from flicker.annotation.building.plan import Keep, Plan
from flicker.annotation.building.sources import FilmCandidates, gather
from flicker.annotation.building.splitting import MARGIN, split_films
from flicker.annotation.merging.publishing import publish
from flicker.annotation.workspace import Instance, Workspace, exclusive, is_added
from flicker.datasets import Split
from flicker.errors import FlickerError, UsageError
from flicker.files import writing
from flicker.pipeline.settings import Settings
from flicker.results import open_results
from flicker.results.layout import poses_in
from flicker.video.selection import Selection

_JPEG_QUALITY = 92
#: The share of its candidates that `Keep.HARD` takes.
_HARD_SHARE = 1 / 3


class Built(NamedTuple):
    """A build's outcome: its films' names, how many people it added, and a line for each error."""

    workspace: Workspace
    films: list[str]
    added: int
    problems: list[str]


def build(
    inputs: Sequence[Path],
    folder: Path,
    plan: Plan,
    *,
    model: str | None = None,
    workers: int | None = None,
    progress: bool = False,
    **options: Any,
) -> Built:
    """Add people from films, their results or hits in those, to a new or an existing dataset.

    The manifest is written before the images, so repeating a stopped call finishes it.

    Args:
        model: The model that poses the people, even those of results that another model made.
        workers, options: As for `run`, on the films that come without their results.
    """
    if missing := next((path for path in inputs if not path.exists()), None):
        raise FlickerError(f"{missing}: no such file")
    if (workers := cpu_count() if workers is None else workers) < 0:
        raise UsageError(f"--workers must be 0 or more, not {workers}")
    settings = Settings(smooth=False, selection=Selection.of(plan.every, None, None), **options)
    with exclusive(folder):
        workspace, problems = Workspace.read(folder), list[str]()
        films = gather(
            inputs,
            workspace,
            plan,
            model,
            settings,
            workers=workers,
            progress=progress,
            problems=problems,
        )
        if plan.drops("near-duplicate"):
            _drop_copied_people(workspace, films)
        picked = _choose(workspace, films, plan)
        last = max((number for number in workspace.people if not is_added(number)), default=0)
        workspace.people |= dict(enumerate(picked, last + 1))
        if workspace.people:
            for film in films:
                _note_detections(workspace, film)
            workspace.save()
            for film in films:
                _write_images(workspace, film, progress)
            problems += publish(workspace).notes
        return Built(workspace, [film.name for film in films], len(picked), problems)


def _drop_copied_people(workspace: Workspace, films: Sequence[FilmCandidates]) -> None:
    """Remove from each copy the poses that its originals offer at about the same time."""
    everyone = [*workspace.people.values(), *(person for film in films for person in film.people)]
    for film in films:
        for original, offset in workspace.films[film.name].copy_of.items():
            theirs = [person for person in everyone if person.film == original]
            times = np.array([person.time - offset for person in theirs])
            kept = [
                person
                for person in film.people
                if not repeats_any(person, [*compress(theirs, abs(times - person.time) < MARGIN)])
            ]
            film.left_out["near-duplicate"] += len(film.people) - len(kept)
            film.people[:] = kept


def _choose(workspace: Workspace, films: Sequence[FilmCandidates], plan: Plan) -> list[Instance]:
    """Pick once to place the splits, and again without the people who are near their borders."""
    taken = [person for number, person in workspace.people.items() if not is_added(number)]
    names, hard = {film.name for film in films}, plan.keep is Keep.HARD
    people = [person for film in films for person in film.people]
    given = sum(person.film in names for person in taken)
    wanted = math.ceil(_HARD_SHARE * (given + len(people))) if hard else plan.limit
    count = min(wanted, plan.limit) - given
    picked = pick(people, taken, count, hard=hard)
    _assign_splits(workspace, films, picked, plan)

    def is_clear(person: Instance) -> bool:
        film = workspace.films[person.film]
        starts = filter(None, (film.test_from, film.validation_from))
        splits = {
            workspace.films[n].split_at(max(person.time + t, 0)) for n, t in film.copy_of.items()
        }
        return splits <= {workspace.split(person)} and all(
            abs(person.time - start) >= MARGIN for start in starts
        )

    if len(clear := list(filter(is_clear, people))) < len(people):
        picked = pick(clear, taken, count, hard=hard)
    eligible, kept = (Counter(person.film for person in group) for group in (clear, picked))
    for film in films:
        film.left_out["between the splits"] = len(film.people) - eligible[film.name]
        surplus = "easy" if wanted < plan.limit else "over the limit"
        film.left_out[surplus] = eligible[film.name] - kept[film.name]
        workspace.films[film.name].left_out = dict(+film.left_out)
    return picked


def _assign_splits(
    workspace: Workspace, films: Sequence[FilmCandidates], picked: Sequence[Instance], plan: Plan
) -> None:
    """Set the test part of the films without people yet, then the validation part of the rest."""
    placed = workspace.films_in_use()
    new = {film.name: workspace.films[film.name] for film in films if film.name not in placed}
    counts = Counter(map(workspace.split, workspace.people.values()))
    cuts = {
        film.name: film.cuts for film in films if film.name in new and not new[film.name].copy_of
    }
    times = {name: np.array([p.time for p in picked if p.film == name]) for name in cuts}
    tested, total = counts[Split.TEST], counts.total()
    for name, start in split_films(
        times, cuts, plan.test_share, tested, total, len(placed)
    ).items():
        workspace.films[name].test_from = start
        if start is not None:
            times[name], cuts[name] = (t[t <= start - MARGIN] for t in (times[name], cuts[name]))
    share = min(plan.validation_share / max(1 - plan.test_share, 1e-9), 1)
    starts = split_films(times, cuts, share, counts[Split.VALIDATION], total - tested, len(placed))
    for name, start in starts.items():
        workspace.films[name].validation_from = start
    copies = [name for name in new if new[name].copy_of]
    while copies:  # a copy takes the splits of its original, which may be a copy itself
        name = next(n for n in copies if not new[n].copy_of.keys() & copies)
        original, offset = next(iter(new[name].copy_of.items()))
        theirs = workspace.films[original].test_from, workspace.films[original].validation_from
        new[name].test_from, new[name].validation_from = (t and t - offset for t in theirs)
        copies.remove(name)


def _note_detections(workspace: Workspace, film: FilmCandidates) -> None:
    """Record everyone whom the model saw in the film's images, so that none becomes background."""
    for results in map(open_results, film.results):
        seen = results.read("people", dropped=True)
        for person in workspace.people.values():
            is_new = person.film == film.name and person.image not in workspace.detections
            if is_new and person.frame in results.frames["index"]:  # an earlier build's may not be
                rows = slice(*seen["frame"].searchsorted([person.frame, person.frame + 1]))
                workspace.note_detections(person, poses_in(seen, rows, results.skeleton))


def _write_images(workspace: Workspace, film: FilmCandidates, progress: bool) -> None:
    people = (person for person in workspace.people.values() if person.film == film.name)
    missing = [person for person in people if not workspace.picture(person).exists()]
    paths = {person.frame: workspace.picture(person) for person in missing}
    for index, picture in pictures(film.film, missing, f"{film.name}: images", progress):
        paths[index].parent.mkdir(exist_ok=True)
        with writing(paths[index], overwrite=False) as partial:
            Image.fromarray(picture).save(partial, quality=_JPEG_QUALITY)
