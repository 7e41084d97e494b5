"""The building blocks of gesture rules: arms, graded conditions and measures of movement.

A position is a complex number in torso heights from the neck. `.imag` points up, and `.real`
outwards on the arm's own side. A joint with a low confidence is NaN, which fails every condition.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, reduce

import numpy as np

from flicker.poses import Array
from flicker.results.motion import Bodies, Timeline
from flicker.skeleton import EYES, LEFT_ARM, NOSE, RIGHT_ARM


class Arm:
    """One arm in every pose. The right arm is mirrored, so that one rule serves both."""

    def __init__(self, bodies: Bodies, joints: list[int]) -> None:
        self._bodies, self._joints = bodies, joints

    def _place(self, joint: int) -> Array:
        places = self._bodies.place(joint)
        return places if self._joints == LEFT_ARM else _mirrored(places)

    @cached_property
    def shoulder(self) -> Array:
        return self._place(self._joints[0])

    @cached_property
    def elbow(self) -> Array:
        return self._place(self._joints[1])

    @cached_property
    def wrist(self) -> Array:
        return self._place(self._joints[2])

    @property
    def nose(self) -> Array:
        return self._place(NOSE)

    @property
    def confidence(self) -> Array:
        """The wrist's confidence."""
        return self._bodies.confidence(self._joints[2])

    @property
    def reach(self) -> Array:
        """The vector from the shoulder to the wrist."""
        return self.wrist - self.shoulder

    @property
    def forearm(self) -> Array:
        """The vector from the elbow to the wrist."""
        return self.wrist - self.elbow

    @property
    def elevation(self) -> Array:
        """The angle of `reach` above the horizontal, from -90 to 90 degrees."""
        return np.degrees(np.arctan2(self.reach.imag, abs(self.reach.real)))

    @property
    def straightness(self) -> Array:
        """1 for a straight arm, and 0.7 at a right angle."""
        return abs(self.reach) / (abs(self.elbow - self.shoulder) + abs(self.forearm) + 1e-6)


class Body:
    """All the poses of a film, as gesture rules see them."""

    def __init__(self, bodies: Bodies, timeline: Timeline) -> None:
        self.left, self.right = Arm(bodies, LEFT_ARM), Arm(bodies, RIGHT_ARM)
        self._bodies, self._timeline = bodies, timeline

    @property
    def between_wrists(self) -> Array:
        """The vector from the right wrist to the left."""
        return self.left.wrist - _mirrored(self.right.wrist)

    def both(self, rule: Callable[[Arm], Array]) -> Array:
        """The lower of the two arms' scores for a rule, each times its wrist's confidence."""
        return np.minimum(*(rule(arm) * arm.confidence for arm in (self.left, self.right)))

    def either(self, rule: Callable[[Arm], Array]) -> Array:
        """The higher of the two arms' scores for a rule, each times its wrist's confidence."""
        return np.fmax(*(rule(arm) * arm.confidence for arm in (self.left, self.right)))

    def dip(self, series: Array, seconds: float) -> Array:
        """The depth of the valley at each row: how far the series rises on both sides of it."""
        before, after = (self._timeline.extreme(np.fmax, series, s) for s in (-seconds, seconds))
        return np.minimum(before, after) - series

    def most_nearby(self, series: Array, seconds: float) -> Array:
        """The moving maximum of a series, over `seconds` before and after each row."""
        ahead = self._timeline.extreme(np.fmax, series, seconds)
        return self._timeline.extreme(np.fmax, ahead, -seconds)

    def without_spikes(self, series: Array) -> Array:
        """A median filter of three rows. At low frame rates it changes nothing."""
        rows = self._timeline.rows_in(0.04)
        before, after = (self._timeline.shifted(series, n) for n in (-rows, rows))
        return np.clip(series, np.minimum(before, after), np.maximum(before, after))

    @property
    def facing(self) -> Array:
        """A positive factor for ranking, which is low unless both eyes are visible."""
        return np.maximum(np.minimum(*map(self._bodies.confidence, EYES)), 0.1)

    @property
    def trunk_stillness(self) -> Array:
        """A positive factor for ranking, which is low while the person jumps or bends."""
        height = self._bodies.neck.imag
        moved = self.most_nearby(height, 0.4) + self.most_nearby(-height, 0.4)
        return 1 / (1 + (moved / abs(self._bodies.spine) / 0.3) ** 2)


def _mirrored(places: Array) -> Array:
    return -places.conj()


def grade(value: Array, barely: float, clearly: float) -> Array:
    """A soft condition: 0 when the value is at `barely`, and close to 1 from `clearly` on."""
    return np.tanh((value - barely) * (2 / (clearly - barely)))


def all_of(*conditions: Array) -> Array:
    """The soft AND of conditions: their minimum."""
    return reduce(np.minimum, conditions)
