"""`flicker.find`, which ranks the moments of many films with one film in memory at a time."""

from __future__ import annotations

import heapq
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from flicker.analysis.examples import Example, example_pose
from flicker.analysis.gestures import gesture_name
from flicker.analysis.likeness import likeness
from flicker.analysis.moments import Stretches, peak_stretches
from flicker.analysis.scores import read_poses, scored_stretches
from flicker.errors import UsageError
from flicker.files import StrPath
from flicker.poses import Poses
from flicker.results import Results, open_results
from flicker.results.edits import Tracks
from flicker.results.library import find_results
from flicker.results.motion import Bodies, Timeline
from flicker.skeleton import Skeleton

Shelf: TypeAlias = StrPath | Results | Iterable[StrPath | Results]

DEFAULT_TOP = 20
#: The default `min_score` for a gesture, and for an example pose.
MIN_PROBABILITY, _MIN_LIKENESS = 0.5, 0.4


@dataclass(frozen=True)
class Moment:
    """A stretch of one track that matches a search.

    Attributes:
        results, film: The path of the results file, and the film's name.
        track: The track's number.
        start, end, time: In seconds: when it begins, when its last frame ends, and its best frame.
        score: The probability that it is the gesture, or its likeness to the example from 0 to 1.
        name: The track's name, if it has one.
        frame: The index of the best frame.

    Example:
        >>> (moment,) = flicker.find("movie.poses.h5", like="movie.poses.h5@2.5", top=1)
        >>> moment.film, moment.track, moment.start <= 2.5 < moment.end
        ('movie.mp4', 1, True)
    """

    results: str
    film: str
    track: int
    start: float
    end: float
    time: float
    score: float
    name: str | None
    frame: int


class Search:
    """A search that is given one film after another, and keeps only the best moments.

    It takes the options of `find`.
    """

    def __init__(
        self,
        gesture: str | None,
        like: Example | None,
        top: int | None,
        mirror: bool,
        track: Tracks | None,
        min_score: float | None,
    ) -> None:
        if (gesture is None) == (like is None):
            raise UsageError("say what to find, with either --gesture or --like")
        if like is None and not mirror:
            raise UsageError("--no-mirror goes with --like, not with --gesture")
        if top is not None and not (isinstance(top, Integral) and top >= 1):
            raise UsageError(f"--top must be a whole number from 1, not {top!r}")
        if min_score is None:
            min_score = MIN_PROBABILITY if like is None else _MIN_LIKENESS
        if not (isinstance(min_score, Real) and 0 <= min_score <= 1):
            raise UsageError(f"--min-score must be from 0 to 1, not {min_score!r}")
        self._min_score: float = float(min_score)
        self._gesture: str = "" if gesture is None else gesture_name(gesture)
        self._pose: Poses | None = None if like is None else example_pose(like)
        self._top: int | None = top or (None if like is None else DEFAULT_TOP)
        self._mirror: bool = mirror
        self._tracks: list[int | str] | None = None if track is None else _listed(track)
        self._unseen_tracks: list[int | str] = self._tracks or []
        self._best: list[Moment] = []

    def add(self, results: Results) -> None:
        """Search a film."""
        select = partial(results.select_tracks, missing_ok=True)
        tracks = None if self._tracks is None else select(self._tracks)
        self._unseen_tracks = [track for track in self._unseen_tracks if not select(track)]
        if tracks != []:
            self._best += self._moments_of(results, tracks)
        if self._top:
            self._best = heapq.nlargest(self._top, self._best, lambda moment: moment.score)

    def best(self) -> list[Moment]:
        """The moments so far, best first."""
        if self._unseen_tracks:
            raise UsageError(f"none of the results has the track {self._unseen_tracks[0]!r}")
        return sorted(self._best, key=lambda moment: -moment.score)

    def _stretches(self, bodies: Bodies, timeline: Timeline, skeleton: Skeleton) -> Stretches:
        if self._pose is None:
            return scored_stretches(self._gesture, bodies, timeline)
        with np.errstate(all="ignore"):  # unsure joints are NaN
            scores = likeness(self._pose, bodies, skeleton, mirror=self._mirror)
        return peak_stretches(timeline, scores, min(self._min_score, _MIN_LIKENESS))

    def _moments_of(self, results: Results, tracks: list[int] | None) -> list[Moment]:
        bodies, timeline = read_poses(results)
        found = self._stretches(bodies, timeline, results.skeleton)
        ranks = np.argsort(-found.score, kind="stable")
        ranks = ranks[found.score[ranks] > self._min_score]
        if tracks is not None:
            ranks = ranks[np.isin(timeline.track[found.best[ranks]], tracks)]
        path, film, names = str(results.path), results.film, results.track_names
        ranked = zip(*(column[ranks[: self._top]].tolist() for column in found), strict=True)
        return [
            Moment(
                results=path,
                film=film,
                track=(track := int(timeline.track[best])),
                start=float(timeline.time[first]),
                end=float(timeline.end[last]),
                time=float(timeline.time[best]),
                score=score,
                name=names.get(track),
                frame=int(timeline.frame[best]),
            )
            for first, last, best, score in ranked
        ]


def find(
    results: Shelf,
    *,
    gesture: str | None = None,
    like: Example | None = None,
    top: int | None = None,
    mirror: bool = True,
    track: Tracks | None = None,
    min_score: float | None = None,
) -> list[Moment]:
    """Find the moments at which someone makes a gesture or has a pose like an example.

    Args:
        results: Results files, folders of them, or open `Results`.
        gesture: A gesture's name, such as `arms-raised`. Give either this or `like`.
        like: A picture's path, an RGB array, `"RESULTS@TIME[#TRACK]"` or `Poses`. If it shows
            several people, the largest is used.
        top: The most moments to return. The default is all for a gesture, and 20 for `like`.
        mirror: Whether the example's mirror image matches too.
        track: Search only the tracks with these numbers or names.
        min_score: Return only moments that score more. The default is 0.5 for a gesture, and 0.4
            for `like`.

    Returns:
        The moments, best first.

    Example:
        >>> flicker.find("movie.poses.h5", gesture="arms-raised")
        []
        >>> moments = flicker.find("movie.poses.h5", like="movie.poses.h5@0.5")
        >>> moments[0].track, round(moments[0].score, 2)
        (0, 1.0)
    """
    search = Search(gesture, like, top, mirror, track, min_score)
    for film in _opened(results):
        search.add(film)
    return search.best()


def _listed(given: Any) -> list[Any]:
    """Wrap a single value in a list, or make a list of an iterable."""
    several = isinstance(given, Iterable) and not isinstance(given, str | bytes)
    return list(given) if several else [given]


def _opened(shelf: Shelf) -> Iterator[Results]:
    given = _listed(shelf)
    if wrong := [item for item in given if not isinstance(item, Results | str | os.PathLike)]:
        raise UsageError(f"results are paths or open Results, not {type(wrong[0]).__name__}")
    yield from (item for item in given if isinstance(item, Results))
    yield from map(
        open_results, find_results([Path(p) for p in given if not isinstance(p, Results)])
    )
