"""Accuracy against time as the cascade prunes harder (MODEC, Figure 5)."""

from __future__ import annotations

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from tqdm import tqdm

from flicker.bench.throughput import header
from flicker.datasets import Dataset
from flicker.estimation.estimator import PoseEstimator
from flicker.estimation.model_file import load_model
from flicker.evaluation.metrics import Comparison
from flicker.pictures import read_picture
from flicker.skeleton import ELBOWS, WRISTS

#: None means no cascade, so that all modes are parsed.
_ALPHAS = (None, 0.0, 0.25, 0.5, 0.75, 1.0)
#: The settings take turns on blocks of this many people, so that any drift in the machine's speed
#: affects them equally.
_BLOCK = 32


def sweep(dataset: Dataset, models: Sequence[str], *, progress: bool = False) -> dict[str, Any]:
    """Time and score each model at each alpha, with and without armlets, on the given torsos."""
    estimators = {
        (name + suffix, alpha): PoseEstimator(model, refine, alpha=alpha, cascade=alpha is not None)
        for name, model in zip(models, map(load_model, models), strict=True)
        for suffix, refine in (("", True), (", no armlets", False))
        for alpha in _ALPHAS
    }
    people, seconds = dataset.people, dict.fromkeys(estimators, 0.0)
    joints = {key: np.empty((len(people), len(e.skeleton), 2)) for key, e in estimators.items()}
    hidden = None if progress else True  # None shows the bar only on a terminal
    for start in tqdm(range(0, len(people), _BLOCK), "sweep", leave=False, disable=hidden):
        block = [(read_picture(p.picture), [p.torso]) for p in people[start : start + _BLOCK]]
        for key, estimator in estimators.items():
            estimator(*block[0])  # brings the weights into the CPU's caches
            began = time.thread_time()
            joints[key][start : start + _BLOCK] = [estimator(*case).joints[0] for case in block]
            seconds[key] += time.thread_time() - began
    points = []
    for (method, alpha), found in joints.items():
        compared = Comparison.of(
            found, dataset.with_skeleton(estimators[method, alpha].skeleton).joints
        )
        point = {"method": method, "alpha": alpha}
        point |= {"elbows": compared.accuracy(ELBOWS, 20), "wrists": compared.accuracy(WRISTS, 20)}
        points.append(point | {"seconds_per_image": seconds[method, alpha] / len(people)})
    return header() | {"input": str(dataset.path), "people": len(people), "sweep": points}
