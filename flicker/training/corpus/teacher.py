"""Labels on which BlazePose and `default` agree. Each sees a person as they are and mirrored."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from flicker.detection import Detections
from flicker.estimation.estimator import PoseEstimator
from flicker.poses import MODEL_LABELLED, Array, box_centre, box_height, torso_box
from flicker.skeleton import FACE, HIPS, SHOULDERS, UPPER_BODY
from flicker.training.augment import View
from flicker.training.corpus.blazepose import BlazePose, Landmarks
from flicker.training.corpus.pictures import BEHIND, Label
from flicker.training.people import facing

#: In torso heights: two estimates this near agree, and a label this far from both is wrong.
_AGREEING, _WRONG = 0.14, 0.35
#: BlazePose frames a person from the hips to this many torso heights above them.
_FRAMING = 1.9
#: In pixels: the side of the upright crop that `default` sees, and the torso's height in it.
_CROP_SIDE, _CROP_TORSO = 160, 48
#: In pixels: `search` ignores shorter torsos.
_MIN_TORSO = 24
#: The confidences at which a joint is trusted, trusted without BlazePose, and taken to be absent.
_SURE, _SURE_ALONE, _UNSURE = 0.75, 0.6, 0.15
#: Shoulders that are narrower than this, in torso heights, are seen in profile.
_PROFILE = 0.35
_JOINTS = list(range(len(UPPER_BODY)))


class Estimate(NamedTuple):
    """A model's joints (J x 2), and its confidence in each: 0 where its mirrored pass disagrees."""

    joints: Array
    confidence: Array


class _GivenBox:
    """A detector that returns the one person box that it was given."""

    box: Array

    def detect(self, image: Array) -> Detections:
        return Detections(self.box[None], np.ones(1), whole_people=True)


def _spine(joints: Array) -> Array:
    """Mid-hips and mid-shoulders, 2 x 2."""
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
    """The joint order that turns a clear front view into a back view, if `behind` says so."""
    return UPPER_BODY.turned if behind and facing(joints[None])[0] > _PROFILE else _JOINTS


class Teacher:
    """Labels the person in a box, and corrects noisy labels."""

    def __init__(self, blazepose: BlazePose) -> None:
        self._blazepose, self._box = blazepose, _GivenBox()
        self._flicker = PoseEstimator(refine=False, detector=self._box)
        self._searcher = PoseEstimator(refine=False, detector_options={"threshold": 0.3})

    def label(self, picture: Array, box: Array, view: str = "") -> Label:
        """Label the person in a box. The label has no joints if the models disagree on a torso.

        Args:
            view: `Picture.view`, if this is the picture's main person. If only BlazePose fails on
                them, as it does without a face, `default` decides alone.
        """
        self._box.box, behind = box, view == BEHIND
        found = self._flicker(picture)
        sure = len(found) and found.confidence[0, SHOULDERS].min() > 0.5
        label = self._label(picture, box, found.joints[0] if sure else None, behind)
        if view and not label.origin:
            label = self._without_blazepose(picture, box, found.joints, behind)
        label.box = box
        return label

    def _without_blazepose(self, picture: Array, box: Array, guesses: Array, behind: bool) -> Label:
        guesses = np.concatenate([guesses, self._searcher(picture).joints])
        spines = [spine for spine in map(_spine, guesses.astype(np.float64)) if _fits(spine, box)]
        estimates = [self._parse(picture, spine, behind) for spine in spines]
        best = max(
            estimates, key=lambda estimate: estimate.confidence[SHOULDERS].min(), default=None
        )
        if best is None or best.confidence[SHOULDERS].min() < _SURE_ALONE / 2:
            return Label()
        kept = best.confidence > _SURE_ALONE
        kept[SHOULDERS + HIPS] = True
        label = Label(np.where(kept[:, None], best.joints, np.nan), origin=MODEL_LABELLED)
        _hide_face(label)
        return label

    def search(self, picture: Array) -> list[Label]:
        """Label a picture without boxes: `default`'s two best people, or else BlazePose's one."""
        found, whole = self._searcher(picture), np.array([0, 0, *picture.shape[1::-1]])
        sure = found.confidence[:, SHOULDERS].min(1) > 0.5
        guesses = list(found.joints[sure & (box_height(found.torso) >= _MIN_TORSO)][:2])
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
        blaze = self._with_mirror(picture, self._blazepose(picture, framing), behind)
        joints = blaze.joints if blaze.confidence[SHOULDERS].all() else guess
        if joints is None:
            return Label()
        spine = _spine(joints.astype(np.float64))
        label = _agreed(blaze, self._parse(picture, spine, behind), _length(spine), picture)
        return (
            label if _fits(spine, box) and not np.isnan(label.joints[SHOULDERS]).any() else Label()
        )

    def correct(self, picture: Array, label: Label) -> None:
        """Fill in the joints that a label lacks, and replace those that both models contradict."""
        joints = label.joints
        spine = np.stack([np.ma.masked_invalid(joints[p]).mean(0) for p in (HIPS, SHOULDERS)])
        if np.ma.is_masked(spine) or np.isnan(spine).any():
            return
        spine = np.array(spine)
        size, ours = _length(spine), self._parse(picture, spine)
        estimate = self._blazepose(picture, _framing(spine))
        if estimate.presence < 0.5:
            return
        both = _near(estimate.joints, ours.joints, size) & (ours.confidence > 0.4)
        as_is, turned = (
            _near(estimate.joints, j, 1.5 * size).sum() for j in (joints, joints[UPPER_BODY.turned])
        )
        if turned > as_is + 2 and both[SHOULDERS].all():
            joints[:] = joints[UPPER_BODY.turned]
        elif as_is < 3 and both.sum() < 5:
            return
        matching = _near(estimate.joints, joints, 1.5 * size)
        trusted = both | (matching.sum() >= 4) & (estimate.visibility > 0.85)
        refuted = both & (np.linalg.norm(estimate.joints - joints, axis=1) > _WRONG * size)
        filled = refuted | trusted & np.isnan(joints[:, 0]) & label.unknown
        joints[matching] += 0.4 * (estimate.joints - joints)[matching]
        joints[filled] = estimate.joints[filled]
        _hide_face(label)

    def _with_mirror(self, picture: Array, first: Landmarks, behind: bool) -> Estimate:
        if first.presence < 0.5:
            return Estimate(first.joints, np.zeros(len(UPPER_BODY)))
        second = self._blazepose(picture, first.framing, mirror=True)
        one, other = (_sides(estimate.joints, behind) for estimate in (first, second))
        joints = (first.joints[one] + second.joints[other]) / 2
        agree = _near(first.joints[one], second.joints[other], _length(_spine(joints)))
        visibility = np.minimum(first.visibility[one], second.visibility[other])
        visibility[HIPS] = 1  # even outside the picture, they give the torso
        return Estimate(joints, visibility * agree * (second.presence > 0.5))

    def _parse(self, picture: Array, spine: Array, behind: bool = False) -> Estimate:
        """`default`'s estimate of the person, from an upright crop and its mirror image."""
        (x, y), middle = spine[1] - spine[0], np.full(2, (_CROP_SIDE - 1) / 2)
        estimates = []
        for mirror in (False, True):
            angle = np.arctan2(x if mirror else -x, -y)
            view = View.placing(
                spine.mean(0), middle, _CROP_TORSO / _length(spine), 1, angle, mirror
            )
            patch = view.picture(picture, _CROP_SIDE, _CROP_SIDE, extend=False)
            poses = self._flicker(patch, [torso_box(middle, np.array(_CROP_TORSO))])
            unmirrored = UPPER_BODY.mirrored if mirror else _JOINTS
            confidence = poses.confidence[0, unmirrored]
            joints = View(view.inverse).points(poses.joints[0, unmirrored])
            estimates.append((joints[order := _sides(joints, behind)], confidence[order]))
        (first, first_confidence), (second, second_confidence) = estimates
        agree = _near(first, second, _length(spine))
        return Estimate((first + second) / 2, (first_confidence + second_confidence) / 2 * agree)


def _agreed(blaze: Estimate, ours: Estimate, size: float, picture: Array) -> Label:
    """Joints that both models give, or that one is sure of while the other is in doubt."""
    both = _near(blaze.joints, ours.joints, size) & (blaze.confidence + ours.confidence > 0.6)
    by_blaze = (blaze.confidence > _SURE) & (ours.confidence < _SURE)
    by_ours = (ours.confidence > _SURE) & (blaze.confidence < _SURE)
    joints = np.full((len(UPPER_BODY), 2), np.nan)
    joints[by_blaze], joints[by_ours] = blaze.joints[by_blaze], ours.joints[by_ours]
    joints[both] = (blaze.joints[both] + ours.joints[both]) / 2
    outside = ((joints < 0) | (joints > picture.shape[1::-1])).any(1)
    joints[outside & ~np.isin(_JOINTS, HIPS)] = np.nan
    label = Label(joints, origin=MODEL_LABELLED)
    gone = ((blaze.joints < 0) | (blaze.joints > picture.shape[1::-1])).any(1)
    label.unknown = ~(gone & (ours.confidence < _UNSURE))
    _hide_face(label)
    return label


def _hide_face(label: Label) -> None:
    """Remove the face that both models find on a back. Near a profile, mark it as unknown."""
    (width,) = facing(label.joints[None])
    if width < 0:
        label.joints[FACE], label.unknown[FACE] = np.nan, width > -_PROFILE
