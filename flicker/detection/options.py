"""A detector's options: the keyword arguments of its class or factory function."""

from __future__ import annotations

import inspect
import math
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from types import UnionType
from typing import Any, Union, get_args, get_origin

import numpy as np

from flicker.errors import UsageError

_BOOLEANS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


def split_options(texts: Iterable[str] | None) -> dict[str, str]:
    """Parse options given as `KEY=VALUE` strings."""
    options = {}
    for text in texts or ():
        key, equals, value = text.partition("=")
        if not equals:
            raise UsageError(f"the detector option {text!r} must be written as KEY=VALUE")
        options[key.strip().replace("-", "_")] = value
    return options


def parameters_of(factory: Callable[..., object]) -> dict[str, inspect.Parameter]:
    """The factory's parameters that can be passed as keywords."""
    try:
        signature = inspect.signature(factory, eval_str=True)
    except NameError:  # an annotation that only type checkers can resolve
        signature = inspect.signature(factory)
    parameters = signature.parameters.values()
    return {p.name: p for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}


def typed_options(
    name: str, factory: Callable[..., object], options: Mapping[str, Any]
) -> dict[str, Any]:
    """Check the options' names, and convert strings to the types that the factory declares."""
    parameters = parameters_of(factory)
    if unknown := sorted(options.keys() - parameters.keys()):
        known = ", ".join(parameters) or "none"
        raise UsageError(f"the detector {name!r} has no option {unknown[0]!r}; it has: {known}")
    for key, parameter in parameters.items():
        if parameter.default is parameter.empty and key not in options:
            raise UsageError(f"the detector {name!r} needs --detector-option {key}=...")
    return {key: _typed(value, parameters[key]) for key, value in sorted(options.items())}


def _typed(value: Any, parameter: inspect.Parameter) -> Any:
    declared = parameter.annotation
    if declared is parameter.empty or isinstance(declared, str):
        declared = type(parameter.default)
    kinds = get_args(declared) if get_origin(declared) in (Union, UnionType) else (declared,)
    value = value.item() if isinstance(value, np.generic) else value
    if not isinstance(value, str | os.PathLike):
        if parameter.annotation in (float, int) and not isinstance(value, int | float):
            raise UsageError(f"the detector option {parameter.name} is a number, not {value!r}")
        return value
    text = os.fspath(value)
    if get_origin(declared) in (list, tuple, Sequence) or declared in (list, tuple):
        item = parameter.replace(annotation=(*get_args(declared), str)[0])
        return [_typed(word.strip(), item) for word in text.split(",")]
    if Path in kinds and str not in kinds:
        return Path(text).expanduser().absolute()
    if bool in kinds:
        if text.lower() not in _BOOLEANS:
            raise UsageError(f"the detector option {parameter.name} is true or false, not {text!r}")
        return _BOOLEANS[text.lower()]
    for kind, words in ((float, "a number"), (int, "a whole number")):
        if kind in kinds:
            try:
                if math.isfinite(number := kind(text)):
                    return number
            except (ValueError, OverflowError):
                pass
            raise UsageError(f"the detector option {parameter.name} is {words}, not {text!r}")
    return text
