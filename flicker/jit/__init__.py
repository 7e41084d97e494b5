"""The `kernel` decorator, which compiles all of flicker's numba functions."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, update_wrapper
from pathlib import Path
from typing import Any, TypeVar, cast

from flicker.jit.options import FAST_MATH, Length
from flicker.jit.sources import sources_digest

__all__ = ["Length", "kernel"]

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "fastmath": FAST_MATH,
    "no_cfunc_wrapper": True,
    "error_model": "numpy",
    "nogil": True,
}


class _Kernel:
    """A proxy that creates the numba function when Python or another kernel first calls it.

    Thus a process that runs no kernel, such as the parent of a pool, never loads numba (140 MB).
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.py_func = function
        update_wrapper(self, function)

    @cached_property
    def _compiled(self) -> Any:
        import numba

        from flicker.jit import lowering  # noqa: F401

        # numba names its cache files after the function, so this keys them on the sources.
        self.py_func.__qualname__ += f"_{sources_digest(Path(self.py_func.__code__.co_filename))}"
        try:
            return numba.njit(cache=True, **_OPTIONS)(self.py_func)
        except RuntimeError:  # neither the package's folder nor the user's cache is writable
            return numba.njit(**_OPTIONS)(self.py_func)

    @property
    def _numba_type_(self) -> Any:
        return self._compiled._numba_type_

    def __call__(self, *arguments: Any, **keywords: Any) -> Any:
        return self._compiled(*arguments, **keywords)


def kernel(function: Function) -> Function:
    """Compile a function with numba on first use, with fast math and a cache on disk."""
    return cast(Function, _Kernel(function))
