import numpy as np
import pytest
import skimage.data
from scipy.special import logsumexp, softmax

from flicker.armlets.activations import PART_SPAN
from flicker.armlets.features import from_fine
from flicker.armlets.refinement import Combination, Trial, is_movable, place_arm
from flicker.armlets.second_look import wider_crop
from flicker.estimation.model_file import load_model
from flicker.features.crop import Grid
from flicker.features.pyramid import Pyramid
from flicker.modec.decoding import Estimate
from flicker.poses import Torso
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
    combination = Combination(None, placing, weighing, np.zeros(3))
    joints, _, armlet = place_arm(
        trial, np.full((3, 2), 30.0), np.zeros((3, 4)), combination, Grid()
    )
    np.testing.assert_allclose(joints, from_fine(np.array(peaks)), atol=0.05)
    assert armlet == trial.armlets[weights.argmax()]


def test_with_the_whole_share_modec_keeps_its_answer(rng):
    own, combination = (
        rng.uniform(5, 25, (3, 2)),
        Combination(None, np.ones((3, 3)), np.ones(7), np.ones(3)),
    )
    joints = place_arm(random_trial(rng), own, np.zeros((3, 4)), combination, Grid())[0]
    np.testing.assert_allclose(joints, own, atol=0.02)


@pytest.mark.parametrize("angle", [0, 1])
def test_a_second_look_is_the_same_in_a_mirror(angle):
    model, picture = load_model("default"), skimage.data.astronaut()
    looks = [
        model.channels.cut(Pyramid.of(image), model.grid.around(torso)).with_mirror_image()
        for image, torso in (
            (picture, Torso(215, 355, 270, angle)),
            (np.ascontiguousarray(picture[:, ::-1]), Torso(511 - 215, 355, 270, -angle)),
        )
    ]
    assert abs(looks[0].sides - looks[1].sides[::-1]).mean() < 0.05 * abs(looks[0].sides).mean()


@pytest.mark.parametrize(("wrist", "bottom", "widens"), [(28, 999, 0), (31, 999, 1), (31, 510, 0)])
def test_a_crop_widens_for_an_arm_at_its_edge_but_not_for_one_beyond_the_picture(
    wrist, bottom, widens
):
    grid, joints = Grid(), np.full((11, 2), 15.0)
    joints[2, 1], crop = wrist, grid.around(torso := Torso(400, 400, 90))
    wider = wider_crop(Estimate(joints, None), crop, np.array([[0, 0], [999, bottom]]), grid)
    assert (wider is not None) == widens
    if widens:
        np.testing.assert_allclose(wider.to_pixels(grid.centre), torso[:2])
        assert wider.to_cells(crop.to_pixels(joints[2]))[1] < 28


def test_an_arm_is_immovable_just_where_placing_leaves_its_forearm_alone(rng):
    shares, features = rng.choice([0.5, 1], 3), rng.normal(1.4, 1, (11, 4))
    combination = Combination(None, np.ones((3, 3)), np.ones(7), shares, np.full(3, 1.5))
    own = np.array([[12.0, 12], [13, 13], [14, 14]])
    joints = place_arm(random_trial(rng), own, features[LEFT_ARM], combination, Grid())[0]
    movable = is_movable(Estimate(np.zeros((11, 2)), features), 0, combination)
    assert movable == (joints[1:] != own[1:]).any()
