"""Results of any length, without running a film."""

from __future__ import annotations

import json
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter1d

from flicker import __version__
from flicker.pipeline.settings import Settings
from flicker.poses import torso_of
from flicker.results.layout import cuts_only, file_columns
from flicker.results.shots import shots_of
from flicker.results.writer import writing_results
from flicker.skeleton import UPPER_BODY

_RATE, _SHOT_FRAMES = 25, 125
_STANDING = np.array([35, 45, 47, -35, -45, -47, 22, -22, 7, -7, 0]) + 1j * np.array(
    [0, 55, 105, 0, 55, 105, 100, 100, -45, -45, -37]
)


def write_results(path: Path, minutes: float) -> None:
    """Shots of one or two people whose arms wander, so that every gesture has its hits."""
    rng, index = np.random.default_rng(0), np.arange(round(60 * minutes * _RATE))
    shot = index // _SHOT_FRAMES
    track, frame = np.nonzero([shot >= 0, shot % 3 > 0])
    wander = uniform_filter1d(rng.normal(size=(len(frame), 11, 2)), 15, axis=0)
    wander *= np.array([10, 80, 220, 10, 80, 220, 10, 10, 10, 10, 10])[:, None]
    joints = np.stack([_STANDING.real, _STANDING.imag], 1) + wander + (320, 200)
    columns = file_columns(UPPER_BODY)["people"]
    people = {name: np.zeros((len(frame), *column.shape)) for name, column in columns.items()}
    people |= {"frame": frame, "track": 2 * shot[frame] + track, "torso": torso_of(joints)}
    people |= {"joints": joints, "joints_raw": joints, "angle": rng.normal(0, 0.05, len(frame))}
    people |= {"confidence": rng.uniform(0.25, 1, (len(frame), 11))}
    frames = {"index": index, "time": index / _RATE, "shot": shot, "transition": cuts_only(shot)}
    frames |= {"width": np.full(len(index), 640), "height": np.full(len(index), 480)}
    order = frame.argsort(kind="stable")
    with writing_results(path, UPPER_BODY, overwrite=False) as writer:
        writer.append("frames", frames)
        writer.append("shots", shots_of(frames))
        writer.append("people", {name: column[order] for name, column in people.items()})
        writer.record_failures([])
        writer.describe({"source": "film.mp4", "damaged": False, "damage": ""})
        writer.describe({"model": "none", "detector": "none", "flicker_version": __version__})
        writer.describe({"settings": json.dumps(Settings().identity() | {"film_digest": ""})})
