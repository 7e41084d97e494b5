"""The one pass over a film's pixels that a build makes before it picks people."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from tqdm import tqdm

from flicker.annotation.building.candidates import Candidate, appearance
from flicker.annotation.building.copies import Fingerprints, fingerprint
from flicker.annotation.building.posing import Posing
from flicker.annotation.workspace import Workspace
from flicker.errors import FlickerError
from flicker.files import writing
from flicker.poses import Array
from flicker.video.frames import Frame
from flicker.video.seeking import Playhead


class Scan(NamedTuple):
    """What a film's pixels add to its candidates.

    Attributes:
        candidates: With their final poses, in the dataset's skeleton.
        appearances: Each candidate's `appearance`.
        sampled: The fingerprints of the candidates' frames.
        consecutive: Those, and the fingerprints of the frames that follow each.
    """

    candidates: list[Candidate]
    appearances: Array
    sampled: Fingerprints
    consecutive: Fingerprints


def scan(
    film: Path,
    candidates: Sequence[Candidate],
    workspace: Workspace,
    posing: Posing,
    *,
    following: int,
    progress: bool,
) -> Scan:
    """Decode the candidates' frames, or read the cache that an earlier build has left.

    Args:
        candidates: People of one film, in frame order.
        following: How many frames after each candidate's to fingerprint.
    """
    if not candidates:
        return Scan([], np.empty((0, 1)), Fingerprints.of({}), Fingerprints.of({}))
    inputs = [
        workspace.films[candidates[0].instance.film].digest,
        workspace.skeleton.names,
        [
            (c.instance.frame, c.instance.torso, c.angle, c.repose and posing.digest)
            for c in candidates
        ],
    ]
    key = hashlib.sha256(json.dumps(inputs, default=np.ndarray.tolist).encode()).hexdigest()
    cache = workspace.work / f"{key[:32]}-{following}.npz"
    if not following:  # a cache with more fingerprints will do
        cache = next(workspace.work.glob(f"{key[:32]}-*.npz"), cache)
    if not cache.exists():
        arrays = _measure(film, candidates, workspace, posing, following, progress)
        with writing(cache, overwrite=True) as partial:
            np.savez(partial, allow_pickle=False, **arrays)
    with np.load(cache) as file:
        arrays = dict(file)
    new_poses, final = zip(arrays["joints"], arrays["confidence"], strict=True), []
    for candidate in candidates:
        person = candidate.instance.with_skeleton(workspace.skeleton)
        if candidate.repose:
            joints, confidence = next(new_poses)
            person = replace(person, joints=joints, confidence=confidence)
        final.append(replace(candidate, instance=person, repose=False))
    frames = Fingerprints(arrays["times"], arrays["pixels"])
    sampled = Fingerprints(*(column[arrays["sampled"]] for column in frames))
    return Scan(final, arrays["appearances"], sampled, frames)


def _measure(
    film: Path,
    candidates: Sequence[Candidate],
    workspace: Workspace,
    posing: Posing,
    following: int,
    progress: bool,
) -> dict[str, Array]:
    by_frame: dict[int, list[Candidate]] = {}
    for candidate in candidates:
        by_frame.setdefault(candidate.instance.frame, []).append(candidate)
    times = {index: group[0].instance.time for index, group in by_frame.items()}
    names = "times", "pixels", "sampled", "appearances", "joints", "confidence"
    found: dict[str, list[object]] = {name: [] for name in names}
    label, hidden = f"{candidates[0].instance.film}: looking", None if progress else True
    with tqdm(None, label, len(times), False, unit="frame", disable=hidden) as bar:
        for frame in _frames(film, times, following):
            found["times"].append(frame.time)
            found["pixels"].append(fingerprint(frame))
            found["sampled"].append(frame.index in by_frame)
            if group := by_frame.get(frame.index):
                picture = frame.picture()
                found["appearances"] += [appearance(picture, c.instance.torso) for c in group]
                if stale := [candidate for candidate in group if candidate.repose]:
                    torsos, angles = [c.instance.torso for c in stale], [c.angle for c in stale]
                    poses = posing.estimator(picture, torsos, angles)
                    for row, each in enumerate(stale):
                        person = each.instance.with_pose(poses, row).with_skeleton(
                            workspace.skeleton
                        )
                        found["joints"].append(person.joints)
                        found["confidence"].append(person.confidence)
                bar.update()
    return {name: np.array(values) for name, values in found.items()}


def _frames(film: Path, times: dict[int, float], following: int) -> Iterator[Frame]:
    """The frames with these indices and times, each with up to `following` frames after it."""
    with closing(Playhead(film)) as playhead:
        for index, next_index in pairwise([*times, max(times) + following + 1]):
            yield playhead.go_to(index, times[index])
            with suppress(FlickerError):  # the film has ended
                for later in range(index + 1, min(index + following + 1, next_index)):
                    yield playhead.go_to(later, None)
