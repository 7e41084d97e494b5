"""Model labels from `large`: joints for the people in boxes, and corrections of noisy labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from flicker.detection.builtin import TorsoDetector
from flicker.estimation.clip import Clip
from flicker.estimation.duplicates import is_same_person
from flicker.estimation.parsers.transformer import TransformerModel, framing_of
from flicker.estimation.pose import Pose
from flicker.features.pyramid import Pyramid
from flicker.poses import MIN_CONFIDENCE, MODEL_LABELLED, Array, Torso, overlap, upper_body_box
from flicker.skeleton import HIPS, SHOULDERS, UPPER_BODY
from flicker.training.corpus.pictures import Label
from flicker.training.people import framing, spines

#: The teacher takes a mirrored pass from this doubt on, which is more often than `large` does.
_MIN_DOUBT = 0.15
#: The person logits at which someone is believed: in a box, and outside all boxes.
_IN_A_BOX, _UNBOXED = 0.0, 3.0
#: A pose is that of a box if its own box overlaps it this much.
_MIN_OVERLAP = 0.3
#: Of the boxes that the detector missed, the largest few are tried, from this many pixels.
_MAX_TRIED, _MIN_BOX_SIDE = 3, 70
#: A joint with this confidence becomes a label, replaces a label, or is taken to be hidden.
_SURE, _REFUTING, _HIDDEN = 0.6, 0.8, 0.05
#: In torso heights: a label this near the teacher's joint agrees, and one this far is wrong.
_AGREEING, _WRONG = 0.2, 0.35
#: From the top of the head to the torso's centre, in torso heights.
_CROWN = 1.08
_UPPER = slice(len(UPPER_BODY))


class Sighting(NamedTuple):
    """A pose, the logit that it is a person's, and the box around what shows of it."""

    pose: Pose
    person: float
    box: Array


class Teacher:
    """Labels the upper body with a `large` model."""

    def __init__(self, model: TransformerModel) -> None:
        self._parser = replace(model, min_doubt=_MIN_DOUBT).parser()
        self._detector = TorsoDetector()

    def label(self, pixels: Array, boxes: Array) -> list[Label]:
        """A label for each box, with joints if its person is found; then anyone without a box."""
        found, others = self.sightings(pixels, boxes)
        return [
            *(_label(s, box) if s else Label(box=box) for s, box in zip(found, boxes, strict=True)),
            *(_label(each, each.box) for each in others),
        ]

    def sightings(
        self, pixels: Array, boxes: Array
    ) -> tuple[list[Sighting | None], list[Sighting]]:
        """The person in each box (K x 4), if one is found, and the sure people outside the boxes.

        A box that the first stage finds nobody in is tried directly. That gives labels for the very
        people whom the detector and `default` miss.
        """
        picture, seen = Pyramid.of(pixels), list[Sighting]()
        for first in self._parser.candidates(Clip.still(pixels), self._detector)[0]:
            _add_if_new(seen, self._look(picture, framing_of(first)))
        sides, taken = (boxes[:, 2:] - boxes[:, :2]).max(1), _paired(boxes, seen)
        missed = [k for k in np.argsort(-sides) if k not in taken and sides[k] >= _MIN_BOX_SIDE]
        for box in boxes[missed[:_MAX_TRIED]]:
            looks = (self._look(picture, torso) for torso in _guesses(box, len(pixels)))
            best = max(looks, key=lambda each: each.person)
            _add_if_new(seen, self._look(picture, framing_of(best.pose)))
        pairs = _paired(boxes, seen)
        unboxed = (each for row, each in enumerate(seen) if row not in pairs.values())
        found = [seen[pairs[k]] if k in pairs else None for k in range(len(boxes))]
        return found, [each for each in unboxed if each.person >= _UNBOXED]

    def correct(self, pixels: Array, label: Label) -> None:
        """Fill in the joints that a label lacks, and mend its sides and its refuted joints.

        A label that the teacher mostly disagrees with is left alone: it may be of someone else.
        """
        if np.isnan(spines(label.joints[None])).any():
            return
        torso = framing(label.joints)
        pose = self._look(Pyramid.of(pixels), torso).pose
        joints, confidence = pose.joints[_UPPER], pose.confidence[_UPPER]

        def errors(labels: Array) -> Array:
            return np.asarray(np.linalg.norm(labels - joints, axis=1) / torso.height)

        turned = label.joints[UPPER_BODY.turned]
        as_is, as_turned = ((errors(each) < _AGREEING).sum() for each in (label.joints, turned))
        if as_turned > as_is + 2 and confidence[SHOULDERS].min() >= _REFUTING:
            label.joints, label.unknown, as_is = turned, label.unknown[UPPER_BODY.turned], as_turned
        missing = np.isnan(label.joints[:, 0])
        if 2 * as_is >= (~missing).sum():
            refuted = (errors(label.joints) > _WRONG) & (confidence >= _REFUTING)
            filled = refuted | missing & label.unknown & (confidence >= _SURE)
            label.joints[filled] = joints[filled]
            label.unknown &= confidence >= _HIDDEN

    def _look(self, picture: Pyramid, torso: Torso) -> Sighting:
        pose, person = self._parser.parse_framed(picture, torso)
        shown = pose.confidence >= MIN_CONFIDENCE
        (box,) = upper_body_box(pose.joints[None], shown[None], np.array([pose.torso.box]))
        return Sighting(pose, person, box.reshape(2, 2).clip(*picture.edges).ravel())


def _add_if_new(seen: list[Sighting], new: Sighting) -> None:
    """Add a believed person. Of two sightings of one person, the surer stays."""
    twins = [row for row, old in enumerate(seen) if is_same_person(old.pose.torso, new.pose.torso)]
    if new.person >= max([_IN_A_BOX, *(seen[row].person for row in twins)]):
        seen[:] = [*(old for row, old in enumerate(seen) if row not in twins), new]


def _paired(boxes: Array, seen: Sequence[Sighting]) -> dict[int, int]:
    """For the boxes that have one, the row of their sighting."""
    shared = overlap(boxes[:, None], np.reshape([each.box for each in seen], (-1, 4)))
    pairs = zip(*linear_sum_assignment(shared * (shared >= _MIN_OVERLAP), True), strict=True)
    return {int(box): int(row) for box, row in pairs if shared[box, row] >= _MIN_OVERLAP}


def _guesses(box: Array, picture_height: int) -> Iterator[Torso]:
    """Upright torsos that could fill a box. At the frame's bottom it may be a bust, or a head."""
    x1, y1, x2, y2 = box.tolist()
    height = y2 - y1
    sizes = [min(max(0.8 * (x2 - x1), 0.3 * height), 0.8 * height)]
    if y2 > 0.95 * picture_height:
        sizes += [1.3 * height, 2.2 * height]
    return (Torso((x1 + x2) / 2, y1 + _CROWN * size, size) for size in sizes)


def _label(sighting: Sighting, box: Array) -> Label:
    """The sure joints. Shoulders and hips are always kept, since they say how to frame a person."""
    joints, confidence = sighting.pose.joints[_UPPER], sighting.pose.confidence[_UPPER]
    kept = confidence >= _SURE
    kept[SHOULDERS + HIPS] = True
    unknown = confidence >= _HIDDEN
    return Label(np.where(kept[:, None], joints, np.nan), unknown, box, MODEL_LABELLED)
