"""A pose model's file: a zip of plain arrays.

Version 2 added the optional `cascade/parts`, `channels/decoder`, `readout/visibility` and
`refiner/unsure`, so version 1 reads alike.
"""

from __future__ import annotations

import zipfile
import zlib
from pathlib import Path

import numpy as np

from flicker.armlets.context import Poselets
from flicker.armlets.features import ArmFeatures
from flicker.armlets.model import Armlets, Roots
from flicker.armlets.refinement import Combination, Refiner
from flicker.errors import FlickerError, UsageError, reason
from flicker.estimation.model import Model
from flicker.features.crop import Grid
from flicker.features.learned import Channels
from flicker.features.skin import Mixture
from flicker.files import (
    SHIPPED_MODELS,
    StrPath,
    check_version,
    checked_path,
    require_file,
    writing,
)
from flicker.modec.cascade import Cascade, PartScorer
from flicker.modec.model import Modec, ModeScorer, Region, Shapes
from flicker.modec.readout import Readout
from flicker.records import Keys, flatten, restore
from flicker.skeleton import UPPER_BODY, Skeleton

FORMAT, FORMAT_VERSION = "flicker-model", 2
_SHIPPED = {"default": "default.npz", "paper": "paper.npz"}
_MAX_BYTES = 1 << 30

#: These names are in users' files, so they stay whatever the fields come to be called.
_KEYS: Keys = {
    Model: "grid cascade modec readout classifier channels refiner".split(),
    Grid: "cells torso_cells torso_row".split(),
    Cascade: "scorer alpha parts".split(),
    PartScorer: "filters windows".split(),
    ModeScorer: "region weights biases".split(),
    Region: "left top columns rows pool first_channel channels".split(),
    Modec: "shapes filters springs anchors mode_scorer compatibility presence".split(),
    Shapes: "parents means span filter_size cells".split(),
    Readout: "regression confidence visibility".split(),
    Channels: "onnx quantised decoder".split(),
    Refiner: "cues armlets combination readout unsure".split(),
    ArmFeatures: "skin poselets".split(),
    Mixture: "weights means covariances".split(),
    Poselets: "filters biases offsets noses faces".split(),
    Armlets: "roots parts logistics rescoring".split(),
    Roots: "seeds counts filters biases means covariances torsos".split(),
    Combination: "facing placing weighing shares leashes".split(),
}


def is_shipped(name: StrPath) -> bool:
    """Whether this names a model that comes with flicker."""
    return isinstance(name, str) and name in _SHIPPED


def model_path(name: StrPath) -> Path:
    """The file of a shipped model's name, or the path as given."""
    if is_shipped(name):
        return SHIPPED_MODELS / _SHIPPED[str(name)]
    path = checked_path(name, "the model")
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
            return restore(Model, arrays, _KEYS)
    except (KeyError, ValueError, TypeError, OSError, zipfile.BadZipFile, zlib.error) as error:
        raise FlickerError(f"{path}: the model is damaged ({reason(error)})") from error


def save_model(model: Model, path: Path, *, overwrite: bool = False) -> None:
    """Write a model as a zip of plain arrays."""
    arrays = {"format": np.array(FORMAT), "format_version": np.array(FORMAT_VERSION)}
    with writing(path, overwrite=overwrite) as partial, partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays, **flatten(model, _KEYS))


def read_skeleton(name: StrPath) -> Skeleton:
    """The skeleton of a shipped model or a model file, without loading its weights."""
    return UPPER_BODY
