"""A pose model's file: a zip of plain arrays.

| name | holds |
|---|---|
| `format`, `format_version` | what the file is |
| `kind` | the `KIND` of the model's class |
| the paths of that class's fields, such as `modec/filters` | the model |
| `trainable/...` | float weights that only training reads |

The fields' names are in users' files. To rename one, raise the version and add a conversion to
`older_models.py`.
"""

from __future__ import annotations

import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from flicker.errors import FlickerError, UsageError, reason
from flicker.estimation.model import Model
from flicker.estimation.older_models import converted
from flicker.estimation.parsers.channels import ChannelModel
from flicker.estimation.parsers.hog import HogModel
from flicker.estimation.parsers.transformer import TransformerModel
from flicker.estimation.parsers.verifying import VerifyingModel
from flicker.files import (
    SHIPPED_MODELS,
    StrPath,
    check_version,
    checked_path,
    require_file,
    writing,
)
from flicker.poses import Array
from flicker.records import flatten, restore, under
from flicker.skeleton import Skeleton

FORMAT, FORMAT_VERSION = "flicker-model", 3
_KINDS: dict[str, type[Model]] = {
    kind.KIND: kind for kind in (HogModel, ChannelModel, VerifyingModel, TransformerModel)
}
#: The kinds with armlets of their own.
ArmletModel = HogModel | ChannelModel | VerifyingModel
_SHIPPED = ("default", "large", "paper")
_TRAINABLE = "trainable/"
_MAX_BYTES = 1 << 30


def is_shipped(name: StrPath) -> bool:
    """Whether this names a model that comes with flicker."""
    return isinstance(name, str) and name in _SHIPPED


def model_path(name: StrPath) -> Path:
    """The file of a shipped model's name, or the path as given."""
    if is_shipped(name):
        return SHIPPED_MODELS / f"{name}.npz"
    path = checked_path(name, "the model")
    if not path.exists():
        raise UsageError(f"{path}: is neither a model file nor one of {', '.join(_SHIPPED)}")
    return path


def load_model(name: StrPath) -> Model:
    """Read a shipped model or a model file."""
    with _opened(name) as arrays:
        if (kind := str(arrays["kind"])) not in _KINDS:
            raise ValueError(f"its kind, {kind[:40]!r}, is unknown")
        return restore(_KINDS[kind], arrays)


def load_hog_model(name: StrPath, purpose: str) -> HogModel:
    """Read a model of the `paper` recipe. `purpose` is what needs one, for the error message."""
    if not isinstance(model := load_model(name), HogModel):
        raise FlickerError(f"{purpose} needs a model from the `paper` recipe")
    return model


def load_armlet_model(name: StrPath) -> ArmletModel:
    """Read a model that has armlets of its own."""
    if not isinstance(model := load_model(name), ArmletModel):
        raise FlickerError(f"{name}: the model has no armlets")
    return model


def read_kind(name: StrPath) -> str:
    """The `KIND` of a shipped model or a model file."""
    with _opened(name) as arrays:
        return str(arrays["kind"])


def read_skeleton(name: StrPath) -> Skeleton:
    """The skeleton of a shipped model or a model file, without setting the model up."""
    with _opened(name) as arrays:
        return restore(Skeleton, arrays, "skeleton/")


def read_trainable(name: StrPath) -> dict[str, Array]:
    """The arrays that a model's file keeps for training it further."""
    with _opened(name) as arrays:
        return under(_TRAINABLE, arrays)


def save_model(
    model: Model,
    path: Path,
    trainable: Mapping[str, Array] | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write a model, with the arrays that `read_trainable` gives back."""
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "kind": model.KIND}
    arrays = flatten(header) | flatten(model) | flatten(trainable or {}, _TRAINABLE)
    with writing(path, overwrite=overwrite) as partial, partial.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)


@contextmanager
def _opened(name: StrPath) -> Iterator[Mapping[str, Array]]:
    """A file's arrays in the current version. Errors in reading them become one line."""
    path = model_path(name)
    require_file(path)
    if not zipfile.is_zipfile(path):
        raise FlickerError(f"{path}: is not a flicker pose model")
    with blaming(path), np.load(path, allow_pickle=False) as arrays:
        if sum(member.file_size for member in arrays.zip.infolist()) > _MAX_BYTES:
            raise FlickerError(f"{path}: unpacks to over the limit of {_MAX_BYTES >> 30} GB")
        if str(arrays.get("format")) != FORMAT:
            raise FlickerError(f"{path}: is not a flicker pose model")
        version = check_version(path, arrays["format_version"], FORMAT_VERSION)
        yield arrays if version == FORMAT_VERSION else converted(dict(arrays), version)


@contextmanager
def blaming(name: StrPath) -> Iterator[None]:
    """Report any error in reading or first running a model as one line about its file."""
    try:
        yield
    except FlickerError:
        raise
    except Exception as error:  # a file's arrays can break NumPy, numba or onnxruntime in any way
        raise FlickerError(f"{name}: the model is damaged ({reason(error)})") from error
