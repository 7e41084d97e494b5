"""Naming whole people, which names each of their tracks."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence

from flicker.cast.summary import Person
from flicker.errors import UsageError
from flicker.results import open_results
from flicker.results.edits import checked_name


def parse_names(texts: Iterable[str]) -> dict[int, str]:
    """Each person's new name, from texts such as `0,3=host`."""
    names: dict[int, str] = {}
    for text in texts:
        if not (match := re.fullmatch(r"(\d{1,9}(?:,\d{1,9})*)=(.*)", text, re.ASCII | re.DOTALL)):
            raise UsageError(f"--name takes people's numbers and a name, as in 0,3=host: {text!r}")
        for number in map(int, match[1].split(",")):
            if names.setdefault(number, name := checked_name(match[2])) != name:
                raise UsageError(f"person {number} is given two names")
    return names


def name_people(people: Sequence[Person], names: Mapping[int, str]) -> None:
    """Store names, which are given by people's numbers, as track edits. An empty one removes."""
    if (last := max(names)) >= len(people):
        known = f"the people are 0 to {len(people) - 1}" if people else "nobody was found"
        raise UsageError(f"there is no person {last}; {known}")
    edits: dict[str, dict[int, str]] = {}
    for number, name in names.items():
        for track in people[number].tracks:
            edits.setdefault(track.results, {})[track.track] = name
    for path, tracks in edits.items():
        open_results(path).edit_tracks(names=tracks)
