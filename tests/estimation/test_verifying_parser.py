"""The parser of `default`, with the shipped weights."""

import numpy as np
import pytest
import skimage.data

import flicker
from flicker.estimation.model_file import load_model
from flicker.features.learned import ForwardPass
from flicker.features.pyramid import Pyramid
from flicker.poses import Torso
from flicker.skeleton import NOSE

PERSON, NOSE_PLACE = Torso(215, 355, 270), np.array([224, 125])
ASTRONAUT = skimage.data.astronaut()


@pytest.fixture(scope="module")
def parser():
    return load_model("default").parser()


def turned(point, turns):
    """Where a point of the astronaut's picture lands after `np.rot90`."""
    place = (complex(*point) - 255.5 - 255.5j) * (-1j) ** turns + 255.5 + 255.5j
    return np.array([place.real, place.imag])


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_a_turned_picture_gives_the_turned_pose(turns):
    estimator, picture = flicker.PoseEstimator(), np.rot90(ASTRONAUT, turns)
    box, angle = Torso(*turned(PERSON[:2], turns), 270).box, -turns * np.pi / 2
    for poses in (estimator(picture), estimator(picture, [box], [angle])):
        assert np.linalg.norm(poses.joints[0, NOSE] - turned(NOSE_PLACE, turns)) < 25
        assert abs(np.exp(1j * poses.angle[0]) - np.exp(1j * angle)) < 0.4


@pytest.mark.parametrize(
    ("fits", "people", "chosen"),
    [
        ([0.5, 0.9, 0.9, 0.9], [1, 1, 1, 1], 0),  # good enough, so nothing else is tried
        ([0.3, 0.2, 0.6, 0.5], [1, 1, 1, 1], 2),
        ([0.3, 0.2, 0.6, 0.5], [1, 1, -1, 1], 3),  # the verifier sees nobody in the best
        ([0.3, 0.35, 0.2, 0.2], [1, 1, 1, 1], 0),  # not clearly better
    ],
)
def test_another_way_up_must_fit_clearly_better(parser, monkeypatch, fits, people, chosen):
    picture, angles = Pyramid.of(ASTRONAUT), [0, -np.pi / 2, np.pi / 2, np.pi]
    patches = [parser.aligned(picture, PERSON) for _ in angles]
    poses = [parser.parse(picture, PERSON) for _ in angles]
    for patch, pose, fit, person in zip(patches, poses, fits, people, strict=True):
        pose.confidence[:], patch.first.verdict = fit, patch.verdict._replace(person=person)
    monkeypatch.setattr(parser, "aligned", lambda _, torso: patches[angles.index(torso.angle)])
    monkeypatch.setattr(parser, "_parse_patch", lambda patch, _: poses[patches.index(patch)])
    assert parser.parse_any_way_up(picture, PERSON) is poses[chosen]


def test_verifying_spares_the_decoder_until_a_pose_is_wanted(parser, monkeypatch):
    decoded, sides = [], ForwardPass.sides
    monkeypatch.setattr(ForwardPass, "sides", lambda each: decoded.append(each) or sides(each))
    nobody = parser.verify(Pyramid.of(skimage.data.coffee()), PERSON, 0)
    somebody = parser.verify(picture := Pyramid.of(ASTRONAUT), PERSON._replace(x=290), 0)
    assert (nobody.person < 0 < somebody.person, decoded) == (True, [])
    assert np.linalg.norm(somebody.parse(picture, False).joints[NOSE] - NOSE_PLACE) < 20
    assert decoded
