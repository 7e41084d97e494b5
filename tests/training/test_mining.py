from types import SimpleNamespace

import numpy as np
import pytest

from flicker.detection.builtin import Proposal
from flicker.estimation.verification import Verification
from flicker.poses import Torso
from flicker.skeleton import FACE, SHOULDERS, WRISTS
from flicker.training import mining
from flicker.training.people import framing
from flicker.training.scenes import Scene
from flicker.training.windows import Cuts, behind_desk, random_window
from tests.support.models import STANDING

PICTURE = np.zeros((300, 400, 3), np.uint8)
PERSON, LAMP, NEAR_LAMP = framing(STANDING), Torso(300, 200, 40), Torso(290, 190, 40)
NO_CUTS = Cuts(0, 0, 0, 0, 0, WRISTS)


def mined(monkeypatch, rng, *, ends_at, teacher_says, boxes=((50, 10, 150, 200),), strangers=()):
    """The negatives, if the detector proposes `NEAR_LAMP` and the verifier moves it."""

    def verify(picture, torso, min_logit):
        return Verification(3.0 if torso == ends_at else 0.0, ends_at, None)

    network = SimpleNamespace(cut=lambda *_: SimpleNamespace(person=teacher_says))
    teacher = SimpleNamespace(network=network, grid=SimpleNamespace(around=lambda torso: None))
    detector = SimpleNamespace(propose=lambda *_, **__: [Proposal(NEAR_LAMP, 0.2)])
    monkeypatch.setattr(mining, "shipped_large", lambda: teacher)
    monkeypatch.setattr(mining, "TorsoDetector", lambda: detector)
    monkeypatch.setattr(mining, "_LIMBS", 0)
    unlabelled = np.array([False] * len(boxes) + [True] * len(strangers))
    scene = Scene(PICTURE, STANDING[None], np.array([*boxes, *strangers], float), unlabelled)
    return [each.torso for each in mining.Miner(SimpleNamespace(verify=verify))(scene, rng)]


def test_the_negative_is_where_following_ends(monkeypatch, rng):
    assert mined(monkeypatch, rng, ends_at=LAMP, teacher_says=-4) == [LAMP]


def test_following_that_reaches_a_person_gives_only_its_start(monkeypatch, rng):
    assert mined(monkeypatch, rng, ends_at=PERSON, teacher_says=-4) == [NEAR_LAMP]


def test_someone_whom_the_labels_miss_is_no_negative(monkeypatch, rng):
    assert not mined(monkeypatch, rng, ends_at=LAMP, teacher_says=0)
    stranger = [(260, 140, 340, 290)]
    assert not mined(monkeypatch, rng, ends_at=LAMP, teacher_says=-4, strangers=stranger)


@pytest.mark.parametrize("kind", ["face", "foreground", "close_up"])
def test_a_window_keeps_the_head_and_loses_the_legs(kind, rng):
    head, cuts = STANDING[FACE].mean(0), NO_CUTS._replace(**{kind: 1})
    windows = np.array([random_window(PERSON, STANDING, cuts, rng) for _ in range(200)])
    assert ((windows[:, 0] <= head) & (head <= windows[:, 1])).all(1).mean() > 0.95
    assert (windows[:, 1, 1] < PERSON.along(-0.6)[1]).all()


def test_without_cuts_the_window_is_endless(rng):
    assert np.isinf(random_window(PERSON, STANDING, NO_CUTS, rng)).all()


def test_a_desk_hides_just_the_joints_that_it_covers(rng):
    for _ in range(20):
        crop, hidden = behind_desk(PICTURE, PERSON, STANDING, PICTURE + 200, rng)
        x, y = STANDING.astype(int).T
        assert (crop[y + 1, x, 0] >= 200 * hidden).all()
        assert (crop[y - 1, x, 0] <= 200 * hidden).all()
        assert not hidden[SHOULDERS].any()
