"""Joint angles in the picture's plane, the trunk's lean, and the wrists against the trunk."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np

from flicker.poses import MIN_CONFIDENCE, Array
from flicker.results.hands import SIDES, follow_hands
from flicker.results.layout import Table
from flicker.results.motion import Bodies, frame_step, is_frequent
from flicker.skeleton import HIPS, SHOULDERS, WRISTS, Skeleton

#: Each angle's joint, between its two neighbours on the same side. "trunk" is the trunk's axis.
_ANGLES = (
    ("shoulder", "elbow", "wrist"),
    ("trunk", "shoulder", "elbow"),
    ("trunk", "hip", "knee"),
    ("hip", "knee", "ankle"),
)


def kinematics(
    frames: Mapping[str, Array],
    people: Mapping[str, Array],
    skeleton: Skeleton,
    joint_names: Collection[str],
) -> Table:
    """The kinematic columns for the rows of `people`. Angles are in degrees.

    Args:
        joint_names: An angle has a column if these include its joints. The column is NaN if
            `skeleton` lacks one of them.
    """
    sure = people["confidence"] >= MIN_CONFIDENCE
    points = np.where(sure, people["joints"] @ (1, 1j), np.nan)
    spine = points[:, SHOULDERS].mean(1) - points[:, HIPS].mean(1)

    def point(name: str) -> Array:
        known = name in skeleton.names
        return points[:, skeleton.names.index(name)] if known else np.full(len(points), np.nan)

    columns = {}
    for before, joint, after in _ANGLES:
        for side in (side for side in SIDES if f"{side}_{after}" in joint_names):
            centre = point(f"{side}_{joint}")
            along_trunk = spine if joint == "hip" else -spine
            first = along_trunk if before == "trunk" else point(f"{side}_{before}") - centre
            columns[f"{side}_{joint}_angle"] = abs(_turn(first, point(f"{side}_{after}") - centre))
    columns["trunk_lean"] = _turn(np.array(-1j), spine)
    columns |= _wrist_columns(frames, people, sure)
    return {name: column.astype(np.float32) for name, column in columns.items()}


def _turn(start: Array, end: Array) -> Array:
    """The clockwise angle in the picture from one vector to another; NaN if one has no length."""
    product = end * start.conj()
    return np.where(product == 0, np.nan, np.angle(product, deg=True))


def _wrist_columns(frames: Mapping[str, Array], people: Mapping[str, Array], sure: Array) -> Table:
    speeds = {side: np.full(len(sure), np.nan) for side in SIDES}
    for hand in follow_hands(frames, people) if is_frequent(frame_step(frames["time"])) else ():
        speeds[hand.side][hand.rows[hand.rows >= 0]] = hand.speed[hand.rows >= 0]
    columns, bodies = {}, Bodies(people, np.arange(len(sure)))
    for side, wrist in zip(SIDES, WRISTS, strict=True):
        with np.errstate(all="ignore"):  # unsure joints are NaN
            place = bodies.place(wrist)
        known = sure[:, wrist] & sure[:, SHOULDERS].any(1)
        for name, column in (("x", place.real), ("y", place.imag), ("speed", speeds[side])):
            columns[f"{side}_wrist_body_{name}"] = np.where(known, column, np.nan)
    return columns
