"""Calling any detector, and turning its answer into torsos."""

from __future__ import annotations

import inspect
from dataclasses import replace
from functools import cached_property

import numpy as np

from flicker.detection.builtin import TorsoDetector
from flicker.detection.protocol import Detections, Detector, Place
from flicker.errors import FlickerError, reason
from flicker.poses import Array, box_centre, box_height, overlap, torso_box

#: To find the torso in a whole-person box: the built-in detector's threshold, and the minimum
#: of a torso's score weighted by how well it fits the box.
_THRESHOLD, _MIN_FIT = 0.2, 0.03
#: From the top of the head to the neck, in torso heights.
_HEAD_HEIGHT = 0.58
#: Two boxes whose torsos overlap this much are of one person.
_SAME_PERSON = 0.55
#: A torso box's minimum height in pixels, and its minimum ratio of width to height.
_MIN_HEIGHT, _MIN_ASPECT = 1.0, 0.25


class TorsoFinder:
    """Wraps a detector: its exceptions become one-line errors, and its boxes become torsos."""

    def __init__(self, detector: Detector) -> None:
        self._detector, self._name = detector, type(detector).__name__
        self._takes_place = "place" in inspect.signature(detector.detect).parameters
        self.interpolate_seconds: float = getattr(detector, "interpolate_seconds", None) or 0.0

    def __call__(self, image: Array, place: Place | None) -> Detections:
        view = image.view()
        view.flags.writeable = False
        try:
            found = self._detector.detect(view, **({"place": place} if self._takes_place else {}))
            if isinstance(found, Detections):
                found = replace(found)  # checks its arrays again, which may have been changed
        except SystemExit as stop:
            raise FlickerError(f"the detector {self._name} called exit({stop.code!r})") from stop
        except Exception as error:  # a plugin can fail in any way
            raise FlickerError(f"the detector {self._name} failed: {reason(error)}") from error
        if not isinstance(found, Detections):
            raise FlickerError(f"the detector {self._name} must return flicker.Detections")
        return self._torsos(image, found) if found.whole_people else _widened(found)

    @cached_property
    def _builtin(self) -> TorsoDetector:
        return TorsoDetector(threshold=_THRESHOLD)

    def _torsos(self, image: Array, people: Detections) -> Detections:
        """Torsos for whole-person boxes, best first, without duplicates or boxes out of frame."""
        torsos, scores = np.empty((0, 4)), list[float]()
        for row in np.argsort(-people.scores, kind="stable"):
            box = np.clip(people.boxes[row], 0, np.tile(image.shape[1::-1], 2))
            if (box[2:] - box[:2] >= 1).all():
                torso = self._torso_in(image, box)
                if not (overlap(torsos, torso) > _SAME_PERSON).any():
                    torsos, scores = np.vstack([torsos, torso]), [*scores, people.scores[row]]
        return Detections(torsos, np.array(scores))

    def _torso_in(self, image: Array, box: Array) -> Array:
        """Detect torsos in a crop around a person's box, and pick the one that fits it best.

        That is the one whose head is at the top centre of the box. If none fits, the torso is
        guessed from the box's shape.
        """
        centre, (width, height) = box_centre(box), box[2:] - box[:2]
        reach = np.array([max(0.7 * width, 0.4 * height), 0.7 * height])
        left, top = np.maximum(centre - reach, 0).astype(int)
        right, bottom = np.ceil(centre + reach).astype(int)
        found = self._builtin.detect(image[top:bottom, left:right])
        torsos = found.boxes + np.array([left, top, left, top])
        heights = box_height(torsos)
        across = (box_centre(torsos)[:, 0] - centre[0]) / (0.3 * width)
        down = (torsos[:, 1] - _HEAD_HEIGHT * heights - box[1]) / (0.3 * heights)
        if box[1] < 0.02 * len(image):  # the head may be cut off
            down = np.maximum(down, 0)
        fits = found.scores * np.exp(-(across**2 + down**2) / 2)
        if fits.max(initial=0) > _MIN_FIT:
            return np.asarray(torsos[fits.argmax()])
        size = np.clip(0.8 * width, 0.3 * height, 0.8 * height)
        return torso_box(np.array([centre[0], box[1] + (_HEAD_HEIGHT + 0.5) * size]), size)


def _widened(found: Detections) -> Detections:
    """Give very thin or very short boxes a torso's usual shape, around the same centre."""
    boxes, heights = found.boxes, box_height(found.boxes)
    slivers = (boxes[:, 2] - boxes[:, 0] < _MIN_ASPECT * heights) | (heights < _MIN_HEIGHT)
    if not slivers.any():
        return found
    usual = torso_box(box_centre(boxes), np.maximum(heights, _MIN_HEIGHT))
    return replace(found, boxes=np.where(slivers[:, None], usual, boxes))
