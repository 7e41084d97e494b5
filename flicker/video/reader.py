"""Reading a film once, in order."""

from __future__ import annotations

import itertools
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Self, cast

import av
from av.video.frame import PictureType

from flicker.errors import FlickerError, reason
from flicker.video.clock import Clock, ClockState
from flicker.video.container import (
    MAX_PIXELS,
    demux,
    is_indexed,
    new_clock,
    open_container,
    video_stream,
)
from flicker.video.display import Displays
from flicker.video.frames import Frame, lines_of
from flicker.video.integrity import Packet, is_truncated, with_holes

#: The frames a second of a film that doesn't say.
ASSUMED_RATE = 25.0
#: A bookmark starts three keyframes back, counting only keyframes that are 40 packets apart. That
#: covers the delay of a threaded decoder, and the references of an open group of pictures.
_KEYFRAMES_BACK, _DELAY = 3, 40
_MAX_B_FRAMES = 8
#: The most bytes between a packet's stated position and its content.
_MAX_HEADER_BYTES = 32


class Bookmark(NamedTuple):
    """How to find a frame again without decoding the whole film.

    Attributes:
        frame: Its index.
        packet, within: It is among the first `within` frames decoded from packet number `packet`.
        ticks, checksum: Its timestamp and the digest of its pixels, which identify it.
        clock: The clock's state just before it.
    """

    frame: int
    packet: int = 0
    within: int = 1
    ticks: int | None = None
    checksum: int = 0
    clock: ClockState = (None, None, 0.0)


class ThreadsMetDamage(Exception):
    """A threaded decoder met damage, so what it decodes next depends on its threads' timing."""


class _LateStartMetDamage(Exception):
    """A decoder that began in mid-film met damage, so its next pixels depend on where it began."""


class Film:
    """An open film. Raises `FlickerError` at once if the file has no video to read.

    Around damage, a threaded decoder loses frames and hides errors at random. So at the first sign
    of damage, the film is opened again and decoded with one thread from an earlier keyframe. Even
    one thread fills in for lost frames from stale buffers, which depend on all that it has decoded.
    So if the damage is real, and not just a cut at the end, decoding is repeated from the start.

    Args:
        path: The file.
        threads: The decoder's threads; 0 leaves it to FFmpeg.

    Attributes:
        damage: What has been found wrong so far, in a few words, or None.
        origin: The first frame's timestamp in seconds, once it has been read.
        rate, duration: The header's frames a second, and its length in seconds or None. Both are
            guesses, so never a source of times.
        stream, decoder: The video stream and its decoder.
        format, codec: FFmpeg's names for the container and the codec.
        unit: The length of a timestamp's tick, in seconds.
        is_indexed: Whether the container can `seek`.
    """

    def __init__(self, path: Path, threads: int = 0) -> None:
        self.path, self._threads = path, threads
        self.damage: str | None = None
        self.origin = 0.0
        self._last: tuple[av.VideoFrame, int, ClockState]
        self._open()
        stream, whole = self.stream, self._container.duration
        rates = (stream.guessed_rate, stream.average_rate)
        self.rate = next((float(rate) for rate in rates if rate and 0 < rate < 1000), ASSUMED_RATE)
        self.duration = whole / av.time_base if whole else None
        if stream.duration and stream.time_base:
            self.duration = float(stream.duration * stream.time_base)

    def _open(self) -> None:
        self._container = open_container(self.path)
        try:
            self.stream = self._choose_stream()
        except BaseException:
            self._container.close()
            raise
        self.decoder = _decoder_for(self.stream)
        # Not slice threads: they skip the error concealment that marks a frame as corrupt.
        self.decoder.thread_type, self.decoder.thread_count = "FRAME", self._threads
        self.decoder.options = {"max_pixels": str(2 * MAX_PIXELS)}
        self.format = self._container.format.name
        self.codec = self.stream.codec_context.codec.canonical_name
        self.unit = self.stream.time_base or Fraction(1)
        self.is_indexed = is_indexed(self._container)
        self._displays, self._began_late = Displays(self.stream), False
        self._keyframes, self._packets_read = deque([0], maxlen=_KEYFRAMES_BACK), 0

    def _reopen(self, threads: int) -> None:
        self.__exit__()
        self._threads, self.damage = threads, None
        self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.decoder.flush_buffers()  # which waits for its threads
        self._container.close()

    def _choose_stream(self) -> av.VideoStream:
        stream = video_stream(self._container)
        if stream is None:
            sound = "only sound, " if self._container.streams.audio else ""
            raise FlickerError(f"{self.path}: has {sound}no video")
        if stream.codec_context is None:
            raise FlickerError(f"{self.path}: FFmpeg has no decoder for its video")
        self._check_size(stream.width, stream.height)
        return stream

    def _check_size(self, width: int, height: int) -> None:
        if width * height > MAX_PIXELS:
            raise FlickerError(f"{self.path}: frames of {width} x {height} are over the 8K limit")

    def frames(self, resume: Bookmark | None = None) -> Iterator[Frame]:
        """Every frame that decodes, with its true index and time. Reads on past damage.

        With `resume`, from that frame on. The packets before it are passed over undecoded.
        """
        if resume is None:
            yield from self.number(self.decode(self.packets()), 0, self.clock())
            return
        try:
            decoded = self._decode_from_bookmark(resume)
        except ThreadsMetDamage:
            self._reopen(threads=1)
            decoded = self._decode_from_bookmark(resume)
        if decoded is None:
            self._reopen(self._threads)
            yield from itertools.islice(self.frames(), resume.frame, None)
            return
        self.damage = None  # starting in mid-stream can cause errors in a sound film
        self._began_late = resume.packet > 0
        clock = self.clock()
        clock.restore(resume.clock)
        yield from self.number(decoded, resume.frame, clock)

    def _decode_from_bookmark(self, mark: Bookmark) -> Iterator[av.VideoFrame] | None:
        """The decoded frames from a bookmark's on, or None if the stream can't be entered there."""
        self._read_orientation()
        decoded = self.decode(self._packets_from(mark.packet))
        for frame in itertools.islice(decoded, mark.within):
            if frame.best_effort_timestamp == mark.ticks and checksum(frame) == mark.checksum:
                return itertools.chain([frame], decoded)
        return None

    def _read_orientation(self) -> None:
        """Decode the film's first frame, if reading is about to start elsewhere."""
        if not self._displays.has_begun:
            with Film(self.path, threads=1) as film:
                for first in itertools.islice(film.decode(film.packets()), 1):
                    self._displays.begin(first)

    def marker(self) -> Callable[[], Bookmark]:
        """A function that makes the last frame's bookmark. Deferred, since it hashes pixels."""
        frame, index, clock = self._last
        packet = self._keyframes[0]
        within = self._packets_read - packet + 1
        ticks = frame.best_effort_timestamp
        return lambda: Bookmark(index, packet, within, ticks, checksum(frame), clock)

    def clock(self) -> Clock:
        """A new clock for this film's timestamps."""
        return new_clock(self.stream, self.rate)

    def number(self, frames: Iterator[av.VideoFrame], first: int, clock: Clock) -> Iterator[Frame]:
        """Give consecutive decoded frames their indices, from `first`, and their times."""
        index = None
        try:
            for index, frame in enumerate(frames, first):
                self._check_size(frame.width, frame.height)
                self._last = frame, index, clock.state()
                seconds = clock.tick(frame.best_effort_timestamp, frame.duration)
                if index == 0:
                    self.origin = clock.origin
                yield Frame.of(frame, index, seconds, self._display)
        except ThreadsMetDamage:
            last = None if index is None else self.marker()()
            self._reopen(threads=1)
            yield from itertools.islice(self.frames(last), 1 if last else first, None)
            return
        except _LateStartMetDamage:
            yield from self._frames_by_straight_read(first if index is None else index + 1)
            return
        if index is None:
            raise FlickerError(f"{self.path}: none of its frames can be decoded")
        if is_truncated(self.path, self.format):
            self.damage = "the file is cut short"

    def _frames_by_straight_read(self, first: int) -> Iterator[Frame]:
        """The frames from this index on, decoded with one thread from the start of the film."""
        self._reopen(threads=1)
        for frame in self.frames():
            if frame.index < first:
                self.damage = None  # it has been reported, or is before the selected stretch
            else:
                yield frame

    def seek(self, ticks: int) -> None:
        """Move an indexed film's packets to a keyframe at about this timestamp or before it."""
        self._container.seek(ticks, stream=self.stream)
        self.decoder.flush_buffers()

    def decode_from(self, address: int) -> Iterator[av.VideoFrame]:
        """Decode from a timestamp if the film is indexed, or else from a later packet's number."""
        self._read_orientation()
        if self.is_indexed:
            self.seek(address)
            return self.decode(self.packets())
        self.decoder.flush_buffers()
        return self.decode(self._packets_from(address))

    def _packets_from(self, number: int) -> Iterator[Packet]:
        return itertools.islice(self.packets(), max(number - self._packets_read, 0), None)

    def decode(self, packets: Iterator[Packet]) -> Iterator[av.VideoFrame]:
        """The packets' frames. Errors before the first keyframe is out are not damage."""
        frames = self._decode(packets)
        for frame in frames if self._threads == 1 else _after_references(frames):
            self._display = self._displays.of(frame)
            yield frame

    def _decode(self, packets: Iterator[Packet]) -> Iterator[av.VideoFrame]:
        started, sent, received = False, _Tally(), _Tally()
        is_libvpx = self.decoder.name.startswith("libvpx")
        for packet, after_hole in with_holes(self.path, self.format, packets):
            if after_hole:
                self._found_damage("part of the file is missing or unreadable", packet)
            if packet is not None and not packet.is_discard:
                sent.add(packet.pts)
            try:
                frames = self.decoder.decode(packet)
            except av.FFmpegError as error:
                frames = []
                if started:
                    self._found_damage(f"some frames can't be decoded ({reason(error)})", packet)
            for frame in frames:
                if is_libvpx and packet is not None:  # it marks no keyframes, and delays no frame
                    frame.key_frame = packet.is_keyframe  # type: ignore[misc]
                if frame.is_corrupt and started:
                    self._found_damage("some frames are corrupt", packet)
                started = started or frame.key_frame or not frame.is_corrupt
                received.add(frame.pts)
                yield frame
        # PyAV hides an error among the last frames, and drops those that threads still hold.
        if self._threads != 1 and received.ends_before(sent, 0.75 / self.rate / self.unit):
            raise ThreadsMetDamage

    def _found_damage(self, description: str, packet: Packet | None = None) -> None:
        if self._threads != 1:
            raise ThreadsMetDamage
        if self._began_late and packet is not None:
            bytes_after = self.path.stat().st_size - (packet.pos or 0) - packet.size
            if bytes_after > _MAX_HEADER_BYTES:
                raise _LateStartMetDamage
        self.damage = self.damage or description

    def packets(self) -> Iterator[Packet]:
        """The video's packets from where reading stands."""
        try:
            for packet in demux(self._container, self.stream):
                if packet.size:
                    if packet.is_keyframe and self._packets_read >= self._keyframes[-1] + _DELAY:
                        self._keyframes.append(self._packets_read)
                    self._packets_read += 1
                    yield packet
        except av.FFmpegError as error:
            self._found_damage(f"the file can't be read to its end ({reason(error)})")


class _Tally:
    """The count of a decoder's packets or frames, and their most recent timestamps."""

    def __init__(self) -> None:
        self._count, self._recent = 0, deque[int](maxlen=_DELAY)

    def add(self, timestamp: int | None) -> None:
        self._count += 1
        if timestamp is not None:
            self._recent.append(timestamp)

    def ends_before(self, other: _Tally, margin: float) -> bool:
        """Whether this lacks the other's end, by over `margin` ticks if there are timestamps."""
        if self._count >= other._count:
            return False
        return not self._recent or max(self._recent) + margin < max(other._recent, default=0)


def _after_references(frames: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
    """Hold B-frames back until the later frame that they depend on has come out undamaged."""
    held = deque[av.VideoFrame]()
    for frame in frames:
        held.append(frame)
        while len(held) > (_MAX_B_FRAMES if frame.pict_type == PictureType.B else 0):
            yield held.popleft()
    yield from held


def _decoder_for(stream: av.VideoStream) -> av.VideoCodecContext:
    """The stream's own decoder, or for WebM with transparency libvpx, which alone decodes that."""
    library = {"vp8": "libvpx", "vp9": "libvpx-vp9"}.get(stream.codec_context.name)
    tags = {key.lower(): value for key, value in stream.metadata.items()}
    if library and tags.get("alpha_mode") == "1":
        return cast(av.VideoCodecContext, av.CodecContext.create(library, "r"))
    return stream.codec_context


def checksum(frame: av.VideoFrame) -> int:
    """A digest of some lines of the first plane, without their padding."""
    lines = lines_of(frame.planes[0])
    return zlib.crc32(lines[::16, : min(frame.width, lines.shape[1])].tobytes())
