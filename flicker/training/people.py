"""Selecting training and validation people, and deriving torsos from their labels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flicker.datasets import Dataset, Person, Split
from flicker.errors import FlickerError
from flicker.estimation.framing import holding_arms
from flicker.poses import Array, Torso
from flicker.skeleton import HIPS, NOSE, SHOULDERS

_HOLD_OUT_EVERY = 6
_MIN_TORSO = 20
#: A label is treated as a mistake if its `framing` is more than this many times its torso's height.
_MAX_FRAMING = 2.8


def sizes(joints: Array) -> Array:
    """Torso heights, guessed from shoulders and nose for people without hips."""
    left, right = joints[:, SHOULDERS[0]], joints[:, SHOULDERS[1]]
    neck = (left + right) / 2
    height = np.hypot(*(neck - joints[:, HIPS].mean(1)).T)
    guess = np.fmax(1.3 * np.hypot(*(left - right).T), 2.4 * np.hypot(*(neck - joints[:, NOSE]).T))
    return np.where(np.isnan(height), guess, height)


def spines(joints: Array) -> Array:
    """Mid-shoulders and mid-hips (N x 2 x 2) of poses; NaN where the labels don't determine them.

    A single labelled hip stands for both. Without hips, the pelvis is put straight below the neck
    if the person appears upright.
    """
    neck, hips = joints[:, SHOULDERS].mean(1), joints[:, HIPS]
    pelvis = np.where(np.isnan(hips), hips[:, ::-1], hips).mean(1)
    hanging = neck + sizes(joints)[:, None] * [0, 1]
    across = abs(joints[:, SHOULDERS[0]] - joints[:, SHOULDERS[1]])
    upright = joints[:, NOSE, 1] < neck[:, 1]
    upright |= np.isnan(joints[:, NOSE, 1]) & (across[:, 1] < 0.4 * across[:, 0])
    hanging[~upright] = np.nan
    return np.stack([neck, np.where(np.isnan(pelvis), hanging, pelvis)], axis=1)


def framing(joints: Array) -> Torso:
    """The torso that defines a labelled person's crop: their own, enlarged to hold their arms."""
    return holding_arms(Torso.between(*spines(joints[None])[0].tolist()), joints)


def learnable(person: Person, smallest: float = _MIN_TORSO) -> bool:
    """Whether the person is large enough to train on, and their label has plausible proportions."""
    length = np.linalg.norm(np.diff(spines(person.joints[None])[0], axis=0))
    return bool(smallest <= framing(person.joints).height <= _MAX_FRAMING * length)


def facing(joints: Array) -> Array:
    """Signed shoulder widths in torso heights: positive from the front, negative from behind."""
    x, y = (joints[:, SHOULDERS[0]] - joints[:, SHOULDERS[1]]).T
    up_x, up_y = -np.diff(spines(joints), axis=1)[:, 0].T
    return np.asarray((up_x * y - up_y * x) / (up_x**2 + up_y**2 + 1e-9))


def training_parts(datasets: Sequence[Dataset]) -> tuple[list[Dataset], list[Dataset]]:
    """Each dataset's training part and its validation part. Test people are in neither.

    If no dataset has validation people, the last sixth of each one's training pictures is held out
    instead.
    """
    train = [dataset.part(Split.TRAIN) for dataset in datasets]
    validation = [dataset.part(Split.VALIDATION) for dataset in datasets]
    for dataset, fitted, held_out in zip(datasets, train, validation, strict=True):
        people = fitted.people + held_out.people
        if not fitted.people:
            raise FlickerError(f"{dataset.path}: has no training people")
        if missing := next((p.picture for p in people if not p.picture.is_file()), None):
            raise FlickerError(f"{missing}: no such picture; name its folder with --images")
    if any(dataset.people for dataset in validation):
        return train, validation
    for index, dataset in enumerate(train):
        pictures = sorted(dataset.by_picture())
        last = set(pictures[len(pictures) - len(pictures) // _HOLD_OUT_EVERY :])
        kept = tuple(person for person in dataset.people if person.picture not in last)
        held = tuple(person for person in dataset.people if person.picture in last)
        train[index], validation[index] = (
            replace(dataset, people=kept),
            replace(dataset, people=held),
        )
    return train, validation
