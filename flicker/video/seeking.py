"""Reading some of a film's frames without decoding all that come before them.

FFmpeg seeks by timestamp and knows no indices. So either the caller knows a frame's index and time
from an earlier reading, or packets are counted. Wherever timestamps or counts could mislead, the
film is read straight from its start, which is slow but gives the same frames.
"""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

from flicker.errors import FlickerError
from flicker.poses import Array
from flicker.video.frames import Frame
from flicker.video.integrity import Packet, with_holes
from flicker.video.reader import Bookmark, Film, ThreadsMetDamage, checksum
from flicker.video.source import ImageSequence, Source, open_source

#: A frame within this many of the current one is reached sooner by decoding than by seeking.
_NEAR = 32
#: This many frames at a film's start are decoded to check that its timestamps are usable.
_TRIAL = 8
#: FFmpeg's field order for progressive video.
_PROGRESSIVE = 1
#: Codecs with one frame a packet, and whether their decoders can check a packet while skipping it.
_COUNTABLE = dict.fromkeys(("h264", "hevc", "mpeg2video"), True) | dict.fromkeys(
    "vp8 vp9 av1 prores dnxhd mjpeg dvvideo ffv1 huffyuv rawvideo".split(), False
)
#: A compressed frame has some byte that is not zero among its first this many.
_HEADER_BYTES = 32
#: VP8's show_frame flag. A packet without it is only a reference for other frames.
_VP8_SHOWN = 0x10
#: Codecs that reorder frames by one at most, so that timestamps of decoding order are enough.
_SIMPLY_ORDERED = ("mpeg1video", "mpeg2video", "mpeg4")


def frames_at(
    path: Path, indices: Iterable[int], times: Iterable[float] | None = None
) -> Iterator[Frame]:
    """The frames with these indices, each once and in the film's order.

    Args:
        times: The same frames' times, exactly as results hold them. Without them, there is no
            seeking.
    """
    wanted = (
        dict.fromkeys(map(int, indices))
        if times is None
        else dict(zip(map(int, indices), map(float, times), strict=True))
    )
    with closing(Playhead(path)) as playhead:
        for index in sorted(wanted):
            yield playhead.go_to(index, wanted[index])


def frames_from(path: Path, index: int, time: float, fps: float | None = None) -> Iterator[Frame]:
    """The frame with this index and time, as results hold them, and all that follow it."""
    with closing(Playhead(path, fps)) as playhead:
        yield playhead.go_to(int(index), float(time))
        yield from playhead.following


def bookmark_before(source: Source, seconds: float) -> Bookmark | None:
    """A bookmark for `source.frames` at the last keyframe up to a time, or None for the start.

    The frame's index comes from counting packets, so the file is read but not decoded.
    """
    if isinstance(source, ImageSequence):
        return Bookmark(max(int(seconds * source.rate), 0))
    if not isinstance(source, Film) or seconds * source.rate <= _NEAR:
        return None
    with suppress(_Unreliable, av.FFmpegError), Film(source.path, threads=1) as film:
        return _count_up_to(film, seconds)
    return None


class _Unreliable(Exception):
    """A film's timestamps don't identify its frames."""


class _Keyframe(NamedTuple):
    """A keyframe's latest possible timestamp, and its address for `Film.decode_from`."""

    ticks: int
    address: int


class Playhead:
    """A position in a film that moves forward, by seeking where that is safe and saves time.

    Args:
        fps: The frame rate, if the film is a folder of pictures.

    Attributes:
        source: The open film.
        following: The frames after the last that `go_to` gave.
    """

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self._files, self._fps = ExitStack(), fps
        self._path, self._may_seek, self._threads = path, True, 0
        self._rewind()

    def close(self) -> None:
        self._files.close()

    def _rewind(self) -> None:
        self._files.close()
        self.source: Source = open_source(self._path, self._threads, self._fps)
        self._files.push(self.source)
        self.following = self.source.frames()
        self._index, self._time = -1, 0.0
        self._finder: _KeyframeFinder | None = None

    def go_to(self, index: int, time: float | None) -> Frame:
        """The frame with this index and, if it is known, this time. It must lie ahead."""
        film = self.source
        if isinstance(film, ImageSequence):
            film.rate = index / time if time and not self._fps else film.rate
            self.following = film.frames_from(index)
        far = index - self._index > _NEAR
        if far and self._may_seek and time is not None and isinstance(film, Film):
            try:
                self._seek(film, index, time)
            except ThreadsMetDamage:
                self._threads = 1
                self._rewind()
                return self.go_to(index, time)
            except (_Unreliable, av.FFmpegError):
                self._may_seek = False
                self._rewind()
        for frame in self.following:
            if frame.index == index:
                self._index, self._time = index, frame.time
                return frame
        raise FlickerError(f"{self._path}: ends before frame {index}")

    def _seek(self, film: Film, index: int, time: float) -> None:
        """Make `following` start at this frame, unless there is no keyframe on the way to it."""
        if self._finder is None:
            self._finder = _KeyframeFinder(self._files.enter_context(Film(self._path, threads=1)))
        origin, unit = self._finder.origin, film.unit
        ticks = round((origin + time) / unit)
        keyframe = self._finder.before(ticks)
        if keyframe is None or (keyframe.ticks * unit - origin - self._time) * film.rate <= _NEAR:
            return
        decoded = film.decode_from(keyframe.address)
        frame = _decode_up_to(decoded, ticks)
        film.origin, clock = origin, film.clock()
        clock.restore((origin, time - 1 / film.rate, 1 / film.rate))
        self.following = film.number(itertools.chain([frame], decoded), index, clock)


class _KeyframeFinder:
    """Finds keyframes in a second open copy of the film, so that the decoder keeps its state."""

    def __init__(self, film: Film) -> None:
        self._film, self._packets = film, _continuous(film, film.packets())
        self._passed: list[_Keyframe] = []
        self.origin = float(_first_timestamps(film.path)[0] * film.unit)

    def before(self, ticks: int) -> _Keyframe | None:
        """The last keyframe at or before a timestamp. Calls must have rising timestamps."""
        return self._look_up(ticks) if self._film.is_indexed else self._scan(ticks)

    def _look_up(self, ticks: int) -> _Keyframe | None:
        # An index may go by the order of decoding, and so lead to a keyframe that is shown later.
        for seconds_back in (0, 1, 4):
            target = ticks - round(seconds_back / self._film.unit)
            self._film.seek(target)
            packet = next(self._film.packets(), None)
            if packet is not None and packet.is_keyframe and self._shown_by(packet) <= ticks:
                return _Keyframe(self._shown_by(packet), target)
        return None

    def _scan(self, ticks: int) -> _Keyframe | None:
        for number, packet in self._packets:
            if packet.is_keyframe:
                self._passed.append(_Keyframe(self._shown_by(packet), number))
            if packet.dts is not None and packet.dts > ticks:
                break
        return next((key for key in reversed(self._passed) if key.ticks <= ticks), None)

    def _shown_by(self, packet: Packet) -> int:
        if packet.pts is not None:
            return packet.pts
        if packet.dts is None:
            raise _Unreliable
        return packet.dts + round(1 / self._film.unit)  # no frame waits a second to be shown


def _first_timestamps(path: Path) -> list[int]:
    """The timestamps of a film's first frames. Raises if they are guessed or don't rise."""
    with Film(path, threads=1) as film:
        frames = list(itertools.islice(film.decode(film.packets()), _TRIAL))
    stamps = [stamp for frame in frames if (stamp := frame.best_effort_timestamp) is not None]
    own = film.codec in _SIMPLY_ORDERED or stamps == [frame.pts for frame in frames]
    if not stamps or len(stamps) < len(frames) or not own or (np.diff(stamps) <= 0).any():
        raise _Unreliable
    return stamps


def _continuous(film: Film, packets: Iterator[Packet]) -> Iterator[tuple[int, Packet]]:
    """The packets with their numbers, for as long as timestamps neither restart nor leap."""
    clock, origins = film.clock(), set()
    for number, packet in enumerate(packets):
        if packet.dts is not None:
            clock.tick(packet.dts, packet.duration or 0)
            origins.add(clock.origin)
        if len(origins) > 1:
            raise _Unreliable
        yield number, packet


def _decode_up_to(decoded: Iterator[av.VideoFrame], ticks: int) -> av.VideoFrame:
    """Decode up to the frame with this timestamp. Raises unless timestamps rise on the way."""
    previous = None
    for frame in itertools.dropwhile(lambda frame: not frame.key_frame, decoded):
        stamp = frame.best_effort_timestamp
        if stamp is None or stamp > ticks or (previous is not None and stamp <= previous):
            break
        if stamp == ticks:
            return frame
        previous = stamp
    raise _Unreliable


def _count_up_to(film: Film, seconds: float) -> Bookmark | None:
    first = _first_timestamps(film.path)
    # H.264 may give each field of an interlaced frame a packet.
    in_fields = film.codec == "h264" and film.stream.codec_context.field_order > _PROGRESSIVE
    if film.codec not in _COUNTABLE or in_fields:
        raise _Unreliable
    start = first[0]
    stamps, number, keyframe = _list_packets(film, start, start + seconds / film.unit)
    if stamps[: len(first)].tolist() != first or not np.diff(stamps).all():
        raise _Unreliable
    if keyframe is None or keyframe.pts is None or keyframe.pts == start:
        return None
    film.decoder.flush_buffers()
    film.decoder.skip_frame = "DEFAULT"
    frame = _decode_up_to(film.decode(iter([keyframe])), keyframe.pts)
    index, origin = int(stamps.searchsorted(keyframe.pts)), float(start * film.unit)
    clock = origin, float(int(stamps[index - 1]) * film.unit) - origin, 1 / film.rate
    return Bookmark(index, number, _TRIAL, keyframe.pts, checksum(frame), clock)


def _intact_packets(film: Film) -> Iterator[Packet]:
    """The film's packets. Raises at a hole or a zeroed packet, where a packet may give no frame."""
    for packet, after_hole in with_holes(film.path, film.format, film.packets()):
        if after_hole:
            raise _Unreliable
        if packet is not None:
            if film.codec != "rawvideo" and not any(memoryview(packet)[:_HEADER_BYTES]):
                raise _Unreliable
            yield packet


def _list_packets(film: Film, start: int, end: float) -> tuple[Array, int, Packet | None]:
    """The sorted timestamps from `start` to past `end`, and the last keyframe, with its number."""
    stamps, keyframe_number, keyframe = [], 0, None
    film.decoder.skip_frame = "ALL"
    for number, packet in _continuous(film, _intact_packets(film)):
        if packet.pts is None or packet.is_corrupt:
            raise _Unreliable
        if packet.dts is not None and packet.dts > end:
            break
        unseen = film.codec == "vp8" and not memoryview(packet)[0] & _VP8_SHOWN
        if packet.pts >= start and not packet.is_discard and not unseen:
            stamps.append(packet.pts)
            if _COUNTABLE[film.codec]:
                film.decoder.decode(packet)  # raises for a packet that would give no frame
            if packet.is_keyframe and packet.pts <= end:
                keyframe_number, keyframe = number, packet
    return np.sort(stamps), keyframe_number, keyframe
