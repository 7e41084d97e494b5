"""Proposing, verifying and following, with a scripted detector and a scripted verifier."""

from dataclasses import dataclass, field

import numpy as np
import pytest

from flicker.detection.builtin import Proposal
from flicker.estimation.clip import Clip
from flicker.estimation.explaining import Explaining
from flicker.estimation.following import FollowingSettings, follow
from flicker.estimation.pose import Pose
from flicker.estimation.verification import Calibration, Verification
from flicker.logits import sigmoid, to_logit
from flicker.poses import Torso
from flicker.skeleton import FACE
from tests.support.models import STANDING

#: With this, a person logit simply adds to the proposal's.
ADDING = Calibration(1, 0, 2, 0, 0, 1, 1, 1)
HERE, THERE = Torso(100, 90, 60), Torso(400, 90, 60)


@dataclass
class Scene:
    """Both the detector and the verifier. A frame's "picture" is just its number.

    `people` has each frame's true torsos, which get the logit `person`; `proposals` is by frame,
    as is `small`, which only a closer look gives. Other crops get the logit `nobody`.
    """

    people: list
    proposals: dict
    person: float = 3.0
    nobody: float = -9.0
    small: dict = field(default_factory=dict)
    threshold: float = 0.5
    interpolate_seconds: float = 0.3
    min_proposal: float = 0.15
    calibration: Calibration = ADDING
    asked: list = field(default_factory=list)
    closer: list = field(default_factory=list)
    thorough: list = field(default_factory=list)
    verified: list = field(default_factory=list)
    mirrored: list = field(default_factory=list)

    def propose(self, at, *, thorough):
        self.asked.append(at)
        self.thorough.append(thorough)
        return [Proposal(*each) for each in self.proposals.get(at, [])]

    def propose_small(self, at):
        self.closer.append(at)
        return [Proposal(*each) for each in self.small.get(at, [])]

    def verify(self, at, torso, min_logit):
        self.verified.append((at, torso))
        true = next((each for each in self.people[at] if each.distance(torso) < 0.5), None)

        person, true = (self.person, true) if true else (self.nobody, torso)

        def parse(_, mirror):
            self.mirrored.append(mirror)
            joints = (STANDING - HERE[:2]) * true.height / HERE.height + true[:2]
            return Pose(joints, np.ones(11), np.zeros(2), np.zeros(2), np.zeros(0))

        return Verification(person, true, parse)

    def run(self, cuts=(), step=1 / 24, still=None, **settings):
        frames = range(len(self.people))
        times, abrupt = [at * step for at in frames], [at in cuts for at in frames]
        still = len(frames) == 1 if still is None else still
        clip = Clip(times, abrupt, lambda at: at, [None] * len(frames), is_still=still)
        return follow(clip, self, self, FollowingSettings(**settings))

    def counts(self, **options):
        return [len(poses) for poses in self.run(**options)]


def always(*proposals):
    return dict.fromkeys(range(99), proposals)


@pytest.mark.parametrize("seen", [0, 11])
def test_someone_proposed_once_is_followed_both_ways(seen):
    walk = [HERE._replace(x=100 + 9 * at) for at in range(12)]
    frames = Scene([[torso] for torso in walk], {seen: [(walk[seen], 0.9)]}).run()
    np.testing.assert_allclose([pose.box for (pose,) in frames], [each.box for each in walk])


def test_a_score_is_the_proposals_after_verification():
    ((pose,),) = Scene([[HERE]], always((HERE, 0.5)), person=1.5).run()
    assert (pose.score, pose.evidence) == pytest.approx((sigmoid(1.5), 1.5))


def test_the_detector_rests_while_people_are_followed():
    scene = Scene([[HERE]] * 16, always((HERE, 0.9)))
    assert (scene.counts(), scene.asked) == ([1] * 16, [0, 7, 15])


def test_the_detector_runs_more_often_while_nobody_is_in_sight():
    scene = Scene([[]] * 8, {})
    assert (scene.counts(), scene.asked) == ([0] * 8, [0, 2, 4, 7])


def test_a_newcomer_is_not_followed_back_over_a_cut():
    scene = Scene([[HERE]] * 8, {4: [(HERE, 0.9)]})
    assert scene.counts(cuts=[4]) == [0] * 4 + [1] * 4


def test_someone_is_followed_over_a_flash_but_not_into_an_empty_shot():
    assert Scene([[HERE]] * 8, {0: [(HERE, 0.9)]}).counts(cuts=[4]) == [1] * 8
    assert Scene([[HERE]] * 4 + [[]] * 4, {0: [(HERE, 0.9)]}).counts(cuts=[4]) == [1] * 4 + [0] * 4


def test_nobody_is_followed_over_a_long_gap():
    assert Scene([[HERE]] * 3, {1: [(HERE, 0.9)]}).counts(step=1) == [0, 1, 0]


@pytest.mark.parametrize(("count", "still"), [(1, True), (1, False), (3, False)])
def test_only_a_photograph_is_searched_every_way(count, still):
    (scene := Scene([[]] * count, {})).run(step=1, still=still)
    assert scene.thorough == [still] * count


@pytest.mark.parametrize(
    ("frames", "step", "lowest"), [(1, 1, 0.27), (2, 1, 0), (2, 0.04, -2)], ids=str
)
def test_a_low_score_is_kept_only_where_a_track_can_vouch_for_it(frames, step, lowest):
    for person, expected in ((lowest + 0.01, 1), (lowest - 0.01, 0)):
        scene = Scene([[HERE]] * frames, always((HERE, 0.5)), person)
        assert scene.counts(step=step) == [expected] * frames


def test_two_proposals_of_one_person_give_one_pose_and_the_best_person_comes_first():
    proposals = always((THERE, 0.7), (HERE, 0.9), (HERE._replace(x=110, height=55), 0.8))
    (poses,) = Scene([[HERE, THERE]], proposals).run()
    np.testing.assert_allclose([pose.box for pose in poses], [HERE.box, THERE.box])


@pytest.mark.parametrize(("score", "expected"), [(0.6, 2), (0.4, 1)])
def test_a_low_score_person_at_anothers_neck_is_a_part_of_them(score, expected):
    beside = HERE._replace(x=131)
    scene = Scene([[beside, HERE]] * 2, always((HERE, 0.9), (beside, score)), person=0)
    assert scene.counts() == [expected] * 2


@pytest.mark.parametrize(("person", "searches", "mirror"), [(0, [0, 3], True), (-1.5, [0], False)])
def test_only_someone_likely_gets_a_mirrored_pass_and_a_search_when_lost(person, searches, mirror):
    scene = Scene([[HERE]] * 3 + [[]] * 5, {0: [(HERE, 0.5)]}, person)
    assert scene.counts()[:4] == [1, 1, 1, 0]
    assert ([at for at in scene.asked if at <= 3], scene.mirrored) == (searches, [mirror] * 3)


def test_low_score_proposals_stop_after_a_few_failures_and_are_not_retried():
    false = [(HERE._replace(x=200 * n), 0.3) for n in range(5)]
    (scene := Scene([[]] * 2, always(*false))).run()
    assert [(at, torso.x) for at, torso in scene.verified] == [(0, 0), (0, 200), (1, 400), (1, 600)]


def test_a_crop_holds_still_under_a_small_move_and_follows_a_large_one():
    def last_crop(move):
        people = [[HERE], *[[HERE._replace(x=100 + move)]] * 3]
        (scene := Scene(people, {0: [(HERE, 0.9)]})).run()
        return scene.verified[2][1].x - 100

    assert last_crop(2) < 0.2
    assert last_crop(25) == pytest.approx(25)


def test_a_crop_that_drifted_goes_back_to_a_good_proposal():
    moved = HERE._replace(x=112)
    for score, expected in ((0.9, moved), (0.2, HERE)):
        scene = Scene([[HERE]] * 2, {0: [(HERE, 0.9)], 1: [(moved, score)]})
        scene.run()
        assert scene.verified[1] == (1, pytest.approx(expected))


@pytest.mark.parametrize("step", [1 / 24, 1 / 6])
def test_a_good_score_does_not_vouch_for_the_place_that_its_person_has_left(step):
    people = [[HERE]] * 3 + [[THERE]] * 3
    proposals = {at: [(torso, 0.99)] for at, (torso,) in enumerate(people)}
    frames = Scene(people, proposals, person=8, nobody=-1).run(step=step)
    np.testing.assert_allclose([pose.box for (pose,) in frames], [each.box for (each,) in people])


def test_a_crop_without_a_proposal_does_not_take_a_proposals_place():
    moved = HERE._replace(x=125)
    frames = Scene([[HERE], [moved]], {0: [(HERE, 0.9)], 1: [(moved, 0.9)]}).run()
    assert frames[1][0].score == pytest.approx(frames[0][0].score)


def test_people_in_tiles_above_one_another_are_separate():
    tiles = [HERE._replace(y=90 + 50 * row) for row in range(3)]
    proposals = always(*((torso, 0.8 - 0.1 * row) for row, torso in enumerate(tiles)))
    assert Scene([tiles] * 4, proposals, person=0.5).counts() == [3] * 4


def test_one_closer_look_keeps_a_small_person_as_sure_through_a_clip():
    scene = Scene([[HERE, THERE]] * 32, always((HERE, 0.9)), small=always((THERE, 0.8)))
    evidence = [small.evidence for _, small in scene.run()]
    assert (scene.closer, evidence) == ([0], [evidence[0]] * 32)


@pytest.mark.parametrize("reason", ["nobody", "cut", "lost"])
def test_another_closer_look_comes_soon_if_a_small_person_may_be_missing(reason):
    large = [] if reason == "nobody" else [HERE]
    small = [[THERE] * (reason == "lost")] * 3 + [[]] * 2 + [[THERE]] * 19
    scene = Scene(
        [large + each for each in small],
        always(*((torso, 0.9) for torso in large)),
        small={at: [(THERE, 0.8)] for at, each in enumerate(small) if each},
    )
    assert scene.counts(cuts=[5] * (reason == "cut"))[5:] == [len(large) + 1] * 19
    assert len(scene.closer) == 2


@pytest.mark.parametrize("frames", [1, 3], ids=["photograph", "film"])
@pytest.mark.parametrize(("score", "kept"), [(0.97, True), (0.2, False)])
def test_a_person_on_a_surer_ones_wrist_needs_more_evidence(frames, score, kept):
    head = (STANDING[FACE].mean(0) - HERE[:2]) / 3
    hand = Torso(*(STANDING[2] - head), HERE.height / 3)
    person = 2 if frames == 1 else 0.1
    scene = Scene([[hand, HERE]] * frames, always((HERE, 0.99), (hand, score)), person)
    options = {"min_evidence": -1.5, "personal_space": 0}
    assert scene.counts(explaining=Explaining(penalty=0), **options) == [2] * frames
    for poses in scene.run(**options):
        expected = [to_logit(0.99) + person] + [to_logit(score) + person - 1.5] * kept
        assert [pose.evidence for pose in poses] == pytest.approx(expected)
        assert [to_logit(pose.score) for pose in poses] == pytest.approx(expected)
