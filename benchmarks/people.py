"""Measures `flicker people`, and fits the built-in describer's weights and thresholds.

DATA holds `films/friends-scene/`, `films/talk-shows/` and `faces/`. Results are kept in `--work`;
empty it after a model changes. MODELS is a folder with dlib's files; without it `faces` is skipped.

`people_labels.csv` says who is where. Its rows are model-labelled, from sheets of tracks. They name
a film, a time and the neck's place as shares of the frame, so they suit any pose model. A track has
the label that most of the points on it have, and one without any point is left out. `nobody` marks
false tracks. They are not scored, but count as wrong in a person's group.
"""

from __future__ import annotations

import csv
import json
import os
import resource
import subprocess
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from PIL import Image
from scipy.optimize import minimize
from scipy.spatial.distance import pdist

import flicker
from benchmarks.tables import print_table
from flicker.cast.builtin import SETTINGS_FILE, ClothesDescriber
from flicker.cast.describing import plan_tasks, read_views
from flicker.cast.grouping import (
    Corrections,
    Cue,
    Evidence,
    group_tracks,
    similar_groups,
    track_fits,
)
from flicker.cast.plugins import choose_describer
from flicker.cast.shelf import Shelf
from flicker.cast.store import delete_descriptors
from flicker.pictures import read_picture
from flicker.poses import Array, box_height, torso_box
from flicker.results.layout import SUFFIX
from flicker.skeleton import SHOULDERS
from flicker.video.source import open_source
from flicker.video.writer import write_video

app = typer.Typer(help=__doc__)
Models = Annotated[Path | None, typer.Option(help="A folder with dlib's model files.")]

WORK = Path("build/people")
_LABELS = Path(__file__).with_name("people_labels.csv")
_NOBODY = "nobody"
#: A point is on a track whose neck is within this many torso heights, within these seconds.
_NEAR_PLACE, _NEAR_TIME = 0.35, 0.12
#: The talk shows are labelled for their first seconds only.
_SHOW_OPTIONS = {"end": 6, "every": 3}
#: The penalty on the weights' distance from their mean. Few people are labelled.
_RIDGE = 0.01
#: The precision that the thresholds must keep on the validation films: in a scene, and across them.
_SCENE_PRECISION, _ACROSS_PRECISION = 0.98, 0.995

Points = list[tuple[float, float, float, str]]


def b_cubed(labels: Sequence[str | None], groups: Sequence[int]) -> tuple[float, float]:
    """The mean precision and recall of the tracks of people. Tracks labelled None are left out."""
    pairs = [(label, group) for label, group in zip(labels, groups, strict=True) if label]
    both, (by_label, by_group) = Counter(pairs), map(Counter, zip(*pairs, strict=True))
    scores = [
        (both[label, group] / by_group[group], both[label, group] / by_label[label])
        for label, group in pairs
        if label != _NOBODY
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


def _labels(shelf: Shelf, points: Points | None = None) -> list[str | None]:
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
        labels += [max(own := votes[t.track], key=own.get, default=None) for t in film.tracks]
    return labels


def _run(films: Sequence[Path], folder: Path, **options: float) -> list[Path]:
    """The results of those films that play."""
    list(flicker.run_all(films, f"{folder}{os.sep}", **options))
    return [path for film in films if (path := folder / f"{film.stem}{SUFFIX}").exists()]


def _shots(data: Path) -> list[Path]:
    return sorted((data / "films/friends-scene").glob("out*.mp4"), key=lambda p: int(p.stem[3:]))


def _shows(data: Path, work: Path, *, validation_only: bool = False) -> list[Path]:
    clips = sorted((data / "films/talk-shows").glob("*.mp4"))
    clips = clips[1::10] if validation_only else [c for n, c in enumerate(clips) if n % 5]
    return _run(clips, work / "shows", **_SHOW_OPTIONS)


def _joined(shots: Sequence[Path], work: Path) -> tuple[list[Path], Points]:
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
    return _run([film], work / "joined"), points


def _describers(models: Path | None) -> list[tuple[str, dict[str, Path]]]:
    return [("builtin", {}), *([("faces", {"models": models})] if models else [])]


def _groups(shelf: Shelf) -> list[int]:
    """The person of each of a shelf's tracks."""
    person_of = {(t.results, t.track): p.person for p in shelf.people() for t in p.tracks}
    return [person_of[str(film.path), t.track] for film in shelf.films for t in film.tracks]


def _shown(scores: tuple[float, float]) -> str:
    return " / ".join(f"{score:.3f}" for score in scores)


@app.command()
def accuracy(data: Path, models: Models = None, work: Path = WORK) -> None:
    """B-cubed precision and recall on the Friends scene and on the talk shows."""
    shots, rows = _run(_shots(data), work / "scene"), []
    shelves = {
        "the Friends scene, a file a shot": (shots, None),
        "the same as one film": _joined(shots, work),
        "talk shows, validation and training clips": (_shows(data, work), None),
    }
    for title, (paths, points) in shelves.items():
        scores = []
        for describer in _describers(models):
            groups = _groups(shelf := Shelf(paths, *describer))
            scores.append(_shown(b_cubed(labels := _labels(shelf, points), groups)))
        counts = Counter(labels)
        false, unlabelled = counts.pop(_NOBODY, 0), counts.pop(None, 0)
        rows.append([title, len(counts), counts.total(), false, unlabelled, *scores])
    header = "", "people", "their tracks", "false tracks", "unlabelled", *dict(_describers(models))
    print_table("B-cubed precision / recall", header, rows)


@app.command()
def crops(data: Path, models: Path, every: int = 1, work: Path = WORK) -> None:
    """B-cubed on the face crops, less `Other`. A crop that gets no group is alone."""
    folders = sorted(path for path in (data / "faces").iterdir() if path.name != "Other")
    paths = [path for folder in folders for path in sorted(folder.glob("*.jpg"))][::every]
    paths = [paths[n] for n in np.random.default_rng(0).permutation(len(paths))]
    labels, links = [path.parent.name for path in paths], work / f"crops-{every}"
    links.mkdir(parents=True, exist_ok=True)
    pictures = [links / f"{number}.jpg" for number in range(len(paths))]  # names give nothing away
    for link, path in zip(pictures, paths, strict=True):
        link.write_bytes(path.read_bytes())
    results = _run(pictures, links / "results")
    people = flicker.people(results, describer="faces", describer_options={"models": models})
    group_of = {t.results: p.person for p in reversed(people) for t in p.tracks}
    groups = [group_of.get(str(path), -1 - number) for number, path in enumerate(results)]
    rows = [["`run`, then `people`", len(group_of), _shown(b_cubed(labels, groups))]]

    describer, estimator = (
        choose_describer("faces", {"models": models}).load(),
        flicker.PoseEstimator(),
    )
    vectors = {}
    for number, picture in enumerate(map(read_picture, paths)):
        height, width = picture.shape[:2]  # a face is about a third of a torso wide
        torso = torso_box(np.array([[width / 2, 2.9 * height]]), np.array([2.8 * height]))
        view = flicker.View.of(picture, estimator(picture, torso))
        if (vector := describer.describe([view])) is not None:
            vectors[number] = vector
    faces = Cue(
        np.fromiter(vectors, int), np.float32(list(vectors.values())), describer.same_within
    )
    no_clothes = Cue(faces.tracks[:0], faces.vectors[:0], 0)
    zeros, nobody = np.zeros(len(paths)), np.empty((0, 2), int)
    groups = group_tracks(
        Evidence(zeros, zeros, nobody, faces, 0, no_clothes), Corrections()
    ).roots()
    rows.append(
        ["with a torso given below each crop", len(vectors), _shown(b_cubed(labels, groups))]
    )
    print_table(f"{len(paths)} face crops", ("", "crops with a track or a face", "faces"), rows)


def _cpu_seconds(*arguments: object) -> float:
    before = sum(os.times()[2:4])
    command = [sys.executable, "-m", "flicker", *map(str, arguments), "--quiet", "--workers", "0"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return sum(os.times()[2:4]) - before


@app.command()
def speed(film: Path, models: Models = None, work: Path = WORK) -> None:
    """The processor time of the whole commands, on one core."""
    work.mkdir(parents=True, exist_ok=True)
    results = work / f"timed{SUFFIX}"
    run, rows = _cpu_seconds("run", film, "-o", results, "--overwrite"), []
    for name, options in _describers(models):
        delete_descriptors([results])
        arguments = (
            "people",
            results,
            "--describer",
            name,
            *(f"-d{k}={v}" for k, v in options.items()),
        )
        first, again = _cpu_seconds(*arguments), _cpu_seconds(*arguments)
        rows.append([name, first, f"{first / run:.0%}", again])
    print_table(f"{film.name}: `run` took {run:.1f} s", ("", "seconds", "of run", "again"), rows)


@app.command()
def scale(tracks: int = 50_000, people: int = 300, faces: bool = False) -> None:
    """The time and memory of grouping made-up descriptors, at 60 tracks a minute.

    A scene has 150 tracks of six people, who change their clothes between scenes. One track in ten
    is of a stranger, and half have a face.
    """
    rng, describer = np.random.default_rng(0), ClothesDescriber()
    picture = np.zeros((64, 64, 3), np.uint8) + 99
    pose = flicker.PoseEstimator()(picture, np.array([[22.0, 20, 42, 50]]))
    length, scene = (
        len(describer.describe([flicker.View.of(picture, pose)])),
        np.arange(tracks) // 150,
    )
    role = (np.arange(tracks) + rng.integers(6, size=tracks // 2 + 1).repeat(2)[:tracks]) % 6
    casts = np.array([rng.choice(people, 6, replace=False) for _ in range(scene[-1] + 1)])
    strange = rng.random(tracks) < 0.1
    who = np.where(strange, people + np.arange(tracks), casts[scene, role])

    def vectors(owners: Array, length: int, within: float) -> Array:
        """Vectors of one owner are 0.8 `within` apart, and others 1.5, mostly along 40 axes."""
        owners = np.unique(owners, return_inverse=True)[1]
        few = 0.9 * rng.normal(size=(tracks, 40))[owners] + 0.55 * rng.normal(size=(tracks, 40))
        axes = np.linalg.qr(rng.normal(size=(length, 40)))[0].T * within / 40**0.5
        return few.astype(np.float32) @ axes.astype(np.float32)

    within, numbers = describer.same_in_scene, np.arange(tracks)
    clothes = Cue(numbers, vectors(who * tracks + scene, length, within), within)
    lasting = clothes._replace(same_within=describer.same_within)
    if faces:
        seen = np.flatnonzero(rng.random(tracks) < 0.5)
        lasting = Cue(seen, vectors(who, 128, 0.55)[seen], 0.55)
    together = numbers[: tracks // 2 * 2].reshape(-1, 2)
    together = together[who[together[:, 0]] != who[together[:, 1]]]
    evidence = Evidence(
        numbers, np.ones(tracks), together, lasting, 0.6 if faces else np.inf, clothes
    )
    began = time.process_time()
    groups = group_tracks(evidence, Corrections())
    track_fits(evidence, groups), similar_groups(evidence, groups)
    seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    row = tracks, seconds, peak / 1024, _shown(b_cubed(who.astype(str).tolist(), groups.roots()))
    print_table("Grouping", ("tracks", "seconds", "peak MB", "B-cubed"), [row])


@app.command()
def fit(data: Path, work: Path = WORK) -> None:
    """Fit `builtin` to the Friends scene and the talk shows' validation clips, and store that.

    The weights are a logistic regression, without negative weights, of whether two tracks are one
    person. Each threshold is the largest up to which both shelves keep a high precision.
    """
    describer, shelves = ClothesDescriber(), []
    for paths in (_run(_shots(data), work / "scene"), _shows(data, work, validation_only=True)):
        (shelf := Shelf(paths)).describe()
        parts = {}
        for film in shelf.films:
            results = flicker.open_results(film.path)
            for task in plan_tasks(results, Path(results.attrs["source"]), film.tracks):
                parts |= {track: describer.parts(views) for track, views in read_views(task)}
        described = [own for film in shelf.films for t in film.tracks if (own := parts[t])]
        columns = {name: np.array([own[name] for own in described]) for name in described[0]}
        shelves.append((shelf.evidence(), _labels(shelf), columns))

    weights = _fit_weights([([labels[t] for t in e.clothes.tracks], c) for e, labels, c in shelves])

    def precision(across: float, in_scene: float) -> float:
        scores = []
        for evidence, labels, columns in shelves:
            vectors = np.hstack([weight**0.5 * columns[name] for name, weight in weights.items()])
            lasting, clothes = (
                Cue(evidence.clothes.tracks, vectors, t) for t in (across, in_scene)
            )
            groups = group_tracks(
                replace(evidence, lasting=lasting, clothes=clothes), Corrections()
            )
            scores.append(b_cubed(labels, groups.roots()))
        print(f"{across:.2f} {in_scene:.2f}", *map(_shown, scores), sep=" | ")
        return min(precision for precision, _ in scores)

    across = in_scene = 0.3
    while precision(across + 0.01, 0) >= _ACROSS_PRECISION:
        across += 0.01
    while precision(0, in_scene + 0.01) >= _SCENE_PRECISION:
        in_scene += 0.01
    across = min(across, 0.7 * in_scene)  # a shelf has far more pairs to go wrong than these
    settings = {"same_within": round(across, 2), "same_in_scene": round(in_scene, 2)}
    SETTINGS_FILE.write_text(json.dumps(settings | {"weights": weights}, indent=1) + "\n", "utf-8")
    print(SETTINGS_FILE.read_text("utf-8"))


def _fit_weights(shelves: list[tuple[list[str | None], dict[str, Array]]]) -> dict[str, float]:
    """The weights of the parts, which add up to 1, from each shelf's labels and parts."""
    distances, same = [], []
    for labels, columns in shelves:
        one, other = (
            np.array([x or "" for x in labels])[n] for n in np.triu_indices(len(labels), 1)
        )
        known = (one != "") & (other != "") & ((one != _NOBODY) | (other != _NOBODY))
        distances.append(np.transpose([pdist(c, "sqeuclidean") for c in columns.values()])[known])
        same.append((one == other)[known])
    # Pairs of two people count alike in each shelf, however few it has.
    matches = sum(each.sum() for each in same)
    shares = np.concatenate([np.where(each, 1 / matches, 1 / (~each).sum()) for each in same])
    x, y = np.concatenate(distances), np.concatenate(same)

    def loss(values: Array) -> float:
        logits = values[0] - x @ values[1:]
        return shares @ (np.logaddexp(0, logits) - y * logits) + _RIDGE * values[1:].var() * len(
            x.T
        )

    values = minimize(loss, np.ones(len(x.T) + 1), bounds=[(0, None)] * (len(x.T) + 1)).x[1:]
    return dict(zip(shelves[0][1], (values / values.sum()).round(3).tolist(), strict=True))


if __name__ == "__main__":
    app()
