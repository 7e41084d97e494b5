"""The building blocks of gesture rules: arms, and graded conditions.

A position is a complex number in torso heights from the neck. `.imag` points up, and `.real`
outwards on the arm's own side. A joint with a low confidence is NaN, which fails every condition.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, reduce

import numpy as np

from flicker.poses import Array
from flicker.results.motion import Bodies
from flicker.skeleton import LEFT_ARM, RIGHT_ARM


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

    def __init__(self, bodies: Bodies) -> None:
        self.left, self.right = Arm(bodies, LEFT_ARM), Arm(bodies, RIGHT_ARM)

    @property
    def between_wrists(self) -> Array:
        """The vector from the right wrist to the left."""
        return self.left.wrist - _mirrored(self.right.wrist)

    def both(self, rule: Callable[[Arm], Array]) -> Array:
        """The lower of the two arms' scores for a rule, each times its wrist's confidence."""
        return np.minimum(*(rule(arm) * arm.confidence for arm in (self.left, self.right)))


def _mirrored(places: Array) -> Array:
    return -places.conj()


def grade(value: Array, barely: float, clearly: float) -> Array:
    """A soft condition: 0 when the value is at `barely`, and close to 1 from `clearly` on."""
    return np.tanh((value - barely) * (2 / (clearly - barely)))


def all_of(*conditions: Array) -> Array:
    """The soft AND of conditions: their minimum."""
    return reduce(np.minimum, conditions)
