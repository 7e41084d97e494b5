"""The rows of `flicker movements`: each stretch of a hand with its measures, and sums by person."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np
from scipy.signal import find_peaks

from flicker.poses import Array
from flicker.results.hands import SIDES, TimedHand
from flicker.results.motion import is_representative
from flicker.results.phases import Phase, stretches

#: McNeill's gesture space (Hand and Mind, 1992) as nested boxes around the middle of the chest:
#: each zone's half width and half height in torso heights. The last zone is all that is outside.
CHEST = -0.45j
ZONES = ("center-center", "center", "periphery", "extreme periphery")
ZONE_BOXES = np.array([(0.17, 0.2), (0.38, 0.45), (0.7, 0.85)])
#: In torso heights a second: how far a peak of speed must rise above the valleys beside it.
_PROMINENCE = 0.25
#: A share or a rate needs at least this many seconds.
_MIN_SECONDS = 2.0


@dataclass(frozen=True)
class Movement:
    """A stretch of time in which one hand is in one phase.

    Distances are in torso heights, against the trunk. An `unseen` stretch has None from `path` on.

    Attributes:
        results, film: The path of the results file, and the film's name.
        track, name: The track's number, and its name if it has one.
        hand: The person's own `left` or `right`.
        phase: `move`, `hold`, `rest` or `unseen`.
        start, end, length: In seconds.
        path: The distance that the wrist travels.
        peak_speed: Its highest speed, in torso heights a second.
        peaks: The number of peaks in a movement's speed; 0 for a still hand.
        height: The wrist's greatest height above the neck, which is negative below it.
        zone: The zone of McNeill's gesture space in which the wrist spends the most frames.
        sector: Its side in one of the two peripheries, such as `upper left`; else None.

    Example:
        >>> stretches = flicker.open_results("movie.poses.h5").movements(track=0)
        >>> round(sum(stretch.length for stretch in stretches if stretch.hand == "left"), 3)
        1.0
    """

    results: str
    film: str
    track: int
    name: str | None
    hand: str
    phase: str
    start: float
    end: float
    length: float
    path: float | None = None
    peak_speed: float | None = None
    peaks: int | None = None
    height: float | None = None
    zone: str | None = None
    sector: str | None = None


@dataclass(frozen=True)
class Person:
    """How much one track moves its hands, or all the tracks of a film that share a name.

    Each figure comes after the seconds on which it is based, and is None if those are too few.

    Attributes:
        screen_time: The seconds for which the person is in sight.
        seen, moving: The seconds in which a hand is seen, and the share in which one moves.
        movements, per_minute: The unbroken periods in which a hand moves, and their rate in `seen`.
        left_seen, left_moving, right_seen, right_moving: `seen` and `moving` for each hand.
        compared: The seconds in which a hand moves while both are seen.
        handedness: In those, (right - left) / (right + left) of the time moving.
    """

    results: str
    film: str
    track: int
    name: str | None
    tracks: tuple[int, ...]
    screen_time: float
    seen: float
    moving: float | None
    movements: int
    per_minute: float | None
    left_seen: float
    left_moving: float | None
    right_seen: float
    right_moving: float | None
    compared: float
    handedness: float | None


def list_movements(
    hands: Iterable[TimedHand], names: Mapping[int, str], results: str, film: str
) -> list[Movement]:
    """Every stretch of these hands."""
    movements = []
    for hand, starts, ends in hands:
        for rows in stretches(hand.phase):
            phase, start, end = Phase(hand.phase[rows.start]), starts[rows][0], ends[rows][-1]
            who = results, film, hand.track, names.get(hand.track), hand.side
            when = float(start), float(end), float(end - start)
            if phase is Phase.UNSEEN:
                movements.append(Movement(*who, phase.label, *when))
                continue
            place, speed = hand.place[rows], hand.speed[rows]
            peaks = 0
            if phase is Phase.MOVE:
                peaks = max(len(find_peaks(np.pad(speed, 1), prominence=_PROMINENCE)[0]), 1)
            path, height = float(speed @ (ends - starts)[rows]), float(place.imag.max())
            measures = path, float(speed.max()), peaks, height, *_zone(place)
            columns = *who, phase.label, *when, *measures
            movements.append(Movement(*columns))
    return movements


def _zone(places: Array) -> tuple[str, str | None]:
    """The zone that holds most of the places, and the commonest sector of those in it."""
    offsets = places - CHEST
    offsets = np.stack([offsets.real, offsets.imag], 1)
    zones = (abs(offsets)[:, None] > ZONE_BOXES).any(2).sum(1)
    zone = np.bincount(zones).argmax()
    if zone < ZONES.index("periphery"):
        return ZONES[zone], None
    offsets = offsets[zones == zone]
    sides = 1 + np.sign(offsets).astype(int) * (abs(offsets) > ZONE_BOXES[zone - 1])
    level, side = divmod(np.bincount(sides @ (1, 3)).argmax(), 3)
    return ZONES[zone], f"{('lower', '', 'upper')[level]} {('right', '', 'left')[side]}".strip()


def by_person(hands: Iterable[TimedHand], names: Mapping[int, str]) -> list[list[TimedHand]]:
    """Group hands by their track's name, or else by their track, keeping their order."""
    groups: dict[int | str, list[TimedHand]] = {}
    for timed in hands:
        groups.setdefault(names.get(timed.hand.track, timed.hand.track), []).append(timed)
    return list(groups.values())


def sum_up(hands: list[TimedHand], names: Mapping[int, str], results: str, film: str) -> Person:
    """The figures of one of the groups of `by_person`.

    A frame that is in several of its tracks counts once, and a hand moves if it does in any.
    """
    first = min(timed.hand.frames.start for timed in hands)
    count = max(timed.hand.frames.stop for timed in hands) - first
    seconds, in_sight = np.zeros(count), np.zeros(count, bool)
    phases = np.full((len(SIDES), count), Phase.UNSEEN, np.int8)
    for hand, starts, ends in hands:
        span, side = (
            slice(hand.frames.start - first, hand.frames.stop - first),
            SIDES.index(hand.side),
        )
        seconds[span] = ends - starts
        in_sight[span] |= hand.rows >= 0
        phases[side, span] = np.maximum(phases[side, span], hand.phase)
    seen, moving = (phases != Phase.UNSEEN) & in_sight, (phases == Phase.MOVE) & in_sight
    screen_time = float(seconds @ in_sight)

    def ratio(amount: float, basis: float) -> float | None:
        has_basis = basis >= _MIN_SECONDS and is_representative(basis, screen_time)
        return float(amount / basis) if has_basis else None

    either = (phases == Phase.MOVE).any(0)
    periods = int((np.diff(either, prepend=False) & either).sum())
    either_seen, (left_seen, right_seen) = float(seconds @ seen.any(0)), (seen @ seconds).tolist()
    left_time, right_time = ((moving & seen.all(0)) @ seconds).tolist()
    compared = float(seconds @ (moving.any(0) & seen.all(0)))
    tracks = tuple(dict.fromkeys(timed.hand.track for timed in hands))
    return Person(
        results=results,
        film=film,
        track=tracks[0],
        name=names.get(tracks[0]),
        tracks=tracks,
        screen_time=screen_time,
        seen=either_seen,
        moving=ratio(seconds @ moving.any(0), either_seen),
        movements=periods,
        per_minute=ratio(60 * periods, either_seen),
        left_seen=left_seen,
        left_moving=ratio(seconds @ moving[0], left_seen),
        right_seen=right_seen,
        right_moving=ratio(seconds @ moving[1], right_seen),
        compared=compared,
        handedness=(right_time - left_time) / (right_time + left_time)
        if compared >= _MIN_SECONDS
        else None,
    )
