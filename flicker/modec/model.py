"""MODEC's weights (Eq. 3 to 5 and 11).

One set of weights describes the arm on the right of the picture. The other side is the same
model on mirrored maps. All positions are (x, y) in cells.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flicker.jit import kernel
from flicker.poses import Array
from flicker.records import require_shapes

#: In sum-product inference, a spring's cost along an axis is capped at this, to stay within
#: float32.
MAX_SPRING_COST = 15.0


@dataclass(frozen=True)
class Region:
    """A fixed block of the maps, average-pooled by `pool` to `rows` x `columns` values."""

    left: int
    top: int
    columns: int
    rows: int
    pool: int
    first_channel: int
    channels: int

    @property
    def size(self) -> int:
        """The length of what `read` returns."""
        return self.rows * self.columns * self.channels

    def read(self, maps: Array) -> Array:
        """The block of maps (rows x columns x channels) as one vector."""
        top, left, first = self.top, self.left, self.first_channel
        bottom, right = top + self.rows * self.pool, left + self.columns * self.pool
        height, width, channels = maps.shape
        if (
            min(top, left, first, height - bottom, width - right, channels - first - self.channels)
            < 0
        ):
            raise ValueError("the region reaches outside the maps")
        return _pool(maps, top, left, first, (self.rows, self.columns, self.channels), self.pool)


@kernel
def _pool(
    maps: Array, top: int, left: int, first: int, shape: tuple[int, int, int], pool: int
) -> Array:
    (rows, columns, channels), depth = shape, maps.shape[2]
    out, sums = np.zeros(shape, np.float32), np.empty(columns * pool * depth, np.float32)
    for row in range(rows):
        sums[:] = 0
        for y in range(top + row * pool, top + (row + 1) * pool):
            line = maps[y].ravel()[left * depth :]
            for i in range(len(sums)):
                sums[i] += line[i] * np.float32(1 / pool**2)
        for x in range(columns * pool):
            source, target = sums[x * depth + first :], out[row, x // pool]
            for c in range(channels):
                target[c] += source[c]
    return out.ravel()


@dataclass(frozen=True, eq=False)
class ModeScorer:
    """A linear score for each of M modes on one region: weights M x size, biases M."""

    region: Region
    weights: Array
    biases: Array

    def __post_init__(self) -> None:
        modes = len(self.biases)
        require_shapes(self, weights=(modes, self.region.size), biases=(modes,))

    @property
    def n_modes(self) -> int:
        """The number of modes that it scores."""
        return len(self.biases)

    def __call__(self, maps: Array, modes: Array | None = None) -> Array:
        """The scores of these modes, or of all."""
        modes = np.arange(self.n_modes) if modes is None else modes
        return _linear(self.region.read(maps), self.weights, self.biases, modes)


@kernel
def _linear(values: Array, weights: Array, biases: Array, rows: Array) -> Array:
    out = np.empty(len(rows))
    for k in range(len(rows)):
        row, total = weights[rows[k]], np.float32(0)
        for i in range(len(values)):
            total += row[i] * values[i]
        out[k] = total + biases[rows[k]]
    return out


@dataclass(frozen=True, eq=False)
class Shapes:
    """The M modes of a tree of P parts, and the window of cells that each part may lie in.

    Attributes:
        parents: P; each part's parent comes before it, and the root's is -1.
        means: M x P x 2, the mean position of each part in each mode.
        span: The side of each part's window, which is centred on its mean position.
        filter_size: The side of a part's filter, an odd number. The filter must stay inside the
            maps.
        cells: The side of the maps.
    """

    parents: Array
    means: Array
    span: int
    filter_size: int
    cells: int

    def __post_init__(self) -> None:
        parts = len(self.parents)
        require_shapes(self, parents=(parts,), means=(len(self.means), parts, 2))
        if self.parents[0] != -1 or any(not 0 <= self.parents[p] < p for p in range(1, parts)):
            raise ValueError("the parts are not a tree with parents first")
        if self.filter_size % 2 == 0 or not 1 <= self.span <= self.cells - self.filter_size + 1:
            raise ValueError("the parts' windows don't fit the maps")

    @cached_property
    def origins(self) -> Array:
        """M x P x 2, the first cell of each part's window."""
        margin = self.filter_size // 2
        centred = np.round(self.means - (self.span - 1) / 2).astype(np.int64)
        return np.clip(centred, margin, self.cells - margin - self.span)

    @cached_property
    def centres(self) -> Array:
        """M x P x 2, the mean positions relative to the windows' origins."""
        return np.asarray(self.means - self.origins, np.float32)


@dataclass(frozen=True, eq=False)
class Modec:
    """All the weights of Eq. 5.

    Attributes:
        shapes: The modes.
        filters: M x P x size x size x channels, each part's appearance (Eq. 3).
        springs: M x P x 2, positive weights on the squared deviation, along x and y, of a part's
            offset to its parent from the mode's mean offset (Eq. 11). The root's are unused.
        anchors: M x P x 2, weights on a part's squared distance from its mean position.
        mode_scorer: The mode filters (Eq. 4).
        compatibility: M x M, the score of a pair of modes on the two sides (Eq. 4).
    """

    shapes: Shapes
    filters: Array
    springs: Array
    anchors: Array
    mode_scorer: ModeScorer
    compatibility: Array

    def __post_init__(self) -> None:
        modes, parts, _ = per_axis = self.shapes.means.shape
        size = self.shapes.filter_size
        require_shapes(
            self,
            filters=(modes, parts, size, size, self.filters.shape[-1]),
            springs=per_axis,
            anchors=per_axis,
            compatibility=(modes, modes),
        )
        require_shapes(self.mode_scorer, biases=(modes,))
        if (self.springs <= 0).any():
            raise ValueError("deformation weights must be positive")

    @property
    def n_modes(self) -> int:
        """The number of modes of each side."""
        return len(self.filters)

    @cached_property
    def pulls(self) -> Array:
        """M x P x 2 x span, the anchors' costs along x and y of each part's window."""
        offsets = np.arange(self.shapes.span) - self.shapes.centres[..., None]
        return np.asarray(self.anchors[..., None] * offsets**2, np.float32)

    @cached_property
    def links(self) -> Array:
        """The springs as 1-D kernels of exp(-cost): M x P x 2 x 2 x (2 * span - 1).

        The last three axes are the direction (to the parent, from it), the image axis (x, y), and
        the receiver's index in its window minus the sender's.
        """
        centres, span = self.shapes.centres, self.shapes.span
        shifts = centres - centres[:, self.shapes.parents]
        costs = self.springs[..., None] * (np.arange(1 - span, span) - shifts[..., None]) ** 2
        down = np.exp(-np.minimum(costs, MAX_SPRING_COST))
        return np.ascontiguousarray(np.stack([down[..., ::-1], down], axis=2), np.float32)
