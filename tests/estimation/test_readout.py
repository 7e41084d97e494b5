import numpy as np
import pytest
from scipy.special import expit

from flicker.estimation.readout import Readout, RegressingReadout, VisibilityReadout
from flicker.features.crop import Grid
from flicker.modec.decoding import Estimate
from flicker.poses import Torso
from flicker.skeleton import EYES, FACE, HIPS, UPPER_BODY, WRISTS
from tests.support.models import STANDING

GRID = Grid()
CROP = GRID.around(Torso(100, 90, 60))
FAR = np.array([[-999.0, -999], [999, 999]])


def estimate(joints=STANDING, features=None):
    return Estimate(CROP.to_cells(joints), np.zeros((11, 1)) if features is None else features, ())


def test_a_confidence_is_a_logistic_of_the_features_and_the_margins(rng):
    features, weights = rng.normal(size=(11, 2)), rng.normal(size=(11, 5))
    joints, confidence = Readout(weights)(estimate(features=features), CROP, FAR, GRID)
    inputs = np.hstack([features, np.tile([0.3, 1, 1], (11, 1))])
    np.testing.assert_allclose(joints, STANDING)
    np.testing.assert_allclose(confidence, expit((inputs * weights).sum(1)))


@pytest.mark.parametrize(("bottom", "wrist"), [(150, 0.5), (129.5, 0.25), (121, 0)])
def test_a_wrist_fades_before_the_pictures_edge_and_other_joints_do_not(bottom, wrist):
    shown = np.array([[0, 0], [999, bottom]], float)
    _, confidence = Readout(np.zeros((11, 4)))(estimate(), CROP, shown, GRID)
    np.testing.assert_allclose(confidence, np.where(np.isin(range(11), WRISTS), wrist, 0.5))


def test_hips_and_eyes_are_regressed_in_torso_heights():
    regression, parsed = np.zeros((15, 8)), STANDING.copy()
    regression[-1], parsed[HIPS + EYES] = ((STANDING[HIPS + EYES] - [100, 90]) / 60).ravel(), np.nan
    joints, _ = RegressingReadout(np.zeros((11, 4)), regression)(estimate(parsed), CROP, FAR, GRID)
    np.testing.assert_allclose(joints, STANDING)


def test_visibility_scales_the_confidence_and_a_back_view_doubts_the_face(rng):
    shows, visibility = rng.normal(size=11).astype(np.float32), np.zeros((11, 8))
    visibility[:, :2] = 2, -1
    readout, expected = VisibilityReadout(np.zeros((11, 4)), visibility), expit(2 * shows - 1.5) / 2
    np.testing.assert_allclose(readout(estimate(), CROP, FAR, GRID, shows, 1.5)[1], expected, 1e-5)
    expected[FACE] /= 4
    back = estimate(STANDING[UPPER_BODY.turned])
    np.testing.assert_allclose(readout(back, CROP, FAR, GRID, shows, 1.5)[1], expected, 1e-5)


def test_weights_for_other_features_are_refused():
    with pytest.raises(ValueError, match="don't fit"):
        Readout(np.zeros((11, 9)))(estimate(), CROP, FAR, GRID)
