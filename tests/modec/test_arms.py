import numpy as np

from flicker.features.crop import Grid
from flicker.modec.arms import as_frontal, chain_joints, seen_from_behind
from flicker.modec.trees import ARM_TREE
from flicker.skeleton import EYES, HIPS, UPPER_BODY
from tests.support.models import STANDING


def test_parts_and_joints_convert_both_ways(rng):
    joints = rng.uniform(0, 31, (11, 2))
    parts = ARM_TREE.parts_of(joints, Grid())
    np.testing.assert_allclose(
        parts[0, [0, 1, 7, 8]], [joints[10], joints[[10, 0]].mean(0), *joints[[6, 8]]]
    )
    joints[HIPS + EYES] = np.nan
    np.testing.assert_allclose(chain_joints(*parts[:, :7], Grid()), joints)


def test_mirroring_a_person_exchanges_the_sides(rng):
    grid, joints = Grid(), rng.uniform(0, 31, (11, 2))
    mirrored = ARM_TREE.parts_of(grid.mirror(joints[UPPER_BODY.mirrored]), grid)
    np.testing.assert_allclose(mirrored, ARM_TREE.parts_of(joints, grid)[::-1])


def test_a_back_view_is_read_as_a_front_view():
    assert not seen_from_behind(STANDING)
    assert seen_from_behind(STANDING[UPPER_BODY.turned])
    np.testing.assert_array_equal(as_frontal(STANDING[UPPER_BODY.turned]), STANDING)
