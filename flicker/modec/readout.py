"""From MODEC's answer to all 11 joints, each with a confidence."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from flicker.features.crop import Grid
from flicker.modec.answer import Estimate, sigmoid
from flicker.poses import EYES, HIPS, LEFT_ARM, N_JOINTS, NOSE, RIGHT_ARM, WRISTS, Array
from flicker.records import require_shapes

PARSED, REGRESSED = [*LEFT_ARM, *RIGHT_ARM, NOSE], HIPS + EYES
_EDGE_CUES = 2
#: A forearm that leaves the picture is often taken to end just inside it. So a wrist's confidence
#: falls to 0 over this many torso heights before the edge.
_WRIST_MARGIN = 0.25


def regression_inputs(joints: Array, grid: Grid) -> Array:
    """The parsed joints in torso heights from the torso box's centre, and a 1."""
    return np.append((joints[PARSED] - grid.centre) / grid.torso_cells, 1)


def room(joints: Array, frame: Array, grid: Grid) -> Array:
    """How far inside the picture each joint is, in torso heights; negative outside."""
    return np.asarray(
        np.minimum(joints - frame[..., :2], frame[..., 2:] - joints).min(-1) / grid.torso_cells
    )


def confidence_inputs(cues: Array, joints: Array, frame: Array, grid: Grid) -> Array:
    """For each joint: its cues, its room, the room under the torso's centre, and a 1."""
    inputs = np.ones((N_JOINTS, cues.shape[1] + _EDGE_CUES + 1))
    inputs[:, : cues.shape[1]] = cues
    inputs[:, -3] = np.clip(room(joints, frame, grid), 0, 0.3)
    inputs[:, -2] = np.clip((frame[3] - grid.torso_row) / grid.torso_cells, -0.5, 1)
    return inputs


@dataclass(frozen=True, eq=False)
class Readout:
    """Linear maps fitted on people whom the parser never saw.

    Attributes:
        regression: 15 x 8, from `regression_inputs` to the hips and the eyes in the same units;
            None for a model that parses them.
        confidence: 11 x inputs, the logit that a joint is within radius 20 of the truth.
    """

    regression: Array | None
    confidence: Array

    def __post_init__(self) -> None:
        require_shapes(self, confidence=(N_JOINTS, self.confidence.shape[-1]))
        if self.regression is not None:
            require_shapes(self, regression=(2 * len(PARSED) + 1, 2 * len(REGRESSED)))

    def complete(self, parsed: Array, grid: Grid) -> Array:
        """All 11 joints, in cells."""
        joints = parsed.copy()
        if self.regression is not None:
            offsets = regression_inputs(parsed, grid) @ self.regression
            joints[REGRESSED] = offsets.reshape(-1, 2) * grid.torso_cells + grid.centre
        return joints

    def __call__(self, estimate: Estimate, frame: Array, grid: Grid) -> tuple[Array, Array]:
        """All joints and their confidences. A joint outside the picture is a guess, and gets 0."""
        joints = self.complete(estimate.joints, grid)
        logits = (confidence_inputs(estimate.cues, joints, frame, grid) * self.confidence).sum(1)
        rooms = room(joints, frame, grid)
        confidence = sigmoid(logits) * (rooms >= 0)
        confidence[WRISTS] *= np.clip(rooms[WRISTS] / _WRIST_MARGIN, 0, 1)
        return joints, confidence
