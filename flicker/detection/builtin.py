"""The built-in detector: a small convolutional network on a thumbnail of the frame."""

from __future__ import annotations

import math
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flicker.detection import grid
from flicker.detection.protocol import Detections
from flicker.detection.weights import SHIPPED_DETECTOR, load_weights
from flicker.errors import UsageError
from flicker.features.pyramid import Pyramid
from flicker.features.warping import as_bytes, as_words
from flicker.jit import kernel
from flicker.logits import sigmoid, to_logit
from flicker.poses import Array, Torso

#: The thumbnail's area in pixels. Its sides are whole multiples of the network's largest stride.
_AREA, _MULTIPLE = 70_000, 32
#: Cells vote on a person's torso if their score is at least this fraction of the minimum score.
_MIN_VOTE = 0.6
#: The lowest score of a proposal, as a fraction of the threshold.
_MIN_PROPOSAL = 0.3
#: A proposal that leans more than `_TILTED` radians loses `_TILT_PENALTY` of its logit, since such
#: people are rarer in films than in training.
_TILTED, _TILT_PENALTY = 0.8, 0.5
#: Votes whose necks are within `_SAME_NECK` torso heights are for one person. Of those, the ones
#: whose pelvises are within `_SAME_PELVIS` are averaged.
_SAME_NECK, _SAME_PELVIS = 0.3, 0.45
#: Small people are detected in a second thumbnail with this many times the area.
_ENLARGED = 6
#: A thorough search also runs on a thumbnail with this many times the area.
_CLOSER = 2
#: A torso is small if it is shorter than this many pixels in the usual thumbnail.
_SMALL = 28


class Proposal(NamedTuple):
    """A torso that may be a person's, and the detector's score for it."""

    torso: Torso
    score: float


class TorsoDetector:
    """Finds torsos from about a twelfth of the picture's height to more than all of it.

    Args:
        weights: An ONNX file from `flicker train --recipe detector`; by default the shipped one.
        threshold: The minimum score of a person; by default the one chosen in training.
        interpolate_seconds: As in `Detector`; 0 detects in every frame.
        small_people: Whether every look goes down to torsos of a thirtieth of the picture's height.
            Otherwise only `propose_small` does.
    """

    def __init__(
        self,
        weights: Path | None = None,
        threshold: float | None = None,
        interpolate_seconds: float = 0.3,
        small_people: bool = False,
    ) -> None:
        self._areas = (_AREA, _ENLARGED * _AREA) if small_people else (_AREA,)
        if interpolate_seconds < 0:
            raise UsageError(f"interpolate_seconds must be 0 or more, not {interpolate_seconds}")
        self.interpolate_seconds = interpolate_seconds
        if threshold is not None and not 0 < threshold <= 1:
            raise UsageError(
                f"the detector's threshold must be over 0 and up to 1, not {threshold}"
            )
        self._weights = load_weights(weights or SHIPPED_DETECTOR)
        self.threshold = self._weights.threshold if threshold is None else threshold

    @property
    def min_proposal(self) -> float:
        """The lowest score of a proposal."""
        return _MIN_PROPOSAL * self.threshold

    def detect(self, image: Array) -> Detections:
        """The people in an RGB picture, best score first."""
        found = self._find(Pyramid.of(image), self.threshold, [(area, 1) for area in self._areas])
        boxes, angles = [torso.box for torso, _ in found], [torso.angle for torso, _ in found]
        return Detections(np.array(boxes), np.array([s for _, s in found]), angles=np.array(angles))

    def propose(self, image: Pyramid, *, thorough: bool) -> list[Proposal]:
        """Torsos with a score of `min_proposal` or more, best first, for a pose network to verify.

        With `thorough`, the picture is also searched in all four rotations and at a larger scale.
        """
        views = [(area, 4 if thorough else 1) for area in self._areas]
        if thorough and len(views) == 1:
            views.append((_CLOSER * _AREA, 1))
        return _ranked(self._find(image, self.min_proposal, views))

    def propose_small(self, image: Pyramid) -> list[Proposal]:
        """As `propose`, but from a closer look, and only the torsos that it is likely to miss."""
        if len(self._areas) > 1:
            return []
        pixels = math.prod(image.size)
        area = min(max(pixels, _CLOSER * _AREA), _ENLARGED * _AREA)
        found = _ranked(self._find(image, self.min_proposal, [(area, 1)]))
        return [each for each in found if each.torso.height < _SMALL * math.sqrt(pixels / _AREA)]

    def _find(
        self, image: Pyramid, min_score: float, views: list[tuple[int, int]]
    ) -> list[Proposal]:
        """Search thumbnails, each given by its area and by how many quarter turns of it to try."""
        (height, width), votes = image.size, []
        for area, count in views:
            columns, rows = thumbnail_size(width, height, area)
            x, y = width / columns, height / rows
            scaling = np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2]])
            thumbnail = as_words(image.warp(scaling, columns, rows))
            for turn in range(count):
                maps = self._weights.maps(as_bytes(np.ascontiguousarray(np.rot90(thumbnail, turn))))
                votes.append(grid.decode(maps, _MIN_VOTE * min_score, turn, width, height))
        return [
            Proposal(Torso.between(row[:2], row[2:4]), row[4])
            for row in merge_votes(np.concatenate(votes), min_score).tolist()
        ]


def _ranked(found: list[Proposal]) -> list[Proposal]:
    """The proposals, best first, after the penalty for leaning."""
    penalised = (
        Proposal(t, sigmoid(to_logit(s) - _TILT_PENALTY) if abs(t.angle) > _TILTED else s)
        for t, s in found
    )
    return sorted(penalised, key=lambda proposal: -proposal.score)


def thumbnail_size(width: int, height: int, area: int = _AREA) -> tuple[int, int]:
    """The network's input size (width, height) for a picture, with nearly its aspect ratio."""
    short = min(width, height)
    scale = max(round(short * (area / (width * height)) ** 0.5 / _MULTIPLE), 2) / short
    columns, rows = (min(max(round(side * scale), 2), 64) for side in (width, height))
    return columns * _MULTIPLE, rows * _MULTIPLE


@kernel
def merge_votes(votes: Array, min_score: float) -> Array:
    """Non-maximum suppression that averages each best vote with those that agree with it.

    The rows of `votes` and of the result hold the neck's x and y, the pelvis's x and y, and a
    score.
    """
    unused, people, count = np.ones(len(votes)), np.zeros(votes.shape), 0
    while True:
        first, score = -1, min_score
        for row in range(len(votes)):
            if unused[row] and votes[row, 4] >= score:
                first, score = row, votes[row, 4]
        if first < 0:
            return people[:count]
        best, total = votes[first], 0.0
        squared = max((best[0] - best[2]) ** 2 + (best[1] - best[3]) ** 2, 1e-12)
        for row in range(len(votes)):
            neck = (votes[row, 0] - best[0]) ** 2 + (votes[row, 1] - best[1]) ** 2
            if neck < _SAME_NECK**2 * squared:
                pelvis = (votes[row, 2] - best[2]) ** 2 + (votes[row, 3] - best[3]) ** 2
                weight = unused[row] * votes[row, 4] ** 4 * (pelvis < _SAME_PELVIS**2 * squared)
                for k in range(4):
                    people[count, k] += weight * votes[row, k]
                total, unused[row] = total + weight, 0
        unused[first] = 0
        if total > 0:  # a vote that is not finite agrees with none, not even with itself
            for k in range(4):
                people[count, k] /= total
            people[count, 4], count = best[4], count + 1
