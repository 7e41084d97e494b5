"""SIMD vectors of float32 for kernels.

LLVM vectorises long loops well, but MODEC's run over 16 cells or channels, where a loop's overhead
is several times its work. In a kernel, `load` returns a vector that stays in registers and supports
`+ - * /` with vectors and scalars. The functions here are the NumPy reference implementations.
`lowering.py` compiles them to LLVM's portable vector operations.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from flicker.jit.options import Length
from flicker.poses import Array

Lanes: TypeAlias = Array


def load(values: Array, first: tuple[int, ...], width: Length) -> Lanes:
    """Load `width` values along the last axis, starting at index `first`. No bounds check."""
    return np.array(values[first[:-1]][first[-1] : first[-1] + len(width)])


def store(values: Array, first: tuple[int, ...], lanes: Lanes) -> None:
    """The inverse of `load`."""
    values[first[:-1]][first[-1] : first[-1] + len(lanes)] = lanes


def repeated(value: float, width: Length) -> Lanes:
    """Broadcast a scalar to all lanes."""
    return np.full(len(width), value, np.float32)


def square(width: Length) -> Array:
    """An uninitialised width x width array that lives until the kernel returns.

    It is on the stack, so LLVM knows that no other array aliases it, and can keep its rows in
    registers.
    """
    return np.empty((len(width), len(width)), np.float32)


def larger(lanes: Lanes, other: Lanes | float | np.float32) -> Lanes:
    """The element-wise maximum."""
    return np.maximum(lanes, other)


def total(lanes: Lanes) -> np.float32:
    """The sum of the lanes."""
    return np.float32(lanes.sum())


def greatest(lanes: Lanes) -> np.float32:
    """The maximum over the lanes."""
    return np.float32(lanes.max())
