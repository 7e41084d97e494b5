"""Scores how similar poses are to an example pose."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flicker.poses import Array, Poses
from flicker.results.motion import Bodies
from flicker.skeleton import EYES, HIPS, LEFT_ARM, NOSE, RIGHT_ARM, Skeleton

#: A joint has its full weight from this confidence on.
_FULL_CONFIDENCE = 0.6
#: A limb this short, in torso heights, points at the camera, so its direction counts half.
_FORESHORTENED = 0.1
_LEG_JOINTS = ("hip", "knee", "ankle")


class _Feature(NamedTuple):
    """A position or a direction in each pose. A difference of `tolerance` is half a match."""

    values: Array
    confidence: Array | float
    weight: float
    tolerance: float

    @property
    def reliability(self) -> Array:
        return np.where(np.isnan(self.values), 0, np.minimum(self.confidence / _FULL_CONFIDENCE, 1))


def _features(bodies: Bodies, legs: list[list[int]]) -> Iterator[_Feature]:
    """The features that are compared.

    Limb directions weigh more than joints, because they hold even if the torso's size is wrong.
    """

    def joint(number: int, weight: float, tolerance: float) -> _Feature:
        return _Feature(bodies.place(number), bodies.confidence(number), weight, tolerance)

    def limb(start: _Feature, end: _Feature) -> _Feature:
        way = end.values - start.values
        confidence = np.minimum(start.confidence, end.confidence)
        return _Feature(way * (1 / (abs(way) + _FORESHORTENED)), confidence, 2, 0.5)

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
    """For each of the bodies, the weighted fraction of the pose's features that it matches.

    Low-confidence joints of the pose are left out, and those of a body don't match. Legs count only
    if the pose's skeleton and the bodies' `skeleton` both have them.
    """
    views = Poses.concatenate([pose, _mirrored(pose)] if mirror else [pose])
    examples = Bodies(views.columns(), np.arange(len(views)))
    matched = np.zeros((len(views), len(bodies.spine)), np.float32)
    possible = np.zeros((len(views), 1), np.float32)
    legs = _legs(pose.skeleton), _legs(skeleton)
    example_legs, found_legs = legs if all(legs) else ([], [])
    features = _features(examples, example_legs), _features(bodies, found_legs)
    for example, found in zip(*features, strict=True):
        weights = example.weight * example.reliability[:, None]
        offsets = found.values - example.values[:, None]
        nearness = 1 / (1 + (offsets.real**2 + offsets.imag**2) / example.tolerance**2)
        matched += weights * found.reliability * np.fmax(nearness, 0)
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
