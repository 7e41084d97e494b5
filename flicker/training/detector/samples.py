"""Augmented training pictures for the detector, with the framings of films."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flicker.detection.grid import STRIDE
from flicker.errors import FlickerError
from flicker.poses import Array
from flicker.skeleton import NOSE, SHOULDERS
from flicker.training.augment import View, degrade, recolour
from flicker.training.detector.targets import SMALLEST, Targets, mark
from flicker.training.people import sizes
from flicker.training.scenes import Scene

_CELLS = 24
#: The probabilities of a slight tilt, of a multiple of 90 degrees, and of a large random rotation.
_TURNS = (0.32, 0.12, 0.1)
#: The probabilities of a face that fills the tile, and of a close-up at its side, as in a shot over
#: the shoulder. Both are made from people whose torso has at least `_SHARP` pixels.
_FACE, _FOREGROUND, _SHARP = 0.05, 0.05, 70


class Sampler:
    """Draws close-ups to full figures, alone or in mosaics, some letterboxed or partly hidden."""

    def __init__(self, scenes: Sequence[Scene]) -> None:
        self._scenes = scenes
        self._empty = [s for s in scenes if s.boxes is not None and not len(s.boxes)] or scenes
        self._people = [
            (scene, joints, size)
            for scene in scenes
            for joints, size in zip(scene.joints, sizes(scene.joints), strict=True)
            if size >= SMALLEST
        ]
        self._near = [person for person in self._people if person[2] >= _SHARP]
        if not self._people:
            raise FlickerError("the datasets have no training people with both shoulders labelled")
        # A sampled person's neighbours are in the picture too, so people in crowds get a lower
        # weight.
        probabilities = [
            min(size / 36, 1) / len(scene.joints) ** 0.5 for scene, _, size in self._people
        ]
        self._cumulative = np.cumsum(probabilities) / sum(probabilities)

    def draw(self, rng: np.random.Generator) -> tuple[Array, Targets]:
        """A square RGB picture and its targets."""
        picture = np.zeros((_CELLS * STRIDE, _CELLS * STRIDE, 3), np.uint8)
        targets = Targets.background(_CELLS)
        for x1, y1, x2, y2 in _tiles(rng):
            width, height = (x2 - x1) * STRIDE, (y2 - y1) * STRIDE
            scene, view = self._choose(np.array([width, height]), rng)
            tile = view.picture(scene.picture, width, height, extend=False)
            if rng.random() < 0.25:
                _occlude(tile, rng)
            picture[y1 * STRIDE : y2 * STRIDE, x1 * STRIDE : x2 * STRIDE] = degrade(
                recolour(tile, rng), rng
            )
            mark(Targets(*(maps[y1:y2, x1:x2] for maps in targets)), scene, view)
        return picture, targets

    def _choose(self, extent: Array, rng: np.random.Generator) -> tuple[Scene, View]:
        """A scene, and the view of it that fills a tile of the given width and height."""
        if self._near and rng.random() < _FACE + _FOREGROUND:
            scene, joints, size = self._near[int(rng.integers(len(self._near)))]
            return scene, _close_up(joints, size, extent, rng)
        if rng.random() < 0.75:
            scene, joints, size = self._people[np.searchsorted(self._cumulative[:-1], rng.random())]
            source, shape = joints[SHOULDERS].mean(0), np.array(scene.picture.shape[1::-1])
            low = max(0.68 * (extent / shape).max(), SMALLEST / size)
            high = max(low, min(2.2, 1.3 * extent[1] / size))
            scale = low * (high / low) ** (rng.random() ** 1.6)
            headroom = min(max(0.4 * size * scale / extent[1], 0.1), 0.6)
            target = extent * [rng.uniform(0.05, 0.95), rng.triangular(headroom, headroom, 1.1)]
        else:
            pool = self._empty if rng.random() < 0.75 else self._scenes
            scene = pool[int(rng.integers(len(pool)))]
            shape = np.array(scene.picture.shape[1::-1])
            scale = (extent / shape).max() * np.exp(rng.uniform(-0.1, 1.1))
            source, target = shape * rng.random(2), extent / 2
        mirror = rng.random() < 0.5
        if rng.random() < 0.75:  # shift the picture to cover the tile where it can
            before = np.array([shape[0] - source[0] if mirror else source[0], source[1]]) * scale
            target = np.minimum(np.maximum(target, extent - (shape * scale - before)), before)
        aspect = np.exp(rng.normal(0.03, 0.11))
        turns = [rng.normal(0, 0.17), np.pi / 2 * rng.integers(1, 4), rng.normal(0, 1.1), 0.0]
        kind = np.searchsorted(np.cumsum(_TURNS), rng.random())
        angle = turns[kind]
        if kind in (1, 2):  # about the tile's middle, so that it stays filled
            target = View.placing(extent / 2, extent / 2, angle=angle).points(target)
        return scene, View.placing(source, target, scale, aspect, angle, mirror)


def _close_up(joints: Array, size: float, extent: Array, rng: np.random.Generator) -> View:
    """A view of a person's head: filling a tile of this extent, or large at its side."""
    head = joints[NOSE]
    if np.isnan(head).any():
        head = joints[SHOULDERS].mean(0) - [0, 0.35 * size]
    if rng.random() < _FACE / (_FACE + _FOREGROUND):
        torso, place = rng.uniform(1.3, 2.9), rng.normal([0.5, 0.55], 0.08)
    else:
        across, down = rng.uniform([0.02, 0.3], [0.2, 0.7])
        torso, place = rng.uniform(0.7, 1.7), np.array([rng.choice([across, 1 - across]), down])
    scale, aspect = torso * extent[1] / size, np.exp(rng.normal(0.03, 0.11))
    return View.placing(head, place * extent, scale, aspect, rng.normal(0, 0.1), rng.random() < 0.5)


def _tiles(rng: np.random.Generator) -> list[tuple[int, int, int, int]]:
    """A random layout: the box, in cells, of each scene of a mosaic."""
    kind = rng.random()
    x, y = rng.integers(_CELLS // 3, 2 * _CELLS // 3 + 1, 2).tolist()
    if kind < 0.15:
        return [(0, 0, x, y), (x, 0, _CELLS, y), (0, y, x, _CELLS), (x, y, _CELLS, _CELLS)]
    if kind < 0.45:
        return [(0, 0, x, _CELLS), (x, 0, _CELLS, _CELLS)]
    bar = int(rng.integers(1, 5)) if kind < 0.55 else 0
    return [(0, bar, _CELLS, _CELLS - bar)]


def _occlude(tile: Array, rng: np.random.Generator) -> None:
    """Cover a random patch with another one, upside down."""
    shape = np.array(tile.shape[:2])
    height, width = extent = (rng.uniform(0.1, 0.35, 2) * shape).astype(int)
    (y, x), (from_y, from_x) = rng.integers(0, shape - extent, (2, 2))
    patch = tile[from_y : from_y + height, from_x : from_x + width]
    tile[y : y + height, x : x + width] = patch[::-1].copy()
