"""On frames of real films: the share of large people found, and the share of poses of nobody.

The people are in `cast.csv`, which `cast_labels.py` drafted and a model corrected on sheets. A pose
is a person's if its nose lies in the box of their head, and each person has at most one pose.
"""

from __future__ import annotations

import csv
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
import typer
from PIL import Image, ImageDraw
from scipy.optimize import linear_sum_assignment

import flicker
from benchmarks.movenet import MoveNet
from benchmarks.tables import print_table
from flicker.datasets import Split
from flicker.errors import FlickerError
from flicker.pictures import list_pictures, read_picture
from flicker.poses import Array, box_centre, box_height
from flicker.rendering.drawing import contact_sheet
from flicker.skeleton import NOSE
from flicker.training.corpus.films import films_of
from flicker.video.source import open_source

LABELS = Path(__file__).with_suffix(".csv")
#: The seconds between the labelled frames of each folder's films.
_SPACING = {"friends-scene": 1, "agent327": 2, "talk-shows": 3}
_SPACING |= {"friends-clip": 1 / 3, "interview": 3, "sports": 1}
#: A large person's box fills this share of the frame's height.
_LARGE = 0.4
#: The test films whose number of real tracks is known.
_TRACKS = {"sports/demo5.mp4": 1, "friends-clip/video-clip.mp4": 10}
_TILE = (256, 144)


class Outcome(NamedTuple):
    """One frame's counts, and the noses of its false poses and the heads of its missed people."""

    large: int
    poses: int
    false: Array
    missed: Array


def main(
    data: Path,
    split: Split = Split.TEST,
    model: str = "default",
    detector: str = "builtin",
    movenet: Path | None = None,
    labels: Path = LABELS,
    films: Annotated[str, typer.Option(help="A pattern, such as 'agent327/*'.")] = "*",
    sheet: Annotated[Path | None, typer.Option(help="Draw the mistakes in this picture.")] = None,
) -> None:
    """Print the tables, from the folder of docs/training.md."""
    people, peer = read_labels(labels), movenet and MoveNet(movenet)
    outcomes: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
    tiles, tracks = [], []
    with tempfile.TemporaryDirectory() as folder:
        chosen = [film for film in films_of(data / "films", split) if film.match(films)]
        runs = flicker.run_all(chosen, folder, model=model, detector=detector)
        for film, run in zip(chosen, runs, strict=True):
            name = film_name(film)
            for index, picture in labelled_frames(film):
                results = flicker.open_results(run.output)
                found = {model: results.at(index).joints}
                found |= {"MoveNet": peer(picture)} if peer else {}
                for finder, joints in found.items():
                    outcome = judged(joints[:, NOSE], people[name, index], picture)
                    outcomes[film.parent.name, finder].append(outcome)
                    if finder == model and len(outcome.false) + len(outcome.missed):
                        tiles.append((_drawn(picture, outcome), f"{film.stem[:12]} {index}"))
            if name in _TRACKS:
                tracks.append((name, _TRACKS[name], len(flicker.open_results(run.output).tracks())))
    for (_, finder), group in list(outcomes.items()):
        outcomes["all", finder] += group
    header = ("films", "", "frames", "large people", "% found", "poses", "% of nobody")
    print_table(f"The {split} films", header, ((*k, *_figures(v)) for k, v in outcomes.items()))
    if tracks:
        print_table("Tracks", ("film", "real", "found"), tracks)
    if split is Split.TEST and films == "*":
        _print_faces(data / "faces", flicker.PoseEstimator(model, detector=detector))
    if sheet and tiles:
        contact_sheet(tiles, 7).save(sheet)


def film_name(film: Path) -> str:
    """How the labels name a film."""
    return f"{film.parent.name}/{film.name}"


def labelled_frames(film: Path) -> Iterator[tuple[int, Array]]:
    """The indices and pixels of a film's labelled frames. Some of the files don't play."""
    try:
        source = open_source(film)
    except FlickerError:
        return
    with source:
        step = round(_SPACING[film.parent.name] * source.rate)
        yield from ((f.index, f.picture()) for f in source.frames() if f.index % step == step // 2)


def read_labels(path: Path) -> dict[tuple[str, int], Array]:
    """For each film and frame, N x 2 x 4: each person's box and the box of their head."""
    people: dict[tuple[str, int], Array] = defaultdict(lambda: np.empty((0, 2, 4)))
    with path.open(encoding="utf-8", newline="") as file:
        for film, frame, *corners in list(csv.reader(file))[1:]:
            boxes = np.array(corners, float).reshape(1, 2, 4)
            people[film, int(frame)] = np.vstack([people[film, int(frame)], boxes])
    return people


def judged(noses: Array, people: Array, picture: Array) -> Outcome:
    """Pair as many poses with people as possible. A nose outside the picture counts at its edge."""
    noses, heads = noses.clip(0, picture.shape[1::-1]), people[:, 1]
    large = box_height(people[:, 0]) >= _LARGE * len(picture)
    inside = ((heads[:, :2] <= noses[:, None]) & (noses[:, None] <= heads[:, 2:])).all(2)
    distances = np.linalg.norm(noses[:, None] - box_centre(heads), axis=2) / sum(picture.shape)
    poses, paired = linear_sum_assignment(inside * (10 + large - distances), maximize=True)
    right = inside[poses, paired]
    missed = np.setdiff1d(np.flatnonzero(large), paired[right])
    return Outcome(int(large.sum()), len(noses), np.delete(noses, poses[right], 0), heads[missed])


def _figures(frames: list[Outcome]) -> tuple[object, ...]:
    large, poses = sum(each.large for each in frames), sum(each.poses for each in frames)
    missed, false = sum(len(each.missed) for each in frames), sum(len(e.false) for e in frames)
    return len(frames), large, 100 - 100 * missed / large, poses, 100 * false / max(poses, 1)


def _drawn(picture: Array, outcome: Outcome) -> Image.Image:
    """A thumbnail with a red ring on each false pose, and a yellow box on each missed head."""
    tile = Image.fromarray(picture).resize(_TILE)
    pen, scale = ImageDraw.Draw(tile), np.divide(_TILE, picture.shape[1::-1])
    for nose in outcome.false * scale:
        pen.circle(nose.tolist(), 6, outline="red", width=2)
    for head in outcome.missed * np.tile(scale, 2):
        pen.rectangle(head.tolist(), outline="yellow")
    return tile


def _print_faces(folder: Path, estimator: flicker.PoseEstimator) -> None:
    crops = [path for name in folder.glob("*/") for path in list_pictures(name)]
    found = np.mean([len(estimator(read_picture(path))) > 0 for path in crops])
    print_table("Face crops", ("crops", "% with someone"), [(len(crops), 100 * float(found))])


if __name__ == "__main__":
    typer.run(main)
