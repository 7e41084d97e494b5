"""The labelled films of `benchmarks.people`, and scoring groups of their tracks.

`people_labels.csv` says who is where. Its rows are model-labelled, from sheets of tracks. They name
a film, a time and the neck's place as shares of the frame, so they suit any pose model. A track has
the label of 70% of the points on it. One that has none, since it has no points or passes from one
person to another, is left out. `nobody` marks false tracks. They are not scored, but count as wrong
in a person's group.
"""

from __future__ import annotations

import csv
import os
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

import flicker
from flicker.cast.shelf import Shelf
from flicker.poses import box_height
from flicker.results.layout import SUFFIX
from flicker.skeleton import SHOULDERS
from flicker.video.source import open_source
from flicker.video.writer import write_video

WORK = Path("build/people")
_LABELS = Path(__file__).with_name("people_labels.csv")
NOBODY = "nobody"
#: A point is on a track whose neck is within this many torso heights, within these seconds.
_NEAR_PLACE, _NEAR_TIME = 0.35, 0.12
_AGREEMENT = 0.7
#: The talk shows are labelled for their first seconds only.
_SHOW_OPTIONS = {"end": 6, "every": 3}

Points = list[tuple[float, float, float, str]]


def b_cubed(labels: Sequence[str | None], groups: Sequence[int]) -> tuple[float, float]:
    """The mean precision and recall of the tracks of people. Tracks labelled None are left out."""
    pairs = [(label, group) for label, group in zip(labels, groups, strict=True) if label]
    both, (by_label, by_group) = Counter(pairs), map(Counter, zip(*pairs, strict=True))
    scores = [
        (both[label, group] / by_group[group], both[label, group] / by_label[label])
        for label, group in pairs
        if label != NOBODY
    ]
    precision, recall = np.mean(scores, 0).tolist()
    return precision, recall


@cache
def _points() -> dict[str, Points]:
    points = defaultdict(list)
    with _LABELS.open(encoding="utf-8") as file:
        for film, *numbers, person in list(csv.reader(file))[1:]:
            points[film].append((*map(float, numbers), person))
    return points


def _points_of(film: str) -> Points:
    return _points()[Path(film).stem.partition("_trigger")[0]]


def track_labels(shelf: Shelf, points: Points | None = None) -> list[str | None]:
    """The label of each of a shelf's tracks, from these points or else from its film's own."""
    labels = []
    for film in shelf.films:
        results, votes = flicker.open_results(film.path), defaultdict(Counter)
        people, frames = results.people, results.frames
        times = frames["time"][frames["index"].searchsorted(people["frame"])]
        necks, size = people["joints"][:, SHOULDERS].mean(1), (frames.width[0], frames.height[0])
        for at, x, y, person in points or _points_of(film.film):
            apart = np.linalg.norm(necks - np.multiply((x, y), size), axis=1)
            near = (abs(times - at) <= _NEAR_TIME) & (
                apart < _NEAR_PLACE * box_height(people.torso)
            )
            for track in np.unique(people["track"][near]).tolist():
                votes[track][person] += 1
        labels += [_agreed(votes[track.track]) for track in film.tracks]
    return labels


def _agreed(votes: Counter[str]) -> str | None:
    return next((label for label in votes if votes[label] >= _AGREEMENT * votes.total()), None)


def results_of(films: Sequence[Path], folder: Path, **options: float) -> list[Path]:
    """The results of those films that play."""
    flicker.run_all(films, f"{folder}{os.sep}", **options)
    return [path for film in films if (path := folder / f"{film.stem}{SUFFIX}").exists()]


def scene_results(data: Path, work: Path) -> list[Path]:
    """The results of the Friends scene's shots, in order."""
    shots = sorted((data / "films/friends-scene").glob("out*.mp4"), key=lambda p: int(p.stem[3:]))
    return results_of(shots, work / "scene")


def show_results(data: Path, work: Path, *, validation_only: bool = False) -> list[Path]:
    """The results of the talk shows' validation and training clips."""
    clips = sorted((data / "films/talk-shows").glob("*.mp4"))
    clips = clips[1::10] if validation_only else [c for n, c in enumerate(clips) if n % 5]
    return results_of(clips, work / "shows", **_SHOW_OPTIONS)


def joined_scene(shots: Sequence[Path], work: Path) -> tuple[list[Path], Points]:
    """The results of the scene as one film, and the labels on its clock."""
    results, film = list(map(flicker.open_results, shots)), work / "joined.mp4"
    starts = np.cumsum([0, *(each.shots()[-1].end for each in results)]).tolist()

    def pictures() -> Iterator[tuple[Image.Image, float]]:
        for each, start in zip(results, starts, strict=False):
            with open_source(Path(each.attrs["source"])) as source:
                yield from ((Image.fromarray(f.picture()), start + f.time) for f in source.frames())

    if not film.exists():
        write_video(film, pictures(), 1 / np.diff(results[0].frames["time"][:2])[0], comment="")
    points = [
        (start + at, *rest)
        for each, start in zip(results, starts, strict=False)
        for at, *rest in _points_of(each.film)
    ]
    return results_of([film], work / "joined"), points


def shown(scores: tuple[float, float]) -> str:
    """Precision and recall as text."""
    return " / ".join(f"{score:.3f}" for score in scores)
