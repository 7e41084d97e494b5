"""Fits the gestures' scores, and measures `flicker find`, on the results of the listed films.

RESULTS holds what `flicker run` made of them: `jhmdb/ACTION/`, `films/talk-shows/`,
`films/signers/` and `films/friends-scene/`. Any other film in it is for testing.

`gesture_labels.csv` says whether someone makes a gesture. Its rows are model-labelled, from sheets.
They name a film, a time and the neck's place as shares of the frame, so they suit any pose model.
"""

from __future__ import annotations

import csv
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import typer
from sklearn.linear_model import LogisticRegressionCV
from sklearn.model_selection import GroupKFold

import flicker
from benchmarks.tables import print_table
from flicker.analysis.gestures import GESTURES
from flicker.analysis.scores import WEIGHTS_FILE, candidates, probabilities, read_poses, weights_of
from flicker.analysis.search import MIN_PROBABILITY
from flicker.rendering.excerpts import Excerpt, FilmFinder
from flicker.rendering.gallery import write_gallery
from flicker.results.layout import SUFFIX

app = typer.Typer(help=__doc__)

_LABELS = Path(__file__).with_name("gesture_labels.csv")
#: A label belongs to a stretch within these seconds, whose neck is within this share of a frame.
_NEAR_TIME, _NEAR_PLACE = 0.1, 0.06
#: The inverse penalties that cross-validation tries, and the relative scale of shared weights.
_STRENGTHS, _SHARED = [0.3, 1, 3, 10, 30], 2.0
_DISTINCT = ("golf", "shoot_bow", "pullup", "brush_hair")
_HITS = 10


class Candidate(NamedTuple):
    """A stretch that passes a gesture's rule. `true` is None if no label belongs to it."""

    gesture: str
    cues: dict[str, float]
    true: bool | None
    excerpt: Excerpt
    row: str


@app.command()
def fit(results: Path) -> None:
    """Fit the weights to the labels outside the test part, and write them into the package.

    A gesture's weights are those that all gestures share plus its own, so rare ones borrow.
    """
    labelled = [c for c in _candidates(results, test=False) if c.true is not None]
    true, cues = (
        np.array([c.true for c in labelled]),
        np.array([[*c.cues.values()] for c in labelled]),
    )
    owns = [cues * np.c_[[c.gesture == gesture for c in labelled]] for gesture in GESTURES]
    design = np.hstack([_SHARED * cues, *owns])
    # Clips of one source video are near copies, so each counts less, and they share a fold.
    sources = [_source_video(Path(c.excerpt.results)) for c in labelled]
    _, groups, counts = np.unique(sources, return_inverse=True, return_counts=True)
    model = LogisticRegressionCV(
        Cs=_STRENGTHS,
        cv=list(GroupKFold(5).split(design, true, groups)),
        fit_intercept=False,
        solver="newton-cholesky",
        scoring="neg_log_loss",
    ).fit(design, true, sample_weight=counts[groups] ** -0.5)
    shared, *own = model.coef_.reshape(-1, cues.shape[1])
    weights = {
        gesture: dict(zip(labelled[0].cues, (_SHARED * shared + extra).round(3), strict=True))
        for gesture, extra in zip(GESTURES, own, strict=True)
    }
    WEIGHTS_FILE.write_text(json.dumps({"version": 1, "weights": weights}, indent=2) + "\n")
    _print_precision("Labelled stretches that were fitted", labelled)


@app.command()
def check(results: Path) -> None:
    """Print how many default hits in the test part are true."""
    _print_precision("Default hits in the test part", list(_candidates(results, test=True)))


@app.command()
def judge(results: Path, gesture: str, sheet: Path, test: bool = False) -> None:
    """Draw the stretches that lack a label, and print their rows, to be finished with 0 or 1.

    In the test part, only default hits are drawn.
    """
    found = [c for c in _candidates(results, test=test) if c.gesture == gesture and c.true is None]
    found = [c for c in found if not test or _score(c) > MIN_PROBABILITY]
    write_gallery(sheet, gesture, [c.excerpt for c in found], FilmFinder(None, None, progress=True))
    print(*(candidate.row for candidate in found), sep="\n")


@app.command()
def like(results: Path) -> None:
    """Seek the middle frames of JHMDB's test clips among the clips of other source videos."""
    videos = {str(path): _source_video(path) for path in sorted(results.glob(f"jhmdb/*/*{SUFFIX}"))}
    tested = [str(path) for path in _films(results, test=True) if str(path) in videos]
    alike = {action: [_alike(p, videos) for p in _of(tested, action)] for action in _DISTINCT}
    alike["all four"] = [count for counts in alike.values() for count in counts]
    rows = [(action, len(counts), np.mean(counts)) for action, counts in alike.items()]
    print_table(f"Of {_HITS} hits, those of the same action", ("action", "clips", "hits"), rows)


def _source_video(clip: Path) -> str:
    return clip.name.partition(f"_{clip.parent.name}_")[0]


def _films(results: Path, *, test: bool) -> list[Path]:
    """The test part has every fifth of JHMDB's source videos, and of the talk shows, by name."""
    paths = sorted(results.rglob(f"*{SUFFIX}"))
    clips = [path for path in paths if path.parent.parent.name == "jhmdb"]
    tested = set(sorted(set(map(_source_video, clips)))[::5])
    shows = [path for path in paths if path.parent.name == "talk-shows"]
    fitted = {clip for clip in clips if _source_video(clip) not in tested}
    fitted |= set(shows) - set(shows[::5])
    fitted |= {path for path in paths if path.parent.name in ("signers", "friends-scene")}
    return [path for path in paths if (path in fitted) != test]


def _candidates(folder: Path, *, test: bool) -> Iterator[Candidate]:
    labels = defaultdict(list)
    with _LABELS.open(encoding="utf-8", newline="") as file:
        for gesture, film, *numbers in list(csv.reader(file))[1:]:
            labels[gesture, film].append(list(map(float, numbers)))
    for path in _films(folder, test=test):
        results, film = flicker.open_results(path), path.relative_to(folder).as_posix()
        (bodies, timeline), film = read_poses(results), film.removesuffix(SUFFIX)
        frames = {name: column[timeline.frame_rows] for name, column in results.frames.items()}
        necks = bodies.neck.real / frames["width"] + 1j * bodies.neck.imag / frames["height"]
        for gesture in GESTURES:
            found, cues = candidates(gesture, bodies, timeline)
            for number, (first, last, best, _) in enumerate(zip(*found, strict=True)):
                times, places = timeline.time[first : last + 1], necks[first : last + 1]
                votes = [
                    true
                    for time, x, y, true in labels[gesture, film]
                    if np.any(
                        (abs(times - time) < _NEAR_TIME) & (abs(places - x - 1j * y) < _NEAR_PLACE)
                    )
                ]
                where = f"{timeline.time[best]:.2f},{necks[best].real:.2f},{necks[best].imag:.2f}"
                shown = int(timeline.track[best]), int(frames["index"][best]), times[0], times[-1]
                yield Candidate(
                    gesture,
                    {name: float(cue[number]) for name, cue in cues.items()},
                    all(votes) if votes else None,
                    Excerpt(str(path), film, *shown, where, results.film),
                    f'{gesture},"{film}",{where},',
                )


def _score(candidate: Candidate) -> float:
    return float(probabilities(candidate.cues, weights_of(candidate.gesture)))


def _print_precision(title: str, found: list[Candidate]) -> None:
    rows = []
    for gesture in GESTURES:
        own = [c for c in found if c.gesture == gesture]
        hits = [c for c in own if _score(c) > MIN_PROBABILITY]
        true, unlabelled = (sum(c.true is value for c in hits) for value in (True, None))
        rows.append((gesture, len(own), len(hits), true, sum(map(_score, hits)), unlabelled))
    header = "gesture", "pass the rule", "hits", "true", "sum of scores", "without a label"
    print_table(title, header, rows)


@cache
def _held(path: str) -> flicker.Results:
    """Results that read their file once, however often they are searched."""
    results = flicker.open_results(path)
    results.read = cache(results.read)  # type: ignore[method-assign,assignment]
    return results


def _of(paths: Iterable[str], action: str) -> list[str]:
    return [path for path in paths if Path(path).parent.name == action]


def _alike(path: str, videos: dict[str, str]) -> int:
    """The hits of a clip's action in other videos, for its middle frame; 0 if that is empty."""
    times = flicker.open_results(path).frames["time"]
    others = [_held(other) for other, video in videos.items() if video != videos[path]]
    try:
        hits = flicker.find(others, like=f"{path}@{times[len(times) // 2]:f}", top=_HITS)
    except flicker.FlickerError:
        return 0
    return len(_of((hit.results for hit in hits), Path(path).parent.name))


if __name__ == "__main__":
    app()
