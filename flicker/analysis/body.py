"""The words that gestures are written in: arms, conditions and movements.

Places are complex numbers in torsos from the neck, with `.imag` up and `.real` outwards on the
arm's own side. An unsure joint is NaN, which fails every condition that it enters.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, reduce

import numpy as np

from flicker.poses import Array
from flicker.results.motion import Bodies, Timeline
from flicker.skeleton import EYES, LEFT_ARM, NOSE, RIGHT_ARM


class Arm:
    """One arm of every pose. The right one is mirrored, so that a rule serves both."""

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
        return self._bodies.confidence(self._joints[2])

    @property
    def reach(self) -> Array:
        """From the shoulder to the wrist."""
        return self.wrist - self.shoulder

    @property
    def forearm(self) -> Array:
        """From the elbow to the wrist."""
        return self.wrist - self.elbow

    @property
    def elevation(self) -> Array:
        """The degrees by which the wrist is above the shoulder, from -90 to 90."""
        return np.degrees(np.arctan2(self.reach.imag, abs(self.reach.real)))

    @property
    def straightness(self) -> Array:
        """1 for a straight arm, and 0.7 at a right angle."""
        return abs(self.reach) / (abs(self.elbow - self.shoulder) + abs(self.forearm) + 1e-6)


class Body:
    """What a gesture is judged on."""

    def __init__(self, bodies: Bodies, timeline: Timeline) -> None:
        self.left, self.right = Arm(bodies, LEFT_ARM), Arm(bodies, RIGHT_ARM)
        self._bodies, self._timeline = bodies, timeline

    @property
    def between_wrists(self) -> Array:
        """From the right wrist to the left."""
        return self.left.wrist - _mirrored(self.right.wrist)

    def both(self, rule: Callable[[Arm], Array]) -> Array:
        """A rule's score for the arm that keeps it worse, lowered by doubt about the wrist."""
        return np.minimum(*(rule(arm) * arm.confidence for arm in (self.left, self.right)))

    def either(self, rule: Callable[[Arm], Array]) -> Array:
        """A rule's score for the arm that keeps it better, lowered by doubt about the wrist."""
        return np.fmax(*(rule(arm) * arm.confidence for arm in (self.left, self.right)))

    def dip(self, series: Array, seconds: float) -> Array:
        """How far a series falls to each row and rises again after it, within so many seconds."""
        before, after = (self._timeline.extreme(np.fmax, series, s) for s in (-seconds, seconds))
        return np.minimum(before, after) - series

    def most_nearby(self, series: Array, seconds: float) -> Array:
        """The most of a series within so many seconds of each row."""
        ahead = self._timeline.extreme(np.fmax, series, seconds)
        return self._timeline.extreme(np.fmax, ahead, -seconds)

    def without_spikes(self, series: Array) -> Array:
        """The median of each row and its neighbours, where frames come quickly enough for that."""
        rows = self._timeline.rows_in(0.04)
        before, after = (self._timeline.shifted(series, n) for n in (-rows, rows))
        return np.clip(series, np.minimum(before, after), np.maximum(before, after))

    @property
    def facing(self) -> Array:
        """A factor for ranking, never 0: low unless both eyes show."""
        return np.maximum(np.minimum(*map(self._bodies.confidence, EYES)), 0.1)

    @property
    def trunk_stillness(self) -> Array:
        """A factor for ranking, never 0: low while someone jumps or bends, and so swings arms."""
        height = self._bodies.neck.imag
        moved = self.most_nearby(height, 0.4) + self.most_nearby(-height, 0.4)
        return 1 / (1 + (moved / abs(self._bodies.spine) / 0.3) ** 2)


def _mirrored(places: Array) -> Array:
    return -places.conj()


def grade(value: Array, barely: float, clearly: float) -> Array:
    """A condition: above 0 for a value past `barely`, and nearing 1 past `clearly`."""
    return np.tanh((value - barely) * (2 / (clearly - barely)))


def all_of(*conditions: Array) -> Array:
    """The weakest of the conditions."""
    return reduce(np.minimum, conditions)
