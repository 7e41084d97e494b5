"""The rows of `flicker tracks`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from flicker.poses import MIN_CONFIDENCE, Array
from flicker.results.motion import Bodies, Timeline, is_representative, starts_of
from flicker.skeleton import SHOULDERS, WRISTS

#: The columns of `people` that `list_tracks` reads.
TRACK_INPUTS = ("frame", "track", "torso", "angle", "joints", "confidence")
#: In seconds: the interval over which speeds are measured, and half the window over which torsos
#: are averaged. Between adjacent frames, jitter would outweigh a calm speaker's gestures.
_SPEED_STEP, _TORSO_WINDOW = 0.1, 0.2


@dataclass(frozen=True)
class Track:
    """One track, or all the tracks that share a name.

    Attributes:
        results, film: The path of the results file, and the film's name.
        track, shot: The first track's number, and its shot.
        tracks: The numbers of all the tracks in this row.
        start, end: When the first observation begins and the last one ends, in seconds.
        screen_time: The seconds for which the person is seen.
        size: The median of the torso's height divided by the frame's.
        x, y: The median position of the neck, as fractions of the frame from its top left.
        sure: The fraction of frames in which both shoulders reach `MIN_CONFIDENCE`.
        left_wrist_sure, right_wrist_sure: The same for each wrist.
        left_wrist_speed, right_wrist_speed: The wrist's mean speed relative to the trunk in those
            frames, in torso heights a second; None if they make up less than a quarter of the
            screen time and less than 10 seconds.
        frame: The index of the frame in which `track` has the highest confidence.
    """

    results: str
    film: str
    track: int
    name: str | None
    tracks: tuple[int, ...]
    shot: int
    start: float
    end: float
    screen_time: float
    size: float
    x: float
    y: float
    sure: float
    left_wrist_speed: float | None
    right_wrist_speed: float | None
    left_wrist_sure: float
    right_wrist_sure: float
    frame: int


def list_tracks(
    frames: Mapping[str, Array],
    people: Mapping[str, Array],
    frame_ends: Array,
    names: Mapping[int, str],
    results: str,
    film: str,
    *,
    join: bool,
) -> list[Track]:
    """The tracks in order of appearance. With `join`, tracks that share a name share a row."""
    timeline = Timeline(frames, people, frame_ends)
    bodies, confidence = Bodies(people, timeline.order), people["confidence"][timeline.order]
    width, height = (frames[side][timeline.frame_rows] for side in ("width", "height"))
    neck = bodies.neck + (0.5 + 0.5j)
    places = np.stack([abs(bodies.spine) / height, neck.real / width, neck.imag / height], 1)
    sure = confidence >= MIN_CONFIDENCE
    sure = np.column_stack([sure[:, SHOULDERS].all(1), sure[:, WRISTS]])
    speeds, seconds = _wrist_speeds(bodies, timeline, height), timeline.end - timeline.time

    groups: dict[int | str, dict[int, Array]] = {}
    firsts = starts_of(timeline.track)
    for first, stop in zip(firsts, np.append(firsts, len(sure))[1:], strict=True):
        track = int(timeline.track[first])
        key = names.get(track, track) if join else track
        groups.setdefault(key, {})[track] = np.arange(first, stop)

    tracks = []
    for group in groups.values():
        _, track = min((timeline.frame_rows[own[0]], number) for number, own in group.items())
        rows = np.concatenate(list(group.values()))
        once = rows[np.unique(timeline.frame_rows[rows], return_index=True)[1]]
        clearest = timeline.frame_rows[group[track][confidence[group[track]].sum(1).argmax()]]
        (size, x, y), shares = np.median(places[rows], 0).tolist(), sure[rows].mean(0).tolist()
        tracks.append(
            Track(
                results=results,
                film=film,
                track=track,
                name=names.get(track),
                tracks=tuple(group),
                shot=int(frames["shot"][clearest]),
                start=float(timeline.time[once[0]]),
                end=float(timeline.end[once[-1]]),
                screen_time=float(seconds[once].sum()),
                size=size,
                x=x,
                y=y,
                sure=shares[0],
                left_wrist_speed=_mean_speed(speeds[0][rows], seconds[rows]),
                right_wrist_speed=_mean_speed(speeds[1][rows], seconds[rows]),
                left_wrist_sure=shares[1],
                right_wrist_sure=shares[2],
                frame=int(frames["index"][clearest]),
            )
        )
    return sorted(tracks, key=lambda track: track.start)  # a split's number is out of order


def _wrist_speeds(bodies: Bodies, timeline: Timeline, heights: Array) -> list[Array]:
    """Each wrist's speed just after each row; NaN where its confidence is low."""
    spine, ahead = bodies.spine / heights, max(timeline.rows_in(_SPEED_STEP), 1)
    direction = np.exp(1j * np.angle(timeline.mean(spine, _TORSO_WINDOW)))
    steady = direction * timeline.mean(abs(spine), _TORSO_WINDOW) * heights
    seconds = timeline.shifted(timeline.time, ahead) - timeline.time
    with np.errstate(invalid="ignore", divide="ignore"):
        places = [bodies.offset(wrist) / steady for wrist in WRISTS]
        return [abs(timeline.shifted(place, ahead) - place) / seconds for place in places]


def _mean_speed(speeds: Array, seconds: Array) -> float | None:
    known = np.isfinite(speeds)
    has_basis = is_representative(seconds[known].sum(), seconds.sum())
    return float(speeds[known].mean()) if has_basis else None
