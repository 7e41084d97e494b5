"""Telling when a pose is only a part of a surer person.

A hand, an elbow or a knee can pass for a head. So a pose whose head lies on a surer person's body
needs more evidence. It is a penalty and no ban, since real people stand behind, sit before and hug
one another.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from flicker.estimation.pose import Pose
from flicker.skeleton import FACE, HIPS, LEFT_ARM, RIGHT_ARM, SHOULDERS

#: A hand adds this share to a forearm's length. The legs are taken to continue the torso for this
#: many times its length.
_HAND, _LEGS = 0.35, 1.5


@dataclass(frozen=True)
class Explaining:
    """The settings of this test. Lengths are in torso heights.

    Attributes:
        penalty: The evidence that an explained pose loses.
        limb_radius, head_radius: A head lies on a limb if it is nearer to the limb's line than the
            sum of these, the first in the limb's owner's size and the second in its own.
        sure_face, min_size: A pose has a head of its own, wherever that lies, if a joint of its
            face has this confidence and its height is this share of the other person's or more.
        same_head: Two poses whose faces are this close are of one person, however sure they are.
    """

    penalty: float = 1.5
    limb_radius: float = 0.15
    head_radius: float = 0.15
    sure_face: float = 0.98
    min_size: float = 0.6
    same_head: float = 0.1

    def loss(self, pose: Pose, others: Iterable[Pose]) -> float:
        """The evidence that a pose loses to the sure, surer ones among others in its frame."""
        if not (surer := [each for each in others if each.evidence > max(pose.evidence, 0)]):
            return 0.0
        head, height, loss = _middle(_points(pose), FACE), _height(pose), 0.0
        has_face = max(pose.confidence[FACE]) >= self.sure_face
        for other in surer:
            joints, size = _points(other), _height(other)
            if abs(head - _middle(joints, FACE)) < self.same_head * min(height, size):
                return math.inf
            if not (has_face and height >= self.min_size * size):
                reach = self.limb_radius * size + self.head_radius * height
                if any(_distance(head, *limb) < reach for limb in _limbs(joints)):
                    loss = self.penalty
        return loss


def _points(pose: Pose) -> list[complex]:
    """The joints as x + iy, which is quicker than arrays for so few."""
    return [complex(x, y) for x, y in pose.joints.tolist()]


def _middle(points: list[complex], joints: list[int]) -> complex:
    return sum(points[joint] for joint in joints) / len(joints)


def _height(pose: Pose) -> float:
    return float(pose.box[3] - pose.box[1])


def _limbs(joints: list[complex]) -> Iterator[tuple[complex, complex]]:
    """The lines of the head, of the torso with the legs, and of the arms with the hands."""
    neck, pelvis = _middle(joints, SHOULDERS), _middle(joints, HIPS)
    yield _middle(joints, FACE), neck
    yield neck, pelvis + _LEGS * (pelvis - neck)
    for arm in (LEFT_ARM, RIGHT_ARM):
        shoulder, elbow, wrist = (joints[joint] for joint in arm)
        yield shoulder, elbow
        yield elbow, wrist + _HAND * (wrist - elbow)


def _distance(point: complex, start: complex, end: complex) -> float:
    """From a point to a line segment."""
    share = ((point - start) / (end - start)).real if end != start else 0
    return abs(point - start - min(max(share, 0), 1) * (end - start))
