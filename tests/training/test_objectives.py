"""The two training objectives against brute force, an exact solver and finite differences."""

import itertools
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import minimize
from torch import nn

from flicker.features.verdict import VERDICT_SIZE
from flicker.modec.model import Region, Shapes
from flicker.modec.trees import ARM_TREE
from flicker.training.learned.likelihood import Likelihood
from flicker.training.learned.modec import TorchModec
from flicker.training.modec.examples import Examples
from flicker.training.modec.margin import MarginSettings, MarginTrainer
from flicker.training.modec.solver import side_features
from tests.support.models import every_layout


def small_problem(rng, count=6):
    shapes = Shapes(np.array([-1, 0]), rng.uniform(1, 3, (2, 2, 2)), 2, 1, 4)
    maps = rng.integers(256, size=(count, 2, 4, 4, 2), dtype=np.uint8)
    labels = rng.integers(2, size=(count, 2))
    examples = Examples(
        maps, np.empty(0), shapes.means[labels] + rng.normal(0, 0.5, (count, 2, 2, 2))
    )
    settings = replace(MarginSettings(), c=1.0)
    return MarginTrainer(
        examples, labels, 1, shapes, Region(0, 0, 1, 1, 4, 0, 2), None, settings
    ), examples


def every_labelling(trainer, examples, example):
    """For every pair of modes and layouts: the modes, the cells, the score and the loss."""
    model, settings = trainer.model(), MarginSettings()
    true_modes, true_cells = trainer.dual.modes[example, 0], trainer.dual.cells[example, 0]
    sides = [
        [
            (mode, *pair)
            for mode in range(2)
            for pair in zip(*every_layout(model, maps, mode), strict=True)
        ]
        for maps in examples.sides(example)
    ]
    for pair in itertools.product(*sides):
        modes, cells, scores = map(np.array, zip(*pair, strict=True))
        away = np.minimum(np.linalg.norm(cells - true_cells, axis=-1) / settings.far, 1)
        loss = settings.part_loss * away.mean(1).sum() + settings.mode_loss * sum(
            modes != true_modes
        )
        yield modes, cells, scores.sum() + model.compatibility[*modes], loss


def test_the_most_violated_constraint_is_that_of_brute_force(rng):
    trainer, examples = small_problem(rng)
    list(trainer.round(rng))
    found = trainer.most_violated(trainer.model(), 0, np.empty(0, int))
    modes, cells, _, loss = max(every_labelling(trainer, examples, 0), key=lambda row: sum(row[2:]))
    np.testing.assert_equal(found[:2], (modes, cells))
    np.testing.assert_allclose(found[2], loss, atol=1e-5)


def test_the_solver_reaches_the_optimum_of_an_exact_one():
    rng = np.random.default_rng(0)
    trainer, examples = small_problem(rng, count=3)
    for _ in range(60):
        list(trainer.round(rng))
    problem, dual, size = trainer.problem, trainer.dual, len(trainer.dual.shared)

    def features(example, modes, cells):
        shared, own, vector = np.zeros(size), np.zeros((2, size)), np.empty(size, np.float32)
        for side in range(2):
            side_features(problem, example, side, modes[side], cells[side].astype(np.int16), vector)
            shared += vector
            own[modes[side]] += vector
        return np.concatenate([shared, own.ravel(), problem.partners[*modes]])

    rows = [
        (
            example,
            features(example, *row[:2])
            - features(example, dual.modes[example, 0], dual.cells[example, 0]),
            row[3],
        )
        for example in range(3)
        for row in every_labelling(trainer, examples, example)
    ]
    owners, differences, losses = map(np.array, zip(*rows, strict=True))
    gains = np.concatenate([problem.shared_gain, *[problem.own_gain] * 2, np.ones(4)])
    floors = np.concatenate([problem.shared_floor, *[problem.own_floor] * 2, [-np.inf] * 4])
    ours = np.maximum(np.concatenate([dual.shared, dual.own.ravel(), dual.pairs]), floors)[
        gains > 0
    ]
    differences, floors, gains = differences[:, gains > 0], floors[gains > 0], gains[gains > 0]

    def objective(weights):
        slacks = (differences @ weights + losses).reshape(3, -1).max(1)
        return (weights**2 / gains).sum() / 2 + slacks.sum()

    matrix = np.hstack([np.eye(3)[owners], -differences])
    exact = minimize(
        lambda x: x[:3].sum() + (x[3:] ** 2 / gains).sum() / 2,
        np.append([9.0] * 3, np.maximum(floors, 0)),
        jac=lambda x: np.append([1.0] * 3, x[3:] / gains),
        method="SLSQP",
        bounds=[(floor, None) for floor in (0, 0, 0, *floors)],
        constraints={"type": "ineq", "fun": lambda x: matrix @ x - losses, "jac": lambda _: matrix},
    )
    assert exact.fun <= objective(ours) * 1.001 <= exact.fun * 1.03


class Constant(nn.Module):
    """A network whose outputs are its weights."""

    def __init__(self):
        super().__init__()
        shapes = [(2, 2, 8, 8, 9), (2, 8, 8, 24), (2, VERDICT_SIZE)]
        self.outputs = nn.ParameterList(torch.randn(shape) for shape in shapes)

    def forward(self, _):
        return tuple(self.outputs)


def test_the_likelihood_has_the_gradient_of_finite_differences(rng):
    torch.manual_seed(rng.integers(99))
    shapes = Shapes(ARM_TREE.parents, rng.uniform(2, 5, (3, 9, 2)), 4, 1, 8)
    likelihood = Likelihood(Constant(), TorchModec(shapes, 9)).double()
    batch = {"parts": rng.uniform(1, 6, (2, 2, 9, 2)), "noise": rng.gumbel(size=(2, 2, 3))}
    batch |= {"picture": np.zeros((2, 1, 1, 4)), "torso": rng.normal(size=(2, 5))}
    batch |= {"present": np.ones((2, 2, 9)), "shows": rng.integers(2, size=(2, 11))}
    batch |= dict.fromkeys(("parsed", "person", "away", "torso_weight"), np.ones(2))
    batch["parts"][0, 0, 6] = batch["present"][0, 0, 6] = np.nan
    batch = {name: torch.tensor(values, dtype=torch.float64) for name, values in batch.items()}
    likelihood(batch).backward()
    for name, weights in likelihood.named_parameters():
        step, before = 1e-6 * torch.randn_like(weights), weights.data.clone()
        with torch.no_grad():
            ahead = (weights.add_(step), likelihood(batch))[1]
            behind = (weights.sub_(2 * step), likelihood(batch))[1]
        weights.data = before
        assert weights.grad.any(), name
        np.testing.assert_allclose((ahead - behind) / 2, (weights.grad * step).sum(), 1e-4, 1e-11)


def test_a_person_without_labels_costs_nothing():
    likelihood = Likelihood(
        Constant(), TorchModec(Shapes(ARM_TREE.parents, np.full((1, 9, 2), 4), 4, 1, 8), 9)
    )
    batch = {"parts": torch.full((2, 2, 9, 2), torch.nan), "noise": torch.zeros(2, 2, 1)}
    batch |= {"present": torch.full((2, 2, 9), torch.nan)}
    maps, fine, _ = likelihood.network(None)
    np.testing.assert_allclose(likelihood._loss(maps, fine, batch).detach(), 0, atol=1e-5)
