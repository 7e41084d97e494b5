"""Random crops for `large`: of people, as the first stage will frame them, and negatives."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flicker.features.crop import crop_angle
from flicker.features.pyramid import Pyramid
from flicker.features.transformer import BLANK_COLUMNS, CELL, CROP_HEIGHT, CROP_WIDTH, GRID
from flicker.poses import Array, Torso
from flicker.skeleton import WHOLE_BODY, WRISTS
from flicker.training.augment import View, degrade, recolour
from flicker.training.large.cutouts import Cutout
from flicker.training.large.loss import TREES
from flicker.training.large.occluders import with_block, with_neighbour
from flicker.training.learned.samples import mode_noise
from flicker.training.negatives import torso_on_limb
from flicker.training.windows import LEANING, Cuts, behind_desk, random_window

#: The framing torso's centre and height in the crop's pixels.
_CENTRE, _TORSO = (GRID.centre + 0.5 - [BLANK_COLUMNS, 0]) * CELL - 0.5, GRID.torso_cells * CELL
#: The first stage's errors: x and y in torso heights, and the log of the height.
_FRAMING_ERRORS = np.array([0.065, 0.085, 0.125])
#: The shares of crops with 2.2 times those errors, and with a large error of the angle.
_POOR_FRAMING, _TILTED = 0.12, 0.3
#: The shares that are framed any way up, of people who stand and of those who don't.
_ANY_WAY_UP, _ANY_WAY_UP_IF_LEANING = 0.005, 0.06
_BLOCKED, _NEIGHBOURED, _AT_DESK, _RECOLOURED = 0.15, 0.15, 0.03, 0.7
#: Cutouts with a smaller torso, in pixels, are blurred enough already.
_SHARP = 35
#: The shares of crops that are false proposals, and that are moved onto a limb if one suits.
_MINED_NEGATIVE, _LIMB_NEGATIVE = 0.05, 0.06
_LEGS = WHOLE_BODY.indices(f"{s}_{j}" for j in ("knee", "ankle") for s in ("left", "right"))
_CUTS = Cuts(
    face=0.02, foreground=0.02, close_up=0.07, at_joint=0.11, beside=0.05, joints=2 * WRISTS + _LEGS
)


class Sampler:
    """Draws training crops with their targets, which are NaN where unknown.

    Args:
        weights: How often to draw each of `people`.
        modes: The number of modes of each of `TREES`.
        negatives: False proposals, the hardest first. Without them, presence is not trained.
    """

    def __init__(
        self,
        people: Sequence[Cutout],
        weights: Array,
        modes: dict[str, int],
        negatives: Sequence[Cutout] = (),
    ) -> None:
        self._people, self._modes, self._negatives = people, modes, negatives
        self._bounds = np.cumsum(weights)[:-1] / weights.sum()

    def draw(self, rng: np.random.Generator) -> dict[str, Array]:
        """One crop and its targets."""
        chosen, kind = self._anyone(rng), rng.random() if self._negatives else 1.0
        if is_mined := kind < _MINED_NEGATIVE:
            chosen = self._negatives[int(len(self._negatives) * rng.random() ** 2)]
        pixels, joints, torso = chosen.stored
        on_limb = (
            torso_on_limb(joints, torso, rng)
            if _MINED_NEGATIVE <= kind < _MINED_NEGATIVE + _LIMB_NEGATIVE and torso.height >= _SHARP
            else None
        )
        is_person, picture = not (is_mined or on_limb), Pyramid.of(pixels)
        view = _jittered_view(on_limb or torso, rng)
        if not is_person:
            joints = np.full_like(joints, np.nan)
        edges = random_window(on_limb or torso, joints, _CUTS, rng).clip(*picture.edges)
        crop = picture.warp(view.inverse, CROP_WIDTH, CROP_HEIGHT, edges)
        shows = ((joints > edges[0]) & (joints < edges[1])).all(1).astype(float)
        shows[list(chosen.unknown)] = np.nan
        joints, shows = view.joints(joints, WHOLE_BODY), view.sides(shows, WHOLE_BODY)
        colours = np.ascontiguousarray(crop[..., :3])
        if rng.random() < _AT_DESK:
            other = self._anyone(rng).stored[0]
            framed = Torso(_CENTRE[0], _CENTRE[1], _TORSO)
            colours, hidden = behind_desk(colours, framed, joints, other, rng)
            shows[hidden] = 0
        crop[..., :3] = self._disturbed(colours, torso.height > _SHARP, rng) * (crop[..., 3:] > 0)
        if not is_person:
            shows[:] = np.nan
        targets = {
            "joints": joints,
            "shows": shows,
            "person": is_person if self._negatives else np.nan,
        }
        for name, tree in TREES.items():
            targets[f"{name}_parts"] = tree.parts_of(to_cells(joints), GRID)
            targets[f"{name}_shows"] = tree.parts_of(np.column_stack([shows, shows]), GRID)[..., 1]
            targets[f"{name}_noise"] = mode_noise(self._modes[name], rng)
        return {"crop": crop} | {name: np.asarray(v, np.float32) for name, v in targets.items()}

    def layout(self, rng: np.random.Generator) -> Array:
        """The joints of a person in the cells of a crop, as `draw` would have them."""
        chosen = self._anyone(rng)
        return to_cells(_jittered_view(chosen.torso, rng).joints(chosen.joints, WHOLE_BODY))

    def _anyone(self, rng: np.random.Generator) -> Cutout:
        return self._people[self._bounds.searchsorted(rng.random())]

    def _disturbed(self, colours: Array, is_sharp: bool, rng: np.random.Generator) -> Array:
        if rng.random() < _BLOCKED:
            colours = with_block(colours, self._anyone(rng), _TORSO, rng)
        if rng.random() < _NEIGHBOURED and (other := self._anyone(rng)).torso.height > _SHARP:
            beside = np.array([rng.choice([-1, 1]) * rng.uniform(0.75, 1.4), rng.normal(0, 0.3)])
            colours = with_neighbour(colours, other, _CENTRE + beside * _TORSO)
        if rng.random() < _RECOLOURED:
            colours = recolour(colours, rng)
        return degrade(colours, rng) if is_sharp else colours


def to_cells(pixels: Array) -> Array:
    """Points in a crop's pixels, in the cells of `GRID`."""
    return np.asarray((pixels + 0.5) / CELL - 0.5 + [BLANK_COLUMNS, 0])


def plain_view(torso: Torso, mirror: bool) -> View:
    """The view that frames a torso without errors."""
    angle = crop_angle(torso.angle) * (1 if mirror else -1)
    return View.placing(np.array(torso[:2]), _CENTRE, _TORSO / torso.height, 1, angle, mirror)


def _jittered_view(torso: Torso, rng: np.random.Generator) -> View:
    x, y, zoom = rng.normal(0, _FRAMING_ERRORS * (2.2 if rng.random() < _POOR_FRAMING else 1))
    angle = torso.angle + rng.normal(0, 0.35 if rng.random() < _TILTED else 0.1)
    if rng.random() < (_ANY_WAY_UP_IF_LEANING if abs(torso.angle) > LEANING else _ANY_WAY_UP):
        angle = rng.uniform(-np.pi, np.pi)
    angle, mirror = crop_angle(angle) + rng.normal(0, 0.04), rng.random() < 0.5
    return View.placing(
        np.array(torso[:2]) + np.array([x, y]) * torso.height,
        _CENTRE,
        scale=_TORSO / torso.height * np.exp(zoom),
        aspect=np.exp(rng.normal(0.01, 0.08)),
        angle=angle if mirror else -angle,
        mirror=mirror,
    )
