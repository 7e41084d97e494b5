import numpy as np
import pandas
import pytest

from flicker.skeleton import WHOLE_BODY
from tests.support.commands import call
from tests.support.results import make_results, person, posed, reaching

#: The left arm is out with its forearm up, and the right one hangs straight.
ARMS = posed(
    left_elbow=(0.9, 0), left_wrist=(0.9, -0.5), right_elbow=(-0.35, 0.5), right_wrist=(-0.35, 1)
)
#: With ears, the left leg straight, and the right thigh level above a hanging shin.
LEGS = np.vstack([ARMS, [(0, -0.4)] * 2, [(0.22, 1.8), (-1, 1), (0.22, 2.6), (-1, 1.8)]])


@pytest.mark.parametrize("facing", [1, -1])
def test_angles_and_places_hold_at_any_tilt_and_from_behind(facing):
    track = person([LEGS * (facing, 1)] * 10, size=60, angle=np.radians(20))
    found = make_results("a.poses.h5", [track], skeleton=WHOLE_BODY).kinematics()
    expected = {"elbow": (90, 180), "shoulder": (90, 0), "hip": (180, 90), "knee": (180, 90)}
    expected = {f"{joint}_angle": angles for joint, angles in expected.items()}
    expected |= {
        "wrist_body_x": (0.9, -0.35),
        "wrist_body_y": (0.5, -1),
        "wrist_body_speed": (0, 0),
    }
    for name, (left, right) in expected.items():
        np.testing.assert_allclose(found[f"left_{name}"], left, atol=0.01, err_msg=name)
        np.testing.assert_allclose(found[f"right_{name}"], right, atol=0.01, err_msg=name)
    np.testing.assert_allclose(found["trunk_lean"], 20, atol=0.01)


def test_speeds_are_against_the_trunk_and_in_the_rows_of_people():
    poses = reaching([(0, (0.5, 1)), (2, (0.5, -1))])
    walking = person(poses, neck=np.c_[10 * np.arange(50), np.zeros(50)])
    found = make_results("a.poses.h5", [person([ARMS] * 50), walking]).kinematics()
    speeds = [found["left_wrist_body_speed"][found["track"] == track] for track in (0, 1)]
    assert (speeds[0].max(), speeds[1][25]) == pytest.approx((0, np.pi / 2), abs=0.02)


def test_a_value_is_empty_where_one_of_its_joints_is_unsure():
    def empty(joint):
        track = person([ARMS] * 10, confidence=np.where(np.arange(11) == joint, 0.2, 0.9))
        found = make_results("a.poses.h5", [track]).kinematics()
        return {name for name, column in found.items() if np.isnan(column).all()}

    assert empty(2) == {"left_elbow_angle", *(f"left_wrist_body_{n}" for n in ("x", "y", "speed"))}
    assert empty(4) == {"right_elbow_angle", "right_shoulder_angle"}
    assert empty(6) == {"trunk_lean", "left_shoulder_angle", "right_shoulder_angle"}


@pytest.mark.parametrize(("to", "name"), [("wide", "all.csv"), ("parquet", "all.parquet")])
def test_one_table_holds_both_skeletons_and_sparse_and_empty_films(to, name):
    make_results("shelf/a.poses.h5", [person([ARMS] * 50)], every=25, frames=75)
    make_results("shelf/b.poses.h5", [person([LEGS] * 10)], skeleton=WHOLE_BODY)
    make_results("shelf/c.poses.h5", [], frames=2)
    options = "--kinematics", "--empty-frames", "-o", name
    assert call("export", "shelf", "--to", to, *options).status == 0
    table = (pandas.read_csv if to == "wide" else pandas.read_parquet)(name).groupby("film")
    assert table.left_elbow_angle.count().tolist() == [2, 10, 0]
    assert table.left_knee_angle.count().tolist() == [0, 10, 0]
    assert table.left_wrist_body_speed.count().tolist() == [0, 10, 0]
    assert call("export", "shelf", "--to=csv", "--kinematics").refused("wide", status=2)
