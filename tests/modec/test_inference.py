import itertools
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp, softmax

from flicker.errors import UsageError
from flicker.modec.cascade import Cascade, PartScorer
from flicker.modec.densities import add_windows, densest
from flicker.modec.inference import join_sides, parse_side
from flicker.modec.marginals import marginals
from flicker.modec.messages import distance_transform
from flicker.modec.peaks import joint_peaks
from flicker.modec.trees import ARM_PARTS, ARM_TREE
from tests.support.models import every_layout, floats, random_modec

MODES = np.arange(3)


def test_distance_transform_is_the_best_over_all_cells(rng):
    span = rng.integers(1, 14)
    scores = floats(rng.normal(size=(span, span)))
    spring, shift = floats(rng.uniform(0.001, 1, 2)), floats(rng.uniform(-4, 4, 2))
    cells = np.indices(scores.shape)[::-1].transpose(1, 2, 0)
    expected = [(scores - (cells - p - shift) ** 2 @ spring).max() for p in cells.reshape(-1, 2)]
    found = distance_transform(scores, spring, shift)
    np.testing.assert_allclose(found.ravel(), expected, atol=1e-4)


def test_the_best_parse_matches_brute_force(rng):
    model, sides = random_modec(rng), floats(rng.normal(size=(2, 8, 8, 4)))
    tried = [[every_layout(model, maps, mode) for mode in MODES] for maps in sides]
    best = np.array([[scores.max() for _, scores in side] for side in tried])
    pairs = best[0][:, None] + best[1] + model.compatibility
    winners = np.unravel_index(pairs.argmax(), pairs.shape)
    found = join_sides(model, *(parse_side(model, maps, MODES) for maps in sides))
    for side, parses, mode in zip(tried, found, winners, strict=True):
        layouts, scores = side[mode]
        assert parses.modes[0] == mode
        assert parses.scores[0] == pytest.approx(pairs.max(), abs=1e-4)
        np.testing.assert_array_equal(parses.cells[0], layouts[scores.argmax()])


def test_marginals_match_brute_force(rng, monkeypatch):
    monkeypatch.setattr("flicker.modec.marginals._MIN_SHARE", 0)
    model, sides = random_modec(rng, size=1), floats(rng.normal(size=(2, 8, 8, 4)))
    tried = [[every_layout(model, maps, mode) for mode in MODES] for maps in sides]
    sums = np.array([[logsumexp(scores) for _, scores in side] for side in tried])
    pairs = softmax(sums[0][:, None] + sums[1] + model.compatibility)
    parses, found = marginals(model, sides, [MODES, MODES])
    for side, probabilities in enumerate((pairs.sum(1), pairs.sum(0))):
        expected = np.zeros((3, 8, 8))
        for (layouts, scores), chance in zip(tried[side], probabilities, strict=True):
            places = np.arange(3), layouts[..., 1], layouts[..., 0]
            np.add.at(expected, places, chance * softmax(scores)[:, None])
        np.testing.assert_allclose(found[side], expected, atol=1e-4)
        ranked = probabilities[parses[side].modes]
        np.testing.assert_allclose(np.exp(parses[side].scores), ranked, atol=1e-4)


def test_the_cascade_keeps_fewer_modes_as_alpha_grows(rng):
    scorer, maps = random_modec(rng, modes=32).mode_scorer, floats(rng.normal(size=(8, 8, 4)))
    scores = scorer(maps)
    loose, middling, strict = (set(Cascade(scorer, alpha).keep(maps)) for alpha in (0, 0.5, 1))
    assert loose == set(np.flatnonzero(scores >= scores.mean()))
    assert loose >= middling >= strict == {scores.argmax()}


@pytest.mark.parametrize("alpha", [-0.1, 1.1, np.nan])
def test_alpha_has_bounds(alpha):
    with pytest.raises(UsageError, match="from 0 to 1"):
        Cascade(random_modec(np.random.default_rng(0)).mode_scorer, alpha)


def test_deformation_weights_must_be_positive():
    model = random_modec(np.random.default_rng(0))
    with pytest.raises(ValueError, match="positive"):
        replace(model, springs=0 * model.springs)


def test_a_peak_lies_between_cells_and_ignores_a_lesser_one(rng):
    centre, (y, x) = rng.uniform(5, 8, 2), np.indices((24, 24))

    def bump(at):
        return np.exp(-((x - at[0]) ** 2 + (y - at[1]) ** 2) / 2) / (2 * np.pi)

    found = densest(floats(0.7 * bump(centre) + 0.3 * bump((18, 18))), 1.5, 4.0)
    np.testing.assert_allclose(found[:3], [*centre, 0.7], atol=0.02)


@pytest.mark.parametrize(("rival", "expected"), [(0.4, 6), (0.05, 17)])
def test_twin_joints_share_a_peak_only_if_neither_has_another(rival, expected):
    left, right = np.zeros((2, 9, 24, 24), np.float32)
    left[:, 10, 17], left[:, 10, 6], right[:, 10, 23 - 17] = 1 - rival, rival, 1
    peaks = joint_peaks(left, right, ARM_TREE.joint_parts, ARM_TREE.on_limbs, 2.0, 2.5, 0.15)
    np.testing.assert_allclose(peaks[0, :, 0], [17, *[expected] * 4, 17])
    np.testing.assert_allclose(peaks[1, :, 0], 23 - 17)


def test_mixing_drops_what_falls_outside(rng):
    windows, origins = rng.random((4, 2, 5, 5)), rng.integers(-7, 10, (4, 2, 2))
    weights, expected = rng.random(4), np.zeros((2, 28, 28))
    for k, p in np.ndindex(4, 2):
        x, y = origins[k, p] + 10
        expected[p, y : y + 5, x : x + 5] += weights[k] * windows[k, p]
    maps = np.zeros((2, 8, 8))
    for each in zip(windows, origins, weights, strict=True):
        add_windows(*each, maps)
    np.testing.assert_allclose(maps, expected[:, 10:18, 10:18], rtol=1e-6)


def test_the_part_scorer_is_the_probability_near_each_modes_means(rng):
    model = random_modec(rng, modes=5, parts=9, size=1)
    maps, cells = floats(rng.normal(size=(8, 8, 4))), np.indices((8, 8))[::-1].transpose(1, 2, 0)
    expected = np.zeros(5)
    for mode, part in itertools.product(range(5), ARM_PARTS):
        nearness = np.exp(-((cells - model.shapes.means[mode, part]) ** 2).sum(2) / (2 * 2.5**2))
        expected[mode] += np.log(
            (softmax(maps @ model.filters[:, part, 0, 0].mean(0)) * nearness).sum()
        )
    found = PartScorer.of(model, ARM_TREE)(maps)
    np.testing.assert_allclose(found - found[0], expected - expected[0], atol=1e-3)
