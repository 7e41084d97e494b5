"""Finding the people of consecutive frames: propose, verify, follow.

The detector proposes torsos, down to low scores, in the frames that the schedule names. The pose
network verifies each proposal. A verified person is followed: their pose gives the crop for the
next frame, and a newcomer's also for the frames before. So one detection is enough to keep a person
for as long as the verifier accepts them. Now and then the detector also looks closer, for small
people.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple, Protocol

from flicker.detection.builtin import Proposal
from flicker.estimation.clip import Clip
from flicker.estimation.duplicates import is_same_person
from flicker.estimation.explaining import Explaining
from flicker.estimation.pose import Pose
from flicker.estimation.schedule import Schedule
from flicker.estimation.verification import Verifier
from flicker.features.pyramid import Pyramid
from flicker.logits import sigmoid, to_logit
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
        max_drop: A followed crop has lost its person if the person logit falls by more than this in
            one step, to below neutral. The detector's score for them no longer vouches for it.
        closer_interval: The seconds between two closer looks for small people. Each clip begins
            with one.
        urgent_closer_interval: The same while nobody sure is in sight, after a possible cut, and
            after a small person is lost.
        small_share: A small proposal is tried if it scores this many times the threshold. Its
            person is taken up only with `faint_evidence` or more.
        small_penalty: The logit that a small proposal loses, since a closer look has more places at
            which to be wrong.
        explaining: When a pose is taken for a part of a surer person.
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
    max_drop: float = 5.0
    closer_interval: float = 1.5
    urgent_closer_interval: float = 0.4
    small_share: float = 0.5
    small_penalty: float = 0.5
    explaining: Explaining = field(default_factory=Explaining)


class Proposer(Protocol):
    """What following needs of a detector. See `TorsoDetector`."""

    threshold: float
    interpolate_seconds: float

    @property
    def min_proposal(self) -> float: ...

    def propose(self, image: Pyramid, *, thorough: bool) -> list[Proposal]: ...

    def propose_small(self, image: Pyramid) -> list[Proposal]: ...


class _Candidate(NamedTuple):
    """A torso to verify, and the detector's latest score for its person.

    Attributes:
        is_small: Whether that score is from a closer look, so that the usual looks can't renew it.
    """

    torso: Torso
    score: float
    is_small: bool = False


class _Followed(NamedTuple):
    """A verified person in one frame.

    Attributes:
        person: The verifier's logit.
        next: What to verify in a neighbouring frame.
    """

    pose: Pose
    torso: Torso
    person: float
    next: _Candidate


def follow(
    clip: Clip, detector: Proposer, verifier: Verifier, settings: FollowingSettings
) -> list[list[Pose]]:
    """Each frame's people, best score first, with low-score ones. No other clip affects them."""
    follower = _Follower(clip, detector, verifier, settings)
    for at in range(len(clip.times)):
        follower.step(at)
    return [follower.final_poses(at) for at in range(len(clip.times))]


def _by_score(people: list[_Followed]) -> list[_Followed]:
    return sorted(people, key=lambda person: -person.pose.score)


def _match(person: _Followed, proposals: list[_Candidate]) -> _Candidate | None:
    """The best proposal of a followed person."""
    return next((each for each in proposals if is_same_person(each.torso, person.next.torso)), None)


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
        self._people: list[list[_Followed]] = [[] for _ in clip.times]
        self._rejected: list[_Candidate] = []
        self._last_detection = self._last_closer_look = -math.inf
        self._may_miss_small = True

    def step(self, at: int) -> None:
        """Find the people of the next frame."""
        schedule = self._schedule
        previous = _by_score(self._people[at - 1]) if schedule.is_near_previous(at) else []
        if schedule.begins_run(at):
            self._rejected.clear()
            self._may_miss_small = True
        if not schedule.is_due(at, self._last_detection, following=bool(previous)):
            lost = [person for person in previous if not self._follow_forwards(at, person)]
            if any(person.pose.evidence >= self._settings.faint_evidence for person in lost):
                self._verify_proposals(at, self._propose(at, previous))
            return
        proposals = self._propose(at, previous)
        matches = [(person, _match(person, proposals)) for person in previous]
        # A crop without a proposal may be where its person no longer is, and after a possible cut
        # any crop may. Such crops go last, so that they don't take a proposal's place.
        first = 0 if self._clip.abrupt[at] else sum(match is not None for _, match in matches)
        matches.sort(key=lambda pair: pair[1] is None)
        for person, match in matches[:first]:
            self._renew(at, person, match)
        self._verify_proposals(at, proposals)
        for person, match in matches[first:]:
            self._renew(at, person, match)

    def final_poses(self, at: int) -> list[Pose]:
        """A frame's poses, best first, after the penalty for lying on a surer one."""
        kept: list[Pose] = []
        for pose in (person.pose for person in _by_score(self._people[at])):
            if loss := self._settings.explaining.loss(pose, kept):
                pose.evidence -= loss
                if pose.evidence < self._min_evidence(at):
                    continue
                pose.score = sigmoid(self._threshold_logit + pose.evidence)
            kept.append(pose)
        return sorted(kept, key=lambda pose: -pose.score)

    def _min_evidence(self, at: int) -> float:
        settings = self._settings
        if self._is_still:
            return settings.still_evidence
        is_isolated = self._schedule.is_isolated(at)
        return settings.isolated_evidence if is_isolated else settings.min_evidence

    def _propose(self, at: int, previous: list[_Followed]) -> list[_Candidate]:
        """The detector's proposals, best first, with those of a closer look if one is due."""
        settings, detector, now = self._settings, self._detector, self._clip.times[at]
        self._last_detection = now
        usual = self._clip.detect(at, partial(detector.propose, thorough=self._is_still))
        found = [_Candidate(*each) for each in usual]
        is_urgent = self._may_miss_small or all(each.pose.evidence < 0 for each in previous)
        wait = settings.urgent_closer_interval if is_urgent else settings.closer_interval
        if self._is_still or now - self._last_closer_look < wait:
            return found
        self._last_closer_look, self._may_miss_small = now, False
        for torso, score in self._clip.detect(at, detector.propose_small):
            if score >= settings.small_share * detector.threshold:
                lowered = sigmoid(to_logit(score) - settings.small_penalty)
                found.append(_Candidate(torso, lowered, is_small=True))
        return sorted(found, key=lambda each: -each.score)

    def _verify_proposals(self, at: int, proposals: list[_Candidate]) -> None:
        """Add the newcomers among a frame's proposals, and follow them back in time."""
        settings, is_isolated = self._settings, self._schedule.is_isolated(at)
        failures_left = settings.max_still_failures if self._is_still else settings.max_failures
        for proposal in proposals:
            if self._is_taken(at, proposal.torso):
                continue
            if proposal.score < self._detector.threshold:
                if failures_left <= 0:
                    break
                if not is_isolated and self._was_rejected(proposal):
                    continue
            if newcomer := self._verify(at, proposal):
                self._follow_backwards(at, newcomer)
            else:
                self._rejected.append(proposal)
                failures_left -= 1

    def _renew(self, at: int, person: _Followed, match: _Candidate | None) -> None:
        """Follow a person into a frame that the detector saw, with its proposal of them, if any."""
        settings, detector, crop = self._settings, self._detector, person.next.torso
        renewed = match or _Candidate(crop, settings.unproposed_share * detector.min_proposal)
        if person.next.is_small and person.next.score > renewed.score:
            self._follow_forwards(at, person)
        elif (
            renewed.score >= settings.anchor_share * detector.threshold
            and renewed.torso.distance(crop) > settings.max_drift
        ):
            self._verify(at, renewed)
        else:
            self._verify(at, renewed._replace(torso=crop), steady=True)

    def _follow_forwards(self, at: int, person: _Followed) -> bool:
        is_found = self._follow(at, person) is not None
        self._may_miss_small |= person.next.is_small and not is_found
        return is_found

    def _follow_backwards(self, at: int, person: _Followed | None) -> None:
        while person and not self._schedule.begins_run(at):
            at -= 1
            person = self._follow(at, person)

    def _follow(self, at: int, person: _Followed) -> _Followed | None:
        """Verify a person of a neighbouring frame at the crop that their pose predicts."""
        settings = self._settings
        lowest = min(person.person - settings.max_drop, self._verifier.calibration.neutral)
        return self._verify(at, person.next, lowest, steady=True)

    def _verify(
        self,
        at: int,
        proposal: _Candidate,
        min_person_logit: float = -math.inf,
        *,
        steady: bool = False,
    ) -> _Followed | None:
        """Verify a proposal, and add its person to the frame unless they are there already.

        `steady` is for a followed crop, whose next one follows small moves only in part.
        """
        if self._is_taken(at, proposal.torso):
            return None
        settings, calibration = self._settings, self._verifier.calibration
        min_evidence = self._min_evidence(at)
        if proposal.is_small and not steady:
            min_evidence = max(min_evidence, settings.faint_evidence)
        lowest = calibration.min_person_logit(proposal.score, self._threshold_logit + min_evidence)
        lowest = max(lowest, min_person_logit)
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
        others = (person.pose for person in self._people[at])
        if (loss := settings.explaining.loss(pose, others)) and evidence - loss < min_evidence:
            return None
        share = min(proposal.torso.distance(framing) / settings.full_move, 1) if steady else 1
        crop = proposal.torso.towards(framing, share)
        person = _Followed(pose, torso, found.person, proposal._replace(torso=crop))
        self._people[at].append(person)
        return person

    def _is_taken(self, at: int, torso: Torso) -> bool:
        return any(is_same_person(person.torso, torso) for person in self._people[at])

    def _is_crowded(self, at: int, torso: Torso) -> bool:
        """Whether the torso's neck is in the personal space of a high-score person."""
        others = (p.torso for p in self._people[at] if p.pose.score >= self._detector.threshold)
        space = self._settings.personal_space
        return any(math.dist(other.neck, torso.neck) < space * other.height for other in others)

    def _was_rejected(self, proposal: _Candidate) -> bool:
        """Whether the same place was rejected earlier in this run, with nearly as good a score."""
        scores = (old.score for old in self._rejected if is_same_person(old.torso, proposal.torso))
        return proposal.score < self._settings.retry_gain * max(scores, default=0)


def _reconciled(parsed: Torso, verified: Torso, max_ratio: float) -> tuple[Torso, Torso]:
    """From the pose's torso and the verifier's: the torso to report, and the one to frame by."""
    middle = parsed.towards(verified, 0.5)
    reported = middle._replace(height=min(middle.height, max_ratio * parsed.height))
    return reported, middle._replace(height=max(middle.height, verified.height / max_ratio))
