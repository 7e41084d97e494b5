"""The people of a film who are worth labelling, and why the others are not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from tqdm import tqdm

from flicker.annotation.building.hits import Hit
from flicker.annotation.building.plan import Plan
from flicker.annotation.workspace import LEAST_SHOWN, Instance
from flicker.features.resample import resample
from flicker.poses import MIN_CONFIDENCE, Array, box_centre, box_height, overlap
from flicker.results import Results
from flicker.skeleton import ELBOWS, EYES, HIPS, NOSE, SHOULDERS, WRISTS
from flicker.video.seeking import frames_at

_LEAST_SCORE = 0.7
#: In torso heights: how far hips may be out of frame, and the least width of the shoulders.
_HIPS_OUT, _LEAST_WIDTH = 0.3, 0.25
#: A back is at times taken for a front, but then the face is in doubt.
_LEAST_FACE = 0.95
_MOST_OVERLAP, _LEAST_SHARPNESS = 0.3, 0.35
#: The side of a person's portrait in pixels, and of the thumbnail that tells one from another.
_PORTRAIT, _THUMBNAIL = 160, 8


@dataclass(frozen=True, eq=False)
class Candidate:
    """A person who has passed the filters that need no pixels, with their track."""

    instance: Instance
    track: int


def candidates_in(
    results: Results, film: str, plan: Plan, hits: Sequence[Hit] | None, left_out: Counter[str]
) -> list[Candidate]:
    """The candidates of the plan's frames, or of the hits. The others are counted in `left_out`."""
    frames, people, found = results.frames, results.people, []
    frame_rows = frames["index"].searchsorted(people["frame"])
    stepped = np.zeros(len(frames["index"]), bool)
    stepped[np.unique(frames["index"] // plan.every, return_index=True)[1]] = True
    chosen, times = stepped[frame_rows], frames["time"][frame_rows]
    if hits is not None:
        chosen = np.any([hit.rows(people["track"], times, chosen) for hit in hits], axis=0)
    for person in np.flatnonzero(chosen):
        row = frame_rows[person]
        instance = Instance(
            film,
            int(frames["index"][row]),
            float(frames["time"][row]),
            int(frames["shot"][row]),
            (int(frames["width"][row]), int(frames["height"][row])),
            *(people[n][person].astype(float).round(2) for n in ("torso", "joints", "confidence")),
        )
        rows = results.rows_at(instance.frame)
        others = np.delete(people["torso"][rows], person - rows.start, axis=0)
        if reason := flaw(instance, people["score"][person], others, plan):
            left_out[reason] += 1
        else:
            found.append(Candidate(instance, int(people["track"][person])))
    return found


def flaw(person: Instance, score: float, others: Array, plan: Plan) -> str | None:
    """The first reason to leave a person out, given the other torsos (K x 4) of their frame."""
    joints, confidence, height = person.joints, person.confidence, person.height
    margins = np.minimum(joints, np.array(person.size) - 1 - joints).min(1) / height
    left, right = joints[SHOULDERS, 0]
    tests = {
        "unsure": score < _LEAST_SCORE,
        "tiny": height < plan.smallest_torso(person.size[1]),
        "truncated": np.delete(margins, HIPS).min() < 0 or margins[HIPS].min() < -_HIPS_OUT,
        "non-frontal": left - right < _LEAST_WIDTH * height
        or confidence[[*EYES, NOSE]].min() < _LEAST_FACE,
        "occluded": confidence[SHOULDERS + ELBOWS].min() < MIN_CONFIDENCE
        or confidence[WRISTS].min() < LEAST_SHOWN
        or (overlap(others, person.torso) > _MOST_OVERLAP).any(),
    }
    return next((name for name, failed in tests.items() if failed and plan.drops(name)), None)


def appearance(picture: Array, torso: Array) -> Array:
    """A person's sharpness, and then their thumbnail as a vector of length 1 around its mean.

    Sharpness is the share of the squared gradient that a little more blur would take away, along
    the worse axis. It is measured at one size of torso, and doesn't depend on contrast.
    """
    box = np.tile(box_centre(torso), 2) + box_height(torso) * np.array([-0.75, -1, 0.75, 0.5])
    box = np.clip(box, -0.5, np.tile(picture.shape[1::-1], 2) - 0.5)
    size = np.maximum((box[2:] - box[:2]) / box_height(torso) / 1.5 * _PORTRAIT, 8).astype(int)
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
    return np.asarray(appearances[:, 0] < _LEAST_SHARPNESS)


def pictures(
    film: Path, people: Iterable[Instance], label: str = "", progress: bool = False
) -> Iterator[tuple[int, Array]]:
    """The indices and the pictures of these people's frames, each once and in order."""
    if times := {person.frame: person.time for person in people}:
        frames, hidden = frames_at(film, times, times.values()), None if progress else True
        for frame in tqdm(frames, label, len(times), False, unit="frame", disable=hidden):
            yield frame.index, frame.picture()
