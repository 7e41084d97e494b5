"""A row for each person in each frame, in flat columns."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from flicker.results.layout import Table
from flicker.skeleton import JOINT_NAMES

if TYPE_CHECKING:
    from flicker.results.reader import Results


def person_columns(results: Results) -> Table:
    """Where and when each pose is, whose it is, its torso and its joints."""
    frames, people, names = results.frames, results.people, results.track_names
    rows = frames["index"].searchsorted(people["frame"])
    tracks, owners = np.unique(people["track"], return_inverse=True)
    table = {
        "film": np.full(len(rows), results.film, object),
        "frame": people["frame"],
        **{name: frames[name][rows] for name in ("time", "shot", "width", "height")},
        "track": people["track"],
        "name": np.array([names.get(track) for track in tracks.tolist()], object)[owners],
        "score": people["score"],
        **{f"torso_{n}": people["torso"][:, i] for i, n in enumerate(("x1", "y1", "x2", "y2"))},
        "angle": people["angle"],
    }
    for joint, name in enumerate(JOINT_NAMES):
        table[f"{name}_x"], table[f"{name}_y"] = people["joints"][:, joint].T
        table[f"{name}_confidence"] = people["confidence"][:, joint]
    return table
