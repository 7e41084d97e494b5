"""dlib's face descriptor as a describer: `flicker people --describer faces -d models=DIR`.

The pose says where to look. dlib's detector then frames the face and says how clear it is, its five
landmarks align it, and its ResNet describes it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from flicker import FlickerError, View
from flicker.poses import MIN_CONFIDENCE, Array, box_height
from flicker.skeleton import EYES, FACE, NOSE

MODEL_FILES = "shape_predictor_5_face_landmarks.dat", "dlib_face_recognition_resnet_model_v1.dat"

#: A face is looked for in a square of this many pixels, about half of whose side it fills. The
#: detector sees no face under 73 pixels.
_PIXELS = 176
#: The square's side in torso heights, and its limits in distances between the eyes.
_SIDE, _SIDE_IN_EYES = 0.72, (4.5, 8.0)
#: A face's clarity is the detector's score, plus this much for each doubling of its width from
#: `_USUAL_WIDTH` up to `_FULL_WIDTH` pixels of the film.
_GAIN, _USUAL_WIDTH, _FULL_WIDTH = 1.5, 40, 72
#: Less clear faces resemble each other more than their owners.
_MIN_CLARITY = 0.7
#: No narrower face is clear, whatever its score.
_MIN_WIDTH = 24
#: A track's vector is the mean of this many faces at most. Each takes about 14 ms.
_MOST_FACES = 2


class _Face(NamedTuple):
    pixels: Array
    box: Any


class FaceDescriber:
    """Knows people by their faces.

    Args:
        models: A folder with the `MODEL_FILES`.
        same_within: The distance under which faces are one person's. Lower merges less.
    """

    def __init__(self, models: Path, same_within: float = 0.55) -> None:
        if find_spec("dlib") is None:
            raise FlickerError(
                "the describer 'faces' needs dlib: `conda install -c conda-forge dlib`, or "
                "`pip install dlib`, which compiles it"
            )
        if not 0 <= same_within <= 2:
            raise FlickerError(f"same_within must be from 0 to 2, not {same_within}")
        self._files = self.files_read(models)
        self.same_within, self.different_beyond = same_within, same_within + 0.05

    @staticmethod
    def files_read(models: Path, **_: object) -> list[Path]:
        """The model files, which must be there."""
        for name in MODEL_FILES:
            if not (models / name).is_file():
                packed = "; unpack its .bz2" if (models / f"{name}.bz2").exists() else ""
                raise FlickerError(f"{models}: lacks dlib's {name}{packed}")
        return [models / name for name in MODEL_FILES]

    def describe(self, views: Sequence[View]) -> Array | None:
        """The mean descriptor of the first clear faces, or None without any."""
        vectors = []
        for face in filter(None, map(self._clear_face, views)):
            landmarks, network = self._models
            points = landmarks(face.pixels, face.box)
            vectors.append(np.array(network.compute_face_descriptor(face.pixels, points)))
            if len(vectors) == _MOST_FACES:
                break
        return np.mean(vectors, 0) if vectors else None

    def _clear_face(self, view: View) -> _Face | None:
        joints, confidence = view.pose.joints[0], view.pose.confidence[0]
        side = _SIDE * float(box_height(view.pose.torso)[0])
        if confidence[EYES].min() >= MIN_CONFIDENCE:
            side = float(np.clip(side, *np.multiply(_SIDE_IN_EYES, math.dist(*joints[EYES]))))
        if not side / 2 >= _MIN_WIDTH or confidence[FACE].max() < MIN_CONFIDENCE:
            return None
        centre = (joints[EYES].mean(0) + joints[NOSE]) / 2
        square = view.cut(centre, side, _PIXELS, float(view.pose.angle[0]))
        pixels, inside = np.ascontiguousarray(square[..., :3]), square[..., 3] > 0
        if inside.any() and not inside.all():  # a black edge would hide a face that the frame cuts
            pixels[~inside] = pixels[inside].mean(0)
        boxes, scores, _ = self._detector.run(pixels, 0, -1.0)
        for box, score in zip(boxes, scores, strict=True):
            offset = max(abs(at - _PIXELS / 2) for at in (box.center().x, box.center().y))
            if offset < _PIXELS / 4:  # anything further out is someone else's face
                width = min(box.width() * side / _PIXELS, _FULL_WIDTH)
                clarity = score + _GAIN * math.log2(width / _USUAL_WIDTH)
                return _Face(pixels, box) if clarity >= _MIN_CLARITY else None
        return None

    @cached_property
    def _detector(self) -> Any:
        import dlib  # late, so that a call that has nothing to describe is quick

        return dlib.get_frontal_face_detector()

    @cached_property
    def _models(self) -> tuple[Any, Any]:
        import dlib

        landmarks, network = map(str, self._files)
        return dlib.shape_predictor(landmarks), dlib.face_recognition_model_v1(network)
