"""The rows of `flicker shots`, and the times at which shots and frames end."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from flicker.poses import Array, box_height
from flicker.results.layout import TRANSITIONS, Table
from flicker.results.motion import frame_step, starts_of

#: The smallest `size` of each shot scale. A frame that shows a person down to the hips is about 2
#: torsos tall, and one that shows the whole body about 3.3.
SCALES = {
    "extreme close-up": 1.6,
    "close-up": 0.9,
    "medium close-up": 0.65,
    "medium shot": 0.45,
    "medium long shot": 0.3,
    "long shot": 0.0,
}


@dataclass(frozen=True)
class Shot:
    """One shot.

    Attributes:
        results, film: The path of the results file, and the film's name.
        start, end, length: In seconds. It ends where the next one starts.
        transition: How it began: `start`, `cut`, `dissolve`, `fade` or `wipe`.
        people: The most people in one processed frame.
        size: The tallest torso's height divided by the frame's, as the median over the frames that
            have people.
        scale: The name for that size. Both are None in a shot without people.
    """

    results: str
    film: str
    shot: int
    start: float
    end: float
    length: float
    transition: str
    people: int
    size: float | None
    scale: str | None


def shots_of(frames: Mapping[str, Array]) -> Table:
    """The group `shots` for consecutive rows of `frames`. The last frame lasts one usual step."""
    times, firsts = frames["time"], starts_of(frames["shot"])
    return {
        "shot": frames["shot"][firsts],
        "start": times[firsts],
        "end": np.append(times[firsts[1:]], times[-1:] + frame_step(times)),
        "transition": frames["transition"][firsts],
    }


def frame_ends(frames: Mapping[str, Array], shots: Mapping[str, Array]) -> Array:
    """When each processed frame ends: at the next processed frame, or at the end of its shot."""
    shot_ends = shots["end"][shots["shot"].searchsorted(frames["shot"])]
    return np.minimum(np.append(frames["time"][1:], np.inf), shot_ends)


def list_shots(
    shots: Mapping[str, Array],
    frames: Mapping[str, Array],
    people: Mapping[str, Array],
    results: str,
    film: str,
) -> list[Shot]:
    """The shots in order, with `results` and `film` copied into each."""
    rows, count = frames["index"].searchsorted(people["frame"]), len(frames["index"])
    head_counts, sizes = np.bincount(rows, minlength=count), np.zeros(count)
    np.fmax.at(sizes, rows, box_height(people["torso"]) / frames["height"][rows])
    columns = (shots[name].tolist() for name in ("shot", "start", "end", "transition"))
    listed = []
    for shot, start, end, transition in zip(*columns, strict=True):
        own = slice(*frames["shot"].searchsorted(np.array([shot, shot + 1], np.int32)))
        seen = sizes[own][head_counts[own] > 0]
        size = float(np.median(seen)) if len(seen) else None
        listed.append(
            Shot(
                results=results,
                film=film,
                shot=shot,
                start=start,
                end=end,
                length=end - start,
                transition=TRANSITIONS[transition],
                people=int(head_counts[own].max(initial=0)),
                size=size,
                scale=None if size is None else next(s for s in SCALES if size >= SCALES[s]),
            )
        )
    return listed
