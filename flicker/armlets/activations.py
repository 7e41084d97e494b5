"""Scoring armlets and their part detectors on one arm's maps (Armlets, sections 4.4 and 6)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from flicker.armlets.features import from_fine, to_fine
from flicker.armlets.model import JOINTS, Armlets, Roots
from flicker.features.filtering import correlate
from flicker.jit import kernel
from flicker.poses import Array

#: The side of a part detector's search window, in fine cells.
PART_SPAN = 12
#: A joint's area of interest reaches this many standard deviations.
_AREA = 2.0


class Activations(NamedTuple):
    """K activations: an armlet's index, its cell (K x 2) and its SVM score."""

    armlets: Array
    cells: Array
    scores: Array

    def take(self, rows: Array) -> Activations:
        """The activations in these rows."""
        return Activations(*(column[rows] for column in self))


def root_scores(roots: Roots, maps: Array, armlets: Array, origins: Array, span: int) -> Array:
    """K armlets' scores in the search windows that begin at `origins`: K x span x span."""
    scores = correlate(maps, roots.filters, armlets, origins - roots.filters.shape[1] // 2, span)
    return np.asarray(scores + roots.biases[armlets, None, None])


def mean_joints(roots: Roots, found: Activations) -> Array:
    """Where each activation expects the shoulder, elbow and wrist: K x 3 x 2."""
    return np.asarray(found.cells[:, None] + roots.means[found.armlets])


class Evidence(NamedTuple):
    """The part detectors' results in windows of fine cells: K x 3 joints x span x span.

    Attributes:
        origins: K x 3 x 2, each window's top-left fine cell.
        prior: The logarithm of Eq. 4, which is 0 at the mean.
        likelihood: The logarithm of Eq. 5.
        scores: K x 4, the root's score and each part's best score in its area of interest.
    """

    origins: Array
    prior: Array
    likelihood: Array
    scores: Array


def part_evidence(model: Armlets, fine: Array, found: Activations, centres: Array) -> Evidence:
    """Run each activation's part detectors around `centres` (K x 3 x 2, in cells)."""
    size, roots = model.parts.shape[2], model.roots
    origins = np.round(to_fine(centres) - (PART_SPAN - 1) / 2).astype(np.int64)
    scores = correlate(
        fine,
        model.parts.reshape(-1, *model.parts.shape[2:]),
        (found.armlets[:, None] * JOINTS + np.arange(JOINTS)).ravel(),
        origins.reshape(-1, 2) - size // 2,
        PART_SPAN,
    ).reshape(-1, JOINTS, PART_SPAN, PART_SPAN)
    prior = log_gaussians(
        from_fine(origins) - mean_joints(roots, found), roots.precisions[found.armlets]
    )
    # If a window misses the area of interest entirely, its likeliest cell stands in for the area.
    min_prior = np.minimum(-(_AREA**2) / 2, prior.max((2, 3), keepdims=True))
    best = np.where(prior >= min_prior, scores, -np.inf).max((2, 3))
    gamma, delta = (
        model.logistics[found.armlets].astype(np.float32).transpose(2, 0, 1)[..., None, None]
    )
    logits = gamma * scores + delta
    likelihood = np.minimum(logits, 0) - np.log1p(np.exp(-np.abs(logits)))
    return Evidence(origins, prior, likelihood, np.column_stack([found.scores, best]))


@kernel
def log_gaussians(offsets: Array, precisions: Array) -> Array:
    """Gaussian log-densities, relative to their peaks, on K x 3 windows of fine cells.

    Args:
        offsets: K x 3 x 2, from each mean to its window's top-left fine cell, in cells.
        precisions: K x 3 x 2 x 2.
    """
    out = np.empty((len(offsets), JOINTS, PART_SPAN, PART_SPAN), np.float32)
    for k in range(len(offsets)):
        for j in range(JOINTS):
            p = precisions[k, j]
            for row in range(PART_SPAN):
                for column in range(PART_SPAN):
                    x, y = offsets[k, j, 0] + column / 2, offsets[k, j, 1] + row / 2
                    out[k, j, row, column] = (
                        -(p[0, 0] * x * x + p[1, 1] * y * y) / 2 - p[0, 1] * x * y
                    )
    return out


def rescored(model: Armlets, found: Activations, evidence: Evidence) -> Array:
    """The logit that each activation is a true one, given its parts (section 6.2)."""
    weights = model.rescoring[found.armlets]
    return np.asarray((weights[:, :-1] * evidence.scores).sum(1) + weights[:, -1])


def posterior_joints(evidence: Evidence) -> Array:
    """Eq. 6 for each activation: K x 3 x 2, in cells."""
    posterior = (evidence.prior + evidence.likelihood).reshape(-1, JOINTS, PART_SPAN**2)
    rows, columns = np.divmod(posterior.argmax(2), PART_SPAN)
    return from_fine(evidence.origins + np.stack([columns, rows], axis=-1))
