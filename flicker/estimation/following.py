"""Finding the people of consecutive frames: propose, verify, follow.

The detector proposes torsos, down to low scores, in the frames that the schedule names. The pose
network verifies each proposal. A verified person is followed: their pose gives the crop for the
next frame, and a newcomer's also for the frames before. So one detection is enough to keep a person
for as long as the verifier accepts them.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, Protocol

from flicker.detection.builtin import Proposal
from flicker.estimation.clip import Clip
from flicker.estimation.duplicates import is_same_person
from flicker.estimation.pose import Pose
from flicker.estimation.schedule import Schedule
from flicker.estimation.verification import Verifier
from flicker.features.pyramid import Pyramid
from flicker.logits import to_logit
from flicker.poses import Torso


@dataclass(frozen=True)
class FollowingSettings:
    """The settings of following. They were chosen on validation pictures and clips.

    Evidence is a verified score's logit less that of the detector's threshold. People with negative
    evidence are low-score people: they are kept only if their track has better frames.

    Attributes:
        min_evidence: People are followed while their evidence is at least this.
        faint_evidence: Below this, few turn out to be people. They get no mirrored pass, and losing
            them prompts no detection.
        still_evidence: The minimum evidence in a single picture. It is searched in five
            ways, which would otherwise give more false people.
        isolated_evidence: The minimum evidence in a frame with no near neighbour, where no track
            can confirm a person.
        max_gap: As in `Schedule`.
        idle_speedup: While nobody is in sight, the detector runs this many times as often.
        unproposed_share: The detector's score for a followed person whom it didn't propose, as a
            share of its lowest proposal's.
        max_drift, anchor_share: A followed crop that is `max_drift` torso heights from its person's
            proposal moves back to it, if that scores `anchor_share` times the threshold or more.
        personal_space: A low-score person whose neck is within this many torso heights of a
            high-score person's neck is taken for a part of that person.
        max_failures, max_still_failures: After this many rejected proposals in a frame, or in a
            single picture, the remaining low-score ones are not tried.
        retry_gain: A low-score proposal that was rejected earlier in the run is tried again only
            with this many times the score.
        full_move: A crop follows all of a move of this many torso heights, and a smaller share of a
            smaller move, since a crop that trembles makes the joints tremble.
        max_height_ratio: The verifier frames a person so that their arms fit, which can take more
            than their torso. The two heights are averaged only up to this ratio.
    """

    min_evidence: float = -2.0
    faint_evidence: float = -0.9
    still_evidence: float = 0.27
    isolated_evidence: float = 0.0
    max_gap: float = 0.35
    idle_speedup: float = 3
    unproposed_share: float = 0.7
    max_drift: float = 0.15
    anchor_share: float = 0.6
    personal_space: float = 0.55
    max_failures: int = 2
    max_still_failures: int = 10
    retry_gain: float = 1.5
    full_move: float = 0.4
    max_height_ratio: float = 1.04


class Proposer(Protocol):
    """What following needs of a detector. See `TorsoDetector`."""

    threshold: float
    interpolate_seconds: float

    @property
    def min_proposal(self) -> float: ...

    def propose(self, image: Pyramid, *, thorough: bool) -> list[Proposal]: ...


class _Followed(NamedTuple):
    """A verified person in one frame.

    Attributes:
        proposed: The detector's latest score for them.
        next_crop: The torso to cut them out by in a neighbouring frame.
    """

    pose: Pose
    torso: Torso
    proposed: float
    next_crop: Torso


def follow(
    clip: Clip, detector: Proposer, verifier: Verifier, settings: FollowingSettings
) -> list[list[Pose]]:
    """Each frame's people, best score first, with low-score ones. No other clip affects them."""
    follower = _Follower(clip, detector, verifier, settings)
    for at in range(len(clip.times)):
        follower.step(at)
    return [[person.pose for person in _by_score(people)] for people in follower.people]


def _by_score(people: list[_Followed]) -> list[_Followed]:
    return sorted(people, key=lambda person: -person.pose.score)


class _Follower:
    """The people found so far in one clip, and the steps that add to them."""

    def __init__(
        self, clip: Clip, detector: Proposer, verifier: Verifier, settings: FollowingSettings
    ) -> None:
        self._clip, self._detector, self._verifier = clip, detector, verifier
        self._settings, self._is_still = settings, clip.is_still
        interval, self._threshold_logit = detector.interpolate_seconds, to_logit(detector.threshold)
        self._schedule = Schedule(
            clip.times, clip.abrupt, interval, interval / settings.idle_speedup, settings.max_gap
        )
        self.people: list[list[_Followed]] = [[] for _ in clip.times]
        self._rejected: list[Proposal] = []
        self._last_detection = -math.inf

    def step(self, at: int) -> None:
        """Find the people of the next frame."""
        schedule = self._schedule
        previous = _by_score(self.people[at - 1]) if schedule.is_near_previous(at) else []
        if schedule.begins_run(at):
            self._rejected.clear()
        if not schedule.is_due(at, self._last_detection, following=bool(previous)):
            lost = [person for person in previous if not self._follow(at, person, person.proposed)]
            if any(person.pose.evidence >= self._settings.faint_evidence for person in lost):
                self._verify_proposals(at, self._propose(at))
        elif self._clip.abrupt[at]:  # the old crops may be of another shot, so proposals go first
            self._verify_proposals(at, proposals := self._propose(at))
            self._follow_with_proposals(at, previous, proposals)
        else:
            self._follow_with_proposals(at, previous, proposals := self._propose(at))
            self._verify_proposals(at, proposals)

    def _propose(self, at: int) -> list[Proposal]:
        self._last_detection = self._clip.times[at]
        return self._clip.detect(at, partial(self._detector.propose, thorough=self._is_still))

    def _verify_proposals(self, at: int, proposals: list[Proposal]) -> None:
        """Add the newcomers among a frame's proposals, and follow them back in time."""
        settings, is_isolated = self._settings, self._schedule.is_isolated(at)
        min_evidence, failures_left = settings.min_evidence, settings.max_failures
        if self._is_still:
            min_evidence, failures_left = settings.still_evidence, settings.max_still_failures
        elif is_isolated:
            min_evidence = settings.isolated_evidence
        for proposal in proposals:
            if self._is_taken(at, proposal.torso):
                continue
            if proposal.score < self._detector.threshold:
                if failures_left <= 0:
                    break
                if not is_isolated and self._was_rejected(proposal):
                    continue
            if newcomer := self._verify(at, proposal, min_evidence):
                self._follow_backwards(at, newcomer)
            else:
                self._rejected.append(proposal)
                failures_left -= 1

    def _follow_with_proposals(
        self, at: int, previous: list[_Followed], proposals: list[Proposal]
    ) -> None:
        """Follow the previous frame's people, with new scores and places from their proposals."""
        settings, detector = self._settings, self._detector
        for person in previous:
            matches = (each for each in proposals if is_same_person(each.torso, person.next_crop))
            if (match := next(matches, None)) is None:
                self._follow(at, person, settings.unproposed_share * detector.min_proposal)
            elif (
                match.score >= settings.anchor_share * detector.threshold
                and match.torso.distance(person.next_crop) > settings.max_drift
            ):
                self._verify(at, match, settings.min_evidence)
            else:
                self._follow(at, person, match.score)

    def _follow_backwards(self, at: int, person: _Followed | None) -> None:
        while person and not self._schedule.begins_run(at):
            at -= 1
            person = self._follow(at, person, person.proposed)

    def _follow(self, at: int, person: _Followed, proposed: float) -> _Followed | None:
        """Verify a person of a neighbouring frame at the crop that their pose predicts."""
        proposal = Proposal(person.next_crop, proposed)
        return self._verify(at, proposal, self._settings.min_evidence, steady=True)

    def _verify(
        self, at: int, proposal: Proposal, min_evidence: float, *, steady: bool = False
    ) -> _Followed | None:
        """Verify a proposal, and add its person to the frame unless they are there already.

        With `steady`, the person's next crop follows small moves only in part.
        """
        if self._is_taken(at, proposal.torso):
            return None
        settings, calibration = self._settings, self._verifier.calibration
        lowest = calibration.min_person_logit(proposal.score, self._threshold_logit + min_evidence)
        found = self._clip.parse(at, self._verifier.verify, proposal.torso, lowest)
        if found.person < lowest or self._is_taken(at, found.torso):
            return None
        score = calibration.verified_score(proposal.score, found.person)
        if score < self._detector.threshold and self._is_crowded(at, found.torso):
            return None
        evidence = to_logit(score) - self._threshold_logit
        pose = self._clip.parse(at, found.parse, evidence >= settings.faint_evidence)
        torso, framing = _reconciled(pose.torso, found.torso, settings.max_height_ratio)
        pose.box, pose.angle, pose.score, pose.evidence = torso.box, torso.angle, score, evidence
        share = min(proposal.torso.distance(framing) / settings.full_move, 1) if steady else 1
        person = _Followed(pose, torso, proposal.score, proposal.torso.towards(framing, share))
        self.people[at].append(person)
        return person

    def _is_taken(self, at: int, torso: Torso) -> bool:
        return any(is_same_person(person.torso, torso) for person in self.people[at])

    def _is_crowded(self, at: int, torso: Torso) -> bool:
        """Whether the torso's neck is in the personal space of a high-score person."""
        others = (p.torso for p in self.people[at] if p.pose.score >= self._detector.threshold)
        space = self._settings.personal_space
        return any(math.dist(other.neck, torso.neck) < space * other.height for other in others)

    def _was_rejected(self, proposal: Proposal) -> bool:
        """Whether the same place was rejected earlier in this run, with nearly as good a score."""
        scores = (old.score for old in self._rejected if is_same_person(old.torso, proposal.torso))
        return proposal.score < self._settings.retry_gain * max(scores, default=0)


def _reconciled(parsed: Torso, verified: Torso, max_ratio: float) -> tuple[Torso, Torso]:
    """From the pose's torso and the verifier's: the torso to report, and the one to frame by."""
    middle = parsed.towards(verified, 0.5)
    reported = middle._replace(height=min(middle.height, max_ratio * parsed.height))
    return reported, middle._replace(height=max(middle.height, verified.height / max_ratio))
