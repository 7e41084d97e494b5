"""The rules for combining labels, on random labellers."""

from dataclasses import replace

import numpy as np
import pytest

from flicker.annotation.labels import SETTLED, Status, as_pose, decided_times, latest
from flicker.annotation.merging.consensus import NEAR, SIDES, consensus
from flicker.annotation.workspace import Instance
from flicker.poses import torso_of
from flicker.skeleton import UPPER_BODY
from tests.support.datasets import label_of
from tests.support.models import STANDING

PERSON = Instance("a", 0, 0, 0, (200, 160), torso_of(STANDING), STANDING, np.ones(len(STANDING)))
ARMS_AND_HIPS = [*UPPER_BODY.mirrored[:8], 8, 9, 10]


def crowds(rng, rejecting=0.15):
    """Groups of labels with slips, hidden joints, swapped sides and rejections."""
    for _ in range(40):
        labels = []
        for name in "abcdef"[: rng.integers(1, 7)]:
            pose = STANDING + rng.normal(size=(len(STANDING), 2)) * rng.choice(
                [2, 30], (len(STANDING), 1), p=[0.8, 0.2]
            )
            pose[rng.random(len(STANDING)) < 0.15] = np.nan
            status = Status.REJECTED if rng.random() < rejecting else Status.ACCEPTED
            labels.append(
                label_of(1, name, pose[UPPER_BODY.mirrored] if rng.random() < 0.2 else pose, status)
            )
        yield labels


def test_order_and_unfinished_work_dont_matter(rng):
    for labels in crowds(rng):
        unfinished = label_of(1, "z", STANDING + 40, Status.EDITED)
        shuffled = [*rng.permutation(labels), unfinished]
        np.testing.assert_equal(consensus(PERSON, labels)[:4], consensus(PERSON, shuffled)[:4])


def test_every_published_place_is_near_a_labellers(rng):
    for labels in crowds(rng):
        if (joints := consensus(PERSON, labels).joints) is not None:
            poses = np.stack(
                [as_pose(e.joints, UPPER_BODY) for e in labels if e.status is Status.ACCEPTED]
            )
            apart = np.linalg.norm(
                np.vstack([poses, poses[:, UPPER_BODY.mirrored]]) - joints, axis=-1
            )
            shown = ~np.isnan(joints[:, 0])
            assert (np.fmin.reduce(apart)[shown] <= NEAR / 2 * PERSON.height).all()


def test_nothing_goes_missing_unless_most_say_so_or_it_is_listed(rng):
    for labels in crowds(rng):
        merged, rejections = consensus(PERSON, labels), [e.status for e in labels].count("rejected")
        if merged.joints is None:
            assert merged.disputed or 2 * rejections > len(labels)
            continue
        assert 2 * rejections < len(labels)
        hidden = np.isnan(
            [as_pose(e.joints, UPPER_BODY)[:, 0] for e in labels if e.status == "accepted"]
        )
        for joint in np.flatnonzero(np.isnan(merged.joints[:, 0])):
            hiders = (hidden[:, joint] | hidden[:, UPPER_BODY.mirrored[joint]]).mean()
            assert UPPER_BODY.names[joint] in merged.disputed or hiders > 0.5


@pytest.mark.parametrize("swap", [UPPER_BODY.mirrored, ARMS_AND_HIPS])
@pytest.mark.parametrize(("right", "wrong"), [(1, 1), (2, 1), (3, 2), (2, 2)])
def test_swapped_sides_move_no_joint(rng, swap, right, wrong):
    poses = (
        rng.permutation([0] * right + [1] * wrong),
        rng.normal(0, 1, (right + wrong, len(STANDING), 2)),
    )
    plain = [label_of(1, str(n), STANDING + noise) for n, noise in enumerate(poses[1])]
    mixed = [
        label_of(1, str(n), (STANDING + noise)[swap if swapped else slice(None)])
        for n, (swapped, noise) in enumerate(zip(*poses, strict=True))
    ]
    merged = consensus(PERSON, mixed)
    np.testing.assert_allclose(merged.joints, consensus(PERSON, plain).joints)
    assert merged.disputed == ((SIDES,) if right == wrong else ())


def test_a_majority_can_turn_the_models_sides():
    poses = STANDING, STANDING[UPPER_BODY.mirrored], STANDING[UPPER_BODY.mirrored]
    merged = consensus(PERSON, [label_of(1, str(n), pose) for n, pose in enumerate(poses)])
    np.testing.assert_array_equal(merged.joints, STANDING[UPPER_BODY.mirrored])


@pytest.mark.parametrize(("apart", "published"), [(0.1, True), (0.36, False)])
def test_two_labels_are_averaged_only_if_they_agree(apart, published):
    other = STANDING.copy()
    other[2, 0] += apart * PERSON.height
    merged = consensus(PERSON, [label_of(1, "a", STANDING), label_of(1, "b", other)])
    np.testing.assert_equal(merged.joints[2], (STANDING + other)[2] / 2 if published else np.nan)
    assert merged.disputed == (() if published else ("left_wrist",))


def test_a_correction_replaces_what_it_corrects(rng):
    for labels in crowds(rng):
        pose = (STANDING + rng.normal(0, 9, (len(STANDING), 2))).round(2)
        fix = replace(label_of(1, "z", pose), corrects=decided_times(latest(labels)))
        merged = consensus(PERSON, [*labels, fix])
        np.testing.assert_array_equal(merged.joints, pose)
        assert (merged.origin, merged.disputed) == ("labelled by z (review)", ())


def test_a_settlement_stands(rng):
    for labels in crowds(rng):
        decision = replace(label_of(1, "a", STANDING + 7), source=SETTLED)
        later = [replace(label, time=decision.time + 1) for label in labels[1:]]
        merged = consensus(PERSON, latest([*labels, decision, *later]).values())
        np.testing.assert_array_equal(merged.joints, STANDING + 7)
        assert not merged.disputed


def test_someone_with_every_joint_hidden_is_left_out():
    assert consensus(PERSON, [label_of(1, "a", STANDING * np.nan)])[:2] == (None, "no joints")
