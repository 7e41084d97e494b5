"""The rows of `flicker people`."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from flicker.cast.appearances import FilmTracks, merged_spans
from flicker.poses import Array
from flicker.results.shots import SCALES


@dataclass(frozen=True)
class PersonTrack:
    """One of a person's tracks.

    Args:
        results: The path of its results file.
        track, shot: Its number there, and its shot's.
        name: The name that the user gave to this track. With None, the person's name is only a
            suggestion for it.
        start, end, screen_time: In seconds.
        fit: How well it matches the person's other tracks, from 0 to 1. Under 0.5 is doubtful. None
            if it can't be compared with any.
        views: The indices of up to three frames that show it well, the best first.

    Example:
        >>> track = flicker.people("movie.poses.h5")[0].tracks[0]
        >>> track.results, track.name, round(track.screen_time)
        ('movie.poses.h5', None, 1)
    """

    results: str
    track: int
    name: str | None
    shot: int
    start: float
    end: float
    screen_time: float
    fit: float | None
    views: tuple[int, ...]


@dataclass(frozen=True)
class Person:
    """A group of tracks, across shots and films.

    Args:
        person: A number from 0, in order of screen time. It changes when the groups do.
        name: The name that the user gave to any of the tracks.
        screen_time: The seconds for which the person is seen.
        named_time: The seconds of the tracks that have the name. For the rest it is a suggestion.
        films, shots: In how many the person is seen.
        scales: The share of the screen time at each shot scale, by this person's own size.
        seen_with: The seconds on screen with each other person, by their number, longest first.
        similar: The numbers of up to three others who may be the same person, likeliest first.
        tracks: In the order of the results, and then of time.

    Example:
        >>> [(person.person, len(person.tracks)) for person in flicker.people("movie.poses.h5")]
        [(0, 1), (1, 1)]
    """

    person: int
    name: str | None
    screen_time: float
    named_time: float
    films: int
    shots: int
    scales: dict[str, float]
    seen_with: dict[int, float]
    similar: tuple[int, ...]
    tracks: tuple[PersonTrack, ...]

    @property
    def label(self) -> str:
        """What to call the person in a table or a plot.

        Returns:
            The name, or else the number.

        Example:
            >>> flicker.people("movie.poses.h5")[1].label
            'person 1'
        """
        return self.name or f"person {self.person}"


def list_people(
    films: Sequence[FilmTracks],
    roots: Array,
    names: Mapping[int, str],
    fits: Array,
    similar: Mapping[int, Sequence[int]],
) -> list[Person]:
    """The people, longest screen time first.

    Args:
        roots, names, fits: Each track's group, name and fit. Tracks are numbered through the films.
        similar: The groups that are like each group.
    """
    tracks: dict[int, list[PersonTrack]] = {}
    scales: dict[int, Array] = {}
    seconds, named, shared = Counter[int](), Counter[int](), dict[int, Counter[int]]()
    first = 0
    for film in films:
        own, path = roots[first : first + len(film.tracks)], str(film.path)
        spans: dict[int, list[Array]] = {}
        named_spans: dict[int, list[Array]] = {}
        for number, (root, track) in enumerate(zip(own.tolist(), film.tracks, strict=True), first):
            start, end = float(track.spans[0, 0]), float(track.spans[-1, 1])
            fit = None if math.isnan(fits[number]) else float(fits[number])
            about = track.track, names.get(number), track.shot, start, end, _length(track.spans)
            tracks.setdefault(root, []).append(PersonTrack(path, *about, fit, track.views))
            scales[root] = scales.get(root, 0) + track.scale_seconds
            spans.setdefault(root, []).append(track.spans)
            if number in names:
                named_spans.setdefault(root, []).append(track.spans)
        alone = {root: _union(each) for root, each in spans.items()}
        seconds.update(alone)
        named.update({root: _union(each) for root, each in named_spans.items()})
        for a, b in {(min(pair), max(pair)) for pair in own[film.together].tolist()}:
            if a != b:
                both = max(alone[a] + alone[b] - _union(spans[a] + spans[b]), 0.0)
                shared.setdefault(a, Counter()).update({b: both})
                shared.setdefault(b, Counter()).update({a: both})
        first += len(film.tracks)

    order = sorted(tracks, key=lambda root: -round(seconds[root], 6))
    numbers = {root: number for number, root in enumerate(order)}
    return [
        Person(
            person=number,
            name=next((track.name for track in tracks[root] if track.name), None),
            screen_time=float(seconds[root]),
            named_time=float(named[root]),
            films=len({track.results for track in tracks[root]}),
            shots=len({(track.results, track.shot) for track in tracks[root]}),
            scales=dict(zip(SCALES, _shares(scales[root]), strict=True)),
            seen_with={numbers[o]: both for o, both in shared.get(root, Counter()).most_common()},
            similar=tuple(numbers[other] for other in similar.get(root, ())),
            tracks=tuple(tracks[root]),
        )
        for root, number in numbers.items()
    ]


def _length(spans: Array) -> float:
    return float((spans[:, 1] - spans[:, 0]).sum())


def _union(spans: list[Array]) -> float:
    """The seconds that any of these tracks' spans cover."""
    return _length(spans[0] if len(spans) == 1 else merged_spans(np.concatenate(spans)))


def _shares(seconds: Array) -> list[float]:
    return (seconds / (seconds.sum() or 1)).tolist()
