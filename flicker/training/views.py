"""Jittered patches of labelled people, as the parser will meet them in films."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from loky import cpu_count
from tqdm import tqdm

from flicker.datasets import Person
from flicker.features import learned
from flicker.features.crop import Grid
from flicker.features.learned import Channels, LearnedPatch
from flicker.features.patch import CELL, Patch
from flicker.pictures import read_picture
from flicker.poses import Array, box_centre, box_height, torso_box, torso_of
from flicker.training.augment import View

Item = TypeVar("Item")
Result = TypeVar("Result")

#: About the spread of the built-in detector's errors on validation people: x and y of the centre
#: in torso heights, and the log of the height.
BOX_ERRORS = np.array([0.055, 0.08, 0.12])
_GIVEN_BOX, _CLOSE_UP, _GREY = 0.4, 0.15, 0.1
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True, eq=False)
class Sighting:
    """A patch and the person's joints (11 x 2) in its cells."""

    patch: Patch | LearnedPatch
    joints: Array


def sight(person: Person, picture: Array, grid: Grid, channels: Channels | None) -> Sighting:
    """The person under the given torso box, unchanged."""
    crop = grid.around(person.torso)
    return Sighting((channels or Patch).cut(picture, crop), crop.to_cells(person.joints))


def jitter(
    person: Person, picture: Array, grid: Grid, channels: Channels | None, rng: np.random.Generator
) -> Sighting:
    """The person under a box with a detector's errors, turned, stretched and maybe cut off."""
    cell, margin = (learned.CELL, 0) if channels else (CELL, 1)
    true = torso_of(person.joints)
    torso = person.torso
    if rng.random() > _GIVEN_BOX or np.allclose(torso, true):
        error = rng.normal(0, BOX_ERRORS)
        height = box_height(true)
        torso = torso_box(box_centre(true) + error[:2] * height, height * np.exp(error[2]))
    view = View.placing(
        box_centre(torso),
        (grid.centre + rng.uniform(-0.5, 0.5, 2) + margin + 0.5) * cell - 0.5,
        scale=grid.torso_cells * cell / float(box_height(torso)),
        aspect=np.exp(rng.normal(0.02, 0.07)),
        angle=rng.normal(0, 0.08),
    )
    side = (grid.cells + 2 * margin) * cell
    planes = view.picture(picture, side, side, extend=True).transpose(2, 0, 1)
    planes = np.ascontiguousarray(planes, np.float32)
    if rng.random() < _GREY:
        planes[:] = np.tensordot(_LUMA, planes, 1)

    def to_cells(pixels: Array) -> Array:
        return (view.points(pixels) + 0.5) / cell - margin - 0.5

    (x, y), (height, width) = box_centre(torso), picture.shape[:2]
    edges = to_cells(np.array([[-0.5, y], [x, -0.5], [width - 0.5, y], [x, height - 0.5]]))
    frame = edges[range(4), [0, 1, 0, 1]]
    if rng.random() < _CLOSE_UP:
        frame[3] = min(frame[3], grid.torso_row + rng.uniform(-0.4, 0.6) * grid.torso_cells)
    return Sighting((channels or Patch).of(planes, frame), to_cells(person.joints))


def in_threads(
    work: Callable[[Item], Result], items: Sequence[Item], label: str, progress: bool
) -> Iterator[Result]:
    """Map in order on all cores. The kernels release the interpreter's lock."""
    pool = ThreadPoolExecutor(cpu_count())
    try:
        yield from tqdm(pool.map(work, items), label, len(items), disable=not progress)
    finally:
        pool.shutdown(cancel_futures=True)


def sightings(
    person: Person, grid: Grid, count: int, seed: int, channels: Channels | None = None
) -> Iterator[Sighting]:
    """The person unchanged and then jittered, on HOG or on learned channels. Each depends only on
    the person and the seed."""
    picture = read_picture(person.picture)
    rng = np.random.default_rng([seed, abs(person.id)])
    yield sight(person, picture, grid, channels)
    for _ in range(count - 1):
        yield jitter(person, picture, grid, channels, rng)
