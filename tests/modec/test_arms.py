import numpy as np

from flicker.features.crop import Grid
from flicker.modec.arms import CHAIN, as_frontal, parsed_joints, parts_of, seen_from_behind
from flicker.poses import MIRRORED, TURNED
from flicker.skeleton import EYES, HIPS
from tests.support.models import STANDING


def test_parts_and_joints_convert_both_ways(rng):
    joints = rng.uniform(0, 31, (11, 2))
    parts = parts_of(joints, Grid())
    np.testing.assert_allclose(parsed_joints(*parts, Grid()), joints)
    joints[HIPS + EYES] = np.nan
    np.testing.assert_allclose(parsed_joints(*parts[:, :CHAIN], Grid()), joints)


def test_mirroring_a_person_exchanges_the_sides(rng):
    grid, joints = Grid(), rng.uniform(0, 31, (11, 2))
    mirrored = parts_of(grid.mirror(joints[MIRRORED]), grid)
    np.testing.assert_allclose(mirrored, parts_of(joints, grid)[::-1])


def test_a_back_view_is_read_as_a_front_view():
    assert not seen_from_behind(STANDING)
    assert seen_from_behind(STANDING[TURNED])
    np.testing.assert_array_equal(as_frontal(STANDING[TURNED]), STANDING)
