"""How well shots are found in edited films, and the fitting of `flicker/tracking/shots/`.

python -m benchmarks.shots FILMS STILLS [--fit]

FILMS holds agent.mp4 (Agent 327), friends/ and jhmdb/ with one shot a file, and talk/ with PATS's
talk-show clips. STILLS is a folder of photographs. Use only training and validation data.
The settings are fitted on one seed's edits, and the table is of another's.
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, logsumexp, softmax

from benchmarks.edited import AGENT_CUTS, Case, Editor, calm_shots, thumbnails
from benchmarks.tables import print_table
from flicker.pictures import list_pictures
from flicker.poses import Array
from flicker.tracking.shots import cuts, find_transitions, gradual, without_repeats

#: The cost of an error by the kind of case, if it is not 1. A missed cut joins two people's tracks.
COSTS = {"cut": 3, "real cut": 6, "fast pan": 0.7, "jump cut": 0.5, "no edit": 2, "inset": 2}
#: The features that may only speak for a cut, and those that may only speak against.
FOR, AGAINST = "change lasting difference leap calmer_half", "adjacent largest_nearby"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("films", type=Path)
    parser.add_argument("stills", type=Path)
    parser.add_argument("--fit", action="store_true", help="fit and print new settings first")
    arguments = parser.parse_args()
    shots, stills = load_shots(arguments.films), list_pictures(arguments.stills)
    if arguments.fit:
        cases = list(Editor(shots, stills, seed=0).cases())
        cuts.MODELS = fit_cuts(cases)
        gradual.DISSOLVE = fit_gradual(cases, "dissolve", gradual.DISSOLVE, gradual.find_dissolves)
        gradual.WIPE = fit_gradual(cases, "wipe", gradual.WIPE, gradual.find_wipes)
        print(*cuts.MODELS, gradual.DISSOLVE, gradual.WIPE, sep="\n")
    totals: dict[str, Array] = {}
    for case in Editor(shots, stills, seed=1).cases():
        times = case.rows["time"][find_transitions(case.rows)[0] > 0]
        counts = [1, len(case.rows), len(case.transitions), *score(case, times)]
        totals[case.kind] = totals.get(case.kind, 0) + np.array(counts)
    header = ("edit", "films", "frames", "transitions", "found", "false")
    print_table("Shots", header, ([kind, *counts] for kind, counts in totals.items()))


def load_shots(folder: Path) -> dict[str, list[Array]]:
    """The thumbnails of unbroken shots, by the kind of footage."""

    def clips(name: str, count: int | None = None) -> Iterator[Array]:
        return (thumbnails(path, count) for path in sorted((folder / name).iterdir()))

    return {
        "agent": np.split(thumbnails(folder / "agent.mp4"), list(map(int, AGENT_CUTS.split())))[
            1:-1
        ],
        "friends": list(clips("friends")),
        "jhmdb": list(clips("jhmdb")),
        "talk": [shot for clip in clips("talk", 300) for shot in calm_shots(clip)],
    }


def score(case: Case, times: Array) -> tuple[int, int]:
    """How many of a case's transitions are among these times, and how many times are false."""
    found = sum(((a - 0.05 <= times) & (times <= b + 0.05)).any() for a, b in case.transitions)
    return int(found), len(times) - int(found)


def fit_cuts(cases: list[Case], count: int = 3) -> list[tuple[cuts.Features, float]]:
    """Fit several logistic regressions at once, through a soft maximum of their logits."""
    examples = []
    for case in (case for case in cases if case.kind not in ("dissolve", "wipe")):
        film = without_repeats(case.rows)[1]
        for row, logs in cuts.candidates(film).items():
            before, at = film.times[row - 1 : row + 1]
            is_cut = any(before < start - 1e-6 <= at for start, _ in case.transitions)
            kind = case.kind if is_cut or not case.transitions else "no edit"
            if not cuts.is_flash(film, row):
                examples.append(([*logs, 1], is_cut, COSTS.get(kind, 1)))
    features, truth, costs = map(np.array, zip(*examples, strict=True))

    def loss(flat: Array) -> tuple[float, Array]:
        weights = flat.reshape(count, -1)
        logits = 3 * features @ weights.T
        logit, decayed = logsumexp(logits, 1) / 3, weights * (features.std(0) > 0)
        value = costs @ np.logaddexp(0, np.where(truth, -logit, logit)) + 0.1 * (decayed**2).sum()
        slopes = (costs * (expit(logit) - truth))[:, None] * softmax(logits, 1)
        return value, (slopes.T @ features + 0.2 * decayed).ravel()

    names = [*cuts.Features._fields, "bias"]
    signs = [(0 if n in FOR.split() else None, 0 if n in AGAINST.split() else None) for n in names]
    starts = np.random.default_rng(0).normal(0, 0.5, (12, count * len(names)))
    fits = (minimize(loss, start, jac=True, bounds=count * signs) for start in starts)
    best = min(fits, key=lambda fit: fit.fun).x.reshape(count, -1).round(2).tolist()
    return [(cuts.Features(*weights), bias) for *weights, bias in best]


def fit_gradual(cases: list[Case], kind: str, rule: Any, find: Callable[..., Any]) -> Any:
    """Change one threshold at a time by a tenth, while that helps. A false find costs four true."""
    films = [without_repeats(case.rows)[1] for case in cases]

    def gain(rule: Any) -> int:
        counts = Counter[bool]()
        for case, film in zip(cases, films, strict=True):
            found, false = score(case, film.times[[row for row, _ in find(film, rule)]])
            counts.update({True: found * (case.kind == kind), False: false})
        return counts[True] - 4 * counts[False]

    best = gain(rule)
    for name in rule._fields:
        for factor in (1.1, 0.9):
            while True:
                trial = rule._replace(**{name: round(getattr(rule, name) * factor, 3)})
                if (value := gain(trial)) <= best:
                    break
                rule, best = trial, value
    return rule


if __name__ == "__main__":
    main()
