"""Matching detections to labelled people."""

from __future__ import annotations

import numpy as np
from scipy.optimize import linear_sum_assignment

from flicker.poses import Array, box_height, overlap, torso_of
from flicker.skeleton import NOSE

#: A detection finds a person if its IoU with the labelled joints' torso box is at least this.
MIN_OVERLAP = 0.3
#: Two labels are of one person if their noses are this near, in torso heights.
_SAME_NOSE = 0.1


def match(labels: Array, detected: Array) -> Array:
    """For each label (N x J x 2), the index of its detection among K x 4 torsos, or -1.

    A detection finds one person at most. But FLIC labels some people twice in a frame, and then
    their detection matches each of their labels that it overlaps.
    """
    torsos = torso_of(labels)
    overlaps = overlap(torsos[:, None], detected[None])
    overlaps[~(overlaps >= MIN_OVERLAP)] = 0
    noses = np.linalg.norm(labels[:, None, NOSE] - labels[:, NOSE], axis=-1)
    same = (noses < _SAME_NOSE * box_height(torsos)) | np.eye(len(labels), dtype=bool)
    groups = same.argmax(1) == np.arange(len(labels))[:, None]
    matches = np.full(len(labels), -1)
    for person, row in zip(*linear_sum_assignment(groups @ overlaps, maximize=True), strict=True):
        matches[groups[person] & (overlaps[:, row] > 0)] = row
    return matches
