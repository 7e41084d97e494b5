"""`flicker dataset build`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from flicker.annotation.building.candidates import pictures
from flicker.annotation.building.picking import pick
from flicker.annotation.building.sources import Offer, offers
from flicker.annotation.building.splitting import MARGIN, split_films
from flicker.annotation.merging.publishing import publish
from flicker.annotation.workspace import Entry, FilmEntry, Workspace, exclusive
from flicker.errors import FlickerError
from flicker.files import writing

_JPEG_QUALITY = 92


class Built(NamedTuple):
    """What a build did: its films' names, the people added, and a line for each bad film."""

    workspace: Workspace
    films: list[str]
    added: int
    problems: list[str]


def build(
    inputs: Sequence[Path], folder: Path, limit: int, *, progress: bool = False, **options: Any
) -> Built:
    """Add people from films, or from their results, to a new or an existing dataset.

    The record is written before the images, so the same call finishes a stopped one.

    Args:
        limit: The most people from these films, counting those that they have given already.
        options: For `run`.
    """
    if missing := next((path for path in inputs if not path.exists()), None):
        raise FlickerError(f"{missing}: no such file")
    with exclusive(folder):
        workspace, problems = Workspace.read(folder), list[str]()
        offered = list(offers(inputs, workspace, options | {"progress": progress}, problems))
        added = _choose(workspace, offered, limit)
        if workspace.people:
            workspace.save()
            for offer in offered:
                _write_images(workspace, offer, progress)
            problems += publish(workspace).notes
        return Built(workspace, [offer.name for offer in offered], added, problems)


def _choose(workspace: Workspace, offered: Sequence[Offer], limit: int) -> int:
    """Pick once to see where the split should fall, and again without those next to it."""
    taken, names = list(workspace.people.values()), {offer.name for offer in offered}
    room = limit - sum(person.film in names for person in taken)
    people = [person for offer in offered for person in offer.people]
    placed, picked = {person.film for person in taken}, pick(people, taken, room)
    new = {offer.name: offer for offer in offered if offer.name not in placed}
    starts = split_films(
        {name: np.array([p.time for p in picked if p.film == name]) for name in new},
        {name: offer.cuts for name, offer in new.items()},
        sum(map(workspace.is_test, taken)),
        len(taken),
        len(placed),
    )
    for offer in offered:
        start = starts[offer.name] if offer.name in new else workspace.films[offer.name].test_from
        workspace.films[offer.name] = FilmEntry(str(offer.film.absolute()), offer.digest, start)

    def is_clear(person: Entry) -> bool:
        start = workspace.films[person.film].test_from
        return not start or abs(person.time - start) >= MARGIN

    if len(clear := list(filter(is_clear, people))) < len(people):
        picked = pick(clear, taken, room)
    eligible, given = (Counter(person.film for person in group) for group in (clear, picked))
    for offer in offered:
        offer.left_out["between the splits"] = len(offer.people) - eligible[offer.name]
        offer.left_out["over the limit"] = eligible[offer.name] - given[offer.name]
        workspace.films[offer.name].left_out = dict(+offer.left_out)
    workspace.people |= dict(enumerate(picked, max(workspace.people, default=0) + 1))
    return len(picked)


def _write_images(workspace: Workspace, offer: Offer, progress: bool) -> None:
    missing = [person for person in workspace.missing_images() if person.film == offer.name]
    paths = {person.frame: workspace.picture(person) for person in missing}
    for index, picture in pictures(offer.film, paths, f"{offer.name}: images", progress):
        paths[index].parent.mkdir(exist_ok=True)
        with writing(paths[index], overwrite=False) as partial:
            Image.fromarray(picture).save(partial, quality=_JPEG_QUALITY)
