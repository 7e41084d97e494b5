"""The filters that decide which people of a film are worth labelling."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from tqdm import tqdm

from flicker.annotation.building.hits import Hit
from flicker.annotation.building.plan import Plan
from flicker.annotation.workspace import MIN_VISIBLE_CONFIDENCE, Instance
from flicker.features.resample import resample
from flicker.poses import MIN_CONFIDENCE, Array, box_centre, box_height, overlap
from flicker.results import Results
from flicker.skeleton import ELBOWS, EYES, HIPS, NOSE, SHOULDERS, UPPER_BODY, WRISTS
from flicker.video.seeking import frames_at

_MIN_SCORE = 0.7
#: In torso heights: how far hips may be out of frame, and the least width of the shoulders.
_MAX_HIPS_OUTSIDE, _MIN_WIDTH = 0.3, 0.25
#: The model sometimes takes a back view for a front view, but then the face's confidence is low.
_MIN_FACE_CONFIDENCE = 0.95
_MAX_OVERLAP, _MIN_SHARPNESS = 0.3, 0.35
#: In pixels: the sides of the crop in which sharpness is measured, and of a person's thumbnail.
_CROP, _THUMBNAIL = 160, 8


@dataclass(frozen=True, eq=False)
class Candidate:
    """A person whom a build may pick, with what the filters need to know from the results.

    Attributes:
        score, angle: The detector's score, and the torso's direction.
        others: The other torsos (K x 4) of the frame.
        repose: Whether the dataset's model has yet to pose the person again.
    """

    instance: Instance
    track: int
    score: float = 1.0
    angle: float = 0.0
    others: Array = field(default_factory=lambda: np.empty((0, 4)))
    repose: bool = False


def candidates_in(
    results: Results, film: str, plan: Plan, hits: Sequence[Hit] | None, *, repose: bool
) -> list[Candidate]:
    """Everyone in the frames that the plan looks at, or else the people of the hits."""
    frames, people, found = results.frames, results.people, []
    frame_rows = frames["index"].searchsorted(people["frame"])
    stepped = np.zeros(len(frames["index"]), bool)
    stepped[np.unique(frames["index"] // plan.every, return_index=True)[1]] = True
    chosen, times = stepped[frame_rows], frames["time"][frame_rows]
    if hits is not None:
        chosen = np.any([hit.rows(people["track"], times, chosen) for hit in hits], axis=0)
    for person in np.flatnonzero(chosen):
        row = frame_rows[person]
        torso, joints, confidence = (
            people[name][person].astype(float).round(2)
            for name in ("torso", "joints", "confidence")
        )
        index, shot = int(frames["index"][row]), int(frames["shot"][row])
        time, size = (
            float(frames["time"][row]),
            (int(frames["width"][row]), int(frames["height"][row])),
        )
        instance = Instance(
            film, index, time, shot, size, torso, joints, confidence, results.skeleton
        )
        rows = results.rows_at(instance.frame)
        others = np.delete(people["torso"][rows], person - rows.start, axis=0)
        score, angle = (float(people[name][person]) for name in ("score", "angle"))
        found.append(
            Candidate(instance, int(people["track"][person]), score, angle, others, repose)
        )
    return found


def passes(candidate: Candidate, plan: Plan, left_out: Counter[str]) -> bool:
    """Apply the filters that need no pixels, and count a failure's reason in `left_out`.

    Filters on the joints are put off for a candidate who will be posed again.
    """
    reason = flaw(candidate.instance, candidate.score, candidate.others, plan)
    if reason is None or (candidate.repose and reason not in ("unsure", "tiny")):
        return True
    left_out[reason] += 1
    return False


def flaw(person: Instance, score: float, others: Array, plan: Plan) -> str | None:
    """The first reason to leave a person out, given the other torsos (K x 4) of their frame."""
    joints, confidence, height = person.joints[: len(UPPER_BODY)], person.confidence, person.height
    margins = np.minimum(joints, np.array(person.size) - 1 - joints).min(1) / height
    left, right = joints[SHOULDERS, 0]
    tests = {
        "unsure": score < _MIN_SCORE,
        "tiny": height < plan.smallest_torso(person.size[1]),
        "truncated": np.delete(margins, HIPS).min() < 0 or margins[HIPS].min() < -_MAX_HIPS_OUTSIDE,
        "non-frontal": left - right < _MIN_WIDTH * height
        or confidence[[*EYES, NOSE]].min() < _MIN_FACE_CONFIDENCE,
        "occluded": confidence[SHOULDERS + ELBOWS].min() < MIN_CONFIDENCE
        or confidence[WRISTS].min() < MIN_VISIBLE_CONFIDENCE
        or (overlap(others, person.torso) > _MAX_OVERLAP).any(),
    }
    return next((name for name, failed in tests.items() if failed and plan.drops(name)), None)


def appearance(picture: Array, torso: Array) -> Array:
    """A vector of a person's sharpness, followed by their thumbnail with zero mean and unit norm.

    Sharpness is the share of the gradient's energy that a slight blur removes, along the blurrier
    axis. It is measured at a fixed torso size, and doesn't depend on contrast.
    """
    box = np.tile(box_centre(torso), 2) + box_height(torso) * np.array([-0.75, -1, 0.75, 0.5])
    box = np.clip(box, -0.5, np.tile(picture.shape[1::-1], 2) - 0.5)
    size = np.maximum((box[2:] - box[:2]) / box_height(torso) / 1.5 * _CROP, 8).astype(int)
    box[2:] = np.maximum(box[2:], box[:2] + 1)
    grey, losses = resample(picture, box, *size).mean(0), []
    for axis in (0, 1):
        steps = np.diff(grey, axis=axis)
        losses.append(1 - (uniform_filter1d(steps, 5, axis) ** 2).sum() / ((steps**2).sum() + 1e-6))
    thumbnail = resample(picture, box, _THUMBNAIL, _THUMBNAIL).ravel()
    thumbnail -= thumbnail.mean()
    return np.append(min(losses) * (grey.std() > 1), thumbnail / (np.linalg.norm(thumbnail) + 1e-6))


def is_blurred(appearances: Array) -> Array:
    """Which of N `appearance`s are too blurred to label."""
    return np.asarray(appearances[:, 0] < _MIN_SHARPNESS)


def pictures(
    film: Path, people: Iterable[Instance], label: str = "", progress: bool = False
) -> Iterator[tuple[int, Array]]:
    """The indices and the pictures of these people's frames, each once and in order."""
    if times := {person.frame: person.time for person in people}:
        frames, hidden = frames_at(film, times, times.values()), None if progress else True
        for frame in tqdm(frames, label, len(times), False, unit="frame", disable=hidden):
            yield frame.index, frame.picture()
