"""How like a given pose others are."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flicker.poses import Array, Poses
from flicker.results.motion import Bodies
from flicker.skeleton import EYES, HIPS, LEFT_ARM, NOSE, RIGHT_ARM, Skeleton

#: A joint counts in full from this confidence.
_SURE = 0.6
#: In torsos: a limb that looks this short points at the camera, and its direction counts half.
_STUB = 0.1
_LEG_JOINTS = ("hip", "knee", "ankle")


class _Feature(NamedTuple):
    """A place or a direction in each pose, and the difference at which a match counts half."""

    values: Array
    confidence: Array | float
    weight: float
    tolerance: float

    @property
    def sureness(self) -> Array:
        return np.where(np.isnan(self.values), 0, np.minimum(self.confidence / _SURE, 1))


def _features(bodies: Bodies, legs: list[list[int]]) -> Iterator[_Feature]:
    """Limbs tell poses apart. Their directions hold even where a torso's size is misjudged."""

    def joint(number: int, weight: float, tolerance: float) -> _Feature:
        return _Feature(bodies.place(number), bodies.confidence(number), weight, tolerance)

    def limb(start: _Feature, end: _Feature) -> _Feature:
        way = end.values - start.values
        confidence = np.minimum(start.confidence, end.confidence)
        return _Feature(way * (1 / (abs(way) + _STUB)), confidence, 2, 0.5)

    for arm in (LEFT_ARM, RIGHT_ARM):
        shoulder, elbow, wrist = map(joint, arm, (0.5, 1, 1), (0.3, 0.35, 0.4))
        yield from (shoulder, elbow, wrist, limb(shoulder, elbow), limb(elbow, wrist))
    for leg in legs:
        hip, knee, ankle = map(joint, leg, (0.4, 1, 1), (0.3, 0.4, 0.5))
        yield from (knee, ankle, limb(hip, knee), limb(knee, ankle))
    yield from (joint(number, 0.4, 0.3) for number in (*HIPS, *EYES))
    yield joint(NOSE, 1, 0.3)
    yield _Feature(bodies.spine * (1 / abs(bodies.spine)), 1.0, 5, 0.4)


def likeness(pose: Poses, bodies: Bodies, skeleton: Skeleton, *, mirror: bool) -> Array:
    """From 0 to 1 for each of the bodies: the weighted share of one pose that it matches.

    What is unsure in the pose is left out. What is unsure in a body doesn't match. Legs count
    only if the pose's skeleton and the bodies' `skeleton` both have them.
    """
    views = Poses.concatenate([pose, _mirrored(pose)] if mirror else [pose])
    examples = Bodies(views.columns(), np.arange(len(views)))
    matched = np.zeros((len(views), len(bodies.spine)), np.float32)
    possible = np.zeros((len(views), 1), np.float32)
    legs = _legs(pose.skeleton), _legs(skeleton)
    example_legs, found_legs = legs if all(legs) else ([], [])
    features = _features(examples, example_legs), _features(bodies, found_legs)
    for example, found in zip(*features, strict=True):
        weights = example.weight * example.sureness[:, None]
        offsets = found.values - example.values[:, None]
        nearness = 1 / (1 + (offsets.real**2 + offsets.imag**2) / example.tolerance**2)
        matched += weights * found.sureness * np.fmax(nearness, 0)
        possible += weights
    return (matched / possible).max(0)


def _legs(skeleton: Skeleton) -> list[list[int]]:
    """The indices of each leg's hip, knee and ankle; empty unless the skeleton has them all."""
    legs = [skeleton.indices(f"{side}_{j}" for j in _LEG_JOINTS) for side in ("left", "right")]
    return legs if all(len(leg) == len(_LEG_JOINTS) for leg in legs) else []


def _mirrored(pose: Poses) -> Poses:
    order = pose.skeleton.mirrored
    joints = pose.joints[:, order] * np.array([-1, 1], np.float32)
    return replace(pose, joints=joints, confidence=pose.confidence[:, order], angle=-pose.angle)
