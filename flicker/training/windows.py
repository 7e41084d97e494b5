"""Hiding parts of a training person as films do: by the frame's edges, and behind a desk."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from flicker.poses import Array, Torso
from flicker.skeleton import FACE, NOSE, WRISTS

#: Beyond this tilt, in radians, a person is not standing.
LEANING = 0.7
#: The middle of the head, in torso heights above the torso's centre.
HEAD = 0.9


class Cuts(NamedTuple):
    """The share of the crops that have each kind of window.

    Attributes:
        face: The face fills the frame.
        foreground: A close-up at the side of the frame, as in a shot over the shoulder.
        close_up: The frame ends below the chest.
        at_joint: It ends near one of `joints`, where visibility is hardest to judge.
        beside: It ends beside the body. This adds to the last two kinds.
    """

    face: float
    foreground: float
    close_up: float
    at_joint: float
    beside: float
    joints: Sequence[int]


def random_window(torso: Torso, joints: Array, cuts: Cuts, rng: np.random.Generator) -> Array:
    """The corners (2 x 2) of what stays in frame around a person, infinite where nothing is cut.

    A false torso has NaN joints. It gets windows too, so that they don't betray a person.
    """
    window, (x, y, height, angle) = np.array([[-np.inf] * 2, [np.inf] * 2]), torso
    face, foreground, close_up, at_joint = np.cumsum(cuts[:4])
    kind = rng.random() if abs(angle) < LEANING else 1
    head = torso.along(HEAD) if np.isnan(joints[NOSE, 0]) else np.nanmean(joints[FACE], 0)
    if kind < face:
        reach = rng.uniform(0.15, 0.35) * height * np.array([rng.uniform(0.8, 2), 1])
        return np.asarray(head + rng.normal(0, 0.2, 2) * reach + [-reach, reach])
    if kind < close_up:
        window[:, 1] = y - rng.uniform(0.9, 2) * height, y + rng.uniform(-0.5, 0.6) * height
    elif kind < at_joint:
        edge = joints[rng.choice(cuts.joints), 1] + rng.normal(-0.04, 0.15) * height
        if np.isnan(joints).all():
            edge = y + rng.uniform(-0.4, 1) * height
        if edge > y - 0.4 * height:
            window[1, 1] = edge
        elif edge < y - height:
            window[0, 1] = edge
    if kind < foreground or rng.random() < cuts.beside:
        start, reach = (head[0], (0, 0.35)) if kind < foreground else (x, (0.1, 0.9))
        side = rng.integers(2)
        window[side, 0] = start + (2 * side - 1) * rng.uniform(*reach) * height
    return window


def behind_desk(
    crop: Array, torso: Torso, joints: Array, other: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """An RGB crop with all below the chest or a wrist covered, and which joints that hides.

    The cover is a piece of the `other` picture, enlarged so that it shows no limb.
    """
    near_wrist = joints[rng.choice(WRISTS), 1] + rng.normal(-0.1, 0.15) * torso.height
    edge = near_wrist if near_wrist > torso.y - 0.2 * torso.height else torso.y
    row, (height, width) = max(int(edge), 0), crop.shape[:2]
    if row >= height:
        return crop, np.zeros(len(joints), bool)
    size = rng.uniform(0.03, 0.2, 2) * other.shape[1::-1]
    corner = rng.uniform(0, other.shape[1::-1] - size)
    desk = Image.fromarray(other).resize((width, height - row), box=(*corner, *(corner + size)))
    return np.vstack([crop[:row], np.asarray(desk)]), joints[:, 1] > row
