"""The people of a film who are worth labelling, and why the others are not."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d
from tqdm import tqdm

from flicker.annotation.workspace import Entry
from flicker.errors import FlickerError
from flicker.features.resample import resample
from flicker.poses import (
    ELBOWS,
    EYES,
    HIPS,
    MIN_CONFIDENCE,
    NOSE,
    SHOULDERS,
    WRISTS,
    Array,
    box_centre,
    box_height,
    overlap,
)
from flicker.results import Results
from flicker.video.source import open_source

EVERY = 10
_LEAST_SCORE = 0.7
#: The least torso: in pixels, and as a share of the frame's height.
_LEAST_PIXELS, _LEAST_SHARE = 50, 0.1
#: In torso heights: how far hips may be out of frame, and the least width of the shoulders.
_HIPS_OUT, _LEAST_WIDTH = 0.3, 0.25
#: A back is at times taken for a front, but then the face is in doubt.
_LEAST_FACE = 0.95
_LEAST_WRIST, _MOST_OVERLAP, _LEAST_SHARPNESS = 0.15, 0.3, 0.35
#: The side of a person's portrait in pixels, and of the thumbnail that tells one from another.
_PORTRAIT, _LOOK = 160, 8


@dataclass(frozen=True, eq=False)
class Candidate:
    """A person who has passed the tests that need no pixels, with their track."""

    entry: Entry
    track: int


def sift(results: Results, film: str, left_out: Counter[str]) -> list[Candidate]:
    """The candidates of one frame in ten. The others are counted in `left_out`."""
    frames, people, found = results.frames, results.people, []
    for row in np.unique(frames["index"] // EVERY, return_index=True)[1]:
        index, size = int(frames["index"][row]), (frames["width"][row], frames["height"][row])
        rows = results.rows_at(index)
        for person in range(rows.start, rows.stop):
            entry = Entry(
                film,
                index,
                float(frames["time"][row]),
                int(frames["shot"][row]),
                (int(size[0]), int(size[1])),
                *(
                    people[n][person].astype(float).round(2)
                    for n in ("torso", "joints", "confidence")
                ),
            )
            others = np.delete(people["torso"][rows], person - rows.start, axis=0)
            if reason := flaw(entry, people["score"][person], others):
                left_out[reason] += 1
            else:
                found.append(Candidate(entry, int(people["track"][person])))
    return found


def flaw(person: Entry, score: float, others: Array) -> str | None:
    """The first reason to leave a person out, given the other torsos (K x 4) of their frame."""
    joints, sure, height = person.joints, person.confidence, person.height
    room = np.minimum(joints, np.array(person.size) - 1 - joints).min(1) / height
    left, right = joints[SHOULDERS, 0]
    tests = {
        "unsure": score < _LEAST_SCORE,
        "tiny": height < max(_LEAST_PIXELS, _LEAST_SHARE * person.size[1]),
        "truncated": np.delete(room, HIPS).min() < 0 or room[HIPS].min() < -_HIPS_OUT,
        "non-frontal": left - right < _LEAST_WIDTH * height
        or sure[[*EYES, NOSE]].min() < _LEAST_FACE,
        "occluded": sure[SHOULDERS + ELBOWS].min() < MIN_CONFIDENCE
        or sure[WRISTS].min() < _LEAST_WRIST
        or (overlap(others, person.torso) > _MOST_OVERLAP).any(),
    }
    return next((reason for reason, failed in tests.items() if failed), None)


def appearance(picture: Array, torso: Array) -> Array:
    """A person's sharpness, and then their thumbnail as a vector of length 1 around its mean.

    Sharpness is the share of the squared gradient that a little more blur would take away, along
    the worse axis. It is measured at one size of torso, and doesn't depend on contrast.
    """
    box = np.tile(box_centre(torso), 2) + box_height(torso) * np.array([-0.75, -1, 0.75, 0.5])
    box = np.clip(box, -0.5, np.tile(picture.shape[1::-1], 2) - 0.5)
    size = np.maximum((box[2:] - box[:2]) / box_height(torso) / 1.5 * _PORTRAIT, 8).astype(int)
    grey, losses = resample(picture, box, *size).mean(0), []
    for axis in (0, 1):
        steps = np.diff(grey, axis=axis)
        losses.append(1 - (uniform_filter1d(steps, 5, axis) ** 2).sum() / ((steps**2).sum() + 1e-6))
    look = resample(picture, box, _LOOK, _LOOK).ravel()
    look -= look.mean()
    return np.append(min(losses) * (grey.std() > 1), look / (np.linalg.norm(look) + 1e-6))


def is_blurred(appearances: Array) -> Array:
    """Which of N `appearance`s are too blurred to label."""
    return np.asarray(appearances[:, 0] < _LEAST_SHARPNESS)


def pictures(
    film: Path, indices: Collection[int], label: str, progress: bool
) -> Iterator[tuple[int, Array]]:
    """The frames with these indices, in order."""
    if not indices:
        return
    last = max(indices)
    with (
        open_source(film) as source,
        tqdm(source.frames(), label, last + 1, False, unit="frame", disable=not progress) as frames,
    ):
        for frame in frames:
            if frame.index in indices:
                yield frame.index, frame.picture()
            if frame.index == last:
                return
    raise FlickerError(f"{film}: ends before frame {last}")
