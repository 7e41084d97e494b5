"""Training the armlets (section 4.3), and their shoulderlets, elbowlets and wristlets (6.1)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from flicker.armlets.model import ELBOW, JOINTS, Roots, distances, normalised
from flicker.poses import Array
from flicker.training.armlets.examples import PART_REACH, PART_SIZE, ArmExamples
from flicker.training.armlets.features import shifts
from flicker.training.armlets.partition import Partition
from flicker.training.armlets.svm import Filter, Stored, fit_svm
from flicker.training.threads import in_threads

_ROOT_SIZE = 15
#: Added to each joint's variance, in cells squared: an activation is never exactly on the elbow.
_EXTRA_VARIANCE = 0.3
_MAX_NEGATIVES = 8000
#: In fine cells: how far a positive may be re-aligned, and how far a negative is from the joint.
_REALIGN, _NEGATIVE = 1, 3
_MIDDLE = PART_SIZE // 2 + PART_REACH


@dataclass(frozen=True)
class DetectorCosts:
    """The SVMs' constants, chosen on validation people.

    Attributes:
        root, part: A negative's C, for features with a standard deviation of 0.1.
        positive: The ratio of a positive's C to a negative's.
        unlike: An arm is a negative for an armlet if it is this many times as far from the seed as
            the armlet's farthest member.
    """

    root: float = 0.004
    part: float = 0.002
    positive: float = 3.0
    unlike: float = 1.25

    def of(self, cost: float, stored: Stored) -> tuple[float, float]:
        """C of a positive and of a negative on these maps."""
        sample = stored.steps[:: len(stored.steps) // 64 + 1]
        scale = 0.01 / max(sample.var((0, 1, 2)).mean() * stored.quantum**2, 0.01)
        return self.positive * cost * scale, cost * scale


def fit_roots(
    arms: ArmExamples,
    partition: Partition,
    costs: DetectorCosts,
    seed: int,
    progress: bool,
    gains: Array | float = 1.0,
) -> Roots:
    """An SVM and Gaussians for each component. `gains` are those of `fit_svm`.

    The negatives are arms of other configurations, windows shifted off the elbow, and windows on
    the other elbow.
    """
    shapes = normalised(arms.points)
    members, apart = partition.members(shapes), distances(shapes, partition.seeds)
    cells = arms.points[:, ELBOW].round()
    windows = np.column_stack([range(len(arms)), cells])
    blank = Filter(np.zeros((_ROOT_SIZE, _ROOT_SIZE, arms.maps.steps.shape[3])), -1)

    def fit(armlet: int) -> tuple[Array, float, Array, Array, Array]:
        rng, own = np.random.default_rng([seed, armlet]), members == armlet
        unlike = apart[:, armlet] > costs.unlike * apart[own, armlet].max()
        shifted = np.column_stack([range(len(arms)), cells + shifts(len(arms), 2.5, 5, rng)])
        others = np.column_stack([range(len(arms)), arms.other_elbows.round()])
        others = others[np.linalg.norm(others - windows, axis=1) > 2]
        kinds = (windows[unlike], shifted[own], shifted[::2], others)
        negatives = np.vstack([rng.permutation(kind)[:_MAX_NEGATIVES] for kind in kinds])
        found = fit_svm(
            arms.maps, windows[own], negatives, blank, costs.of(costs.root, arms.maps), rng, gains
        )
        offsets = arms.points[own, :JOINTS] - cells[own, None]
        means = offsets.mean(0)
        spread = np.einsum("nja,njb->jab", offsets - means, offsets - means) / own.sum()
        torso = (arms.torsos[own] - np.tile(cells[own], 2)).mean(0)
        return *found, means, spread + _EXTRA_VARIANCE * np.eye(2), torso

    count = len(partition.seeds)
    fitted = zip(*in_threads(fit, range(count), "armlets", progress), strict=True)
    counts = np.bincount(members[members >= 0], minlength=count)
    return Roots(partition.seeds, counts, *map(np.array, fitted))


def fit_parts(
    arms: ArmExamples, partition: Partition, costs: DetectorCosts, seed: int, progress: bool
) -> Array:
    """Fit the A x 3 part filters, each initialised from that joint's filter for all arms."""
    members, count = partition.members(normalised(arms.points)), len(partition.seeds)
    blank = Filter(np.zeros((PART_SIZE, PART_SIZE, arms.parts.steps.shape[3])), -1)
    limits = costs.of(costs.part, arms.parts)

    def fit(joint: int, rows: Array, start: Filter, number: int) -> Filter:
        rng = np.random.default_rng([seed, joint, number])
        return _fit_part(arms.parts, JOINTS * rows + joint, start, limits, rng)

    def generic(joint: int) -> Filter:
        return fit(joint, np.arange(len(arms)), blank, count)

    starts = list(in_threads(generic, range(JOINTS), "joints", progress))

    def specialised(armlet: int) -> Array:
        rows = np.flatnonzero(members == armlet)
        return np.stack([fit(j, rows, start, armlet).weights for j, start in enumerate(starts)])

    return np.stack(list(in_threads(specialised, range(count), "parts", progress)))


def part_scores(parts: Stored, square: int, weights: Array) -> Array:
    """A filter's scores at every offset up to `PART_REACH` from a square's joint."""
    return np.asarray(
        parts.scores(square, weights[None], np.zeros((1, 2), int), 2 * PART_REACH + 1)[0]
    )


def part_offsets() -> Array:
    """The (x, y) offset from the joint of each of `part_scores`, in row order."""
    return np.indices((2 * PART_REACH + 1,) * 2)[::-1].reshape(2, -1).T - PART_REACH


def _fit_part(
    parts: Stored,
    squares: Array,
    start: Filter,
    costs: tuple[float, float],
    rng: np.random.Generator,
) -> Filter:
    """Train on the labelled joints; then again on re-aligned ones, with the hardest negatives."""

    def windows(offsets: Array) -> Array:
        return np.column_stack([squares, offsets + _MIDDLE])

    negatives = [windows(shifts(len(squares), _NEGATIVE, PART_REACH, rng)) for _ in range(3)]
    centred = windows(np.zeros((len(squares), 2), int))
    first = fit_svm(parts, centred, np.vstack(negatives), start, costs, rng)
    scores = np.stack([part_scores(parts, square, first.weights).ravel() for square in squares])
    offsets = part_offsets()
    near, far = np.hypot(*offsets.T) <= _REALIGN, np.hypot(*offsets.T) >= _NEGATIVE
    aligned, hardest = (offsets[ring][scores[:, ring].argmax(1)] for ring in (near, far))
    return fit_svm(
        parts, windows(aligned), np.vstack([*negatives, windows(hardest)]), start, costs, rng
    )
