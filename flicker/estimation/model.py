"""A trained pose model, and its file."""

from __future__ import annotations

import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flicker.armlets.cues import ArmMaps, arm_maps
from flicker.armlets.refinement import Refiner
from flicker.errors import FlickerError, UsageError, reason
from flicker.features.crop import Crop, Grid
from flicker.features.learned import Channels, LearnedPatch
from flicker.features.patch import Patch
from flicker.files import SHIPPED_MODELS, StrPath, check_version, require_file, writing
from flicker.modec.cascade import Cascade
from flicker.modec.model import Modec, ModeScorer
from flicker.modec.readout import Readout
from flicker.poses import Array
from flicker.records import flatten, restore

FORMAT, FORMAT_VERSION = "flicker-model", 1
_SHIPPED = {"default": "default.npz", "paper": "paper.npz"}
_MAX_BYTES = 1 << 30


@dataclass(frozen=True, eq=False)
class Model:
    """Everything between a torso box and a pose.

    Attributes:
        grid: How a person is framed.
        cascade, modec: Choose modes, and parse in them.
        readout: Adds the other joints and the confidences to MODEC's answer.
        classifier: The SVM over modes behind the `mean-cluster` baseline, if on HOG.
        channels: The network that makes the maps; None for HOG.
        refiner: The armlets; None only while they are being trained.
    """

    grid: Grid
    cascade: Cascade
    modec: Modec
    readout: Readout
    classifier: ModeScorer | None = None
    channels: Channels | None = None
    refiner: Refiner | None = None

    def __post_init__(self) -> None:
        if self.modec.shapes.cells != self.grid.cells:
            raise ValueError("the parts don't fit the grid")
        if len(self.cascade.scorer.biases) != self.modec.n_modes:
            raise ValueError("the cascade doesn't fit the modes")
        if self.refiner and (self.refiner.cues is None) == (self.channels is None):
            raise ValueError("the armlets don't fit the features")

    def cut(self, picture: Array, crop: Crop) -> Patch | LearnedPatch:
        """The model's features of an RGB picture under a crop."""
        return self.channels.cut(picture, crop) if self.channels else Patch.cut(picture, crop)

    def arm_maps(self, picture: Array, crop: Crop) -> ArmMaps:
        """The features that the model's armlets read there."""
        assert self.refiner is not None
        return arm_maps(self.refiner.cues, self.cut(picture, crop), self.grid)


def is_shipped(name: StrPath) -> bool:
    """Whether this names a model that comes with flicker."""
    return isinstance(name, str) and name in _SHIPPED


def model_path(name: StrPath) -> Path:
    """The file of a shipped model's name, or the path as given."""
    if is_shipped(name):
        return SHIPPED_MODELS / _SHIPPED[str(name)]
    path = Path(name)
    if not path.exists():
        raise UsageError(f"{path}: is neither a model file nor one of {', '.join(_SHIPPED)}")
    return path


def load_model(name: StrPath) -> Model:
    """Read a shipped model or a model file."""
    path = model_path(name)
    require_file(path)
    if not zipfile.is_zipfile(path):
        raise FlickerError(f"{path}: is not a flicker pose model")
    try:
        with np.load(path, allow_pickle=False) as arrays:
            if sum(member.file_size for member in arrays.zip.infolist()) > _MAX_BYTES:
                raise FlickerError(f"{path}: unpacks to over the limit of {_MAX_BYTES >> 30} GB")
            if str(arrays.get("format")) != FORMAT:
                raise FlickerError(f"{path}: is not a flicker pose model")
            check_version(path, arrays["format_version"], FORMAT_VERSION)
            return restore(Model, arrays)
    except (KeyError, ValueError, TypeError, OSError, zipfile.BadZipFile, zlib.error) as error:
        raise FlickerError(f"{path}: the model is damaged ({reason(error)})") from error


def save_model(model: Model, path: Path, *, overwrite: bool = False) -> None:
    """Write a model as a zip of plain arrays."""
    arrays = {"format": np.array(FORMAT), "format_version": np.array(FORMAT_VERSION)}
    with writing(path, overwrite=overwrite) as partial, partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays, **flatten(model))
