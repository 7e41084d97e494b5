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
        found = held_stretches(timeline, GESTURES[gesture](Body(bodies)))
        best = bodies.rows(found.best)
        upright, half_width = -best.spine.imag / abs(best.spine), abs(best.place(SHOULDERS[0]))
        gap = abs(best.place(WRISTS[0]) - best.place(WRISTS[1]))
    seconds = timeline.end[found.last] - timeline.time[found.first]
    seconds = np.where(timeline.step, np.clip(seconds, _SHORTEST, _LONGEST), _USUAL)
    cues = {"constant": np.ones(len(seconds)), "rule": found.score, "length": np.log(seconds)}
    groups = {"wrist": WRISTS, "elbow": ELBOWS, "shoulder": SHOULDERS, "eye": EYES}
    for name, joints in groups.items():
        cues[f"lower {name} confidence"] = np.minimum(*map(best.confidence, joints))
    cues["higher wrist confidence"] = np.maximum(*map(best.confidence, WRISTS))
    cues["person"], cues["upright"] = best.score, np.nan_to_num(upright)
    cues["shoulder width"] = np.minimum(2 * np.nan_to_num(half_width), 1)
    cues["wrists apart"] = np.fmin(gap / _ONE_PLACE, 1)
    return found, cues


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
