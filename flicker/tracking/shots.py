"""Where shots begin, and how: by a cut, a dissolve or a fade.

A cut is a change that motion doesn't explain, that stands out from the changes around it, and that
lasts. In a dissolve a frame is a mixture of two unlike ones around it. In a fade the picture grows
out of a blank.
"""

from __future__ import annotations

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array
from flicker.results.layout import TRANSITIONS
from flicker.video.changes import LEAST_CHANGE, LOOK_BACK

CUT, DISSOLVE, FADE = (TRANSITIONS.index(kind) for kind in ("cut", "dissolve", "fade"))

_STANDS_OUT, _NEIGHBOURS, _SHORTEST_SHOT = 2.0, 6, 4
#: A change this great need only stand out on one side, as in a cut to fast action.
_WHOLLY_UNLIKE = 0.85
#: A flash lasts at most so many seconds, and the outlines on its two sides correlate so well.
_FLASH_SECONDS, _SAME_PICTURE = 0.3, 0.85
#: How far on each side of a frame the two ends of a dissolve are looked for, in seconds.
_REACHES = np.array([0.12, 0.2, 0.32, 0.5, 0.75, 1.0])
#: A frame of a dissolve is at least this much of each end, and the two explain so much of its
#: edges. As the ends' edges don't coincide, it has at most this share of their strength, squared.
_LEAST_SHARE, _EXPLAINED, _DIP = 0.2, 0.76, 0.76
#: From one end to the other, there is this much change that motion doesn't explain, and no step
#: makes up more than this share of their squared difference.
_LEAST_CHANGE, _GRADUAL = 0.2, 0.4
#: The strength of a blank frame's edges, in grey levels, and the shortest fade in seconds.
_BLANK, _SHORTEST_FADE = 0.8, 0.15


def find_transitions(frames: Array) -> tuple[Array, Array]:
    """For each of consecutive `FRAME_ROW`s: how a shot begins there, or 0; and whether it is in
    the thick of a dissolve."""
    times, edges = (
        frames["time"].astype(np.float64),
        _edges(np.ascontiguousarray(frames["outline"])),
    )
    kinds = np.zeros(len(frames), np.uint8)
    changes, strengths = frames["changes"], np.sqrt(np.vecdot(edges, edges) / edges.shape[1])
    # What grows with the distance between two frames is change; the rest is noise.
    growth = np.nan_to_num(changes[:, -1] - changes[:, 0]) / (LOOK_BACK - 1)
    mixtures = _mixtures(times, edges, growth.cumsum(dtype=np.float64))
    for row in np.flatnonzero(mixtures).tolist():
        near = abs(times - times[row]) <= _REACHES[-1]
        if strengths[near].min() > _BLANK and row == np.where(near, mixtures, 0).argmax():
            kinds[row] = DISSOLVE
    mixed = (mixtures > 0) & (abs(times[:, None] - times[kinds > 0]) <= _REACHES[-1]).any(1)
    kinds[_fades(times, strengths)] = FADE
    gradual = times[kinds > 0]
    for row in _cuts(changes):
        lately = strengths[times.searchsorted(times[row] - 2 * _REACHES[-1]) : row + 1]
        faded = strengths[row] < _BLANK and strengths[row - 1] < lately.max() / 4
        within = (abs(gradual - times[row]) < _FLASH_SECONDS).any()
        if not (faded or within or _is_flash(times, edges, row)):
            kinds[row] = CUT
    return kinds, mixed


def shows_anything(frames: Array) -> Array:
    """Whether each frame is more than a blank."""
    edges = _edges(np.ascontiguousarray(frames["outline"]))
    return np.asarray(np.vecdot(edges, edges) > _BLANK**2 * edges.shape[1])


@kernel
def _edges(outlines: Array) -> Array:
    """Each outline's differences across and down, less the rows' means, which black bars make."""
    count, height, width = outlines.shape
    edges = np.empty((count, height - 1, 2, width - 1), np.float32)
    for n in range(count):
        for y in range(height - 1):
            line, below, mean = outlines[n, y], outlines[n, y + 1], np.float32(0)
            for x in range(width - 1):
                edges[n, y, 0, x] = np.float32(line[x + 1]) - np.float32(line[x])
                edges[n, y, 1, x] = np.float32(below[x]) - np.float32(line[x])
                mean += edges[n, y, 1, x]
            for x in range(width - 1):
                edges[n, y, 1, x] -= mean / (width - 1)
    return edges.reshape(count, -1)


def _cuts(changes: Array) -> list[int]:
    step = np.nan_to_num(changes[:, 0])
    # Every pair of frames that straddles a cut differs. Around a short flash, some pair doesn't.
    lasting = step.copy()
    for back in range(1, LOOK_BACK):
        for ahead in range(min(back + 1, len(step))):
            stop = len(step) - ahead
            lasting[:stop] = np.fmin(lasting[:stop], changes[ahead:, back])
    cuts: list[int] = []
    for row in np.flatnonzero(lasting > LEAST_CHANGE).tolist():
        before, after = step[max(row - _NEIGHBOURS, 0) : row], step[row + 1 :][:_NEIGHBOURS]
        around = np.append(before, after)
        usual = _usual(around)
        if lasting[row] > max(_WHOLLY_UNLIKE, around.max(initial=0)):
            usual = min(_usual(before), _usual(after))
        if row == 0 or lasting[row] < _STANDS_OUT * usual:
            continue
        if cuts and row - cuts[-1] < _SHORTEST_SHOT:
            cuts[-1] = max(cuts[-1], row, key=lambda cut: lasting[cut])
        else:
            cuts.append(row)
    return cuts


def _usual(steps: Array) -> float:
    return float(np.sort(steps)[(len(steps) - 1) * 3 // 4]) if len(steps) else 0.0


def _is_flash(times: Array, edges: Array, row: int) -> bool:
    """Whether one picture shows on both sides of a change, and between them no other."""
    first, end = times.searchsorted(times[row] + np.array([-1, 1]) * (_FLASH_SECONDS + 0.05))
    strengths = np.linalg.norm(edges[first:end], axis=1) + 1e-6
    likeness = edges[first:end] @ edges[first:end].T / np.outer(strengths, strengths)
    other = (likeness < _SAME_PICTURE / 2) & (strengths > strengths[:, None] / 2)
    before, after = np.nonzero(likeness[: row - first, row - first :] > _SAME_PICTURE)
    return any(not other[a, a:b].any() for a, b in zip(before, after + row - first, strict=True))


@kernel
def _dot(first: Array, second: Array) -> float:
    total = np.float32(1e-3)
    for i in range(len(first)):
        total += first[i] * second[i]
    return float(total)


@kernel
def _mixtures(times: Array, edges: Array, changed: Array) -> Array:
    """How evenly each frame mixes two unlike ones around it, from 0 to 0.5.

    Args:
        changed: The sum of the changes up to each frame.
    """
    evenness, steps = np.zeros(len(times)), np.zeros(len(times))
    energies = np.array([_dot(frame, frame) for frame in edges])
    for row in range(1, len(times)):
        steps[row] = energies[row] + energies[row - 1] - 2 * _dot(edges[row], edges[row - 1])
    for row in range(len(times)):
        for reach in _REACHES:
            first = np.searchsorted(times, times[row] - reach)
            last = np.searchsorted(times, times[row] + reach, side="right") - 1
            if min(row - first, last - row) < 2 or changed[last] - changed[first] < _LEAST_CHANGE:
                continue
            aa, bb, mm = energies[first], energies[last], energies[row]
            if min(aa, bb) < 4 * _BLANK**2 * edges.shape[1] or mm > _DIP * max(aa, bb):
                continue
            ab = _dot(edges[first], edges[last])
            am, bm = _dot(edges[first], edges[row]), _dot(edges[last], edges[row])
            determinant = aa * bb - ab * ab + 1
            a, b = (am * bb - bm * ab) / determinant, (bm * aa - am * ab) / determinant
            if (
                min(a, b) > _LEAST_SHARE
                and a + b < 1.02
                and a * am + b * bm > _EXPLAINED * mm
                and mm * (a + b) ** 2 < _DIP * (a * np.sqrt(aa) + b * np.sqrt(bb)) ** 2
                and ab < (2 * _DIP - 1) * np.sqrt(aa * bb)
                and steps[first + 1 : last + 1].max() < _GRADUAL * (aa + bb - 2 * ab)
            ):
                evenness[row] = max(evenness[row], min(a, b) / (a + b))
    return evenness


def _fades(times: Array, strengths: Array) -> list[int]:
    """The rows at which a picture begins to grow, gradually, out of a blank."""
    rows, blank = list[int](), strengths < _BLANK
    for row in (np.flatnonzero(blank[:-1] & ~blank[1:]) + 1).tolist():
        ahead = strengths[row : times.searchsorted(times[row] + 2 * _REACHES[-1])]
        grown = row + int((ahead >= 0.75 * ahead.max()).argmax())
        slow = times[grown] - times[row - 1] >= _SHORTEST_FADE and grown - row >= 2
        apart = not rows or times[row] - times[rows[-1]] > _REACHES[-1]
        if ahead.max() > 4 * _BLANK and slow and apart:
            rows.append(row)
    return rows
