import numpy as np
from scipy.special import logsumexp, softmax

from flicker.armlets.activations import PART_SPAN
from flicker.armlets.features import from_fine
from flicker.armlets.placing import Combination, LocalCombination, place_arm
from flicker.armlets.proposals import Trial
from flicker.armlets.refinement import LocalRefiner
from flicker.features.crop import Grid
from flicker.modec.decoding import Estimate
from flicker.skeleton import LEFT_ARM


def random_trial(rng, count=3):
    """Proposals far apart, each with one sharp peak for each joint."""
    origins = np.tile(np.array([[4, 6], [24, 30], [46, 10]])[:count, None], (1, 3, 1))
    peaks = rng.integers(3, PART_SPAN - 3, (count, 3, 2, 1, 1))
    squared = ((np.indices((PART_SPAN,) * 2)[::-1] - peaks) ** 2).sum(2)
    placing = -squared * rng.uniform(0.5, 1, (3, count, 3, 1, 1))
    return Trial(np.arange(count) + 5, origins, placing.astype("f4"), rng.normal(0, 2, (count, 4)))


def test_an_arm_goes_to_the_peak_of_the_mixture_of_its_proposals(rng):
    trial, placing, weighing = random_trial(rng), rng.uniform(0.5, 1, (3, 3)), rng.normal(size=7)
    mixture, scores = np.zeros((3, 64, 64)), np.einsum("tkjyx,jt->kjyx", trial.placing, placing)
    weights = softmax(np.hstack([trial.merits, logsumexp(scores, (2, 3))]) @ weighing)
    for k, j in np.ndindex(3, 3):
        x, y = trial.origins[k, j]
        mixture[j, y : y + PART_SPAN, x : x + PART_SPAN] += weights[k] * softmax(scores[k, j])
    peaks = [np.unravel_index(each.argmax(), each.shape)[::-1] for each in mixture]
    combination = Combination(placing, weighing, np.zeros(3))
    joints, _, armlet = place_arm(
        trial, np.full((3, 2), 30.0), np.zeros((3, 4)), combination, Grid()
    )
    np.testing.assert_allclose(joints, from_fine(np.array(peaks)), atol=0.05)
    assert armlet == trial.armlets[weights.argmax()]


def test_with_the_whole_share_modec_keeps_its_answer(rng):
    own, combination = (
        rng.uniform(5, 25, (3, 2)),
        Combination(np.ones((3, 3)), np.ones(7), np.ones(3)),
    )
    joints = place_arm(random_trial(rng), own, np.zeros((3, 4)), combination, Grid())[0]
    np.testing.assert_allclose(joints, own, atol=0.02)


def test_an_arm_is_immovable_just_where_placing_leaves_its_forearm_alone(rng):
    shares, features = rng.choice([0.5, 1], 3), rng.normal(1.4, 1, (11, 4))
    combination = LocalCombination(np.ones((3, 3)), np.ones(7), shares, np.full(3, 1.5))
    own = np.array([[12.0, 12], [13, 13], [14, 14]])
    joints = place_arm(random_trial(rng), own, features[LEFT_ARM], combination, Grid())[0]
    movable = LocalRefiner(None, combination).can_move(Estimate(np.zeros((11, 2)), features, ()), 0)
    assert movable == (joints[1:] != own[1:]).any()
