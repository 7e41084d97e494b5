"""Finding the modes (MODEC, Eq. 7), and the features of left-right compatibility."""

from __future__ import annotations

import numpy as np
from sklearn.cluster import KMeans

from flicker.modec.trees import ARM_PARTS
from flicker.poses import Array

_RESTARTS, _MAX_POINTS = 100, 8000
_PARTNER_RANKS = (1, 3, 5, 16)


def cluster_modes(
    parts: Array, count: int, seed: int, defining: list[int] = ARM_PARTS
) -> dict[str, Array]:
    """Cluster N x 2 sides by k-means on the positions of their `defining` parts.

    Returns:
        `labels`, N x 2, and `means`, modes x parts x 2. Modes are numbered from the commonest.
    """
    limbs = parts[:, :, defining].reshape(2 * len(parts), -1)
    sample = np.random.default_rng(seed).permutation(limbs)[:_MAX_POINTS]
    found = KMeans(count, n_init=_RESTARTS, random_state=seed).fit(sample).predict(limbs)
    sizes = np.bincount(found, minlength=count)
    order = np.argsort(-sizes, kind="stable")
    labels = np.argsort(order)[found].reshape(-1, 2)
    labelled = np.ma.masked_invalid(parts)
    usual = labelled.mean((0, 1)).filled(np.nanmean(parts))
    means = [labelled[labels == m].mean(0).filled(usual) for m in range(np.count_nonzero(sizes))]
    return {"labels": labels, "means": np.stack(means)}


def partner_features(labels: Array, count: int) -> Array:
    """M x M x 4: whether either mode is among the 1, 3, 5 or 16 commonest partners of the other."""
    together = np.zeros((count, count))
    np.add.at(together, (labels[:, 0], labels[:, 1]), 1)
    rank = np.argsort(np.argsort(-(together + together.T), axis=1, kind="stable"), axis=1)
    return np.asarray(np.minimum(rank, rank.T)[..., None] < _PARTNER_RANKS, np.float32)
