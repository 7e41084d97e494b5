"""The armlets' weights, and the space of arm configurations (Armlets, Eq. 1 to 5).

One set describes a person's own left arm. The right arm is the same set on mirrored maps. A
configuration is the shoulder, the elbow, the wrist and the opposite shoulder.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flicker.features.crop import Grid
from flicker.jit import kernel
from flicker.poses import Array
from flicker.records import require_shapes
from flicker.skeleton import LEFT_ARM, RIGHT_ARM

ELBOW = 1
#: The joints that have a Gaussian and a part detector: all but the opposite shoulder.
JOINTS = 3
_POINTS = np.array([[*LEFT_ARM, RIGHT_ARM[0]], [*RIGHT_ARM, LEFT_ARM[0]]])


def configurations(joints: Array, grid: Grid) -> Array:
    """Both arms of a pose in cells (2 x 4 x 2), the right one mirrored."""
    points = joints.take(_POINTS, 0)
    points[1, :, 0] = grid.cells - 1 - points[1, :, 0]
    return points


@kernel
def normalised(points: Array) -> Array:
    """Configurations (N x 4 x 2) centred on the elbow and scaled to unit size (Eq. 2 and 3)."""
    out, count = np.empty(points.shape), points.shape[1]
    for n in range(len(points)):
        squares, flat = 1e-18, out[n].ravel()
        for i in range(len(flat)):
            flat[i] = points[n, i // 2, i % 2] - points[n, ELBOW, i % 2]
            squares += flat[i] ** 2
        for i in range(len(flat)):
            flat[i] /= np.sqrt(squares / count)
    return out


@kernel
def distances(first: Array, second: Array) -> Array:
    """Eq. 1 between every two normalised configurations: N x 4 x 2 and M x 4 x 2 give N x M."""
    out = np.empty((len(first), len(second)))
    for n in range(len(first)):
        for m in range(len(second)):
            squares = 0.0
            for p in range(first.shape[1]):
                for axis in range(2):
                    squares += (first[n, p, axis] - second[m, p, axis]) ** 2
            out[n, m] = np.sqrt(squares)
    return out


@dataclass(frozen=True, eq=False)
class Roots:
    """The A armlets without part detectors. An activation's cell is its filter's centre: the elbow.

    Attributes:
        seeds: A x 4 x 2, the normalised configuration at the centre of each.
        counts: A, the number of training arms of each.
        filters, biases: A x size x size x channels and A, the SVMs.
        means, covariances: A x 3 x 2 and A x 3 x 2 x 2, the Gaussian of each joint's offset from
            the activation (Eq. 4).
        torsos: A x 4, the mean torso box relative to the activation.
    """

    seeds: Array
    counts: Array
    filters: Array
    biases: Array
    means: Array
    covariances: Array
    torsos: Array

    def __post_init__(self) -> None:
        count, size, _, channels = self.filters.shape
        require_shapes(
            self,
            seeds=(count, JOINTS + 1, 2),
            counts=(count,),
            filters=(count, size, size, channels),
            biases=(count,),
            means=(count, JOINTS, 2),
            covariances=(count, JOINTS, 2, 2),
            torsos=(count, 4),
        )

    def __len__(self) -> int:
        return len(self.filters)

    def nearest(self, joints: Array, grid: Grid) -> Array:
        """The armlet whose configuration is nearest to each arm of a pose in cells."""
        return distances(normalised(configurations(joints, grid)), self.seeds).argmin(1)

    @cached_property
    def precisions(self) -> Array:
        """The inverses of the covariances."""
        return np.linalg.inv(self.covariances)


@dataclass(frozen=True, eq=False)
class Armlets:
    """The augmented armlets (section 6).

    Attributes:
        roots: The plain armlets.
        parts: A x 3 x size x size x channels, the shoulderlet, elbowlet and wristlet on fine maps.
        logistics: A x 3 x 2, gamma and delta of Eq. 5.
        rescoring: A x 5, weights on the root's score, the three parts' best scores and a constant.
            They give an activation's logit.
    """

    roots: Roots
    parts: Array
    logistics: Array
    rescoring: Array

    def __post_init__(self) -> None:
        count, (size, _, channels) = len(self.roots), self.parts.shape[2:]
        require_shapes(
            self,
            parts=(count, JOINTS, size, size, channels),
            logistics=(count, JOINTS, 2),
            rescoring=(count, JOINTS + 2),
        )
