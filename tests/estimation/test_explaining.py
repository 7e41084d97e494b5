import math

import numpy as np
import pytest

from flicker.estimation.explaining import Explaining
from flicker.estimation.pose import Pose
from flicker.poses import torso_of
from flicker.skeleton import FACE, HIPS
from tests.support.models import STANDING

HEAD, PELVIS = STANDING[FACE].mean(0), STANDING[HIPS].mean(0)
SHOULDER, ELBOW, WRIST = STANDING[:3]
PENALTY = Explaining.penalty


def pose(head=HEAD, size=1.0, evidence=5.0, face=1.0):
    joints, confidence = (STANDING - HEAD) * size + head, np.ones(11)
    confidence[FACE] = face
    blank = np.zeros(2)
    return Pose(joints, confidence, blank, blank, blank, box=torso_of(joints), evidence=evidence)


def loss(weaker, other=None):
    return Explaining().loss(weaker, [other or pose()])


@pytest.mark.parametrize(
    "place", [ELBOW, WRIST, WRIST + (WRIST - ELBOW) / 3, PELVIS, 1.6 * PELVIS - 0.6 * HEAD], ids=str
)
def test_a_head_on_a_limb_is_explained_unless_it_is_a_sure_face_of_a_like_size(place):
    assert loss(pose(place, 1, 1, face=0.8)) == PENALTY
    assert loss(pose(place, 0.4, 1)) == PENALTY
    assert loss(pose(place, 0.9, 1)) == 0


def test_a_head_beside_a_person_is_not_explained():
    assert loss(pose(SHOULDER + np.array([45, -20]), 1, 1, face=0)) == 0


def test_only_someone_sure_and_surer_explains():
    assert loss(pose(WRIST, 0.4, 6)) == 0
    assert loss(pose(WRIST, 0.4, -1), pose(evidence=-0.5)) == 0


def test_one_face_has_one_pose_but_two_cheek_to_cheek_have_two():
    assert loss(pose(HEAD + 2, 1.2, 4)) == math.inf
    assert loss(pose(HEAD + np.array([15, 0]), 1, 4)) == 0


def test_the_answer_is_the_same_at_any_place_and_scale(rng):
    for place in rng.uniform(40, 180, (20, 2)):
        scale, shift, size = rng.uniform(0.2, 9), rng.uniform(-500, 500, 2), rng.uniform(0.3, 1.5)
        moved = pose(place * scale + shift, size * scale, 1, 0.5), pose(HEAD * scale + shift, scale)
        assert loss(*moved) == loss(pose(place, size, 1, 0.5))
