"""Telling whether two torsos in one picture are of the same person."""

from __future__ import annotations

import math

from flicker.poses import Torso

#: Torsos whose heights differ by more than this ratio are of two people, wherever they are.
_MAX_HEIGHT_RATIO = 2.5
#: In torso heights: the distance within which necks are the same, and the half-width of the band
#: from a torso's waist to its head in which another's neck is a duplicate.
_SAME_NECK, _BAND = 0.3, 0.18
#: The ends of that band, in heights above the torso's centre.
_WAIST, _CROWN = -0.15, 1.1


def is_same_person(first: Torso, second: Torso) -> bool:
    """Whether two torsos in one picture are too close to be two people's."""
    size = max(first.height, second.height)
    if size > _MAX_HEIGHT_RATIO * min(first.height, second.height):
        return False
    if math.dist(first.neck, second.neck) < _SAME_NECK * size:
        return True
    return _is_on_axis(first.neck, second) or _is_on_axis(second.neck, first)


def _is_on_axis(point: tuple[float, float], torso: Torso) -> bool:
    """Whether a point lies on the line from a torso's head to its waist."""
    x, y = (point[0] - torso.x) / torso.height, (point[1] - torso.y) / torso.height
    cos, sin = math.cos(torso.angle), math.sin(torso.angle)
    return abs(x * cos + y * sin) < _BAND and _WAIST < x * sin - y * cos < _CROWN
