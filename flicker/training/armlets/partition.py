"""The greedy partition of arm configurations (Armlets, section 4.1)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from flicker.armlets.model import distances
from flicker.poses import Array

_MAX_ARMS = 6000
#: In the units of Eq. 1: the paper's epsilon, and the maximum distance from a component's centre at
#: which an arm still becomes its member.
_EPSILON, _REACH = 0.55, 0.7


class Partition(NamedTuple):
    """The normalised centres (A x 4 x 2), commonest first."""

    seeds: Array

    def members(self, arms: Array) -> Array:
        """Each normalised arm's nearest component, or -1 if none is within reach."""
        apart = distances(arms, self.seeds)
        return np.where(apart.min(1) < _REACH, apart.argmin(1), -1)


def greedy_components(arms: Array, epsilon: float, count: int) -> list[Array]:
    """The rows of up to `count` components, each with its centre first.

    The paper picks centres in any order. Here the next centre is the unassigned arm with the most
    unassigned neighbours within epsilon, so that a few components cover many arms, including back
    views.
    """
    near, free = distances(arms, arms) < epsilon, np.arange(len(arms))
    components: list[Array] = []
    while len(free) and len(components) < count:
        centre = free[near[np.ix_(free, free)].sum(1).argmax()]
        components.append(np.r_[centre, free[near[centre, free] & (free != centre)]])
        free = np.setdiff1d(free, components[-1])
    return components


def partition(arms: Array, count: int, rng: np.random.Generator) -> Partition:
    """Partition normalised arms, and move each component's centre to its medoid."""
    arms = rng.permutation(arms)[:_MAX_ARMS]
    groups = [arms[rows] for rows in greedy_components(arms, _EPSILON, count)]
    return Partition(np.stack([g[distances(g, g).sum(1).argmin()] for g in groups]))
