"""Aligning labels that disagree about which side of a person is the left."""

from __future__ import annotations

from functools import cache

import numpy as np

from flicker.annotation.workspace import Instance
from flicker.poses import Array
from flicker.skeleton import EYES, HIPS, LEFT_ARM, RIGHT_ARM, Skeleton


@cache
def side_groups(skeleton: Skeleton) -> dict[str, list[int]]:
    """The named groups of joints whose left and right a labeller may swap independently.

    They are the arms, the hips and the eyes. Any further mirror pair joins the group that a bone
    connects it to, as knees do the hips, or else starts its own.
    """
    groups = {"arms": LEFT_ARM + RIGHT_ARM, "hips": [*HIPS], "eyes": [*EYES]}
    bones = {*skeleton.bones, *((b, a) for a, b in skeleton.bones)}
    for pair in skeleton.mirror_pairs:
        if not any(pair[0] in group for group in groups.values()):
            attached = (n for n, g in groups.items() if any((pair[0], j) in bones for j in g))
            groups.setdefault(next(attached, skeleton.names[pair[0]]), []).extend(pair)
    return groups


def side_order(poses: Array, person: Instance) -> tuple[Array, bool]:
    """Find how to reorder each of a person's labels (L x J x 2) so that all name the sides alike.

    The majority's naming wins. In a tie, the naming that is nearer to the model's wins.

    Returns:
        The order of each label's joints (L x J), and whether there was a tie.
    """
    order, tied = np.tile(np.arange(len(person.skeleton)), (len(poses), 1)), False
    for group in side_groups(person.skeleton).values():
        twins, model = np.array(person.skeleton.mirrored)[group], person.joints[group]
        named, exchanged = poses[:, group], poses[:, twins]
        rows = np.flatnonzero(~np.isnan(named + exchanged)[..., 0].all(1))
        if len(rows) < 2:
            continue
        named, exchanged = named[rows], exchanged[rows]
        as_named, as_exchanged = (_distance(each[:, None], named) for each in (named, exchanged))
        medoid = np.minimum(as_named, as_exchanged).sum(0).argmin()
        swapped = 2 * as_exchanged[:, medoid] < as_named[:, medoid]
        if tie := 2 * swapped.sum() == len(rows):
            medoid_is_wrong = _distance(exchanged[medoid], model) < _distance(named[medoid], model)
        else:
            medoid_is_wrong = 2 * swapped.sum() > len(rows)
        order[np.ix_(rows[swapped != medoid_is_wrong], group)] = twins
        tied |= bool(tie)
    return order, tied


def reordered(values: Array, order: Array) -> Array:
    """Apply each label's order of joints (L x J) to its values (L x J x ...)."""
    return values[np.arange(len(values))[:, None], order]


def _distance(first: Array, second: Array) -> Array:
    """The mean distance between the joints that both poses have; 0 if there are none."""
    distances = np.linalg.norm(first - second, axis=-1)
    return np.nansum(distances, -1) / np.maximum((~np.isnan(distances)).sum(-1), 1)
