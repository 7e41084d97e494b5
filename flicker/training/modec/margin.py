"""Joint max-margin training of all modes by cutting planes (MODEC, Eq. 10)."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
from loky import cpu_count

from flicker.modec.cascade import Cascade
from flicker.modec.inference import join_sides, parse_side, part_scores
from flicker.modec.model import Modec, ModeScorer, Region, Shapes
from flicker.poses import Array
from flicker.training.modec.examples import Examples
from flicker.training.modec.modes import partner_features
from flicker.training.modec.solver import Dual, Problem, add_constraint, ascend_dual

#: The minimum deformation weight.
MIN_SPRING = 0.001
#: The labellings that are cached for each example, and the random modes that bypass the cascade.
_SLOTS, _RANDOM_MODES = 12, 3
#: The number of examples whose most violated constraints are found with the same weights.
_BATCH = 48


@dataclass(frozen=True)
class MarginSettings:
    """The objective's constants, chosen on validation films.

    Attributes:
        c: C of Eq. 10, divided by the number of people.
        own_gain: The inverse regularisation of a mode's own filters, relative to the shared ones'.
        region_gain, geometry_gain: The same for the mode filters and for springs and anchors.
        mode_loss: The margin demanded of a wrong mode.
        part_loss: The margin demanded of a side whose parts are all at least `far` cells from the
            truth.
    """

    c: float = 0.012
    own_gain: float = 0.3
    region_gain: float = 0.3
    geometry_gain: float = 0.05
    mode_loss: float = 0.2
    part_loss: float = 1.0
    far: float = 3.0


class MarginTrainer:
    """Alternates between finding each example's most violated constraint and solving the dual.

    Args:
        examples, labels: The views and their N x 2 true modes.
        each: The number of views of each person. They share that person's weight.
        cascade: Limits the modes that each example competes against; None allows all.
    """

    def __init__(
        self,
        examples: Examples,
        labels: Array,
        each: int,
        shapes: Shapes,
        region: Region,
        cascade: Cascade | None,
        settings: MarginSettings,
    ) -> None:
        self._examples, self._shapes, self._region = examples, shapes, region
        self._cascade, self._settings = cascade, settings
        modes, parts, _ = shapes.means.shape
        self._filter_shape = (parts, *[shapes.filter_size] * 2, examples.maps.shape[-1])
        sizes = [int(np.prod(self._filter_shape)), region.size, 2 * parts, 2 * parts, 1]
        self._bounds = np.cumsum(sizes)[:-1]

        def spread(*values: float) -> Array:
            return np.repeat(np.array(values, np.float32), sizes)

        geometry, own = settings.geometry_gain, settings.own_gain
        self.problem = Problem(
            examples.maps,
            np.array([[region.read(m).round() for m in maps] for maps in examples.maps], np.uint8),
            shapes.means,
            shapes.parents,
            shapes.filter_size,
            partner_features(labels, modes),
            shared_gain=spread(1, 0, geometry, geometry, 0),
            own_gain=spread(own, settings.region_gain, own * geometry, own * geometry, 4),
            shared_floor=spread(-np.inf, -np.inf, MIN_SPRING, 0, -np.inf),
            own_floor=spread(-np.inf, -np.inf, 0, 0, -np.inf),
        )
        count = len(examples)
        self.dual = Dual(
            shared=np.zeros(sum(sizes), np.float32),
            own=np.zeros((modes, sum(sizes)), np.float32),
            pairs=np.zeros(self.problem.partners.shape[-1], np.float32),
            modes=np.zeros((count, _SLOTS, 2), np.int64),
            cells=np.zeros((count, _SLOTS, 2, parts, 2), np.int16),
            losses=np.zeros((count, _SLOTS), np.float32),
            masses=np.full((count, _SLOTS), -1, np.float32),
        )
        origins = shapes.origins[labels]
        self.dual.modes[:, 0], self.dual.masses[:, 0] = labels, settings.c / each
        self.dual.cells[:, 0] = np.clip(examples.parts.round(), origins, origins + shapes.span - 1)
        # The loss of a part by its (y, x) offset from the truth; negative indices wrap.
        offsets = np.fft.fftfreq(2 * shapes.cells, 1 / (2 * shapes.cells))
        distances = np.hypot(offsets[:, None], offsets)
        self._loss = (settings.part_loss / parts * np.minimum(distances / settings.far, 1)).astype(
            np.float32
        )

    def model(self) -> Modec:
        """The model of the current weights."""
        problem, dual, shapes = self.problem, self.dual, self._shapes
        weights = np.maximum(dual.own, problem.own_floor)
        weights += np.maximum(dual.shared, problem.shared_floor)
        filters, regional, springs, anchors, biases = map(
            np.ascontiguousarray, np.split(weights, self._bounds, axis=1)
        )
        return Modec(
            shapes,
            filters.reshape(-1, *self._filter_shape),
            springs.reshape(shapes.means.shape),
            anchors.reshape(shapes.means.shape),
            ModeScorer(self._region, regional, biases[:, 0]),
            problem.partners @ dual.pairs,
        )

    def most_violated(
        self, model: Modec, example: int, extras: Array
    ) -> tuple[Array, Array, float]:
        """The modes, cells and loss of the labelling with the greatest score plus loss.

        The modes in `extras` compete even if the cascade prunes them. Otherwise nothing would keep
        the pruned modes' scores low, and they would win as soon as a user lowered alpha.
        """
        true_modes, true_cells = self.dual.modes[example, 0], self.dual.cells[example, 0]
        steps, mode_loss, sides = np.arange(self._shapes.span), self._settings.mode_loss, []
        for side, maps in enumerate(self._examples.sides(example)):
            modes = np.arange(model.n_modes)
            if self._cascade:
                modes = np.union1d(self._cascade.keep(maps), [true_modes[side], *extras])
            away = (self._shapes.origins[modes] - true_cells[side])[..., None] + steps
            unary = part_scores(model, maps, modes)
            unary += self._loss[away[:, :, 1, :, None], away[:, :, 0, None, :]]
            parses = parse_side(model, maps, modes, unary)
            parses.scores[modes != true_modes[side]] += mode_loss
            sides.append(parses)
        first, second = join_sides(model, *sides)
        modes = np.array([first.modes[0], second.modes[0]])
        cells = np.array([first.cells[0], second.cells[0]], np.int16)
        away = cells - true_cells
        loss = self._loss[away[..., 1], away[..., 0]].sum() + mode_loss * sum(modes != true_modes)
        return modes, cells, float(loss)

    def round(self, rng: np.random.Generator, sweeps: int = 2) -> Iterator[tuple[int, float]]:
        """Add each example's most violated constraint, and take dual steps on the cached ones.

        Yields the number of examples in each batch and the sum of their slacks.
        """
        order = rng.permutation(len(self._examples))
        with ThreadPoolExecutor(cpu_count()) as pool:
            for start in range(0, len(order), _BATCH):
                batch = order[start : start + _BATCH]
                extras = rng.integers(len(self._shapes.means), size=(len(batch), _RANDOM_MODES))
                found = list(pool.map(partial(self.most_violated, self.model()), batch, extras))
                for example, constraint in zip(batch, found, strict=True):
                    add_constraint(self.problem, self.dual, example, *constraint)
                slack = ascend_dual(self.problem, self.dual, batch, 2)
                revisited = rng.integers(len(order), size=sweeps * len(batch))
                ascend_dual(self.problem, self.dual, revisited, 2)
                yield len(batch), slack
