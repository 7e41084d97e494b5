import math
from dataclasses import replace

import numpy as np
import pytest

from flicker.estimation.duplicates import is_same_person
from flicker.estimation.verification import Calibration, verified_torso
from flicker.features import verdict as layout
from flicker.features.crop import Grid
from flicker.features.verdict import Verdict
from flicker.logits import sigmoid, to_logit
from flicker.poses import Torso

CALIBRATION = Calibration(0.5, 3, 0.65, 0.7, -1, 0.2, 0.2, 0.3)
CENTRED = Verdict(5, 0, 0, 0, 0, -1, 0, np.zeros(11))


def test_the_verdicts_names_lie_where_training_puts_them():
    verdict = Verdict.of(vector := np.arange(layout.VERDICT_SIZE, dtype=np.float32))
    assert (verdict.person, verdict.away) == (vector[layout.PERSON], vector[layout.AWAY])
    torso = [verdict.x, verdict.y, verdict.log_height, verdict.up_x, verdict.up_y]
    assert (torso, verdict.shows.tolist()) == (vector[layout.TORSO].tolist(), [*range(7, 18)])


@pytest.mark.parametrize(
    ("proposed", "person", "change"),
    [(0.3, 3, 0), (0.3, 7, 2), (0.3, 0, -1.5), (0.9, 0, -0.7), (0.9, -3, -3)],
)
def test_a_trusted_proposal_loses_little_unless_it_is_refuted(proposed, person, change):
    expected = sigmoid(to_logit(proposed) + change)
    assert CALIBRATION.verified_score(proposed, person) == pytest.approx(expected)


def test_the_lowest_person_logit_is_just_where_the_score_is_reached(rng):
    for proposed, wanted in rng.uniform((0.05, -3), (0.99, 2), (200, 2)):
        lowest = CALIBRATION.min_person_logit(proposed, wanted)
        below, above = (CALIBRATION.verified_score(proposed, lowest + d) for d in (-1e-3, 1e-3))
        assert below < sigmoid(wanted) < above


@pytest.mark.parametrize("change", [{"weight": 0}, {"neutral": math.nan}])
def test_a_senseless_calibration_is_refused(change):
    with pytest.raises(ValueError, match="out of range"):
        replace(CALIBRATION, **change)


@pytest.mark.parametrize("field", ["x", "y", "log_height", "up_x"])
def test_a_crop_is_misaligned_by_a_large_error_of_any_kind(field):
    assert not CALIBRATION.is_misaligned(CENTRED._replace(**{field: 0.15}))
    assert CALIBRATION.is_misaligned(CENTRED._replace(**{field: -0.4}))


def test_the_verified_torso_is_the_verdict_seen_from_the_crop():
    grid, lying = Grid(), Torso(200, 100, 50, math.pi / 2)
    verdict = CENTRED._replace(y=0.4, log_height=math.log(2), up_x=3, up_y=-3)
    assert verified_torso(CENTRED, grid.around(lying), grid) == pytest.approx(lying)
    expected = Torso(180, 100, 100, 0.75 * math.pi)
    assert verified_torso(verdict, grid.around(lying), grid) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("other", "same"),
    [
        (Torso(20, 5, 110), True),
        (Torso(0, 55, 100), True),  # its neck is on the first one's chest
        (Torso(0, 70, 100), False),  # on the belly, where `Explaining` decides
        (Torso(45, 0, 100), False),
        (Torso(0, -35, 30), False),  # a child in arms
    ],
)
def test_duplicates(other, same):
    assert (
        is_same_person(Torso(0, 0, 100), other) == is_same_person(other, Torso(0, 0, 100)) == same
    )
