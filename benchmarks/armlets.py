"""The Armlets paper's tables for the `paper` model, on FLIC's and COCO's test people.

Torsos are given, and sides are never swapped. The ablation trains plain armlets anew on each set
of features, with the model's own partition, skin and poselets.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from benchmarks.tables import print_table
from flicker.armlets.alone import Stage, candidates, predict
from flicker.armlets.model import Armlets, configurations, distances, normalised
from flicker.datasets import Dataset, Split, load_dataset
from flicker.estimation.model_file import load_hog_model
from flicker.estimation.parsers.hog import HogModel
from flicker.evaluation.metrics import Comparison, limbs
from flicker.evaluation.predictors import swept_people
from flicker.skeleton import UPPER_BODY
from flicker.training.armlets.detectors import DetectorCosts, fit_roots
from flicker.training.armlets.fit import feature_gains, partition_arms, training_arms
from flicker.training.armlets.recipe import ON_HOG, Recipe

_ABLATIONS, _ALL = ("L", "LCG", "LSC", "LSG", "SCG"), "LSCG"
_LIMBS = limbs(UPPER_BODY).values()
_THRESHOLDS = (0.1, 0.2, 0.3, 0.4, 0.5)


def main(flic: Path, coco: Path, model: str = "paper", seed: int = 0) -> None:
    """Print the tables. FLIC, COCO and the seed must be those that the model was trained with."""
    datasets = {"FLIC": load_dataset(flic), "COCO": load_dataset(coco).with_skeleton(UPPER_BODY)}
    loaded = load_hog_model(model, "this benchmark")
    variants = _variants(loaded, list(datasets.values()), seed)
    tested = {name: dataset.part(Split.TEST).scored() for name, dataset in datasets.items()}
    scores = {name: _compare(dataset, loaded, variants) for name, dataset in tested.items()}
    columns = [f"{name} {limb}" for name in scores for limb in ("upper", "lower", "mean")]

    def pcp(method: str, threshold: float = 0.5) -> list[float]:
        pairs = [[of[method].pcp(limb, threshold) for limb in _LIMBS] for of in scores.values()]
        return [figure for pair in pairs for figure in (*pair, sum(pair) / 2)]

    print_table("PCP", ("", *columns), [(method, *pcp(method)) for method in scores["FLIC"]])
    final = f"{_ALL}, {Stage.POSTERIOR}"
    rows = [(threshold, *pcp(final, threshold)) for threshold in _THRESHOLDS]
    print_table("PCP against its threshold", ("threshold", *columns), rows)
    counts = variants[_ALL].roots.counts
    each = [_by_armlet(of[final], loaded, variants[_ALL]) for of in scores.values()]
    header = [f"{name} {figure}" for name in scores for figure in ("arms", "PCP")]
    rows = [(a, counts[a], *each[0][a], *each[1][a]) for a in np.argsort(-counts, kind="stable")]
    print_table("By the label's nearest armlet", ("armlet", "training arms", *header), rows)


def _variants(model: HogModel, datasets: list[Dataset], seed: int) -> dict[str, Armlets]:
    whole, variants = model.refiner.armlets, {}
    people = [p for dataset in datasets for p in dataset.part(Split.TRAIN).people]
    arms = training_arms(Recipe(model, ON_HOG), people, seed, progress=True)
    components = partition_arms(arms, seed)
    for features in _ABLATIONS:
        gains = feature_gains(features, whole.roots.filters.shape[3])
        roots = fit_roots(arms, components, DetectorCosts(), seed, True, gains)
        variants[features] = replace(whole, roots=roots)
    return variants | {_ALL: whole}


def _compare(
    dataset: Dataset, model: HogModel, variants: dict[str, Armlets]
) -> dict[str, Comparison]:
    joints: dict[str, np.ndarray] = defaultdict(lambda: np.empty_like(dataset.joints))
    for row, swept in swept_people(dataset, model, progress=True):
        for name, armlets in variants.items():
            arms = [candidates(armlets, swept, side, model.grid, suppress=True) for side in (0, 1)]
            joints[f"{name}, suppressed"][row] = predict(arms, Stage.PLAIN)
        arms = [candidates(variants[_ALL], swept, side, model.grid) for side in (0, 1)]
        for stage in Stage:
            joints[f"{_ALL}, {stage}"][row] = predict(arms, stage)
    return {name: Comparison.of(j, dataset.joints, swap=False) for name, j in joints.items()}


def _by_armlet(compared: Comparison, model: HogModel, armlets: Armlets) -> list[tuple[int, object]]:
    """For each armlet, the test arms that are nearest to it and their mean PCP."""
    points = np.concatenate([configurations(pose, model.grid) for pose in compared.labels])
    known = ~np.isnan(points).any((1, 2))
    nearest = distances(normalised(points[known]), armlets.roots.seeds).argmin(1)
    right = np.mean([compared.limb_errors(limb).ravel()[known] <= 0.5 for limb in _LIMBS], axis=0)
    groups = [right[nearest == armlet] for armlet in range(len(armlets.roots))]
    return [(len(group), 100 * group.mean() if len(group) else "-") for group in groups]


if __name__ == "__main__":
    typer.run(main)
