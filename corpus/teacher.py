"""Labels on which BlazePose and flicker agree, each looking twice, once in a mirror."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from corpus.blazepose import BlazePose, Look
from corpus.pictures import BEHIND, Label
from flicker import Detections, PoseEstimator
from flicker.poses import (
    MIRRORED,
    MODEL_LABELLED,
    N_JOINTS,
    TURNED,
    Array,
    box_centre,
    box_height,
    torso_box,
)
from flicker.skeleton import FACE, HIPS, SHOULDERS
from flicker.training.augment import View
from flicker.training.people import facing

#: In torso heights: opinions this near agree, and a label this far from both models is wrong.
_AGREEING, _WRONG = 0.14, 0.35
#: BlazePose frames a person from the hips to this many torsos above them.
_FRAMING = 1.9
_PATCH, _TORSO, _SMALLEST = 160, 48, 24
_SURE, _SURE_ALONE, _UNSURE = 0.75, 0.6, 0.15
#: Shoulders that are narrower than this, in torsos, are seen in profile.
_PROFILE = 0.35


class Opinion(NamedTuple):
    """A model's joints (11 x 2), and how sure it is of each; 0 where its two looks differ."""

    joints: Array
    sureness: Array


class _Box:
    """A detector that answers with one person's box."""

    box: Array

    def detect(self, image: Array) -> Detections:
        return Detections(self.box[None], np.ones(1), whole_people=True)


def _spine(joints: Array) -> Array:
    return np.stack([joints[HIPS].mean(0), joints[SHOULDERS].mean(0)])


def _length(spine: Array) -> float:
    return max(float(np.linalg.norm(spine[1] - spine[0])), 1)


def _framing(spine: Array) -> Array:
    return np.stack([spine[0], spine[0] + _FRAMING * (spine[1] - spine[0])])


def _fits(spine: Array, box: Array) -> bool:
    inside = ((box[:2] < spine[1]) & (spine[1] < box[2:])).all()
    return bool(inside and _length(spine) < max(1.3 * box_height(box), box[2] - box[0]))


def _near(first: Array, second: Array, size: float) -> Array:
    return np.asarray(np.linalg.norm(first - second, axis=-1) < _AGREEING * size)


def _sides(joints: Array, behind: bool) -> list[int]:
    """The order of joints that makes a back of a plain front, if it is known to be `behind`."""
    return TURNED if behind and facing(joints[None])[0] > _PROFILE else list(range(N_JOINTS))


class Teacher:
    """Labels the person in a box, and mends noisy labels."""

    def __init__(self, blazepose: BlazePose) -> None:
        self._blazepose, self._box = blazepose, _Box()
        self._flicker = PoseEstimator(refine=False, detector=self._box)
        self._searcher = PoseEstimator(refine=False, detector_options={"threshold": 0.3})

    def label(self, picture: Array, box: Array, view: str = "") -> Label:
        """The person in a box. Where the models don't agree on a torso, it has no joints.

        Args:
            view: `Picture.view`, if this is the picture's main person. If only BlazePose fails on
                them, as it does without a face, flicker's two looks decide.
        """
        self._box.box, behind = box, view == BEHIND
        found = self._flicker(picture)
        sure = len(found) and found.confidence[0, SHOULDERS].min() > 0.5
        label = self._label(picture, box, found.joints[0] if sure else None, behind)
        if view and not label.origin:
            label = self._alone(picture, box, found.joints, behind)
        label.box = box
        return label

    def _alone(self, picture: Array, box: Array, guesses: Array, behind: bool) -> Label:
        guesses = np.concatenate([guesses, self._searcher(picture).joints])
        spines = [spine for spine in map(_spine, guesses.astype(np.float64)) if _fits(spine, box)]
        looks = [self._parse(picture, spine, behind) for spine in spines]
        best = max(looks, key=lambda look: look.sureness[SHOULDERS].min(), default=None)
        if best is None or best.sureness[SHOULDERS].min() < _SURE_ALONE / 2:
            return Label()
        kept = best.sureness > _SURE_ALONE
        kept[SHOULDERS + HIPS] = True
        label = Label(np.where(kept[:, None], best.joints, np.nan), origin=MODEL_LABELLED)
        _hide_face(label)
        return label

    def search(self, picture: Array) -> list[Label]:
        """The two surest people of a picture without boxes, or whoever BlazePose finds in it."""
        found, whole = self._searcher(picture), np.array([0, 0, *picture.shape[1::-1]])
        sure = found.confidence[:, SHOULDERS].min(1) > 0.5
        guesses = list(found.joints[sure & (box_height(found.torso) >= _SMALLEST)][:2])
        labels = [self._label(picture, whole, guess) for guess in guesses or [None]]
        return [label for label in labels if label.origin]

    def _label(
        self, picture: Array, box: Array, guess: Array | None, behind: bool = False
    ) -> Label:
        if guess is None:
            reach = 0.55 * (box[2:] - box[:2]).max()
            rough = self._blazepose(picture, box_centre(box) - np.array([[0, 0], [0, reach]]))
            if rough.presence < 0.2:
                return Label()
        framing = rough.framing if guess is None else _framing(_spine(guess))
        large = self._twice(picture, self._blazepose(picture, framing), behind)
        joints = large.joints if large.sureness[SHOULDERS].all() else guess
        if joints is None:
            return Label()
        spine = _spine(joints.astype(np.float64))
        label = _agreed(large, self._parse(picture, spine, behind), _length(spine), picture)
        return (
            label if _fits(spine, box) and not np.isnan(label.joints[SHOULDERS]).any() else Label()
        )

    def mend(self, picture: Array, label: Label) -> None:
        """Fill in the joints that a label lacks, and put right those that both models refute."""
        joints = label.joints
        spine = np.stack([np.ma.masked_invalid(joints[p]).mean(0) for p in (HIPS, SHOULDERS)])
        if np.ma.is_masked(spine) or np.isnan(spine).any():
            return
        spine = np.array(spine)
        size, small = _length(spine), self._parse(picture, spine)
        look = self._blazepose(picture, _framing(spine))
        if look.presence < 0.5:
            return
        both = _near(look.joints, small.joints, size) & (small.sureness > 0.4)
        as_is, turned = (_near(look.joints, j, 1.5 * size).sum() for j in (joints, joints[TURNED]))
        if turned > as_is + 2 and both[SHOULDERS].all():
            joints[:] = joints[TURNED]
        elif as_is < 3 and both.sum() < 5:
            return
        matching = _near(look.joints, joints, 1.5 * size)
        trusted = both | (matching.sum() >= 4) & (look.visibility > 0.85)
        refuted = both & (np.linalg.norm(look.joints - joints, axis=1) > _WRONG * size)
        filled = refuted | trusted & np.isnan(joints[:, 0]) & label.unknown
        joints[matching] += 0.4 * (look.joints - joints)[matching]
        joints[filled] = look.joints[filled]
        _hide_face(label)

    def _twice(self, picture: Array, first: Look, behind: bool) -> Opinion:
        if first.presence < 0.5:
            return Opinion(first.joints, np.zeros(N_JOINTS))
        second = self._blazepose(picture, first.framing, mirror=True)
        one, other = (_sides(look.joints, behind) for look in (first, second))
        joints = (first.joints[one] + second.joints[other]) / 2
        agree = _near(first.joints[one], second.joints[other], _length(_spine(joints)))
        visibility = np.minimum(first.visibility[one], second.visibility[other])
        visibility[HIPS] = 1  # even outside the picture, they give the torso
        return Opinion(joints, visibility * agree * (second.presence > 0.5))

    def _parse(self, picture: Array, spine: Array, behind: bool = False) -> Opinion:
        """flicker's opinion of the person, cut out upright."""
        (x, y), middle = spine[1] - spine[0], np.full(2, (_PATCH - 1) / 2)
        looks = []
        for mirror in (False, True):
            angle = np.arctan2(x if mirror else -x, -y)
            view = View.placing(spine.mean(0), middle, _TORSO / _length(spine), 1, angle, mirror)
            patch = view.picture(picture, _PATCH, _PATCH, extend=False)
            poses = self._flicker(patch, [torso_box(middle, np.array(_TORSO))])
            confidence = poses.confidence[0, MIRRORED if mirror else slice(None)]
            joints = View(view.inverse).joints(poses.joints[0])
            looks.append((joints[order := _sides(joints, behind)], confidence[order]))
        (first, sure), (second, surer) = looks
        agree = _near(first, second, _length(spine))
        return Opinion((first + second) / 2, (sure + surer) / 2 * agree)


def _agreed(large: Opinion, small: Opinion, size: float, picture: Array) -> Label:
    """Joints that both models give, or that one is sure of while the other is in doubt."""
    both = _near(large.joints, small.joints, size) & (large.sureness + small.sureness > 0.6)
    by_large = (large.sureness > _SURE) & (small.sureness < _SURE)
    by_small = (small.sureness > _SURE) & (large.sureness < _SURE)
    joints = np.full((N_JOINTS, 2), np.nan)
    joints[by_large], joints[by_small] = large.joints[by_large], small.joints[by_small]
    joints[both] = (large.joints[both] + small.joints[both]) / 2
    outside = ((joints < 0) | (joints > picture.shape[1::-1])).any(1)
    joints[outside & ~np.isin(range(N_JOINTS), HIPS)] = np.nan
    label = Label(joints, origin=MODEL_LABELLED)
    gone = ((large.joints < 0) | (large.joints > picture.shape[1::-1])).any(1)
    label.unknown = ~(gone & (small.sureness < _UNSURE))
    _hide_face(label)
    return label


def _hide_face(label: Label) -> None:
    """Both models draw faces on backs. A plain back shows none, and of a profile we can't tell."""
    (width,) = facing(label.joints[None])
    if width < 0:
        label.joints[FACE], label.unknown[FACE] = np.nan, width > -_PROFILE
