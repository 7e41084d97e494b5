"""Decoding an indexed film from any frame on, so that several processes can each take a part.

An entry's frame index comes from counting packets, and may be wrong. The caller must check its
first frames against those that an earlier reading gave.
"""

from __future__ import annotations

import heapq
import itertools
from collections.abc import Iterator
from typing import NamedTuple

import av

from flicker.errors import FlickerError
from flicker.video.frames import Frame
from flicker.video.integrity import Packet
from flicker.video.reader import Bookmark, Film

#: The most frames by which any codec's decoding order differs from presentation order.
REORDERING = 32


class Keyframe(NamedTuple):
    """A keyframe's packet: its number in the film, its timestamp, and one to seek to for it."""

    packet: int
    ticks: int
    target: int


class Entry(NamedTuple):
    """A frame's index and timestamp, and the keyframe that it comes `lead` frames after."""

    frame: int
    ticks: int
    keyframe: Keyframe
    lead: int


def list_entries(film: Film, known: Bookmark) -> Iterator[Entry]:
    """An entry for each frame, starting one frame before `known`. No packet is decoded."""
    keyframe, lead, earlier, index = None, 0, None, None
    for ticks, _, is_shown, key in _in_presentation_order(film):
        keyframe, lead = (key, 0) if key else (keyframe, lead + 1)
        if not (is_shown and keyframe):
            continue
        if index is None and ticks == known.ticks and earlier:
            index = known.frame
            yield earlier._replace(frame=index - 1)
        if index is None:
            earlier = Entry(0, ticks, keyframe, lead)
        else:
            yield Entry(index, ticks, keyframe, lead)
            index += 1


def _in_presentation_order(film: Film) -> Iterator[tuple[int, int, bool, Keyframe | None]]:
    waiting: list[tuple[int, int, bool, Keyframe | None]] = []
    for number, packet in enumerate(film.packets()):
        if (ticks := packet.pts) is None:
            break
        key = None
        if packet.is_keyframe:
            key = Keyframe(number, ticks, ticks if packet.dts is None else min(packet.dts, ticks))
        heapq.heappush(waiting, (ticks, number, not packet.is_discard, key))
        if len(waiting) > REORDERING:
            yield heapq.heappop(waiting)
    yield from sorted(waiting)


def enter(film: Film, entry: Entry, origin: float | None) -> Iterator[Frame]:
    """The frames from an entry on. Raises `FlickerError` where a straight read might differ.

    Args:
        film: Open, and read at least to its first frame, which may say how to show the others.
        origin: The timestamp in seconds that stands for time 0.
    """

    def is_before(packet: Packet) -> bool:
        return not packet.is_keyframe or (packet.pts or 0) < entry.keyframe.ticks

    try:
        film.seek(entry.keyframe.target)
    except av.FFmpegError as error:
        raise FlickerError(f"{film.path}: can't seek") from error
    clock = film.clock()
    clock.restore((origin, None, 0.0))
    decoded = film.decode(itertools.dropwhile(is_before, film.packets()))
    return film.number(_checked(film, decoded, entry), entry.frame, clock)


def _checked(film: Film, decoded: Iterator[av.VideoFrame], entry: Entry) -> Iterator[av.VideoFrame]:
    """The frames from the entry on. Raises at damage, a false keyframe or a bad timestamp."""
    previous = entry.keyframe.ticks - 1
    for count, frame in enumerate(
        itertools.dropwhile(lambda frame: (frame.pts or 0) < entry.keyframe.ticks, decoded)
    ):
        if count == 0:
            film.damage = None  # leading frames of an open GOP fail in a sound film
        is_start = count == 0 and entry.keyframe.packet > 0
        ticks = frame.pts
        if ticks is None or ticks <= previous or ticks != frame.best_effort_timestamp:
            raise FlickerError(f"{film.path}: its timestamps don't tell its frames apart")
        if frame.is_corrupt or film.damage or (is_start and not frame.key_frame):
            raise FlickerError(f"{film.path}: can't be decoded from packet {entry.keyframe.packet}")
        if (previous := ticks) >= entry.ticks:
            yield frame
