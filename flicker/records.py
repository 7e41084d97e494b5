"""Frozen dataclasses of arrays and numbers, to and from the flat arrays of a file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import fields, is_dataclass
from typing import Any, TypeAlias, TypeVar, get_args, get_type_hints

import numpy as np

from flicker.poses import Array

Record = TypeVar("Record")
#: For each kind of record, the names that its fields are stored under, in the fields' order.
Keys: TypeAlias = Mapping[type, Sequence[str]]


def _stored(kind: type, keys: Keys | None) -> Iterator[tuple[str, str]]:
    names = [field.name for field in fields(kind)]
    return zip(names, names if keys is None else keys[kind], strict=True)


def flatten(record: Any, keys: Keys | None = None, prefix: str = "") -> dict[str, Array]:
    """Every field as an array named by its path, such as `modec/filters`. None is left out.

    Without `keys` the paths follow the fields' names, which does only for a file that isn't kept.
    """
    arrays: dict[str, Array] = {}
    for name, key in _stored(type(record), keys):
        value = getattr(record, name)
        if is_dataclass(value):
            arrays |= flatten(value, keys, f"{prefix}{key}/")
        elif value is not None:
            arrays[prefix + key] = np.asarray(value)
    return arrays


def restore(
    kind: type[Record], arrays: Mapping[str, Array], keys: Keys | None = None, prefix: str = ""
) -> Record:
    """The inverse of `flatten`. Raises KeyError for a missing array."""
    values, hints = dict[str, Any](), get_type_hints(kind)
    for name, key in _stored(kind, keys):
        path, hint = prefix + key, hints[name]
        if type(None) in get_args(hint):
            if not any(each == path or each.startswith(f"{path}/") for each in arrays):
                values[name] = None
                continue
            hint = get_args(hint)[0]
        if isinstance(hint, type) and is_dataclass(hint):
            values[name] = restore(hint, arrays, keys, f"{path}/")
        elif hint in (int, float, bool, str):
            values[name] = hint(arrays[path].item())
        else:
            values[name] = np.ascontiguousarray(arrays[path])
    return kind(**values)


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
