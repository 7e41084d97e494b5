"""Views of labelled people with a detector's errors simulated, as in films."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Generic, NamedTuple

import numpy as np
from PIL import Image

from flicker.datasets import Person
from flicker.estimation.parsers.upper_body import AnyPatch
from flicker.features.crop import Crop, Grid
from flicker.features.pyramid import Pyramid
from flicker.pictures import read_picture
from flicker.poses import Array, Torso, angle_of, torso_of
from flicker.skeleton import WRISTS

#: The approximate standard deviations of the built-in detector's errors on validation people: the
#: centre's x and y in torso heights, and the log of the height.
_BOX_ERRORS = np.array([0.055, 0.08, 0.12])
_ANGLE_ERROR = 0.1
#: The probabilities that a view starts from the dataset's box, is cut off as a close-up, is cut off
#: near a wrist, has a black bar where it is cut off, and is grey.
_GIVEN_BOX, _CLOSE_UP, _CUT_AT_WRIST, _BLACK_BAR, _GREY = 0.4, 0.12, 0.2, 0.3, 0.1


class Observation(NamedTuple, Generic[AnyPatch]):
    """A patch and the person's joints (11 x 2) in its cells."""

    patch: AnyPatch
    joints: Array


def jitter(torso: Torso, spread: float, rng: np.random.Generator) -> Torso:
    """A torso with random errors, `spread` times as large as the detector's."""
    x, y, zoom = rng.normal(0, spread * _BOX_ERRORS).tolist()
    height, angle = torso.height, torso.angle + rng.normal(0, spread * _ANGLE_ERROR)
    return Torso(torso.x + x * height, torso.y + y * height, height * np.exp(zoom), angle)


def views(person: Person, count: int, seed: int) -> Iterator[tuple[Array, Torso]]:
    """`count` pictures and torsos of a person: the first as given, the others augmented.

    Each depends only on the person and the seed.
    """
    whole, rng = read_picture(person.picture), np.random.default_rng([seed, abs(person.id)])
    angle = float(angle_of(person.joints))
    given, true = Torso.of_box(person.torso, angle), Torso.of_box(torso_of(person.joints), angle)
    yield whole, given
    for _ in range(count - 1):
        exact = rng.random() > _GIVEN_BOX or np.allclose(given, true)
        picture, bottom = whole, np.nan
        if rng.random() < _GREY:
            picture = np.asarray(Image.fromarray(whole).convert("L").convert("RGB"))
        if rng.random() < _CLOSE_UP:
            bottom = true.y + rng.uniform(-0.4, 0.6) * true.height
        elif rng.random() < _CUT_AT_WRIST:
            bottom = person.joints[WRISTS, 1].max() + rng.normal(-0.1, 0.15) * true.height
        if max(true.along(0.4)[1], 1) < bottom < len(picture):
            bar = len(picture) - int(bottom) if rng.random() < _BLACK_BAR else 0
            picture = np.pad(picture[: int(bottom)], ((0, bar), (0, 0), (0, 0)))
        yield picture, jitter(true, 1, rng) if exact else jitter(given, 0.4, rng)


def observe(
    person: Person, grid: Grid, count: int, seed: int, cut: Callable[[Pyramid, Crop], AnyPatch]
) -> Iterator[Observation[AnyPatch]]:
    """The features of a person's `views`. All but the first get a random aspect ratio."""
    rng = np.random.default_rng([seed, abs(person.id), 1])
    for number, (picture, torso) in enumerate(views(person, count, seed)):
        crop = grid.around(torso, np.exp(rng.normal(-0.02, 0.07)) if number else 1)
        yield Observation(cut(Pyramid.of(picture), crop), crop.to_cells(person.joints))
