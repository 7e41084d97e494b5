"""Measures `flicker people`, and fits the built-in describer's weights and thresholds.

DATA holds `films/friends-scene/`, `films/talk-shows/` and `faces/`. Results are kept in `--work`;
empty it after a model changes. MODELS is a folder with dlib's files; without it `faces` is skipped.
"""

from __future__ import annotations

import os
import resource
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import flicker
from benchmarks.people_fitting import fit
from benchmarks.people_labels import (
    NOBODY,
    WORK,
    b_cubed,
    joined_scene,
    results_of,
    scene_results,
    show_results,
    shown,
    track_labels,
)
from benchmarks.tables import print_table
from flicker.cast.builtin import ClothesDescriber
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
from flicker.poses import Array, torso_box
from flicker.results.layout import SUFFIX
from flicker.skeleton import FACE

app = typer.Typer(help=__doc__)
Models = Annotated[Path | None, typer.Option(help="A folder with dlib's model files.")]

#: The eyes and the nose in a crop whose middle half is the face, as shares of its side.
_FACE_IN_A_CROP = (0.58, 0.43), (0.42, 0.43), (0.5, 0.55)


def _describers(models: Path | None) -> list[tuple[str, dict[str, Path]]]:
    return [*([("faces", {"models": models})] if models else []), ("builtin", {})]


def _groups(shelf: Shelf) -> list[int]:
    """The person of each of a shelf's tracks."""
    person_of = {(t.results, t.track): p.person for p in shelf.people() for t in p.tracks}
    return [person_of[str(film.path), t.track] for film in shelf.films for t in film.tracks]


@app.command()
def accuracy(data: Path, models: Models = None, work: Path = WORK) -> None:
    """B-cubed precision and recall on the Friends scene and on the talk shows."""
    shots, rows = scene_results(data, work), []
    shelves = {
        "the Friends scene, a file a shot": (shots, None),
        "the same as one film": joined_scene(shots, work),
        "talk shows, validation and training clips": (show_results(data, work), None),
    }
    for title, (paths, points) in shelves.items():
        scores = []
        for describer in _describers(models):
            groups = _groups(shelf := Shelf(paths, *describer))
            scores.append(shown(b_cubed(labels := track_labels(shelf, points), groups)))
        counts = Counter(labels)
        false, unlabelled = counts.pop(NOBODY, 0), counts.pop(None, 0)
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
    results = results_of(pictures, links / "results")
    people = flicker.people(results, describer="faces", describer_options={"models": models})
    group_of = {t.results: p.person for p in reversed(people) for t in p.tracks}
    groups = [group_of.get(str(path), -1 - number) for number, path in enumerate(results)]
    rows = [["`run`, then `people`", len(group_of), shown(b_cubed(labels, groups))]]

    describer, vectors = choose_describer("faces", {"models": models}).load(), {}
    for number, picture in enumerate(map(read_picture, paths)):
        side, pose = len(picture), flicker.Poses.blank(1)
        pose.joints[0, FACE], pose.confidence[0, FACE] = side * np.array(_FACE_IN_A_CROP), 1
        pose.torso[:] = torso_box(side * np.array([0.5, 1.6]), np.array(1.3 * side))
        view = flicker.View.of(picture, pose)
        if (vector := describer.describe([view])) is not None:
            vectors[number] = vector
    faces = Cue(
        np.fromiter(vectors, int), np.float32(list(vectors.values())), describer.same_within
    )
    no_clothes = Cue(faces.tracks[:0], faces.vectors[:0], 0)
    zeros, nobody = np.zeros(len(paths)), np.empty((0, 2), int)
    groups = group_tracks(Evidence(zeros, nobody, faces, 0, no_clothes), Corrections()).roots()
    rows.append(
        ["with one usual pose given for every crop", len(vectors), shown(b_cubed(labels, groups))]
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
    evidence = Evidence(numbers, together, lasting, 0.6 if faces else np.inf, clothes)
    began = time.process_time()
    groups = group_tracks(evidence, Corrections())
    track_fits(evidence, groups), similar_groups(evidence, groups)
    seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    row = tracks, seconds, peak / 1024, shown(b_cubed(who.astype(str).tolist(), groups.roots()))
    print_table("Grouping", ("tracks", "seconds", "peak MB", "B-cubed"), [row])


app.command()(fit)

if __name__ == "__main__":
    app()
