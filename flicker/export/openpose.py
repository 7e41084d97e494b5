"""OpenPose's JSON: a file for each frame, with the joints in the order of BODY_25."""

from __future__ import annotations

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from flicker.export.subset import Subset, numbered
from flicker.poses import Array
from flicker.skeleton import HIPS, SHOULDERS

#: The pattern of a file's name after the film's name.
FILES = r"_\d{12}_keypoints\.json"

_BODY_25 = (
    "nose neck right_shoulder right_elbow right_wrist left_shoulder left_elbow left_wrist mid_hip "
    "right_hip right_knee right_ankle left_hip left_knee left_ankle right_eye left_eye right_ear "
    "left_ear left_big_toe left_small_toe left_heel right_big_toe right_small_toe right_heel"
).split()
#: The points of BODY_25 that are halfway between two of our joints.
_MIDPOINTS = {_BODY_25.index("neck"): SHOULDERS, _BODY_25.index("mid_hip"): HIPS}
_NO_POINTS = (0,) * (3 * len(_BODY_25))
_OTHER_PARTS = (
    "face_keypoints_2d hand_left_keypoints_2d hand_right_keypoints_2d pose_keypoints_3d "
    "face_keypoints_3d hand_left_keypoints_3d hand_right_keypoints_3d"
).split()


def save_openpose(film: Subset, folder: Path, name: str) -> None:
    """Write a file for each processed frame, including those without people.

    Readers identify a person by their position in the list, so each individual keeps one position.
    Where an earlier position is vacant, it is filled with a person who has no points.
    """
    people, indices = film.people, film.frames["index"]
    positions = numbered(film.individuals(), people["track"])[1]
    starts, vacant = people["frame"].searchsorted(indices).tolist(), _person(-1, _NO_POINTS)
    for index, start, end in zip(indices.tolist(), starts, [*starts[1:], len(film)], strict=True):
        poses = _body_25(film, people["joints"][start:end], people["confidence"][start:end])
        records = [vacant] * (positions[start:end].max(initial=-1) + 1)
        for row, pose in enumerate(poses, start):
            track = int(people["track"][row])
            named = {"person_name": film.names[track]} if track in film.names else {}
            records[positions[row]] = _person(track, pose) | named
        path = folder / f"{name}_{index:012}_keypoints.json"
        path.write_text(json.dumps({"version": 1.3, "people": records}), "utf-8")


def _person(track: int, pose: Sequence[float]) -> dict[str, object]:
    return {"person_id": [track], "pose_keypoints_2d": pose, **dict.fromkeys(_OTHER_PARTS, ())}


def _body_25(film: Subset, joints: Array, confidence: Array) -> list[list[float]]:
    """Each person's 25 points as a flat list of x, y and confidence. Missing points are zeros."""
    points = np.zeros((len(joints), len(_BODY_25), 3))
    for place, pair in _MIDPOINTS.items():
        points[:, place, :2], points[:, place, 2] = (
            joints[:, pair].mean(1),
            confidence[:, pair].min(1),
        )
    places = [place for place, name in enumerate(_BODY_25) if name in film.skeleton.names]
    ours = film.skeleton.indices(_BODY_25)
    points[:, places, :2], points[:, places, 2] = joints[:, ours], confidence[:, ours]
    points = points.round(4)
    points[(points[..., 2] == 0) | ~film.is_wanted(points[..., 2])] = 0
    return points.reshape(-1, 3 * len(_BODY_25)).tolist()
