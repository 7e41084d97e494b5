"""Upright crops of labelled people and of hard negatives, held in memory for training."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flicker.datasets import Person
from flicker.estimation.verification import Verifier
from flicker.features.crop import crop_angle
from flicker.pictures import read_picture
from flicker.poses import MODEL_LABELLED, Array, Torso, box_centre, box_height
from flicker.skeleton import NOSE, UPPER_BODY, WRISTS
from flicker.training.augment import View
from flicker.training.checkpoint import Checkpoint
from flicker.training.mining import Miner
from flicker.training.negatives import false_proposals
from flicker.training.people import facing, framing, sizes, spines
from flicker.training.scenes import SceneFile
from flicker.training.threads import in_threads

#: A portrait is a square of this side, with a torso this tall in its middle.
SIDE, TORSO = 224, 52
MIDDLE = np.full(2, (SIDE - 1) / 2)
#: Factors on the sampling weight: above 1 for rare poses, below 1 for less informative labels.
_BACK_VIEW, _RAISED_ARM, _MODEL_LABEL, _NO_WRIST = 2.2, 1.2, 0.7, 0.45
#: The minimum fraction of the samples that are people from films, if there are any.
_FILMS = 0.24


@dataclass(frozen=True, eq=False)
class Portrait:
    """A crop around a person or a hard negative. Coordinates are in its pixels.

    Attributes:
        to_source: The affine map (2 x 3) to the source picture, in coordinates from 0 to 1.
        joints: 11 x 2, all NaN for a negative.
        unknown: As in `Person`.
        spine: 2 x 2, the top and the bottom of the person's `framing`.
        given: The centre and the height of the dataset's own torso box.
    """

    picture: Array
    to_source: Array
    joints: Array
    unknown: tuple[int, ...]
    spine: Array
    given: Array

    @cached_property
    def away(self) -> float:
        """1 if the person faces away, 0 if not, and NaN in profile."""
        width = facing(self.joints[None])[0]
        return float(width < 0) if abs(width) > 0.1 else np.nan


def _cut(picture: Array, torso: Torso) -> tuple[View, Array, Array]:
    view = View.placing(
        np.array(torso[:2]), MIDDLE, TORSO / torso.height, angle=-crop_angle(torso.angle)
    )
    to_source = view.inverse + np.array([0, 0, 0.5], np.float32)
    to_source /= np.array(picture.shape[1::-1], np.float32)[:, None]
    return view, view.picture(picture, SIDE, SIDE, extend=True), to_source


def portrait(person: Person) -> Portrait:
    """The portrait of a labelled person."""
    torso = framing(person.joints)
    spine = np.array([torso.along(0.5), torso.along(-0.5)])
    view, pixels, to_source = _cut(read_picture(person.picture), torso)
    given = np.append(
        view.points(box_centre(person.torso)), box_height(person.torso) * TORSO / torso.height
    )
    given = np.append(MIDDLE, TORSO) if np.isnan(given).any() else given
    joints = view.joints(person.joints)
    return Portrait(pixels, to_source, joints, person.unknown, view.points(spine), given)


def draw_weights(people: Sequence[Person]) -> Array:
    """Each person's relative sampling weight."""
    joints = np.stack([person.joints for person in people])
    neck, pelvis = spines(joints).transpose(1, 0, 2)
    raised = np.einsum("nwx,nx->nw", joints[:, WRISTS] - neck[:, None], neck - pelvis) > 0
    weights = np.minimum(sizes(joints) / 45, 1)
    weights[(facing(joints) < 0) & np.isnan(joints[:, NOSE, 0])] *= _BACK_VIEW
    weights[raised.any(1)] *= _RAISED_ARM
    weights[np.isnan(joints[:, WRISTS]).all((1, 2))] *= _NO_WRIST
    weights[[person.origin == MODEL_LABELLED for person in people]] *= _MODEL_LABEL
    filmed = np.array([person.footage is not None for person in people])
    if 0 < (share := weights[filmed].sum() / weights.sum()) < _FILMS:
        weights[filmed] *= _FILMS / share * (1 - share) / (1 - _FILMS)
    return weights


def hard_negatives(
    scenes: Sequence[SceneFile],
    verifier: Verifier,
    seed: int,
    checkpoint: Checkpoint,
    progress: bool,
) -> list[Portrait]:
    """Portraits of the crops of nobody that a verifier likes best, highest score first."""
    found = false_proposals(scenes, Miner(verifier), seed, checkpoint, progress)
    return list(
        in_threads(
            lambda each: _negative(read_picture(each[0]), each[1]), found, "negatives", progress
        )
    )


def _negative(picture: Array, torso: Torso) -> Portrait:
    _, pixels, to_source = _cut(picture, torso)
    spine = MIDDLE + np.array([[0, -TORSO / 2], [0, TORSO / 2]])
    joints, everything = np.full((len(UPPER_BODY), 2), np.nan), tuple(range(len(UPPER_BODY)))
    return Portrait(pixels, to_source, joints, everything, spine, np.append(MIDDLE, TORSO))
