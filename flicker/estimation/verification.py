"""What the pose network says of a proposed torso: whether a person is there, and just where."""

from __future__ import annotations

import math

from flicker.features.crop import Crop, Grid
from flicker.features.learned import PERSON, TORSO
from flicker.logits import sigmoid, to_logit
from flicker.poses import Array, Torso

#: What the verifier's logit counts for beside the detector's, and where it is neutral.
_WEIGHT, _NEUTRAL = 0.45, 2.8
#: A proposal with this score loses at most so much of its logit, unless the verifier's is so low.
_TRUSTED, _MOST_DOUBT, _REFUTED = 0.65, 0.7, -1.0
#: A crop is cut anew if the torso is this far off in heights, in log height, or in radians.
_MOST_SHIFT, _MOST_ZOOM, _MOST_TILT = 0.22, 0.22, 0.35


def verified_score(proposed: float, verdict: Array) -> float:
    """A proposal's score once the verifier has been heard."""
    odds, presence = to_logit(proposed), float(verdict[PERSON])
    change = _WEIGHT * (presence - _NEUTRAL)
    if proposed >= _TRUSTED and presence >= _REFUTED:
        change = max(change, -_MOST_DOUBT)
    return sigmoid(odds + change)


def least_presence(proposed: float, odds: float) -> float:
    """The verifier's logit that takes a proposal's score to the logit `odds`."""
    least = (odds - to_logit(proposed)) / _WEIGHT + _NEUTRAL
    trusted = proposed >= _TRUSTED and to_logit(proposed) - _MOST_DOUBT >= odds
    return min(least, _REFUTED) if trusted else least


def is_misaligned(verdict: Array) -> bool:
    """Whether the torso is too far from where the crop expects it to be parsed well."""
    x, y, zoom, up_x, up_y = verdict[TORSO].tolist()
    tilt = math.atan2(up_x, -up_y)
    return math.hypot(x, y) > _MOST_SHIFT or abs(zoom) > _MOST_ZOOM or abs(tilt) > _MOST_TILT


def verified_torso(verdict: Array, crop: Crop, grid: Grid) -> Torso:
    """Where the verifier puts the torso in the picture, as tall as the crop needs it to be."""
    x, y, zoom, up_x, up_y = verdict[TORSO].tolist()
    half = math.exp(min(max(zoom, -1), 1)) / 2 / (math.hypot(up_x, up_y) + 1e-9)
    neck, pelvis = ((x + way * half * up_x, y + way * half * up_y) for way in (1, -1))
    return Torso.between(crop.from_torso(*neck, grid), crop.from_torso(*pelvis, grid))


def is_same_person(first: Torso, second: Torso) -> bool:
    """Whether two torsos in one picture are too close to be two people's."""
    size = max(first.height, second.height)
    if size > 2.5 * min(first.height, second.height):
        return False
    if math.dist(first.along(0.5), second.along(0.5)) < 0.3 * size:
        return True
    larger, smaller = (first, second) if first.height > second.height else (second, first)
    return _is_on_axis(smaller.along(0.5), larger) or _is_on_axis(larger.along(0.5), smaller)


def _is_on_axis(point: tuple[float, float], torso: Torso) -> bool:
    """Whether a point lies on the line from a torso's head to its pelvis."""
    x, y = (point[0] - torso.x) / torso.height, (point[1] - torso.y) / torso.height
    cos, sin = math.cos(torso.angle), math.sin(torso.angle)
    return abs(x * cos + y * sin) < 0.18 and -0.5 < x * sin - y * cos < 1.1
