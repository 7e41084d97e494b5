"""Context from poselets of the head, the shoulders and the torso (Armlets, section 4.2)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from flicker.features.crop import Grid
from flicker.features.filtering import correlate
from flicker.poses import Array
from flicker.records import require_shapes

#: The side of a poselet's search window, in cells. It is centred on the expected torso position.
SPAN = 8


@dataclass(frozen=True, eq=False)
class Poselets:
    """N detectors on HOG. Offsets are (x, y) in cells.

    Attributes:
        filters, biases: N x size x size x channels and N, which give the logit of an activation.
        offsets: N x 2 whole cells, from the torso's centre to a filter's top-left cell.
        noses: N x 2, from the torso's centre to the nose.
        faces: N, the weight of each poselet's vote for the nose's position; 0 for no vote.
    """

    filters: Array
    biases: Array
    offsets: Array
    noses: Array
    faces: Array

    def __post_init__(self) -> None:
        count, size, _, channels = self.filters.shape
        require_shapes(self, filters=(count, size, size, channels), biases=(count,), faces=(count,))
        require_shapes(self, offsets=(count, 2), noses=(count, 2))
        if np.abs(self.offsets).max() > 256:
            raise ValueError("a poselet is far from its torso")

    def __len__(self) -> int:
        return len(self.filters)

    def activations(self, maps: Array, grid: Grid) -> Array:
        """N x SPAN x SPAN probabilities, indexed by the predicted cell of the torso's centre."""
        from scipy.special import expit  # late: it is slow to import, and `default` has no poselets

        corners = first_cell(grid) + self.offsets
        scores = correlate(maps, self.filters, np.arange(len(self)), corners, SPAN)
        return expit(scores + self.biases[:, None, None])

    def nose(self, activations: list[Array], grid: Grid) -> Array:
        """The nose's position, as a weighted vote of the activations on both sides' maps."""
        steps, total, weighted = np.arange(SPAN), 0.0, np.zeros(2)
        for side, found in enumerate(activations):
            votes = (found.astype(np.float64) ** 3 + 1e-30) * (self.faces[:, None, None] + 1e-6)
            mass = votes.sum()
            mean = votes.sum((1, 2)) @ self.noses + [
                votes.sum((0, 1)) @ steps,
                votes.sum((0, 2)) @ steps,
            ]
            mean = mean / mass + first_cell(grid)
            total, weighted = total + mass, weighted + mass * (grid.mirror(mean) if side else mean)
        return weighted / total


def first_cell(grid: Grid) -> Array:
    """The cell of the first row and column of `Poselets.activations`."""
    return np.asarray(np.round(grid.centre - (SPAN - 1) / 2), np.int64)
