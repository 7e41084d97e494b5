"""How like a given pose others are."""

from __future__ import annotations

import numpy as np

from flicker.poses import MIRRORED, N_JOINTS, Array, Poses
from flicker.results.motion import Bodies

#: How much each joint counts. Arms tell poses apart; shoulders and hips only show a turned trunk.
_WEIGHTS = np.float32([1, 2, 3, 1, 2, 3, 0.5, 0.5, 0.3, 0.3, 1])
#: In torsos: a joint this far from its place counts half.
_TOLERANCE = np.float32([0.15, 0.25, 0.35, 0.15, 0.25, 0.35, 0.2, 0.2, 0.2, 0.2, 0.2])
#: How much the trunk's direction in the picture counts, and the radians at which it counts half.
_TILT_WEIGHT, _TILT_TOLERANCE = 1.5, 0.35
#: A joint counts in full from this confidence.
_SURE = 0.6


def likeness(pose: Poses, bodies: Bodies, *, mirror: bool) -> Array:
    """From 0 to 1 for each of the bodies: the weighted share of the pose's joints that it matches.

    A joint that is unsure in the one `pose` is left out. Unsure in a body, it doesn't match.
    """
    model = Bodies(pose.columns(), np.arange(1))
    places = np.concatenate([model.place(joint) for joint in range(N_JOINTS)])
    weights = np.where(np.isnan(places), 0, _WEIGHTS * np.minimum(pose.confidence[0] / _SURE, 1))
    direction = model.spine[0] / abs(model.spine[0])
    views = [(places, weights, direction)]
    if mirror:
        views.append((-places[MIRRORED].conj(), weights[MIRRORED], -direction.conj()))
    directions = bodies.spine * (1 / abs(bodies.spine))
    totals = [_TILT_WEIGHT * _nearness(directions - tilt, _TILT_TOLERANCE) for *_, tilt in views]
    for joint in range(N_JOINTS):
        found, sure = bodies.place(joint), np.minimum(bodies.confidence(joint) / _SURE, 1)
        for total, (places, weights, _) in zip(totals, views, strict=True):
            total += weights[joint] * sure * _nearness(found - places[joint], _TOLERANCE[joint])
    return np.max(totals, axis=0) / (weights.sum() + _TILT_WEIGHT)


def _nearness(offsets: Array, tolerance: float) -> Array:
    """1 for no offset, a half at the tolerance, and 0 for NaN."""
    return np.fmax(tolerance**2 / (tolerance**2 + offsets.real**2 + offsets.imag**2), 0)
