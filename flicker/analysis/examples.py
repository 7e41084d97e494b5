"""Reads the example pose that a user gives as `like`."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import TypeAlias

import numpy as np

from flicker.errors import FlickerError, UsageError
from flicker.files import StrPath, require_file
from flicker.poses import MIN_CONFIDENCE, Array, Poses, box_height
from flicker.results import Results, open_results
from flicker.results.layout import SUFFIX, poses_in
from flicker.results.motion import LONGEST_GAP, frame_step
from flicker.skeleton import SHOULDERS, UPPER_BODY

Example: TypeAlias = StrPath | Array | Poses

_FEWEST_SURE_JOINTS = 3


def example_pose(like: Example) -> Poses:
    """The largest person in a picture, a picture's file, `RESULTS@TIME[#TRACK]` or `Poses`."""
    if isinstance(like, Poses):
        return _largest(like, "the poses")
    if isinstance(like, np.ndarray):
        return _largest(_estimate(like), "the picture")
    if not isinstance(like, str | os.PathLike):
        raise UsageError(f"like is a picture, a path or Poses, not {type(like).__name__}")
    text = os.fsdecode(like)
    path, moment = _split(text)
    if moment is not None:
        time, _, track = moment.partition("#")
        return _largest(_at_time(open_results(path), time, track), text)
    require_file(path)
    if text.endswith((SUFFIX, ".h5", ".hdf5")):
        raise UsageError(f"{path}: add the time of the pose, as in {path}@1:23")
    from flicker.pictures import read_picture

    return _largest(_estimate(read_picture(path)), text)


def example_file(like: StrPath) -> Path:
    """The file that `example_pose` reads."""
    return _split(os.fsdecode(like))[0]


def _split(text: str) -> tuple[Path, str | None]:
    """Split `PATH@REST` into its parts. Paths and track names may also contain `@`."""
    if not os.path.isfile(text):
        for sign in re.finditer("@", text):
            path = text[: sign.start()]
            if os.path.isfile(path) or path.endswith(SUFFIX):
                return Path(path), text[sign.end() :]
    return Path(text), None


def _estimate(picture: Array) -> Poses:
    from flicker.estimation.estimator import PoseEstimator  # late: other searches need no model

    return PoseEstimator()(picture)


def _at_time(results: Results, time: str, track: str) -> Poses:
    """The people, or one track's, in the frame nearest to a time. Raises if none is near."""
    from flicker.video.selection import format_time, parse_time

    seconds, frames = parse_time(time), results.frames
    people = results.read("people")
    rows = np.arange(len(people["frame"]))
    if track:
        rows = rows[np.isin(people["track"], results.select_tracks(track))]
    away = abs(frames["time"][frames["index"].searchsorted(people["frame"][rows])] - seconds)
    if away.min(initial=np.inf) > max(LONGEST_GAP, frame_step(frames["time"])) / 2:
        who = f"track {track} is not" if track else "nobody is"
        raise FlickerError(f"{results.path}: {who} in the picture at {format_time(seconds)}")
    return poses_in(people, rows[away == away.min()], results.skeleton)


def _largest(poses: Poses, source: str) -> Poses:
    if not len(poses):
        raise FlickerError(f"{source}: found no person to search for")
    sure = poses.confidence >= MIN_CONFIDENCE
    usable = sure[:, SHOULDERS].any(1) & (sure.sum(1) >= _FEWEST_SURE_JOINTS)
    if not usable.any():
        raise FlickerError(f"{source}: too little of the person is sure to search for their pose")
    # Confidence keeps a large false detection from winning. Legs don't count: a close-up has none.
    prominence = box_height(poses.torso) * poses.confidence[:, : len(UPPER_BODY)].mean(1)
    return poses.select(np.where(usable, prominence, -np.inf).argmax(0, keepdims=True))
