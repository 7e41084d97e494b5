"""The built-in describer: colours and network features at a few parts of the body.

Each part gives a vector of length up to 1. A track's vector joins the parts' means over its views,
with weights that `benchmarks/people.py fit` writes into `builtin.json`.
"""

from __future__ import annotations

import itertools
import json
import math
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from flicker.cast.protocol import View
from flicker.files import SHIPPED_MODELS
from flicker.poses import MIN_CONFIDENCE, Array, Torso
from flicker.skeleton import ELBOWS, EYES, FACE, HIPS, SHOULDERS

if TYPE_CHECKING:
    from flicker.estimation.parsers.verifying import VerifyingModel

SETTINGS_FILE = Path(__file__).with_name("builtin.json")
_MODEL_FILE = SHIPPED_MODELS / "default.npz"

#: A region is read at these points: a spiral with the density of a unit Gaussian.
_POINTS = 160
_SPIRAL = np.sqrt(-2 * np.log1p(-0.95 * (np.arange(_POINTS) + 0.5) / _POINTS)) * np.exp(
    1j * np.pi * (3 - math.sqrt(5)) * np.arange(_POINTS)
)
#: The encoder's levels, finest first, that are read in each region.
_FEATURES = (("head", 0), ("trunk", 1), ("trunk", 2))
#: Colours are binned by log(red / green), log(blue / green) and log brightness, so that a change of
#: light moves only the last. `_DARK` is added first, since the hue of black is noise.
_DARK = 20
_BINS = np.linspace(-0.3, 0.9, 7), np.linspace(-0.6, 0.6, 7), np.linspace(3.3, 5.4, 4)
#: A view that shows less of the collar than this is only a face, and says nothing of clothes.
_MIN_COLLAR = 0.25
#: The parts of two views of one person are less than this apart, as a root mean square.
_MOST_APART = 0.88
#: The setting is read from the whole frame, reduced to this many pixels a side.
_SETTING_SIDE = 24


class ClothesDescriber:
    """Knows people by their clothes, hair and build.

    Attributes:
        same_in_scene: Takes the place of `same_within` for tracks of one scene.
    """

    different_beyond = math.inf

    def __init__(self) -> None:
        settings = json.loads(SETTINGS_FILE.read_text("utf-8"))
        self.same_within: float = settings["same_within"]
        self.same_in_scene: float = settings["same_in_scene"]
        self.weights: dict[str, float] = settings["weights"]

    @staticmethod
    def files_read() -> list[Path]:
        return [_MODEL_FILE, SETTINGS_FILE]

    def describe(self, views: Sequence[View]) -> Array | None:
        if not (parts := self.parts(views)):
            return None
        weighted = [math.sqrt(w) * parts[name] for name, w in self.weights.items() if w]
        return np.concatenate(weighted)

    def parts(self, views: Sequence[View]) -> dict[str, Array]:
        """Each part's mean over the views, without its weight. Empty if no view shows clothes."""
        if not (each := list(filter(None, map(self._parts_of, views)))):
            return {}
        # A track can slip onto someone else, so views unlike the most typical one are left out.
        joined = np.array([np.concatenate(list(parts.values())) for parts in each])
        apart = np.linalg.norm(joined[:, None] - joined, axis=2) / math.sqrt(len(each[0]))
        alike = list(itertools.compress(each, apart[apart.sum(1).argmin()] < _MOST_APART))
        return {name: np.mean([parts[name] for parts in alike], 0) for name in each[0]}

    @cached_property
    def _model(self) -> VerifyingModel:
        from flicker.estimation.model_file import load_model  # late: slow, and seldom needed
        from flicker.estimation.parsers.verifying import VerifyingModel

        model = load_model(_MODEL_FILE)
        assert isinstance(model, VerifyingModel)
        return model

    def _parts_of(self, view: View) -> dict[str, Array]:
        from flicker.features.learned import CELL

        grid, pose = self._model.grid, view.pose
        crop = grid.around(Torso.of_box(pose.torso[0])._replace(angle=float(pose.angle[0])))
        side = grid.cells * CELL
        pixels = view.frame.warp(crop.to_source(CELL), side, side, view.frame.shown)
        _, *levels = self._model.network.encoder(pixels).values()
        joints = (crop.to_cells(pose.joints[0]) @ (1, 1j) + (0.5 + 0.5j)) / grid.torso_cells
        parts, places = {}, {}
        for name, (points, weights) in _regions(joints, pose.confidence[0]).items():
            points = np.nan_to_num(points * grid.torso_cells * CELL)
            places[name] = np.clip([points.imag, points.real], 0, side - 1).astype(int)
            parts[f"{name} colours"] = colour_histogram(pixels[*places[name]], weights)
        if (pixels[*places["collar"], 3] > 0).mean() < _MIN_COLLAR:
            return {}
        for name, level in _FEATURES:
            maps = levels[level].astype(np.float32)
            mean = maps[*(places[name] * len(maps) // side)].mean(0)
            # Standardising within the crop needs no statistics of the network's own.
            scores = (mean - maps.mean((0, 1))) / (maps.std((0, 1)) + 1)
            parts[f"{name} features {level}"] = scores / max(np.linalg.norm(scores), 1e-6)
        return parts | {"setting colours": _setting(view)}


def _regions(joints: Array, confidence: Array) -> dict[str, tuple[Array, Array]]:
    """The points of each region and their weights. Places are x + iy in torso heights, upright."""

    def blob(
        centre: complex, width: float, height: float, weight: float = 1
    ) -> tuple[Array, Array]:
        return centre + width * _SPIRAL.real + 1j * height * _SPIRAL.imag, np.full(_POINTS, weight)

    neck = joints[SHOULDERS].mean()
    spine = joints[HIPS].mean() - neck if confidence[HIPS].min() >= MIN_CONFIDENCE else 1j
    trust = min(2 * confidence[FACE].mean(), 1)
    eyes = trust * joints[EYES].mean() + (1 - trust) * (neck - 0.42j)
    head = eyes + 0.3 * (neck - eyes).real  # in profile, the eyes are at the head's front
    breadth = max(abs(joints[SHOULDERS[0]] - joints[SHOULDERS[1]]), 0.3)
    trunk = neck + 0.4 * spine, 0.25 * breadth, 0.25
    sleeves = [
        blob(0.45 * joints[shoulder] + 0.55 * joints[elbow], 0.05, 0.09, confidence[elbow] + 0.05)
        for shoulder, elbow in zip(SHOULDERS, ELBOWS, strict=True)
    ]
    # In a close-up, which shows no sleeves, the trunk stands in for them.
    points, weights = map(np.concatenate, zip(*sleeves, blob(*trunk, 0.3), strict=True))
    return {
        "hair": blob(head - 0.15j, 0.08, 0.04),
        "head": blob(head, 0.11, 0.12),
        "collar": blob(neck + 0.05 * spine, 0.07, 0.09),
        "trunk": blob(*trunk),
        "sleeve": (points, weights),
    }


def _setting(view: View) -> Array:
    """The colours of the whole frame, which tell one scene's set from another's."""
    corner, far = view.frame.shown
    step = (far - corner) / _SETTING_SIDE
    matrix = np.column_stack([np.diag(step), corner + step / 2])
    pixels = view.frame.warp(matrix, _SETTING_SIDE, _SETTING_SIDE, view.frame.shown)
    return colour_histogram(pixels.reshape(-1, 4), np.ones(_SETTING_SIDE**2))


def colour_histogram(pixels: Array, weights: Array) -> Array:
    """The square root of a soft histogram, so that distances are Hellinger's.

    Args:
        pixels: N x 4. Those whose fourth byte is 0 don't count. If all are, the result is zero.
    """
    red, green, blue = np.log(pixels[:, :3].T + float(_DARK))
    shares = []
    values = red - green, blue - green, (red + green + blue) / 3
    for value, bins in zip(values, _BINS, strict=True):
        steps = (np.clip(value, bins[0], bins[-1])[:, None] - bins) / (bins[1] - bins[0])
        near = np.exp(-2 * steps**2)
        shares.append(near / near.sum(1, keepdims=True))
    hues = (shares[0][:, :, None] * shares[1][:, None]).reshape(len(pixels), -1)
    counts = (hues.T @ (shares[2] * (weights * (pixels[:, 3] > 0))[:, None])).ravel()
    return np.sqrt(counts / max(counts.sum(), 1e-9))
