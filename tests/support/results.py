"""Comparing results, and making them up."""

import json
from pathlib import Path

import numpy as np

from flicker.files import file_digest
from flicker.poses import torso_of
from flicker.results import open_results
from flicker.results.layout import TIMING_COLUMNS, cuts_only, film_name
from flicker.results.shots import shots_of
from flicker.results.writer import writing_results
from flicker.skeleton import UPPER_BODY


def assert_same(first, second):
    """Everything but the timings is equal, bit for bit."""
    for group in ("frames", "people"):
        for name, column in getattr(first, group).items():
            np.testing.assert_array_equal(column, getattr(second, group)[name], f"{group}/{name}")
    assert first.attrs["damaged"] == second.attrs["damaged"]


#: Someone who faces us with hanging arms, in torsos from the neck, with y down.
STANDING = np.array(
    [
        *([0.35, 0], [0.45, 0.55], [0.47, 1.05], [-0.35, 0], [-0.45, 0.55], [-0.47, 1.05]),
        *([0.22, 1], [-0.22, 1], [0.07, -0.45], [-0.07, -0.45], [0, -0.37]),
    ]
)


def posed(**places):
    """`STANDING` with joints moved, such as `left_wrist=(0, -1)`. `wrists` moves both alike."""
    joints = STANDING.copy()
    for name, (x, y) in places.items():
        if name in UPPER_BODY.names:
            joints[UPPER_BODY.names.index(name)] = x, y
        else:
            joints[UPPER_BODY.names.index(f"left_{name[:-1]}")] = x, y
            joints[UPPER_BODY.names.index(f"right_{name[:-1]}")] = -x, y
    return joints


def reaching(script, rate=25):
    """Poses in which the left wrist eases from each (time, place) of a script to the next."""
    times, places = (np.array(column, float) for column in zip(*script, strict=True))
    leg, part = divmod(
        np.interp(np.arange(round(times[-1] * rate)) / rate, times, range(len(times))), 1
    )
    progress = leg + (1 - np.cos(np.pi * part)) / 2
    poses = np.array([STANDING] * len(progress))
    poses[:, 2] = np.transpose([np.interp(progress, range(len(times)), axis) for axis in places.T])
    return poses


def person(poses, first=0, *, neck=(320, 200), size=100, angle=0, confidence=0.9):
    """The rows of one track: a pose a frame from `first`, put in a 640 x 480 picture."""
    poses, (cos, sin) = np.asarray(poses), (np.cos(angle), np.sin(angle))
    joints = size * poses @ np.array([[cos, sin], [-sin, cos]]) + np.reshape(neck, (-1, 1, 2))
    count = len(poses)
    return {
        "frame": first + np.arange(count),
        "torso": torso_of(joints),
        "angle": np.full(count, angle),
        "score": np.ones(count),
        "joints": joints,
        "joints_raw": joints,
        "confidence": np.broadcast_to(confidence, joints.shape[:2]),
        "modes": np.zeros((count, 2)),
        "armlets": np.zeros((count, 2)),
    }


def make_results(
    path,
    tracks,
    *,
    frames=None,
    cuts=(),
    rate=25,
    times=None,
    every=1,
    film=None,
    skeleton=UPPER_BODY,
):
    """Write and open results with these `person`s as tracks 0, 1 and so on.

    `times` are those of the film's frames, if its rate varies.
    """
    tracks = [t | {"track": np.full(len(t["frame"]), n)} for n, t in enumerate(tracks)]
    people = {name: np.concatenate([t[name] for t in tracks]) for name in (tracks or [[]])[0]}
    index = np.arange(0, frames or people["frame"].max() + 1, every)
    time = index / rate if times is None else times[index]
    shot, path = np.searchsorted(cuts, index, "right"), Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    source = Path(film or f"{film_name(path)}.mp4").absolute()
    settings = {"every": every, "film_digest": file_digest(source) if film else source.name}
    with writing_results(path, skeleton, overwrite=True) as writer:
        size = {"width": np.full(len(index), 640), "height": np.full(len(index), 480)}
        shots = {"shot": shot, "transition": cuts_only(shot)}
        writer.append("frames", {"index": index, "time": time} | size | shots)
        writer.append("shots", shots_of({"time": time} | shots))
        writer.append("timings", dict.fromkeys(TIMING_COLUMNS, np.zeros(len(index))))
        if tracks:
            order = people["frame"].argsort(kind="stable")
            order = order[people["frame"][order] % every == 0]
            writer.append("people", {name: column[order] for name, column in people.items()})
        writer.record_failures([])
        writer.describe(dict.fromkeys("damage source_stamp flicker_version".split(), ""))
        writer.describe({"damaged": False, "model": "made up", "detector": "made up"})
        settings |= dict.fromkeys(("cascade", "refine", "smooth"), False)
        writer.describe({"source": str(source), "settings": json.dumps(settings)})
    return open_results(path)
