"""Choosing the few frames in which a track is seen best, from its poses alone."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from flicker.poses import Array, box_height
from flicker.results.motion import Timeline
from flicker.skeleton import EYES, FACE, NOSE, SHOULDERS

MOST_VIEWS = 3
#: Views of one track are at least this many seconds apart.
_SPACING = 0.4
#: A view is worth half as much this many seconds into its track. Shots tend to begin with a
#: keyframe, so early views need the least decoding.
_HALF_LIFE = 3.0
#: A head that moves this many torso heights a second is blurred, and its view worth half as much.
_BLURRING_SPEED = 1.0
#: A torso of more pixels than this shows no more of use.
_ENOUGH_PIXELS = 200
#: The distance between the eyes of a face seen from the front, in torso heights.
_EYE_DISTANCE = 0.13


def view_quality(people: Mapping[str, Array], timeline: Timeline) -> Array:
    """How good a view each row of a timeline is: large, sure, still, and of the face's front."""
    joints, confidence = (people[name][timeline.order] for name in ("joints", "confidence"))
    heights = np.maximum(box_height(people["torso"])[timeline.order], 1)
    eyes = np.linalg.norm(joints[:, EYES[0]] - joints[:, EYES[1]], axis=1) / heights
    face = confidence[:, FACE].min(1) * np.minimum(eyes / _EYE_DISTANCE, 1)
    nose = joints[:, NOSE, 0] + 1j * joints[:, NOSE, 1]
    with np.errstate(invalid="ignore", divide="ignore"):
        ahead, behind = (
            abs(timeline.shifted(nose, step) - nose)
            / abs(timeline.shifted(timeline.time, step) - timeline.time)
            for step in (1, -1)
        )
    speed = np.nan_to_num(np.fmax(ahead, behind) / heights)
    shown = (0.1 + face) * (0.2 + confidence[:, SHOULDERS].mean(1))
    shown *= people["score"][timeline.order] ** 3  # a low score is often a track that has slipped
    size = np.minimum(heights / _ENOUGH_PIXELS, 1)
    return np.nan_to_num(shown * size / (1 + speed / _BLURRING_SPEED))


def best_views(quality: Array, times: Array) -> list[int]:
    """The positions of one track's best views, the best first."""
    worth, chosen = quality / (1 + (times - times[0]) / _HALF_LIFE), list[int]()
    while len(chosen) < MOST_VIEWS and worth.max() >= 0:
        chosen.append(int(worth.argmax()))
        worth[abs(times - times[chosen[-1]]) < _SPACING] = -1
    return chosen
