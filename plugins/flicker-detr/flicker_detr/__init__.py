"""DETR as a person detector for flicker."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flicker import Detections

_MEAN, _STD = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]], np.float32)


class DetrDetector:
    """Finds whole people with facebook/detr-resnet-50. Slow, but good in crowds.

    Args:
        threshold: The minimum score of a person.
        size: The longer side that pictures are scaled to.
        model: The name on Hugging Face, or a folder with its files.
        interpolate_seconds: The longest gap between detections; 0 detects in every frame.
    """

    def __init__(
        self,
        threshold: float = 0.9,
        size: int = 800,
        model: str = "facebook/detr-resnet-50",
        interpolate_seconds: float = 0.3,
    ) -> None:
        if not (0 < threshold < 1 and 32 <= size <= 4096):
            raise ValueError("threshold must be between 0 and 1, and size from 32 to 4096")
        from flicker_detr.network import Detr  # late, so that `flicker detectors` stays quick

        self._network, self._threshold, self._size = Detr(model), threshold, size
        self.interpolate_seconds = interpolate_seconds

    def detect(self, image: NDArray[np.uint8]) -> Detections:
        extent = np.array(image.shape[1::-1])
        width, height = np.maximum(extent * self._size // extent.max(), 32).tolist()
        scaled = Image.fromarray(image).resize((width, height), Image.Resampling.BILINEAR)
        centres, sizes, scores = self._network((np.asarray(scaled, "f4") / 255 - _MEAN) / _STD)
        boxes = np.hstack([centres - sizes / 2, centres + sizes / 2]) * np.tile(extent, 2) - 0.5
        sure = scores >= self._threshold
        return Detections(boxes[sure], scores[sure], whole_people=True)
