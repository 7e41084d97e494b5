"""BlazePose heavy, from `pose_landmark_heavy.tflite` in Google's npm package @mediapipe/pose."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from scipy.special import expit

from flicker.poses import MIRRORED, Array
from flicker.skeleton import HIPS
from flicker.training.augment import View

_SIDE = 256
_PLACES = [11, 13, 15, 12, 14, 16, 23, 24, 2, 5, 0]
#: Two more landmarks frame the person: the middle of the hips, and a point above the head.
_FRAMING, _MARGIN = [33, 34], 1.25
#: Its hips are closer together than COCO's, by this factor.
_HIP_WIDTH = 1.15


class Look(NamedTuple):
    """Joints (11 x 2), the chance that each shows, that a person is there, and a better framing."""

    joints: Array
    visibility: Array
    presence: float
    framing: Array


class BlazePose:
    """The landmark network, on one core."""

    def __init__(self, weights: Path) -> None:
        self._network = Interpreter(str(weights), num_threads=1)
        self._network.allocate_tensors()
        self._input = self._network.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._network.get_output_details()[:2]]

    def __call__(self, picture: Array, framing: Array, mirror: bool = False) -> Look:
        """Look at the person between the two points of `framing`."""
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
        places = np.take(_PLACES, MIRRORED) if mirror else _PLACES
        joints = points[places]
        joints[HIPS] += (_HIP_WIDTH - 1) * (joints[HIPS] - joints[HIPS].mean(0))
        return Look(joints, expit(landmarks[places, 3]), float(presence[0]), points[_FRAMING])
