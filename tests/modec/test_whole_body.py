import numpy as np
import pytest

from flicker.features.transformer import GRID
from flicker.modec.trees import HEAD_AND_ARM_TREE, LEG_TREE
from flicker.modec.whole_body import WholeBodyModec, place_joints
from flicker.skeleton import WHOLE_BODY
from tests.support.models import floats, random_modec


def test_the_two_trees_hold_every_joint_and_mirror_each_other():
    joints = np.hstack([HEAD_AND_ARM_TREE.joints, LEG_TREE.joints])
    assert set(joints.ravel()) == set(range(17))
    assert [WHOLE_BODY.mirrored[joint] for joint in joints[0]] == joints[1].tolist()


@pytest.mark.parametrize("tree", [HEAD_AND_ARM_TREE, LEG_TREE])
def test_joints_are_placed_between_cells_on_both_sides(tree, rng):
    """Heat maps that are split into cells and their shares give back their centres."""
    joints = rng.permutation(np.mgrid[7:26:5, 3:29:5].reshape(2, -1).T)[:17] + rng.random((17, 2))
    x, y = (((np.arange(64) - 0.5) / 2 - joints[..., None]) ** 2).transpose(1, 0, 2)
    fine = np.exp(-2 * (y[:, :, None] + x[:, None])) + 1e-12
    fine /= fine.sum((1, 2), keepdims=True)
    cells = fine.reshape(17, 32, 2, 32, 2).sum((2, 4))
    detail, rows = floats(fine / cells.repeat(2, 1).repeat(2, 2)), np.zeros((17, 4))
    sides = [floats(cells[tree.joints[0]]), floats(cells[tree.joints[1], :, ::-1])]
    place_joints(tree, sides, detail, GRID, rows)
    np.testing.assert_allclose(rows[tree.joints, :2], joints[tree.joints], atol=0.03)
    assert rows[tree.joints, 2].min() > 3


def test_a_modec_for_another_tree_is_refused(rng):
    arms, legs = (random_modec(rng, parts=parts, size=1) for parts in (10, 5))
    assert WholeBodyModec(arms, legs).legs is legs
    with pytest.raises(ValueError, match="filters has the shape"):
        WholeBodyModec(legs, arms)
