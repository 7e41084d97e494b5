"""Detecting letterbox and pillarbox bars."""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array

#: A bar's brightest value. It allows for noise, and for black stored as 16.
_BLACK = 20
#: In a dark picture a bar must be darker still: at most this fraction of the 90th percentile of
#: brightness.
_BLACK_OF_BRIGHT = 0.25
#: A bar must end at a straight edge: in the line `_EDGE_DEPTH` lines past it, at least the fraction
#: `_EDGE_LIT` of the pixels are not black.
_EDGE_DEPTH, _EDGE_LIT = 2, 0.2
#: Lines are sampled at this stride.
_STRIDE = 4


def between_bars(picture: Array) -> tuple[int, int, int, int]:
    """The left, top, right and bottom of a picture (height x width x 4) without its black bars.

    A night scene or a black backdrop around a person doesn't count as a bar.
    """
    black = min(_BLACK, int(_BLACK_OF_BRIGHT * _bright_level(picture)))
    top, bottom = _lit_lines(picture[:, ::_STRIDE], black)
    left, right = _lit_lines(picture[top:bottom:_STRIDE].transpose(1, 0, 2), black)
    if top < bottom and left < right:
        rows = picture[:, left:right:_STRIDE]
        columns = picture[top:bottom:_STRIDE].transpose(1, 0, 2)
        top, bottom = _straight_edges(rows, top, bottom, black)
        left, right = _straight_edges(columns, left, right, black)
    elif picture[..., :3].any():
        (left, top), (bottom, right) = (0, 0), picture.shape[:2]
    return left, top, right, bottom


@kernel
def _bright_level(picture: Array) -> int:
    """The 90th percentile of the pixels' brightest channel."""
    counts = np.zeros(256, np.int64)
    for y in range(0, picture.shape[0], 4 * _STRIDE):
        for x in range(0, picture.shape[1], 4 * _STRIDE):
            counts[max(picture[y, x, 0], picture[y, x, 1], picture[y, x, 2])] += 1
    level, missing = 256, counts.sum() / 10
    while missing > 0:
        level -= 1
        missing -= counts[level]
    return level


@kernel
def _lit_lines(lines: Array, black: int) -> tuple[int, int]:
    """The first line that isn't black, and the one after the last."""
    first, end = 0, len(lines)
    while first < end and _lit_share(lines[first], black) == 0:
        first += 1
    while first < end and _lit_share(lines[end - 1], black) == 0:
        end -= 1
    return first, end


@kernel
def _straight_edges(lines: Array, first: int, end: int, black: int) -> tuple[int, int]:
    """The bounds of the non-black lines. One that is no straight edge is reset to the frame's."""
    depth = min(_EDGE_DEPTH, end - first - 1)
    starts = _lit_share(lines[first + depth], black) >= _EDGE_LIT
    ends = _lit_share(lines[end - 1 - depth], black) >= _EDGE_LIT
    return first if starts else 0, end if ends else len(lines)


@kernel
def _lit_share(line: Array, black: int) -> float:
    lit = 0
    for x in range(len(line)):
        lit += max(line[x, 0], line[x, 1], line[x, 2]) > black
    return lit / max(len(line), 1)
