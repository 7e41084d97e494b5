"""Boxes around everyone in pictures that have no labels, by facebook/detr-resnet-50."""

from __future__ import annotations

import numpy as np
import torch

from corpus.pictures import Label, Picture
from flicker.poses import Array, overlap
from flicker_detr import DetrDetector

_THRESHOLD, _SIZE, _SAME_PERSON = 0.5, 288, 0.65


class Boxer:
    """Gives a picture a box for each person, generously, so that the rest is background."""

    def __init__(self) -> None:
        torch.set_num_threads(1)
        self._detector = DetrDetector(_THRESHOLD, _SIZE)

    def __call__(self, picture: Picture, pixels: Array) -> None:
        with torch.autocast("cpu", torch.bfloat16, torch.cpu._is_avx512_bf16_supported()):
            found = self._detector.detect(pixels)
        kept = np.empty((0, 4))
        for box in found.boxes[np.argsort(-found.scores)]:
            if not (overlap(kept, box) > _SAME_PERSON).any():
                kept = np.vstack([kept, box])
        picture.people, picture.exhaustive = [Label(box=box) for box in kept], True
