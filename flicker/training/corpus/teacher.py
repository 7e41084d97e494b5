"""Model labels from `large`: joints for the people in boxes, and corrections of noisy labels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flicker.detection.builtin import TorsoDetector
from flicker.estimation.clip import Clip
from flicker.estimation.duplicates import is_same_person
from flicker.estimation.parsers.transformer import TransformerModel, framing_of
from flicker.estimation.pose import Pose
from flicker.features.pyramid import Pyramid
from flicker.poses import MIN_CONFIDENCE, MODEL_LABELLED, Array, Torso, overlap, upper_body_box
from flicker.skeleton import FACE, HIPS, SHOULDERS, UPPER_BODY
from flicker.training.corpus.pictures import Label
from flicker.training.people import framing, spines

#: The teacher takes a mirrored pass from this doubt on, which is more often than `large` does.
_MIN_DOUBT = 0.15
#: The person logits at which someone is believed: in a box, and outside all boxes.
_IN_A_BOX, _UNBOXED = 1.5, 2.5
#: A pose is that of a box if its own box overlaps it this much.
_MIN_OVERLAP = 0.3
#: The largest few boxes may be tried directly, if they are this long in pixels.
_MAX_TRIED, _MIN_BOX_SIDE = 4, 70
#: A joint with this confidence becomes a label, replaces a label, or is taken to be hidden.
_SURE, _REFUTING, _HIDDEN = 0.6, 0.8, 0.05
#: In torso heights: a label this near the teacher's joint agrees, and one this far is wrong.
_AGREEING, _WRONG = 0.2, 0.35
#: In torso heights: from the top of the head to the torso's centre, and between one person's heads.
_CROWN, _SAME_HEAD = 1.08, 0.25
_UPPER = slice(len(UPPER_BODY))


class Sighting(NamedTuple):
    """A pose, the logit that it is a person's, and the box around what shows of it."""

    pose: Pose
    person: float
    box: Array

    @property
    def head(self) -> Array:
        """The middle of the face."""
        return np.asarray(self.pose.joints[FACE].mean(0))


class Teacher:
    """Labels the upper body with a `large` model."""

    def __init__(self, model: TransformerModel) -> None:
        self._parser = replace(model, min_doubt=_MIN_DOUBT).parser()
        self._detector = TorsoDetector()

    def label(self, pixels: Array, boxes: Array) -> list[Label]:
        """A label for each box, with joints if its person is found.

        Then come boxes without joints around whoever else may be there, which training ignores.
        """
        found, others = self.sightings(pixels, boxes)
        edges = Pyramid.of(pixels).shown
        return [
            *(
                _label(each, box, edges) if each else Label(box=box)
                for each, box in zip(found, boxes, strict=True)
            ),
            *(Label(box=each.box) for each in others),
        ]

    def sightings(
        self, pixels: Array, boxes: Array
    ) -> tuple[list[Sighting | None], list[Sighting]]:
        """The person in each box (K x 4), if one is found, and the likely ones outside all boxes.

        Close-ups, and boxes that the first stage finds nobody in, are also tried directly. That
        gives labels for the very people whom the detector and `default` miss or frame wrongly.
        """
        picture = Pyramid.of(pixels)
        candidates = self._parser.candidates(Clip.still(pixels), self._detector)[0]
        seen = [self._look(picture, framing_of(first)) for first in candidates]
        sides, found = (boxes[:, 2:] - boxes[:, :2]).max(1), _assigned(boxes, seen)
        for k in np.argsort(-sides)[:_MAX_TRIED]:
            guesses = _guesses(boxes[k], picture.shown)
            if sides[k] >= _MIN_BOX_SIDE and (len(guesses) > 1 or not found[k]):
                best = max((self._look(picture, each) for each in guesses), key=_person)
                seen.append(self._look(picture, framing_of(best.pose)))
        others = [
            each
            for each in seen
            if each.person >= _UNBOXED
            and not ((boxes[:, :2] <= each.head) & (each.head <= boxes[:, 2:])).all(1).any()
        ]
        return _assigned(boxes, seen), others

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


def _person(sighting: Sighting) -> float:
    return sighting.person


def _assigned(boxes: Array, seen: Sequence[Sighting]) -> list[Sighting | None]:
    """Each box's sighting. The surest goes first, to the free box that it fills best."""
    found: list[Sighting | None] = [None] * len(boxes)
    for new in sorted(seen, key=_person, reverse=True):
        shared = overlap(boxes, new.box) * [each is None for each in found]
        is_new = not any(each and _is_same(each, new) for each in found)
        if is_new and new.person >= _IN_A_BOX and shared.max(initial=0) >= _MIN_OVERLAP:
            found[shared.argmax()] = new
    return found


def _is_same(first: Sighting, second: Sighting) -> bool:
    torsos = first.pose.torso, second.pose.torso
    reach = _SAME_HEAD * max(torso.height for torso in torsos)
    return is_same_person(*torsos) or math.dist(first.head, second.head) < reach


def _guesses(box: Array, edges: Array) -> list[Torso]:
    """Upright torsos that could fill a box. A tall one at the bottom may be a bust or a head."""
    (x1, y1, x2, y2), (top, bottom) = box.tolist(), edges[:, 1].tolist()
    height = y2 - y1
    sizes = [min(max(0.8 * (x2 - x1), 0.3 * height), 0.8 * height)]
    if bottom - y2 < 0.05 * height and height > 0.4 * (bottom - top) and x2 - x1 > 0.5 * height:
        sizes += [1.3 * height, 2.2 * height]
    return [Torso((x1 + x2) / 2, y1 + _CROWN * size, size) for size in sizes]


def _label(sighting: Sighting, box: Array, edges: Array) -> Label:
    """The sure joints, and those that say how to frame the person: shoulders, and cut-off hips."""
    joints, confidence = sighting.pose.joints[_UPPER], sighting.pose.confidence[_UPPER]
    kept, outside = confidence >= _SURE, ((joints < edges[0]) | (joints > edges[1])).any(1)
    kept[HIPS] |= (outside | (confidence >= MIN_CONFIDENCE))[HIPS]
    kept[SHOULDERS] = True
    unknown = confidence >= _HIDDEN
    return Label(np.where(kept[:, None], joints, np.nan), unknown, box, MODEL_LABELLED)
