"""The surroundings of labelled people and of false proposals, held in memory for training."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image

from flicker.datasets import Person
from flicker.pictures import read_picture
from flicker.poses import MODEL_LABELLED, Array, Torso
from flicker.skeleton import SHOULDERS, WRISTS
from flicker.training.people import framing, learnable

#: A cutout is shrunk until its torso is at most this many pixels tall.
_STORED_TORSO = 60
#: It reaches this many torso heights each way from the pelvis, which holds a crop at any angle.
_REACH = 3.1
#: In pixels: the smallest torso that is learned from, and the smallest sampled at the full rate.
_SMALLEST_TORSO, _FULL_SIZE = 13, 42
#: How much less often people are sampled who have no wrist labelled, or who are model-labelled.
_NO_WRIST, _MODEL_LABEL = 0.5, 0.7


@dataclass(frozen=True, eq=False)
class Cutout:
    """The part of a picture around a torso. It is read when it is first wanted.

    Attributes:
        torso: The torso to frame by, in the picture.
        joints: J x 2 in the picture; all NaN for a false proposal.
        unknown: As in `Person`.
    """

    path: Path
    torso: Torso
    joints: Array
    unknown: tuple[int, ...]

    @cached_property
    def stored(self) -> tuple[Array, Array, Torso]:
        """The pixels, and the joints and the torso in them."""
        picture, torso = Image.fromarray(read_picture(self.path)), self.torso
        middle, size = np.array(torso.along(-0.45)) + 0.5, np.array(picture.size)
        low = np.clip(np.floor(middle - _REACH * torso.height), 0, size - 1)
        high = np.clip(np.ceil(middle + _REACH * torso.height), low + 1, size)
        scale = min(_STORED_TORSO / torso.height, 1)
        shrunk = np.maximum(np.round((high - low) * scale), 1).astype(int)
        pixels = picture.resize(tuple(shrunk), Image.Resampling.BICUBIC, (*low, *high))
        points = (np.vstack([self.joints, torso[:2]]) + 0.5 - low) * shrunk / (high - low) - 0.5
        x, y = points[-1].tolist()
        return np.array(pixels), points[:-1], Torso(x, y, torso.height * scale, torso.angle)


def cutouts_of(people: Sequence[Person]) -> tuple[list[Cutout], Array]:
    """The cutouts of the people who can be learned from, and how often to draw each."""
    cutouts, weights = [], []
    for person in people:
        framed = person.joints.copy()  # in profile, one shoulder stands for both
        shoulders = framed[SHOULDERS]
        framed[SHOULDERS] = np.where(np.isnan(shoulders), shoulders[::-1], shoulders)
        if learnable(replace(person, joints=framed), _SMALLEST_TORSO):
            cutouts.append(Cutout(person.picture, framing(framed), person.joints, person.unknown))
            weights.append(_weight(person, cutouts[-1].torso))
    return cutouts, np.array(weights)


def _weight(person: Person, torso: Torso) -> float:
    """Small people and those with few labelled joints teach less."""
    weight = min(torso.height / _FULL_SIZE, 1) * (1 - len(person.unknown) / len(person.joints)) ** 2
    weight *= _NO_WRIST if np.isnan(person.joints[WRISTS]).all() else 1
    return weight * (_MODEL_LABEL if person.origin == MODEL_LABELLED else 1)
