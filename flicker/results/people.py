"""The flat columns of a table with a row for each person in each frame."""

from __future__ import annotations

from collections.abc import Iterable, Mapping

import numpy as np

from flicker.poses import Array
from flicker.results.layout import Table
from flicker.skeleton import Skeleton


def person_columns(
    frames: Mapping[str, Array], people: Mapping[str, Array], film: str, names: Mapping[int, str]
) -> Table:
    """The columns that say where and when each pose is, and whose it is."""
    rows = frames["index"].searchsorted(people["frame"])
    tracks, owners = np.unique(people["track"], return_inverse=True)
    return {
        "film": np.full(len(rows), film, object),
        "frame": people["frame"],
        **{name: frames[name][rows] for name in ("time", "shot", "width", "height")},
        "track": people["track"],
        "name": np.array([names.get(track) for track in tracks.tolist()], object)[owners],
        "score": people["score"],
        **{f"torso_{n}": people["torso"][:, i] for i, n in enumerate(("x1", "y1", "x2", "y2"))},
        "angle": people["angle"],
    }


def joint_columns(skeleton: Skeleton, names: Iterable[str], **values: Array) -> Table:
    """A column `JOINT_KEY` for each named joint and each of the `values`, which are N x J.

    The columns of a joint that the skeleton lacks are NaN.
    """
    return {
        f"{name}_{key}": array[:, skeleton.names.index(name)]
        if name in skeleton.names
        else np.full(len(array), np.nan, array.dtype)
        for name in names
        for key, array in values.items()
    }
