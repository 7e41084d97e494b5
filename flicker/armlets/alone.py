"""Armlets without MODEC, as the paper uses them (sections 4.4 and 6.3)."""

from __future__ import annotations

from collections.abc import Callable
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from scipy.ndimage import maximum_filter

from flicker.armlets.activations import (
    Activations,
    mean_joints,
    part_evidence,
    posterior_joints,
    rescored,
    root_scores,
)
from flicker.armlets.features import ArmMaps
from flicker.armlets.model import Armlets, Roots
from flicker.features.crop import Crop, Grid
from flicker.poses import Array, box_centre, box_height, overlap, torso_box
from flicker.skeleton import LEFT_ARM, RIGHT_ARM, UPPER_BODY

_SCALES = (0.84, 1.0, 1.19)
#: An activation is assigned to the person whose torso box best overlaps the one that it predicts,
#: if their IoU is above this.
_MIN_OVERLAP = 0.5
#: The side of an armlet's search window in cells. It covers every position with such an overlap.
_SPAN = 6
#: The part detectors run on this many of the best activations of each arm and scale.
_AUGMENTED = 8


class Stage(StrEnum):
    """The columns of the paper's Table 3."""

    PLAIN = "plain"
    AUGMENTED = "augmented"
    POSTERIOR = "posterior"


class Sweep(NamedTuple):
    """A person's maps at one scale, and all torso boxes in its cells, that person's first."""

    crop: Crop
    maps: ArmMaps
    torsos: Array


class Candidates(NamedTuple):
    """An arm's K best activations. Joints are K x 3 x 2, in the picture.

    Attributes:
        scores: K x 4, as in `Evidence`.
        logits: K, after rescoring.
    """

    armlets: Array
    scores: Array
    logits: Array
    means: Array
    posteriors: Array


def sweeps(
    describe: Callable[[Crop], ArmMaps], torsos: Array, person: int, grid: Grid
) -> list[Sweep]:
    """The maps at every scale of the person in row `person` of a picture's torsos (N x 4)."""
    torso, found = torsos[person], []
    everyone = np.roll(torsos, -person, axis=0).reshape(-1, 2, 2)
    for scale in _SCALES:
        crop = grid.around(torso_box(box_centre(torso), box_height(torso) * scale))
        found.append(Sweep(crop, describe(crop), crop.to_cells(everyone).reshape(-1, 4)))
    return found


def assigned(roots: Roots, maps: Array, torsos: Array, *, suppress: bool) -> Activations:
    """The activations that belong to the first of the torsos, best first.

    With `suppress`, only the local maxima of each armlet's scores are kept.
    """
    expected = box_centre(torsos[0]) - box_centre(roots.torsos)
    origins = np.round(expected - (_SPAN - 1) / 2).astype(np.int64)
    scores = root_scores(roots, maps, np.arange(len(roots)), origins, _SPAN)
    peaks = scores == maximum_filter(scores, (1, 3, 3)) if suppress else np.ones_like(scores)
    armlets, rows, columns = np.nonzero(peaks)
    cells = origins[armlets] + np.column_stack([columns, rows])
    overlaps = overlap((roots.torsos[armlets] + np.tile(cells, 2))[:, None], torsos)
    found = Activations(armlets, cells, scores[armlets, rows, columns])
    found = found.take((overlaps.argmax(1) == 0) & (overlaps[:, 0] > _MIN_OVERLAP))
    return found.take(np.argsort(-found.scores, kind="stable"))


def candidates(
    model: Armlets, swept: list[Sweep], side: int, grid: Grid, *, suppress: bool = False
) -> Candidates:
    """The best activations of the left arm (side 0) or the right one, at all scales."""
    tables = []
    for crop, maps, torsos in swept:
        if side:
            torsos = grid.mirror(torsos[:, [[2, 1], [0, 3]]]).reshape(-1, 4)
        found = assigned(model.roots, maps.sides[side], torsos, suppress=suppress)
        found = found.take(np.arange(min(len(found.scores), _AUGMENTED)))
        means = mean_joints(model.roots, found)
        evidence = part_evidence(model, maps.fine[side], found, means)
        joints = np.stack([means, posterior_joints(evidence)])
        pixels = crop.to_pixels(grid.mirror(joints) if side else joints)
        tables.append((found.armlets, evidence.scores, rescored(model, found, evidence), *pixels))
    return Candidates(*map(np.concatenate, zip(*tables, strict=True)))


def predict(arms: list[Candidates], stage: Stage) -> Array:
    """A pose (11 x 2) from each arm's best candidate. What armlets don't place is NaN."""
    joints = np.full((len(UPPER_BODY), 2), np.nan)
    for arm, found in zip((LEFT_ARM, RIGHT_ARM), arms, strict=True):
        if len(found.armlets):
            best = (found.scores[:, 0] if stage == Stage.PLAIN else found.logits).argmax()
            joints[arm] = (found.posteriors if stage == Stage.POSTERIOR else found.means)[best]
    return joints
