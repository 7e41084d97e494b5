import numpy as np
import pytest
from scipy.stats import multivariate_normal

from flicker.armlets import activations, alone
from flicker.armlets.activations import PART_SPAN, Activations
from flicker.armlets.features import from_fine, to_fine
from flicker.armlets.model import Armlets, Roots, distances, normalised
from tests.support.models import floats

ARM = np.array([[-1.0, -4], [0, 0], [2, 3]])


def spot_armlets():
    """One armlet, whose root and whose parts each fire on a spot in a channel of their own."""
    filters, parts = np.zeros((1, 3, 3, 1), np.float32), np.zeros((1, 3, 3, 3, 3), np.float32)
    filters[0, 1, 1], parts[0, :, 1, 1] = 1, np.eye(3)
    roots = Roots(
        np.zeros((1, 4, 2)),
        np.ones(1),
        filters,
        np.zeros(1),
        ARM[None],
        np.tile(np.eye(2), (1, 3, 1, 1)),
        np.array([[-7.0, -4, -1, 5]]),
    )
    return Armlets(roots, parts, np.tile([8.0, -4], (1, 3, 1)), np.array([[1.0, 1, 1, 1, -2]]))


def test_the_distance_ignores_place_and_size_but_not_shape(rng):
    arm = rng.normal(size=(4, 2))
    shapes = normalised(np.stack([arm, 3 * arm + [5, -2], -arm]))
    np.testing.assert_allclose(distances(shapes[:1], shapes)[0], [0, 0, 4], atol=1e-6)


def test_gaussians_agree_with_scipy(rng):
    factors, firsts = rng.normal(size=(2, 3, 2, 2)), rng.normal(-2, 1, (2, 3, 2))
    covariances = factors @ factors.swapaxes(2, 3) + np.eye(2)
    found = activations.log_gaussians(firsts, np.linalg.inv(covariances))
    steps = np.indices((PART_SPAN, PART_SPAN))[::-1].transpose(1, 2, 0) / 2
    for at in np.ndindex(2, 3):
        gaussian = multivariate_normal(cov=covariances[at])
        expected = gaussian.logpdf(firsts[at] + steps) - gaussian.logpdf([0, 0])
        np.testing.assert_allclose(found[at], expected, atol=1e-3)


def test_the_posterior_moves_each_joint_to_its_part(rng):
    model, cell = spot_armlets(), np.array([15, 14])
    spots = to_fine(cell + ARM).astype(int) + rng.integers(-1, 3, (3, 2))
    fine = np.zeros((64, 64, 3), np.float32)
    fine[spots[:, 1], spots[:, 0], range(3)] = 1
    found = Activations(np.array([0]), cell[None], np.array([0.5]))
    evidence = activations.part_evidence(model, fine, found, cell + ARM[None])
    np.testing.assert_allclose(activations.posterior_joints(evidence)[0], from_fine(spots))
    assert activations.rescored(model, found, evidence) == pytest.approx([1.5])


def test_an_activation_goes_to_the_torso_that_it_overlaps_most():
    roots, maps = spot_armlets().roots, np.zeros((32, 32, 1), np.float32)
    maps[14, 20], maps[14, 21] = 1, 2
    mine, neighbour = roots.torsos + np.tile([20, 14], 2), roots.torsos + np.tile([21, 14], 2)
    assert alone.assigned(roots, maps, mine, suppress=False).cells[0].tolist() == [21, 14]
    shared = alone.assigned(roots, maps, np.vstack([mine, neighbour]), suppress=False)
    assert shared.cells[0].tolist() == [20, 14]


def test_suppression_keeps_only_peaks():
    roots, (y, x) = spot_armlets().roots, np.indices((32, 32))
    maps, torsos = floats(-np.hypot(x - 20, y - 14)[..., None]), roots.torsos + np.tile([20, 14], 2)
    assert alone.assigned(roots, maps, torsos, suppress=True).cells.tolist() == [[20, 14]]
    assert len(alone.assigned(roots, maps, torsos, suppress=False).cells) > 9
