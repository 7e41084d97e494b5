"""Finding the people of consecutive frames: propose, verify, follow.

The detector proposes generously in a few frames, and the pose network verifies each proposal. A
verified pose proposes the torso of the next frame, and a newcomer's also that of the one before. So
a person is kept wherever the detector finds them once.
"""

from __future__ import annotations

import math
import time
from itertools import pairwise
from typing import NamedTuple, TypeAlias

from flicker.detection.builtin import TorsoDetector
from flicker.estimation.clip import Clip
from flicker.estimation.parser import PersonParser, Pose
from flicker.estimation.verification import (
    is_same_person,
    least_presence,
    verified_score,
    verified_torso,
)
from flicker.features.learned import PERSON
from flicker.logits import to_logit
from flicker.poses import Torso

#: A person is followed while their score's logit is at most this far below that of a sure one.
_UNSURE = 2.0
#: From this far below, few turn out to be people. They get no second look in a mirror, and no
#: search when they are lost.
_FAINT = 0.9
#: A single picture is searched five ways, which gives more false people unless each must be surer.
_STILL_MARGIN = 0.27
#: A pose proposes nothing for a frame that is more seconds away than this.
_LONGEST_STEP = 0.35
#: The detector's score for someone whom it didn't propose, as a share of the least that it does.
_UNPROPOSED = 0.7
#: A crop that is this many torsos from a proposal of its person goes back to that, if the proposal
#: has this share of a sure one's score.
_DRIFT, _ANCHOR = 0.15, 0.6
#: Someone doubtful whose neck is within so many torsos of a sure person's is a part of that person.
_ROOM = 0.55
#: How many doubtful proposals may fail in a frame before the fainter ones go untried.
_MOST_FAILURES, _MOST_FAILURES_IN_A_STILL = 2, 10
#: While nobody is in sight, the detector is asked this many times as often.
_EAGERNESS = 3
#: A crop follows all of its person's move of this many torsos. Of a smaller one it follows less and
#: less, since a crop that trembles makes the joints tremble.
_FULL_MOVE = 0.4
#: The verifier frames a person so that their arms fit, which can take more than their torso. The
#: two heights are averaged only up to this ratio.
_TALLER = 1.04

Proposal: TypeAlias = tuple[Torso, float]


class Person(NamedTuple):
    """Someone in one frame.

    Attributes:
        proposed, score: The detector's latest score for them, and that after verification.
        aim: Where to cut them out of a neighbouring frame.
    """

    pose: Pose
    torso: Torso
    proposed: float
    score: float
    aim: Torso


class Follower:
    """Finds the people of one clip. What it finds depends on that clip alone."""

    def __init__(self, clip: Clip, parser: PersonParser, detector: TorsoDetector) -> None:
        self._clip, self._parser, self._detector = clip, parser, detector
        self._people: list[list[Person]] = [[] for _ in clip.times]
        self._rejected: list[tuple[Torso, float]] = []
        times = [-math.inf, *clip.times, math.inf]
        #: Whether each frame, and the one after the last, is near enough to follow the one before.
        self._joined = [b - a <= _LONGEST_STEP for a, b in pairwise(times)]

    def people(self) -> list[list[Person]]:
        """Each frame's people, unsure ones included. A single picture is searched harder."""
        times, abrupt, detected = self._clip.times, [*self._clip.abrupt, True], -math.inf
        breaks = [sudden or not near for sudden, near in zip(abrupt, self._joined, strict=True)]
        bounds = [begins or ends for begins, ends in pairwise(breaks)]
        for at, now in enumerate(times):
            before = self._people[at - 1] if self._joined[at] else []
            before.sort(key=lambda person: -person.score)
            if breaks[at]:
                self._rejected.clear()
            wait = self._detector.interpolate_seconds / (1 if before else _EAGERNESS)
            # The detector sees the frames on both sides of a break, and needn't see the one before.
            if not bounds[at] and times[at + 1 - bounds[at + 1]] - detected <= wait:
                lost = [each for each in before if not self._add(at, each.aim, each.proposed, each)]
                if all(self._is_faint(each.score) for each in lost):
                    continue
                before = []
            alone = not (self._joined[at] or self._joined[at + 1])
            self._search(at, before, alone)
            detected = now
        return self._people

    def _search(self, at: int, before: list[Person], alone: bool) -> None:
        """Ask the detector, follow the people of the frame before, and try the other proposals.

        After an abrupt change the proposals go first, since the crops may be of another shot.
        """
        picture, began = self._clip.picture(at), time.perf_counter()
        proposals = self._detector.propose(picture, thorough=len(self._people) == 1)
        self._clip.detecting += time.perf_counter() - began
        if not self._clip.abrupt[at]:
            self._follow(at, before, proposals)
        self._try(at, proposals, alone)
        if self._clip.abrupt[at]:
            self._follow(at, before, proposals)

    def _follow(self, at: int, before: list[Person], proposals: list[Proposal]) -> None:
        unproposed = _UNPROPOSED * self._detector.least_proposal
        for person in before:
            matches = (each for each in proposals if is_same_person(each[0], person.aim))
            torso, proposed = next(matches, (person.aim, unproposed))
            anchors = proposed >= _ANCHOR * self._detector.threshold
            if anchors and torso.distance(person.aim) > _DRIFT:
                self._add(at, torso, proposed)
            else:
                self._add(at, person.aim, proposed, person)

    def _try(self, at: int, proposals: list[Proposal], alone: bool) -> None:
        still, failures = len(self._people) == 1, 0
        unsure = -_STILL_MARGIN if still else 0.0 if alone else _UNSURE
        for torso, score in proposals:
            if self._is_taken(at, torso):
                continue
            if score < self._detector.threshold:
                if failures >= (_MOST_FAILURES_IN_A_STILL if still else _MOST_FAILURES):
                    break
                tried = (s for t, s in self._rejected if is_same_person(t, torso))
                if not alone and score < 1.5 * max(tried, default=0):
                    continue
            if newcomer := self._add(at, torso, score, unsure=unsure):
                self._follow_back(at, newcomer)
            else:
                self._rejected.append((torso, score))
                failures += 1

    def _follow_back(self, at: int, person: Person | None) -> None:
        while person and self._joined[at] and not self._clip.abrupt[at]:
            at -= 1
            person = self._add(at, person.aim, person.proposed, person)

    def _is_faint(self, score: float) -> bool:
        return to_logit(score) < to_logit(self._detector.threshold) - _FAINT

    def _is_taken(self, at: int, torso: Torso) -> bool:
        return any(is_same_person(other.torso, torso) for other in self._people[at])

    def _is_crowded(self, at: int, torso: Torso) -> bool:
        sure = (each.torso for each in self._people[at] if each.score >= self._detector.threshold)
        return any(math.dist(t.along(0.5), torso.along(0.5)) < _ROOM * t.height for t in sure)

    def _add(
        self,
        at: int,
        aim: Torso,
        proposed: float,
        earlier: Person | None = None,
        unsure: float = _UNSURE,
    ) -> Person | None:
        """Verify a torso, and parse the person there unless the frame has them already."""
        if self._is_taken(at, aim):
            return None
        clip, grid = self._clip, self._parser.model.grid
        least = least_presence(proposed, to_logit(self._detector.threshold) - unsure)
        patch = self._parser.cut(clip, at, aim, least)
        assert patch.verdict is not None
        verified = verified_torso(patch.verdict, patch.crop, grid)
        if patch.verdict[PERSON] < least or self._is_taken(at, verified):
            return None
        score = verified_score(proposed, patch.verdict)
        if score < self._detector.threshold and self._is_crowded(at, verified):
            return None
        pose = self._parser.parse(clip, at, patch, mirror=not self._is_faint(score))
        own = pose.torso
        middle = own.towards(verified, 0.5)
        torso = middle._replace(height=min(middle.height, _TALLER * own.height))
        framing = middle._replace(height=max(middle.height, verified.height / _TALLER))
        share = min(aim.distance(framing) / _FULL_MOVE, 1) if earlier else 1
        self._people[at].append(Person(pose, torso, proposed, score, aim.towards(framing, share)))
        return self._people[at][-1]
