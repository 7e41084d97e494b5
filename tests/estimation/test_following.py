"""Proposing, verifying and following, with the shipped network and a detector that we script."""

import numpy as np
import pytest
import skimage.data

import flicker
from flicker.detection.builtin import TorsoDetector
from flicker.estimation.clip import Clip
from flicker.features.learned import Look
from flicker.features.pyramid import Pyramid
from flicker.poses import Torso
from flicker.skeleton import NOSE

PERSON, NOSE_PLACE = Torso(215, 355, 270), np.array([224, 125])
ASTRONAUT, COFFEE = skimage.data.astronaut(), np.ascontiguousarray(skimage.data.coffee()[:, :512])


def found_in(pictures, proposals, monkeypatch, cut=None):
    """The people of each frame, and the frames that the detector was asked about."""
    asked, pictures = [], [picture.copy() for picture in pictures]

    def propose(_, image, thorough):
        asked.append(next(at for at, picture in enumerate(pictures) if picture is image.picture))
        return proposals.get(asked[-1], [])

    monkeypatch.setattr(TorsoDetector, "propose", propose)
    positions = range(len(pictures))
    times, abrupt = [at / 24 for at in positions], [at == cut for at in positions]
    clip = Clip(times, abrupt, lambda at: Pyramid.of(pictures[at]), [None] * len(times))
    found = flicker.PoseEstimator().find(clip)
    return [found.poses.joints[found.positions == at] for at in positions], asked


@pytest.mark.parametrize("seen", [0, 11])
def test_someone_proposed_once_is_followed_both_ways(seen, monkeypatch):
    pictures = [np.roll(ASTRONAUT, 9 * at, axis=1) for at in range(12)]
    proposal = PERSON._replace(x=PERSON.x + 9 * seen)
    frames, _ = found_in(pictures, {seen: [(proposal, 0.9)]}, monkeypatch)
    noses = np.concatenate([poses[:, NOSE] for poses in frames])
    np.testing.assert_allclose(noses, NOSE_PLACE + np.outer(range(12), [9, 0]), atol=20)


def test_the_detector_rests_while_people_are_followed(monkeypatch):
    proposals = {at: [(PERSON, 0.9)] for at in range(16)}
    frames, asked = found_in([ASTRONAUT] * 16, proposals, monkeypatch)
    assert [len(poses) for poses in frames] == [1] * 16
    assert asked == [0, 7, 15]


def test_nobody_is_followed_over_a_cut_into_an_empty_shot(monkeypatch):
    frames, _ = found_in([ASTRONAUT] * 4 + [COFFEE] * 4, {0: [(PERSON, 0.9)]}, monkeypatch, cut=4)
    assert [len(poses) for poses in frames] == [1] * 4 + [0] * 4


@pytest.mark.parametrize(("count", "thorough"), [(1, True), (3, False)])
def test_only_a_single_picture_is_searched_every_way(count, thorough, monkeypatch):
    asked = []
    monkeypatch.setattr(TorsoDetector, "propose", lambda *_, thorough: asked.append(thorough) or [])
    clip = Clip(range(count), [False] * count, lambda _: Pyramid.of(COFFEE), [None] * count)
    flicker.PoseEstimator().find(clip)
    assert asked == [thorough] * count


def test_two_proposals_of_one_person_give_one_pose(monkeypatch):
    twice = [(PERSON, 0.9), (PERSON._replace(x=250, height=240), 0.8)]
    assert len(found_in([ASTRONAUT], {0: twice}, monkeypatch)[0][0]) == 1


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_picture_gives_the_turned_pose(turns):
    estimator, picture = flicker.PoseEstimator(), np.rot90(ASTRONAUT, turns)
    spin = (-1j) ** turns
    nose, centre = (
        (complex(*at) - 255.5 - 255.5j) * spin + 255.5 + 255.5j for at in (NOSE_PLACE, PERSON[:2])
    )
    box, angle = Torso(centre.real, centre.imag, 270).box, np.angle(spin)
    for poses in (estimator(picture), estimator(picture, [box], [angle])):
        assert abs(complex(*poses.joints[0, NOSE]) - nose) < 25
        assert abs(np.exp(1j * poses.angle[0]) - spin) < 0.4


def test_the_decoder_is_spared_a_crop_that_shows_nobody(monkeypatch):
    decoded, maps = [], Look.maps
    monkeypatch.setattr(Look, "maps", lambda look: decoded.append(look) or maps(look))
    frames, _ = found_in([COFFEE], {0: [(PERSON, 0.3)]}, monkeypatch)
    assert (len(frames[0]), decoded) == (0, [])
    found_in([ASTRONAUT], {0: [(PERSON, 0.9)]}, monkeypatch)
    assert decoded


@pytest.mark.parametrize(("score", "searches"), [(0.5, [0, 3]), (0.2, [0])])
def test_only_someone_likely_is_searched_for_when_lost(score, searches, monkeypatch):
    monkeypatch.setattr("flicker.estimation.following.verified_score", lambda *_: score)
    frames, asked = found_in([ASTRONAUT] * 3 + [COFFEE] * 5, {0: [(PERSON, 0.5)]}, monkeypatch)
    assert [len(poses) for poses in frames[:4]] == [1, 1, 1, 0]
    assert [at for at in asked if at <= 3] == searches
