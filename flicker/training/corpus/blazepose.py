"""BlazePose heavy, from `pose_landmark_heavy.tflite` in Google's npm package @mediapipe/pose."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from flicker.errors import require_extra
from flicker.files import require_file
from flicker.poses import Array
from flicker.skeleton import HIPS, UPPER_BODY
from flicker.training.augment import View

_SIDE = 256
#: BlazePose's landmark for each upper-body joint.
_PLACES = [11, 13, 15, 12, 14, 16, 23, 24, 2, 5, 0]
#: Two more landmarks frame the person: the middle of the hips, and a point above the head.
_FRAMING, _MARGIN = [33, 34], 1.25
#: BlazePose's hips are closer together than COCO's, so they are moved apart by this factor.
_HIP_WIDTH = 1.15


class Landmarks(NamedTuple):
    """BlazePose's output for one crop.

    Attributes:
        joints: The upper body's joints, J x 2.
        visibility: For each joint, the probability that it is visible.
        presence: The probability that a person is there.
        framing: The two points that would frame the person better.
    """

    joints: Array
    visibility: Array
    presence: float
    framing: Array


class BlazePose:
    """The landmark network, on one core."""

    def __init__(self, weights: Path) -> None:
        require_extra("corpus", "ai_edge_litert")
        require_file(weights)
        from ai_edge_litert.interpreter import Interpreter

        self._network = Interpreter(str(weights), num_threads=1)
        self._network.allocate_tensors()
        self._input = self._network.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._network.get_output_details()[:2]]

    def __call__(self, picture: Array, framing: Array, mirror: bool = False) -> Landmarks:
        """Find the joints of the person between the two points of `framing`."""
        (x, y), middle = framing[1] - framing[0], np.full(2, (_SIDE - 1) / 2)
        scale = _SIDE / (2 * _MARGIN * max(np.hypot(x, y), 4))
        angle = np.arctan2(x if mirror else -x, -y)
        view = View.placing(framing[0], middle, scale, angle=angle, mirror=mirror)
        pixels = view.picture(picture, _SIDE, _SIDE, extend=False)
        self._network.set_tensor(self._input, pixels[None] / np.float32(255))
        self._network.invoke()
        landmarks, presence = (self._network.get_tensor(index)[0] for index in self._outputs)
        landmarks = landmarks.reshape(-1, 5).astype(np.float64)
        points = View(view.inverse).points(landmarks[:, :2] - 0.5)
        places = np.take(_PLACES, UPPER_BODY.mirrored) if mirror else _PLACES
        joints = points[places]
        joints[HIPS] += (_HIP_WIDTH - 1) * (joints[HIPS] - joints[HIPS].mean(0))
        return Landmarks(joints, expit(landmarks[places, 3]), float(presence[0]), points[_FRAMING])
