"""From an estimate in a crop's cells to joints in the picture, each with a confidence.

A readout is a few linear maps, fitted on people whom the parser was not trained on.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from flicker.features.crop import Crop, Grid
from flicker.jit import kernel
from flicker.modec.decoding import Estimate
from flicker.poses import FACE_ON_A_BACK, Array
from flicker.records import require_shapes
from flicker.skeleton import EYES, FACE, HIPS, LEFT_ARM, NOSE, RIGHT_ARM, SHOULDERS, WRISTS

#: The joints that the paper's MODEC parses, and those that are regressed from them.
PARSED, REGRESSED = [*LEFT_ARM, *RIGHT_ARM, NOSE], HIPS + EYES
#: The column of `confidence_inputs` that says how far inside the picture a joint is.
MARGIN = -3
#: How many inputs `confidence_inputs` adds to a joint's features, and `visibility_inputs` to those.
_CONFIDENCE_TERMS, _VISIBILITY_TERMS = 3, 4
#: A forearm that leaves the picture is often taken to end just inside it. A model that has not
#: learned visibility fades a wrist's confidence over this many torso heights before the edge.
_WRIST_MARGIN = 0.25
#: With the left shoulder this many torso heights left of the right one, the person faces away.
_CLEAR_BACK_VIEW = 0.45


@dataclass(frozen=True, eq=False)
class Readout:
    """Confidences for a model that can't tell whether a joint shows.

    Attributes:
        confidence: J x inputs, from `confidence_inputs` to the logit that a joint is within
            radius 20 of the truth.
    """

    confidence: Array

    def __post_init__(self) -> None:
        require_shapes(self, confidence=(len(self.confidence), self.confidence.shape[-1]))

    def complete(self, parsed: Array, grid: Grid) -> Array:
        """All the joints, in cells, from those that were parsed."""
        return parsed

    def __call__(
        self, estimate: Estimate, crop: Crop, bounds: Array, grid: Grid
    ) -> tuple[Array, Array]:
        """The joints in the picture, and their confidences. One outside the `bounds` gets 0."""
        joints = self.complete(estimate.joints, grid)
        inputs = confidence_inputs(estimate.features, joints, crop, bounds, grid)
        confidence = _probabilities(inputs, self.confidence) * (inputs[:, MARGIN] > 0)
        confidence[WRISTS] *= np.minimum(inputs[WRISTS, MARGIN] / _WRIST_MARGIN, 1)
        return crop.to_pixels(joints), confidence


@dataclass(frozen=True, eq=False)
class RegressingReadout(Readout):
    """A readout that also places the hips and the eyes, which the paper's MODEC doesn't parse.

    Attributes:
        regression: 15 x 8, from `regression_inputs` to the hips and the eyes in the same units.
    """

    regression: Array

    def __post_init__(self) -> None:
        super().__post_init__()
        require_shapes(self, regression=(2 * len(PARSED) + 1, 2 * len(REGRESSED)))

    def complete(self, parsed: Array, grid: Grid) -> Array:
        joints, offsets = parsed.copy(), regression_inputs(parsed, grid) @ self.regression
        joints[REGRESSED] = offsets.reshape(-1, 2) * grid.torso_cells + grid.centre
        return joints


@dataclass(frozen=True, eq=False)
class VisibilityReadout:
    """Confidences for a model whose network says whether each joint shows.

    Attributes:
        confidence: As in `Readout`, for a joint that shows.
        visibility: J x inputs, from `visibility_inputs` to the logit of a factor that is near 0 for
            a hidden joint and near 1 for one that shows.
    """

    confidence: Array
    visibility: Array

    def __post_init__(self) -> None:
        joints, inputs = self.confidence.shape
        require_shapes(
            self, confidence=(joints, inputs), visibility=(joints, inputs + _VISIBILITY_TERMS)
        )

    @classmethod
    def blank(cls, joints: int) -> VisibilityReadout:
        """A placeholder for a model whose confidences are still to be fitted."""
        return cls(np.zeros((joints, 1)), np.zeros((joints, 1 + _VISIBILITY_TERMS)))

    def __call__(
        self,
        estimate: Estimate,
        crop: Crop,
        bounds: Array,
        grid: Grid,
        visible_logits: Array,
        back_logit: float,
    ) -> tuple[Array, Array]:
        """As for `Readout`, given the logits that each joint is visible and of a back view."""
        joints = estimate.joints
        inputs = confidence_inputs(estimate.features, joints, crop, bounds, grid)
        confidence = _probabilities(inputs, self.confidence) * (inputs[:, MARGIN] > 0)
        confidence *= _probabilities(
            visibility_inputs(inputs, visible_logits, back_logit), self.visibility
        )
        if back_view(joints, grid) > _CLEAR_BACK_VIEW:
            confidence[FACE] *= FACE_ON_A_BACK
        return crop.to_pixels(joints), confidence


def back_view(joints: Array, grid: Grid) -> float:
    """From joints in cells: how many torso heights the left shoulder is left of the right one."""
    return float(joints[SHOULDERS[1], 0] - joints[SHOULDERS[0], 0]) / grid.torso_cells


def regression_inputs(joints: Array, grid: Grid) -> Array:
    """The parsed joints in torso heights from the torso box's centre, and a 1."""
    return np.append((joints[PARSED] - grid.centre) / grid.torso_cells, 1)


def confidence_inputs(
    features: Array, joints: Array, crop: Crop, bounds: Array, grid: Grid
) -> Array:
    """For each joint: its features, its margin, the margin below the torso's centre, and a 1.

    A margin is the distance, in torso heights, to the edge of the `bounds` (2 x 2 corners in the
    picture). A joint's is from 0, outside, to 0.3.
    """
    return _inputs(features, joints, crop.matrix, bounds, grid.centre, grid.torso_cells)


@kernel
def _inputs(
    features: Array, joints: Array, matrix: Array, bounds: Array, centre: Array, torso_cells: float
) -> Array:
    inputs = np.ones((len(joints), features.shape[1] + _CONFIDENCE_TERMS))
    step = np.hypot(matrix[0, 1], matrix[1, 1])
    axis = 1 if abs(matrix[1, 1]) >= abs(matrix[0, 1]) else 0  # the one that the torso lies along
    middle = matrix[axis, 0] * centre[0] + matrix[axis, 1] * centre[1] + matrix[axis, 2]
    below = bounds[1, axis] - middle if matrix[axis, 1] > 0 else middle - bounds[0, axis]
    for j in range(len(joints)):
        margin = np.inf
        for k in range(2):
            place = matrix[k, 0] * joints[j, 0] + matrix[k, 1] * joints[j, 1] + matrix[k, 2]
            margin = min(margin, place - bounds[0, k], bounds[1, k] - place)
        for k in range(features.shape[1]):
            inputs[j, k] = features[j, k]
        inputs[j, -3] = min(max(margin / (step * torso_cells), 0), 0.3)
        inputs[j, -2] = min(max(below / (step * torso_cells), -0.5), 1)
    return inputs


def visibility_inputs(inputs: Array, visible_logits: Array, back_logit: float) -> Array:
    """`confidence_inputs`, after the logits that each joint shows and of a back view."""
    if len(visible_logits) != len(inputs):
        raise ValueError("the network's outputs don't fit the skeleton")
    return _visibility_inputs(inputs, visible_logits, back_logit)


@kernel
def _visibility_inputs(inputs: Array, visible_logits: Array, back_logit: float) -> Array:
    out = np.empty((len(inputs), _VISIBILITY_TERMS + inputs.shape[1]))
    for j in range(len(inputs)):
        out[j, 0], out[j, 1] = visible_logits[j], back_logit
        out[j, 2], out[j, 3] = max(back_logit, 0.0), np.log(inputs[j, MARGIN] + 0.02)
        for k in range(inputs.shape[1]):
            out[j, _VISIBILITY_TERMS + k] = inputs[j, k]
    return out


def _probabilities(inputs: Array, weights: Array) -> Array:
    """Each row's logistic regression."""
    if inputs.shape != weights.shape:
        raise ValueError("the confidences don't fit the features")
    return _logistics(inputs, weights)


@kernel
def _logistics(inputs: Array, weights: Array) -> Array:
    out = np.zeros(len(inputs))
    for j in range(len(inputs)):
        for k in range(inputs.shape[1]):
            out[j] += inputs[j, k] * weights[j, k]
        out[j] = 1 / (1 + np.exp(-out[j]))
    return out
