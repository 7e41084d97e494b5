"""Reading a film once, in order."""

from __future__ import annotations

import itertools
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import av

from flicker.errors import FlickerError, reason
from flicker.video.clock import Clock, ClockState
from flicker.video.container import MAX_PIXELS, is_indexed, new_clock, open_container, video_stream
from flicker.video.display import Displays
from flicker.video.frames import Frame, lines_of
from flicker.video.truncation import is_truncated

Packet: TypeAlias = "av.Packet[av.VideoStream]"

#: The frames a second of a film that doesn't say.
ASSUMED_RATE = 25.0
#: A bookmark starts three keyframes back, each this many packets after the one before. That is
#: past the packets that a threaded decoder holds, and past what an open group of pictures needs.
_KEYFRAMES_BACK, _DELAY = 3, 40


class Bookmark(NamedTuple):
    """How to find a frame again: it is among the first `within` that decode from `packet` on."""

    frame: int
    packet: int
    within: int
    ticks: int | None
    checksum: int
    clock: ClockState


class Film:
    """An open film. Raises `FlickerError` at once if the file has no video to read.

    Args:
        path: The file.
        threads: The decoder's threads; 0 leaves it to FFmpeg.

    Attributes:
        damage: What has been found wrong so far, in a few words, or None.
        origin: The first frame's timestamp in seconds, once it has been read.
        rate, duration: The header's frames a second, and its length in seconds or None. Both are
            guesses, so never a source of times.
        stream, codec, unit: The video stream, its codec's name, and the seconds of its ticks.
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
        self.stream.thread_type, self.stream.thread_count = "AUTO", self._threads
        self.stream.codec_context.options = {"max_pixels": str(2 * MAX_PIXELS)}
        self.codec = self.stream.codec_context.codec.canonical_name
        self.unit = self.stream.time_base or Fraction(1)
        self.is_indexed = is_indexed(self._container)
        self._displays = Displays(self.stream)
        self._keyframes, self._packets_read = deque([0], maxlen=_KEYFRAMES_BACK), 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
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
        decoded = self.decode(self._packets_from(resume.packet))
        for frame in itertools.islice(decoded, resume.within):
            if frame.best_effort_timestamp == resume.ticks and checksum(frame) == resume.checksum:
                self.damage = None  # whatever starting in mid-stream upset
                clock = self.clock()
                clock.restore(resume.clock)
                yield from self.number(itertools.chain([frame], decoded), resume.frame, clock)
                return
        self._container.close()  # the stream can't be entered there
        self._open()
        self.damage = None
        yield from itertools.islice(self.frames(), resume.frame, None)

    def marker(self) -> Callable[[], Bookmark]:
        """Makes the bookmark of the last frame, at any later time. That reads its pixels."""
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
        for index, frame in enumerate(frames, first):
            self._check_size(frame.width, frame.height)
            self._last = frame, index, clock.state()
            seconds = clock.tick(frame.best_effort_timestamp, frame.duration)
            if index == 0:
                self.origin = clock.origin
            yield Frame.of(frame, index, seconds, self._display)
        if index is None:
            raise FlickerError(f"{self.path}: none of its frames can be decoded")
        if is_truncated(self.path, self._container.format.name):
            self.damage = "the file is cut short"

    def seek(self, ticks: int) -> None:
        """Move an indexed film's packets to a keyframe at about this timestamp or before it."""
        self._container.seek(ticks, stream=self.stream)

    def decode_from(self, address: int) -> Iterator[av.VideoFrame]:
        """Decode from a timestamp if the film is indexed, or else from a later packet's number."""
        if self.is_indexed:
            self.seek(address)
            return self.decode(self.packets())
        self.stream.codec_context.flush_buffers()
        return self.decode(self._packets_from(address))

    def _packets_from(self, number: int) -> Iterator[Packet]:
        return itertools.islice(self.packets(), max(number - self._packets_read, 0), None)

    def decode(self, packets: Iterator[Packet]) -> Iterator[av.VideoFrame]:
        """The packets' frames. Errors before the first keyframe is out are no damage."""
        started = False
        for packet in itertools.chain(packets, [None]):
            try:
                frames = self.stream.decode(packet)
            except av.FFmpegError as error:
                frames = []
                if started:
                    self.damage = self.damage or f"some frames can't be decoded ({reason(error)})"
            for frame in frames:
                if frame.is_corrupt and started:
                    self.damage = self.damage or "some frames are corrupt"
                started = started or frame.key_frame or not frame.is_corrupt
                self._display = self._displays.of(frame)
                yield frame

    def packets(self) -> Iterator[Packet]:
        """The video's packets from where reading stands."""
        try:
            for packet in self._container.demux(self.stream):
                if packet.size:
                    if packet.is_keyframe and self._packets_read >= self._keyframes[-1] + _DELAY:
                        self._keyframes.append(self._packets_read)
                    self._packets_read += 1
                    yield packet
        except av.FFmpegError as error:
            self.damage = self.damage or f"the file can't be read to its end ({reason(error)})"


def checksum(frame: av.VideoFrame) -> int:
    """A digest of some lines of the first plane, without their padding."""
    lines = lines_of(frame.planes[0])
    return zlib.crc32(lines[::16, : min(frame.width, lines.shape[1])].tobytes())
