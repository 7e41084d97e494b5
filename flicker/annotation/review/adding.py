"""Posing a person whom the model missed, from a torso that a labeller drew."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flicker.annotation.workspace import Instance, Workspace
from flicker.errors import FlickerError, UsageError
from flicker.estimation.estimator import PoseEstimator
from flicker.pictures import read_picture
from flicker.poses import Torso

_MIN_TORSO_PIXELS = 4
#: The longest torso, as a multiple of the picture's longer side.
_MAX_TORSO = 3


class Poser:
    """Runs the dataset's model, which is loaded on first use, for one thread at a time."""

    def __init__(self) -> None:
        self._lock, self._estimators = threading.Lock(), dict[str, PoseEstimator]()

    def pose(
        self, workspace: Workspace, frame: Instance, neck: Sequence[float], hips: Sequence[float]
    ) -> Instance:
        """A new person in the frame of another, with the torso from `neck` to `hips`."""
        torso = Torso.between(neck, hips)
        if not _MIN_TORSO_PIXELS <= torso.height < _MAX_TORSO * max(frame.size):
            raise UsageError("drag from between the shoulders to between the hips")
        points = np.array([neck, (torso.x, torso.y)], float)  # a close-up cuts off the hips
        if not ((points >= 0) & (points < frame.size)).all(1).any():
            raise UsageError("that torso is outside the picture")
        picture, box = read_picture(workspace.picture(frame)), np.round(torso.box, 2)
        with self._lock:
            poses = self._estimator(workspace.model)(picture, [box], [torso.angle])
        posed = replace(frame, torso=box).with_pose(poses, 0)
        return posed.with_skeleton(workspace.skeleton)

    def _estimator(self, model: str) -> PoseEstimator:
        if model not in self._estimators:
            try:
                self._estimators[model] = PoseEstimator(model)
            except FlickerError:  # a model file may be on another labeller's machine only
                self._estimators[model] = PoseEstimator()
        return self._estimators[model]
