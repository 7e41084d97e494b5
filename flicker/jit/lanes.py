"""Short rows of float32 that a kernel holds in vector registers.

LLVM vectorises long loops, but MODEC's are over 16 cells or 16 channels, where the checks around a
loop cost several times its work. In a kernel, `load` gives a value of that many lanes, with
`+ - * /` among such values and with numbers. Each function here says in NumPy what it does, and
`lowering.py` gives numba the same in LLVM's vector operations, which suit any processor.
"""

from __future__ import annotations

from typing import TypeAlias

import numpy as np

from flicker.jit.options import Length
from flicker.poses import Array

Lanes: TypeAlias = Array


def load(values: Array, first: tuple[int, ...], width: Length) -> Lanes:
    """Consecutive values along the last axis, from an index on. A kernel checks no bounds."""
    return np.array(values[first[:-1]][first[-1] : first[-1] + len(width)])


def store(values: Array, first: tuple[int, ...], lanes: Lanes) -> None:
    """The inverse of `load`."""
    values[first[:-1]][first[-1] : first[-1] + len(lanes)] = lanes


def repeated(value: float, width: Length) -> Lanes:
    """One number in all lanes."""
    return np.full(len(width), value, np.float32)


def square(width: Length) -> Array:
    """Unset floats, width x width, that last until the kernel returns.

    They are on the stack, where LLVM knows that no other array overlaps them, and so can keep rows
    in registers.
    """
    return np.empty((len(width), len(width)), np.float32)


def larger(lanes: Lanes, other: Lanes | float | np.float32) -> Lanes:
    """The greater in each lane."""
    return np.maximum(lanes, other)


def total(lanes: Lanes) -> np.float32:
    """The sum of the lanes."""
    return np.float32(lanes.sum())


def greatest(lanes: Lanes) -> np.float32:
    """The greatest of the lanes."""
    return np.float32(lanes.max())
