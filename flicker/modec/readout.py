"""From MODEC's estimate to all 11 joints, each with a confidence."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from flicker.features.crop import Crop, Grid
from flicker.features.learned import AWAY, SHOWS
from flicker.jit import kernel
from flicker.modec.decoding import Estimate
from flicker.poses import FACE_ON_A_BACK, N_JOINTS, Array
from flicker.records import require_shapes
from flicker.skeleton import EYES, FACE, HIPS, LEFT_ARM, NOSE, RIGHT_ARM, SHOULDERS, WRISTS

PARSED, REGRESSED = [*LEFT_ARM, *RIGHT_ARM, NOSE], HIPS + EYES
#: A forearm that leaves the picture is often taken to end just inside it. A model that has not
#: learned visibility fades a wrist's confidence over this many torso heights before the edge.
_WRIST_MARGIN = 0.25
#: Shoulders this many torso heights apart, with the left one on the left, are a plain back.
_PLAIN_BACK = 0.45
#: In `confidence_inputs`, the column that says how far inside the picture a joint is.
MARGIN = -3
_FIRST_SHOWS = SHOWS.start


def regression_inputs(joints: Array, grid: Grid) -> Array:
    """The parsed joints in torso heights from the torso box's centre, and a 1."""
    return np.append((joints[PARSED] - grid.centre) / grid.torso_cells, 1)


def confidence_inputs(
    features: Array, joints: Array, crop: Crop, shown: Array, grid: Grid
) -> Array:
    """For each joint: its features, its margin, the margin under the torso's centre, and a 1.

    A margin is the distance, in torso heights, to the edge of what is `shown` (2 x 2 corners in the
    picture). A joint's is from 0, outside, to 0.3.
    """
    return _inputs(features, joints, crop.matrix, shown, grid.centre, grid.torso_cells)


@kernel
def _inputs(
    features: Array, joints: Array, matrix: Array, shown: Array, centre: Array, torso_cells: float
) -> Array:
    inputs = np.ones((N_JOINTS, features.shape[1] + 3))
    step = np.hypot(matrix[0, 1], matrix[1, 1])
    axis = 1 if abs(matrix[1, 1]) >= abs(matrix[0, 1]) else 0  # the one that the torso lies along
    middle = matrix[axis, 0] * centre[0] + matrix[axis, 1] * centre[1] + matrix[axis, 2]
    below = shown[1, axis] - middle if matrix[axis, 1] > 0 else middle - shown[0, axis]
    for j in range(N_JOINTS):
        margin = np.inf
        for k in range(2):
            place = matrix[k, 0] * joints[j, 0] + matrix[k, 1] * joints[j, 1] + matrix[k, 2]
            margin = min(margin, place - shown[0, k], shown[1, k] - place)
        for k in range(features.shape[1]):
            inputs[j, k] = features[j, k]
        inputs[j, -3] = min(max(margin / (step * torso_cells), 0), 0.3)
        inputs[j, -2] = min(max(below / (step * torso_cells), -0.5), 1)
    return inputs


@kernel
def visibility_inputs(inputs: Array, verdict: Array) -> Array:
    """`confidence_inputs`, after what the verifier says of each joint and of the person's back."""
    out = np.empty((N_JOINTS, 4 + inputs.shape[1]))
    for j in range(N_JOINTS):
        out[j, 0], out[j, 1] = verdict[_FIRST_SHOWS + j], verdict[AWAY]
        out[j, 2], out[j, 3] = max(out[j, 1], 0.0), np.log(inputs[j, MARGIN] + 0.02)
        for k in range(inputs.shape[1]):
            out[j, 4 + k] = inputs[j, k]
    return out


@kernel
def _logistics(inputs: Array, weights: Array) -> Array:
    """Each row's logistic."""
    out = np.zeros(len(inputs))
    for j in range(len(inputs)):
        for k in range(inputs.shape[1]):
            out[j] += inputs[j, k] * weights[j, k]
        out[j] = 1 / (1 + np.exp(-out[j]))
    return out


@dataclass(frozen=True, eq=False)
class Readout:
    """Linear maps fitted on people whom the parser never saw.

    Attributes:
        regression: 15 x 8, from `regression_inputs` to the hips and the eyes in the same units;
            None for a model that parses them.
        confidence: 11 x inputs, the logit that a joint is within radius 20 of the truth.
        visibility: 11 x inputs, the logit of a factor that is near 0 for a hidden joint and near 1
            for one that shows; None for a model without a verifier.
    """

    regression: Array | None
    confidence: Array
    visibility: Array | None = None

    def __post_init__(self) -> None:
        require_shapes(self, confidence=(N_JOINTS, self.confidence.shape[-1]))
        if self.regression is not None:
            require_shapes(self, regression=(2 * len(PARSED) + 1, 2 * len(REGRESSED)))
        if self.visibility is not None:
            require_shapes(self, visibility=(N_JOINTS, self.confidence.shape[-1] + 4))

    def complete(self, parsed: Array, grid: Grid) -> Array:
        """All 11 joints, in cells."""
        joints = parsed.copy()
        if self.regression is not None:
            offsets = regression_inputs(parsed, grid) @ self.regression
            joints[REGRESSED] = offsets.reshape(-1, 2) * grid.torso_cells + grid.centre
        return joints

    def __call__(
        self, estimate: Estimate, crop: Crop, verdict: Array | None, shown: Array, grid: Grid
    ) -> tuple[Array, Array]:
        """All joints in the picture, and their confidences. One outside `shown` gets 0."""
        joints = self.complete(estimate.joints, grid)
        if estimate.features.shape[1] + 3 != self.confidence.shape[1]:
            raise ValueError("the confidences don't fit the features")
        inputs = confidence_inputs(estimate.features, joints, crop, shown, grid)
        confidence = _logistics(inputs, self.confidence) * (inputs[:, MARGIN] > 0)
        if self.visibility is None or verdict is None:
            confidence[WRISTS] *= np.minimum(inputs[WRISTS, MARGIN] / _WRIST_MARGIN, 1)
        else:
            confidence *= _logistics(visibility_inputs(inputs, verdict), self.visibility)
            if joints[SHOULDERS[1], 0] - joints[SHOULDERS[0], 0] > _PLAIN_BACK * grid.torso_cells:
                confidence[FACE] *= FACE_ON_A_BACK
        return crop.to_pixels(joints), confidence
