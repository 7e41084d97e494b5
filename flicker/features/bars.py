"""The black bars around a film that is wider or narrower than its frames."""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array

#: A bar's brightest value. It allows for noise, and for black stored as 16.
_BLACK = 20
#: One pixel in this many is looked at.
_STRIDE = 4


def between_bars(picture: Array) -> Array:
    """The outer edges (2 x 2: top left, bottom right) of an RGB picture less its black bars."""
    top, bottom = _lit_lines(picture[:, ::_STRIDE])
    left, right = _lit_lines(picture[top:bottom:_STRIDE].transpose(1, 0, 2))
    return np.array([[left, top], [right, bottom]]) - 0.5


@kernel
def _lit_lines(lines: Array) -> tuple[int, int]:
    """The first line that isn't black, and the one after the last."""
    first, end = 0, len(lines)
    while first < end and _is_black(lines[first]):
        first += 1
    while first < end and _is_black(lines[end - 1]):
        end -= 1
    return first, end


@kernel
def _is_black(line: Array) -> bool:
    x = 0
    while x < len(line) and max(line[x, 0], line[x, 1], line[x, 2]) <= _BLACK:
        x += 1
    return x == len(line)
