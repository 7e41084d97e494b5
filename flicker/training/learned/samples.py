"""Random crops of labelled people, as the network will meet them in films."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flicker.datasets import Person
from flicker.features.crop import Grid
from flicker.features.learned import CELL, INSIDE
from flicker.jit import kernel
from flicker.modec.arms import parts_of, seen_from_behind
from flicker.pictures import read_picture
from flicker.poses import (
    EYES,
    HIPS,
    SHOULDERS,
    WRISTS,
    Array,
    box_centre,
    box_height,
    torso_box,
    torso_of,
)
from flicker.training.augment import View, recolour
from flicker.training.people import sizes
from flicker.training.views import BOX_ERRORS, in_threads

#: A person is kept in memory as a square of this side, with a torso this tall.
_SIDE, _TORSO = 224, 52
_SMALLEST_TORSO = 22
#: Back views are rare in the datasets, so they are drawn this many times as often.
_BACK_VIEWS = 3.5
_GIVEN_BOX, _TURNED, _COVERED, _CUT_BELOW, _CUT_BESIDE = 0.35, 0.6, 0.5, 0.15, 0.1
#: How often the frame ends near a wrist, where it is hardest to say whether that is in sight.
_CUT_AT_WRIST = 0.15
#: How often what is cut off lies under black bars, as in a wide film, and not outside the picture.
_BLACK_BARS = 0.25
#: Added to one mode's noise so that it is tried, however unlikely. Modes that training never holds
#: down would win whenever the cascade lets them through.
_ANY_MODE = 100.0


@dataclass(frozen=True, eq=False)
class Portrait:
    """A person's surroundings. All but the picture are in its pixels.

    Attributes:
        frame: The edges of the picture that it was cut from.
        torso, given: The torso box of the joints, and the dataset's own.
        chance: How often it is drawn, against the others.
    """

    picture: Array
    frame: Array
    joints: Array
    torso: Array
    given: Array
    chance: float


def learnable(person: Person) -> bool:
    """Whether the person has both shoulders labelled and is large enough to learn from."""
    return bool(sizes(person.joints[None])[0] >= _SMALLEST_TORSO)


def portrait(person: Person) -> Portrait:
    """Cut a person out. Without hips, the torso hangs straight down from the shoulders."""
    picture, joints = read_picture(person.picture), person.joints
    size, torso = sizes(joints[None])[0], torso_of(joints)
    if np.isnan(joints[HIPS]).any():
        torso = torso_box(joints[SHOULDERS].mean(0) + np.array([0, size / 2]), size)
    view = View.placing(box_centre(torso), np.full(2, (_SIDE - 1) / 2), _TORSO / size)
    given = torso if np.isnan(person.torso).any() else person.torso
    frame = np.array([0, 0, *picture.shape[1::-1]]) - 0.5
    frame, torso, given = view.boxes(np.stack([frame, torso, given]))
    pixels = view.picture(picture, _SIDE, _SIDE, extend=True)
    chance = min(size / 60, 1)
    if seen_from_behind(joints) and np.isnan(joints[EYES]).any():
        chance *= _BACK_VIEWS
    return Portrait(pixels, frame, view.joints(joints), torso, given, chance)


class Sampler:
    """Draws people with a detector's errors: turned, mirrored, recoloured, covered and cut off."""

    def __init__(self, people: Sequence[Person], grid: Grid, modes: int, progress: bool) -> None:
        self._grid, self._modes = grid, modes
        self._portraits = list(in_threads(portrait, people, "pictures", progress))
        chances = np.cumsum([portrait.chance for portrait in self._portraits])
        self._bounds = chances[:-1] / chances[-1]

    def draw(self, rng: np.random.Generator) -> dict[str, Array]:
        """The input (side x side x 4), the parts, whether each shows, and noise for the modes."""
        chosen, grid = self._portraits[self._bounds.searchsorted(rng.random())], self._grid
        view, side = self._view(chosen, rng), grid.cells * CELL
        picture = view.picture(chosen.picture, side, side, extend=True)
        for _ in range(rng.binomial(2, _COVERED)):
            self._cover(picture, rng)
        frame = _cut_off(chosen, rng)
        edges = chosen.frame if rng.random() < _BLACK_BARS else frame
        pixels = _masked(recolour(picture, rng), view.inverse, frame, edges)
        joints = chosen.joints
        shown = np.where(
            ((joints > frame[:2]) & (joints < frame[2:])).all(1)[:, None], joints, np.nan
        )
        parts, visible = (
            parts_of((view.joints(points) + 0.5) / CELL - 0.5, grid) for points in (joints, shown)
        )
        noise = rng.gumbel(size=(2, self._modes))
        noise[range(2), rng.integers(self._modes, size=2)] += _ANY_MODE
        return {
            "picture": pixels,
            "parts": parts.astype(np.float32),
            "present": ~np.isnan(visible[..., 0]),
            "noise": noise.astype(np.float32),
        }

    def _view(self, chosen: Portrait, rng: np.random.Generator) -> View:
        given = rng.random() < _GIVEN_BOX
        torso = chosen.given if given else chosen.torso
        error = rng.normal(0, BOX_ERRORS * (0.7 if given else 1.3))
        height = float(box_height(torso))
        return View.placing(
            box_centre(torso) + error[:2] * height,
            (self._grid.centre + 0.5) * CELL - 0.5,
            scale=self._grid.torso_cells * CELL / height * np.exp(error[2]),
            aspect=np.exp(rng.normal(0.02, 0.1)),
            angle=rng.normal(0, 0.27 if rng.random() < _TURNED else 0.05),
            mirror=rng.random() < 0.5,
        )

    def _cover(self, picture: Array, rng: np.random.Generator) -> None:
        """Lay a piece of someone else over the picture."""
        other = self._portraits[rng.integers(len(self._portraits))].picture
        height, width = extent = (rng.uniform(0.08, 0.3, 2) * len(picture)).astype(int)
        y, x = rng.integers(len(picture) - extent)
        top, left = rng.integers(_SIDE // 5, 4 * _SIDE // 5 - extent)
        picture[y : y + height, x : x + width] = other[top : top + height, left : left + width]


def _cut_off(chosen: Portrait, rng: np.random.Generator) -> Array:
    """The picture's edges, at times moved in as in a close-up."""
    frame, (x, y) = chosen.frame.copy(), box_centre(chosen.torso)
    if rng.random() < _CUT_BELOW:
        frame[3] = min(frame[3], y + rng.uniform(-0.5, 0.6) * _TORSO)
        frame[1] = max(frame[1], y - rng.uniform(0.9, 2) * _TORSO)
    elif rng.random() < _CUT_AT_WRIST:
        bottom = chosen.joints[rng.choice(WRISTS), 1] + rng.normal(-0.05, 0.15) * _TORSO
        if bottom > y - 0.4 * _TORSO:
            frame[3] = min(frame[3], bottom)
    if rng.random() < _CUT_BESIDE:
        reach = rng.uniform(0.1, 0.9) * _TORSO
        if rng.random() < 0.5:
            frame[0] = max(frame[0], x - reach)
        else:
            frame[2] = min(frame[2], x + reach)
    return frame


@kernel
def _masked(picture: Array, inverse: Array, frame: Array, edges: Array) -> Array:
    """The picture, black where it maps outside `frame`, and as a fourth channel `edges`' mask."""
    out = np.zeros((picture.shape[0], picture.shape[1], 4), np.uint8)
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            x = inverse[0, 0] * column + inverse[0, 1] * row + inverse[0, 2]
            y = inverse[1, 0] * column + inverse[1, 1] * row + inverse[1, 2]
            if frame[0] <= x < frame[2] and frame[1] <= y < frame[3]:
                for c in range(3):
                    out[row, column, c] = picture[row, column, c]
            if edges[0] <= x < edges[2] and edges[1] <= y < edges[3]:
                out[row, column, 3] = INSIDE
    return out
