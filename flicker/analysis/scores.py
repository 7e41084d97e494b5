"""Turns the stretches that pass a gesture's rule into the probability that each is that gesture.

Each gesture has a logistic regression on the cues below. `python -m benchmarks.gestures fit` writes
its weights to `scores.json`.
"""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import cache
from pathlib import Path

import numpy as np

from flicker.analysis.body import Body
from flicker.analysis.gestures import GESTURES
from flicker.analysis.moments import Stretches, held_stretches
from flicker.poses import Array
from flicker.results import Results
from flicker.results.motion import Bodies, Timeline
from flicker.results.shots import frame_ends
from flicker.skeleton import ELBOWS, EYES, SHOULDERS, WRISTS

WEIGHTS_FILE = Path(__file__).with_name("scores.json")
_COLUMNS = ("frame", "track", "torso", "angle", "score", "confidence", "joints")
#: A stretch's length counts between these limits, in seconds. A single picture gets the third.
_SHORTEST, _LONGEST, _USUAL = 0.1, 2.0, 0.5
#: In torso heights. Wrists that are closer are often one hand, taken for both.
_ONE_PLACE = 0.15


def read_poses(results: Results) -> tuple[Bodies, Timeline]:
    """Read what a search needs of a film."""
    frames = results.read("frames", ("index", "time", "shot"))
    people = results.read("people", _COLUMNS)
    timeline = Timeline(frames, people, frame_ends(frames, results.read("shots")))
    with np.errstate(all="ignore"):
        return Bodies(people, timeline.order), timeline


def candidates(
    gesture: str, bodies: Bodies, timeline: Timeline
) -> tuple[Stretches, dict[str, Array]]:
    """The stretches in which a gesture's rule holds, and each one's cues by name."""
    with np.errstate(all="ignore"):  # unsure joints are NaN
        ratings = GESTURES[gesture](Body(bodies))
        found = held_stretches(timeline, ratings)
        rows = np.flatnonzero(ratings > 0)
        pose_cues = _pose_cues(bodies.rows(rows))
    firsts, stops = rows.searchsorted(found.first), rows.searchsorted(found.last, "right")

    def mean(cue: Array) -> Array:
        """A cue's mean over the poses of each stretch that pass the rule."""
        sums = np.append(0, np.nan_to_num(cue, posinf=0, neginf=0).cumsum(dtype=float))
        return (sums[stops] - sums[firsts]) / (stops - firsts)

    seconds = timeline.end[found.last] - timeline.time[found.first]
    seconds = np.where(timeline.step, np.clip(seconds, _SHORTEST, _LONGEST), _USUAL)
    cues = {"constant": np.ones(len(seconds)), "rule": found.score, "length": np.log(seconds)}
    cues["unbroken"] = (stops - firsts) / (found.last - found.first + 1)
    return found, cues | {name: mean(cue) for name, cue in pose_cues.items()}


def _pose_cues(bodies: Bodies) -> dict[str, Array]:
    """What makes a pose believable and clear. Each cue lies between about -1 and 1.

    The top arm is the one whose wrist is higher in the picture. Heights are in the picture too.
    """
    size, body = abs(bodies.spine), Body(bodies)
    heights = np.array([np.nan_to_num(-bodies.offset(j).imag / size, nan=-1) for j in WRISTS])
    left_is_top = heights[0] > heights[1]
    cues = {"person": bodies.score, "upright": -bodies.spine.imag / size}
    for name, joints in (("wrist", WRISTS), ("elbow", ELBOWS)):
        left, right = map(bodies.confidence, joints)
        cues[f"top {name} confidence"] = np.where(left_is_top, left, right)
        cues[f"least {name} confidence"] = np.minimum(left, right)
    for name, joints in (("shoulder", SHOULDERS), ("eye", EYES)):
        cues[f"least {name} confidence"] = np.minimum(*map(bodies.confidence, joints))
    cues["top wrist height"] = 2 * heights.max(0).clip(0, 0.5)
    cues["bottom wrist height"] = 2 * heights.min(0).clip(0, 0.5)
    cues["shoulder width"] = np.minimum(2 * abs(body.left.shoulder), 1)
    cues["wrists apart"] = np.fmin(abs(body.between_wrists) / _ONE_PLACE, 1)
    cues["reach"] = np.fmax(abs(body.left.reach), abs(body.right.reach)).clip(1, 2) - 1
    cues["asymmetry"] = np.fmin(abs(body.left.forearm - body.right.forearm), 1)
    return cues


def probabilities(cues: Mapping[str, Array], weights: Mapping[str, float]) -> Array:
    """The logistic function of the cues' weighted sum."""
    return (1 + np.tanh(sum(weights[name] * cue for name, cue in cues.items()) / 2)) / 2


def scored_stretches(gesture: str, bodies: Bodies, timeline: Timeline) -> Stretches:
    """A gesture's candidates, with the probability that each is true as its score."""
    found, cues = candidates(gesture, bodies, timeline)
    return found._replace(score=probabilities(cues, weights_of(gesture)))


@cache
def weights_of(gesture: str) -> dict[str, float]:
    """A gesture's weight for each cue."""
    return json.loads(WEIGHTS_FILE.read_bytes())["weights"][gesture]
