"""MoveNet MultiPose Lightning, the peer to beat, from a graph that OpenVINO reads."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from flicker.poses import Array
from flicker.skeleton import COCO_JOINT_NAMES, UPPER_BODY

_SIDE, _MULTIPLE, _THRESHOLD = 256, 32, 0.2


class MoveNet:
    """On one thread, in the fastest precision that the processor has. It finds up to six people."""

    def __init__(self, graph: Path) -> None:
        self._graph, self._requests = graph, dict[tuple[int, ...], Any]()

    @staticmethod
    def input_size(width: int, height: int) -> tuple[int, int]:
        """The width and height that it reads a picture at."""
        steps = np.array([width, height]) * _SIDE / max(width, height) / _MULTIPLE
        return tuple((np.maximum(steps.round(), 1).astype(int) * _MULTIPLE).tolist())

    def shares(self, small: Array) -> Array:
        """Joints (N x 11 x 2) in shares of the sides of an RGB picture of `input_size`."""
        import openvino

        if small.shape not in self._requests:
            core = openvino.Core()
            network = core.read_model(self._graph)
            network.reshape([1, *small.shape])
            ready = core.compile_model(network, "CPU", {"INFERENCE_NUM_THREADS": 1})
            self._requests[small.shape] = ready.create_infer_request()
        (people,) = self._requests[small.shape].infer([small[None].astype(np.int32)])[0]
        keypoints = people[people[:, -1] > _THRESHOLD, :51].reshape(-1, 17, 3)
        return keypoints[:, [COCO_JOINT_NAMES.index(name) for name in UPPER_BODY.names]][
            ..., [1, 0]
        ]

    def __call__(self, picture: Array) -> Array:
        """Joints (N x 11 x 2) in the pixels of an RGB picture."""
        size = picture.shape[1::-1]
        small = Image.fromarray(picture).resize(self.input_size(*size), Image.Resampling.BILINEAR)
        return self.shares(np.asarray(small)) * size - 0.5
