"""Augmented training crops for the `default` network."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flicker.datasets import Person
from flicker.features.crop import Grid
from flicker.features.learned import CELL
from flicker.features.warping import INSIDE
from flicker.jit import kernel
from flicker.modec.trees import ARM_TREE
from flicker.poses import Array, Torso
from flicker.skeleton import HIPS, LEFT_ARM, RIGHT_ARM, UPPER_BODY, WRISTS
from flicker.training.augment import View, degrade, recolour
from flicker.training.learned.portraits import MIDDLE, SIDE, TORSO, Portrait, draw_weights, portrait
from flicker.training.threads import in_threads
from flicker.training.views import jitter
from flicker.training.windows import Cuts, behind_desk, random_window

#: The probabilities of the augmentations, and of a negative.
_GIVEN_BOX, _TILTED, _COVERED, _NEIGHBOURS_ARM, _AT_DESK = 0.35, 0.35, 0.12, 0.12, 0.05
_NEGATIVE = 0.18
_FRAMING = Torso(MIDDLE[0], MIDDLE[1], TORSO)
_CUTS = Cuts(face=0.03, foreground=0.03, close_up=0.09, at_joint=0.15, beside=0.07, joints=WRISTS)
#: The probabilities of large framing errors and of an arbitrary rotation. These crops teach the
#: verifier to realign a proposal.
_POOR_BOX, _ANY_WAY_UP = 0.06, 0.025
#: A crop that is tilted by more than this, in radians, trains only the verifier. At inference it
#: would be realigned before parsing.
_MAX_TILT = 1.0
#: The probability that the cut-off area looks like letterbox bars, instead of being masked as
#: outside the picture.
_BLACK_BARS = 0.25
#: Added to one random mode's noise, so that it is sampled however unlikely it is. Otherwise
#: training would never lower some modes' scores, and they would win whenever the cascade kept them.
_ANY_MODE = 100.0


class Sampler:
    """Samples people with a detector's errors, rotation, flips, colour changes and occlusions."""

    def __init__(
        self,
        people: Sequence[Person],
        negatives: Sequence[Portrait],
        grid: Grid,
        modes: int,
        progress: bool,
    ) -> None:
        self._grid, self._modes, self._negatives = grid, modes, negatives
        self._portraits = list(in_threads(portrait, people, "pictures", progress))
        weights = np.cumsum(draw_weights(people))
        self._bounds = weights[:-1] / weights[-1]

    def draw(self, rng: np.random.Generator) -> dict[str, Array]:
        """The input (side x side x 4) and its targets, which are NaN where unknown."""
        chosen = self._portraits[self._bounds.searchsorted(rng.random())]
        if is_negative := bool(self._negatives) and rng.random() < _NEGATIVE:
            chosen = self._negatives[int(len(self._negatives) * rng.random() ** 2)]
        view = self._view(chosen, rng)
        window = random_window(_FRAMING, chosen.joints, _CUTS, rng).ravel()
        joints, grid = view.joints(chosen.joints), self._grid
        picture, hidden = self._picture(chosen, view, rng)
        shows = _visibility(chosen, window, view)
        shows[hidden] = 0
        spine = (view.points(chosen.spine) + 0.5) / CELL - 0.5
        size = np.linalg.norm(spine[0] - spine[1])
        up, offset = (spine[0] - spine[1]) / size, (spine.mean(0) - grid.centre) / grid.torso_cells
        parsed = not is_negative and -up[1] > np.cos(_MAX_TILT)
        targets = {
            "parts": ARM_TREE.parts_of((joints + 0.5) / CELL - 0.5, grid),
            "present": np.floor(ARM_TREE.parts_of(np.column_stack([shows, shows]), grid)[..., 1]),
            "noise": mode_noise(self._modes, rng),
            "parsed": parsed,
            "person": not is_negative if self._negatives else np.nan,
            "torso": [*offset, np.log(size / grid.torso_cells), *up],
            "torso_weight": 0 if is_negative else 0.4 if np.isnan(joints[HIPS]).any() else 1,
            "away": chosen.away,
            "shows": shows,
        }
        picture = _masked(
            picture, view.inverse, chosen.to_source, window, rng.random() < _BLACK_BARS
        )
        return {"picture": picture} | {k: np.asarray(v, np.float32) for k, v in targets.items()}

    def _view(self, chosen: Portrait, rng: np.random.Generator) -> View:
        given = rng.random() < _GIVEN_BOX
        x, y, height = chosen.given if given else (*MIDDLE, TORSO)
        spread = 2.3 if rng.random() < _POOR_BOX else 0.7 if given else 1.2
        torso = jitter(Torso(x, y, height), spread, rng)
        angle = rng.normal(0, 0.27 if rng.random() < _TILTED else 0.05)
        return View.placing(
            np.array([torso.x, torso.y]),
            (self._grid.centre + 0.5) * CELL - 0.5,
            scale=self._grid.torso_cells * CELL / torso.height,
            aspect=np.exp(rng.normal(0.02, 0.1)),
            angle=rng.uniform(-np.pi, np.pi) if rng.random() < _ANY_WAY_UP else angle,
            mirror=rng.random() < 0.5,
        )

    def _picture(
        self, chosen: Portrait, view: View, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """The view with its occluders and colours, and which of its joints a desk hides."""
        grid, side = self._grid, self._grid.cells * CELL
        picture = view.picture(chosen.picture, side, side, extend=True)
        hidden = np.zeros(len(UPPER_BODY), bool)
        if rng.random() < _AT_DESK:
            torso = Torso(side / 2, grid.centre[1] * CELL, grid.torso_cells * CELL)
            joints, desk = view.joints(chosen.joints), self._random_portrait(rng).picture
            picture, hidden = behind_desk(picture, torso, joints, desk, rng)
        for _ in range(rng.binomial(2, _COVERED)):
            _occlude(picture, self._random_portrait(rng).picture, rng)
        if rng.random() < _NEIGHBOURS_ARM:
            other = self._random_portrait(rng)
            arm = other.joints[LEFT_ARM if rng.random() < 0.5 else RIGHT_ARM]
            if not np.isnan(arm).any():
                beside = side * (0.5 + np.array([rng.choice([-1, 1]) * rng.uniform(0.3, 0.5), 0]))
                shift = (beside + rng.normal(0, 0.1 * side, 2) - arm[0]).astype(np.int64)
                _paste_limb(picture, other.picture, arm, shift, rng.uniform(0.1, 0.2) * TORSO)
        return degrade(recolour(picture, rng), rng), hidden

    def _random_portrait(self, rng: np.random.Generator) -> Portrait:
        return self._portraits[int(rng.integers(len(self._portraits)))]


def mode_noise(modes: int, rng: np.random.Generator) -> Array:
    """Gumbel noise (2 x modes) for the cascade's scores, to sample the modes of the loss."""
    noise = rng.gumbel(size=(2, modes))
    noise[range(2), rng.integers(modes, size=2)] += _ANY_MODE
    return noise


def _visibility(chosen: Portrait, window: Array, view: View) -> Array:
    """For each joint of the view: 1 if it is visible, 0 if not, NaN if unknown."""
    joints, shares = chosen.joints, View(chosen.to_source).points(chosen.joints)
    inside = (joints > window[:2]) & (joints < window[2:]) & (shares > 0) & (shares < 1)
    shows = inside.all(1).astype(float)
    shows[list(chosen.unknown)] = np.nan
    return np.asarray(shows[view.sides(np.arange(len(UPPER_BODY)))])


def _occlude(picture: Array, other: Array, rng: np.random.Generator) -> None:
    """Paste a rectangle of another portrait onto the picture."""
    height, width = extent = (rng.uniform(0.08, 0.3, 2) * len(picture)).astype(int)
    y, x = rng.integers(len(picture) - extent)
    top, left = rng.integers(SIDE // 5, 4 * SIDE // 5 - extent)
    picture[y : y + height, x : x + width] = other[top : top + height, left : left + width]


@kernel
def _paste_limb(picture: Array, other: Array, limb: Array, shift: Array, radius: float) -> None:
    """Copy the pixels within `radius` of a chain of joints, moved by `shift`."""
    for link in range(len(limb) - 1):
        (x1, y1), (x2, y2) = limb[link], limb[link + 1]
        for y in range(max(-shift[1], 0), min(len(picture) - shift[1], len(other))):
            for x in range(max(-shift[0], 0), min(len(picture) - shift[0], len(other))):
                along = (x - x1) * (x2 - x1) + (y - y1) * (y2 - y1)
                along = min(max(along / ((x2 - x1) ** 2 + (y2 - y1) ** 2 + 1), 0), 1.25)
                dx, dy = x1 + along * (x2 - x1) - x, y1 + along * (y2 - y1) - y
                if dx * dx + dy * dy < radius * radius:
                    for c in range(3):
                        picture[y + shift[1], x + shift[0], c] = other[y, x, c]


@kernel
def _masked(picture: Array, inverse: Array, to_source: Array, window: Array, bars: bool) -> Array:
    """The picture, black outside its source and the window, with a mask as a fourth channel.

    With `bars`, the black outside the window is marked as inside the picture, like letterbox bars.
    """
    out = np.zeros((picture.shape[0], picture.shape[1], 4), np.uint8)
    for row in range(picture.shape[0]):
        for column in range(picture.shape[1]):
            x = inverse[0, 0] * column + inverse[0, 1] * row + inverse[0, 2]
            y = inverse[1, 0] * column + inverse[1, 1] * row + inverse[1, 2]
            u = to_source[0, 0] * x + to_source[0, 1] * y + to_source[0, 2]
            v = to_source[1, 0] * x + to_source[1, 1] * y + to_source[1, 2]
            if 0 <= u < 1 and 0 <= v < 1:
                kept = window[0] <= x < window[2] and window[1] <= y < window[3]
                for c in range(3):
                    out[row, column, c] = picture[row, column, c] * kept
                out[row, column, 3] = INSIDE * (kept or bars)
    return out
