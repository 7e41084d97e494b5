"""Fitting the built-in describer, for `python -m benchmarks.people fit`."""

from __future__ import annotations

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import pdist

import flicker
from benchmarks.people_labels import (
    NOBODY,
    WORK,
    b_cubed,
    scene_results,
    show_results,
    shown,
    track_labels,
)
from flicker.cast.builtin import SETTINGS_FILE, ClothesDescriber
from flicker.cast.describing import plan_tasks, read_views
from flicker.cast.grouping import (
    Corrections,
    Cue,
    group_tracks,
)
from flicker.cast.shelf import Shelf
from flicker.poses import Array

#: The penalty on the weights' distance from their mean. Few people are labelled.
_RIDGE = 0.01
#: The precision that the thresholds must keep on the validation films: in a scene, and across them.
_SCENE_PRECISION, _ACROSS_PRECISION = 0.95, 0.995
#: A shelf has far more pairs to go wrong than those films. So the threshold in a scene is only this
#: share of what they allow, and the one across scenes at most this share of that.
_MARGIN, _ACROSS_SHARE = 0.92, 0.7


def fit(data: Path, work: Path = WORK) -> None:
    """Fit `builtin` to the Friends scene and the talk shows' validation clips, and store that.

    The weights are a logistic regression, without negative weights, of whether two tracks are one
    person. Each threshold is a little under the largest at which both shelves keep their precision.
    """
    describer, shelves = ClothesDescriber(), []
    for paths in (scene_results(data, work), show_results(data, work, validation_only=True)):
        (shelf := Shelf(paths)).describe()
        parts = {}
        for film in shelf.films:
            results = flicker.open_results(film.path)
            for task in plan_tasks(results, Path(results.attrs["source"]), film.tracks):
                parts |= {track: describer.parts(views) for track, views in read_views(task)}
        described = [own for film in shelf.films for t in film.tracks if (own := parts[t])]
        columns = {name: np.array([own[name] for own in described]) for name in described[0]}
        shelves.append((shelf.evidence(), track_labels(shelf), columns))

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
        print(f"{across:.2f} {in_scene:.2f}", *map(shown, scores), sep=" | ")
        return min(precision for precision, _ in scores)

    across, in_scene = 0.3, 0.4
    while precision(across + 0.01, 0) >= _ACROSS_PRECISION:
        across += 0.01
    while precision(0, in_scene + 0.01) >= _SCENE_PRECISION:
        in_scene += 0.01
    in_scene *= _MARGIN
    across = min(across, _ACROSS_SHARE * in_scene)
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
        known = (one != "") & (other != "") & ((one != NOBODY) | (other != NOBODY))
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
