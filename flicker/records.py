"""Converting frozen dataclasses of arrays and numbers to flat named arrays, and back."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from types import UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints

import numpy as np

from flicker.poses import Array

Record = TypeVar("Record")


def flatten(record: Any, prefix: str = "") -> dict[str, Array]:
    """Every field as an array named by its path, such as `modec/filters`."""
    values = record
    if not isinstance(record, Mapping):
        values = {field.name: getattr(record, field.name) for field in fields(record)}
    arrays: dict[str, Array] = {}
    for name, value in values.items():
        if is_dataclass(value) or isinstance(value, Mapping):
            arrays |= flatten(value, f"{prefix}{name}/")
        else:
            arrays[prefix + name] = np.asarray(value)
    return arrays


def restore(kind: type[Record], arrays: Mapping[str, Array], prefix: str = "") -> Record:
    """The inverse of `flatten`. Raises KeyError for a missing array."""
    hints = get_type_hints(kind)
    names = [field.name for field in fields(kind)]  # type: ignore[arg-type]
    return kind(**{name: _restored(hints[name], arrays, prefix + name) for name in names})


def under(prefix: str, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """The arrays whose names begin with `prefix`, with that prefix removed."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def _restored(hint: Any, arrays: Mapping[str, Array], path: str) -> Any:
    if isinstance(hint, UnionType):  # of records: take the first one whose fields are all stored
        stored = {
            name.removeprefix(f"{path}/").partition("/")[0]
            for name in arrays
            if name.startswith(f"{path}/")
        }
        for choice in get_args(hint):
            if stored.issuperset(field.name for field in fields(choice)):
                return _restored(choice, arrays, path)
        raise KeyError(path)
    if isinstance(hint, type) and is_dataclass(hint):
        return restore(hint, arrays, f"{path}/")
    if hint in (int, float, bool, str):
        value = arrays[path].item()
        if hint in (int, float) and not math.isfinite(value):
            raise ValueError(f"{path} is not finite")
        return hint(value)
    if get_origin(hint) is tuple:
        return tuple(arrays[path].tolist())
    if get_origin(hint) is Mapping:
        return under(f"{path}/", arrays)
    return np.ascontiguousarray(arrays[path])


def require_shapes(record: object, **shapes: tuple[int, ...]) -> None:
    """Raise ValueError unless the named arrays are finite and have these shapes.

    Kernels don't check their indices, so a model must be checked before it reaches them.
    """
    for name, shape in shapes.items():
        array = getattr(record, name)
        if array.shape != shape:
            raise ValueError(f"{name} has the shape {array.shape}, not {shape}")
        if not np.isfinite(array).all():
            raise ValueError(f"{name} is not finite")
