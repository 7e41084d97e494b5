import numpy as np
import pytest
import skimage.data

from flicker.estimation.model_file import load_model
from flicker.estimation.second_look import SecondLook, doubts, wider_crop
from flicker.features.crop import Grid
from flicker.features.pyramid import Pyramid
from flicker.logits import to_logit
from flicker.poses import Torso


@pytest.mark.parametrize("angle", [0, 1])
def test_a_second_look_is_the_same_in_a_mirror(angle):
    model, picture = load_model("default"), skimage.data.astronaut()
    looks = [
        model.cut(Pyramid.of(image), model.grid.around(torso)).with_mirror_image()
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
    wider = wider_crop(joints, crop, np.array([[0, 0], [999, bottom]]), grid)
    assert (wider is not None) == widens
    if widens:
        np.testing.assert_allclose(wider.to_pixels(grid.centre), torso[:2])
        assert wider.to_cells(crop.to_pixels(joints[2]))[1] < 28


def test_an_arm_is_in_doubt_only_for_an_elbow_or_a_wrist_that_shows_and_is_misplaced():
    placed, shows = np.full(11, 0.9), np.full(11, 0.5)
    placed[[0, 2, 4]], shows[[0, 2, 4]] = [0.01, 0.2, 0.2], [0.99, 0.75, 0.01]
    features = np.array([[to_logit(each), 7] for each in placed])
    found = doubts(features, np.array([to_logit(each) for each in shows]))
    assert found == pytest.approx([0.8 * 0.75, 0.1 * 0.5])


@pytest.mark.parametrize(
    ("min_doubt", "allowed", "sides"), [(0, True, [0, 1]), (0, False, []), (1, True, [])]
)
def test_only_a_doubted_arm_gets_the_mirror_and_then_a_milder_cascade(min_doubt, allowed, sides):
    model, picture, alphas = load_model("default"), Pyramid.of(skimage.data.astronaut()), []
    patch = model.cut(picture, model.grid.around(Torso(215, 355, 270)))

    def decode(patch, cascade):
        alphas.append(cascade.alpha)
        return model.decode(patch, cascade)

    look = SecondLook(model.network, decode, model.grid, model.cascade.at(0.9), min_doubt)
    patch, _, doubted = look(picture, patch, model.decode(patch, None), allowed)
    assert (doubted, patch.mirror is not None, 0.3 in alphas) == (sides, bool(sides), bool(sides))
