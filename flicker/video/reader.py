"""Reading a film once, in order."""

from __future__ import annotations

import itertools
import zlib
from collections import deque
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple, Self

import av
from av.stream import Disposition

from flicker.errors import FlickerError, reason
from flicker.video.clock import Clock, ClockState
from flicker.video.container import MAX_PIXELS, open_container
from flicker.video.frames import Display, Frame, lines_of
from flicker.video.truncation import is_truncated

#: Formats whose timestamps may restart in mid-film.
_BROADCAST = frozenset({"mpeg", "mpegts"})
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
    """

    def __init__(self, path: Path, threads: int = 0) -> None:
        self.path, self._threads = path, threads
        self.damage: str | None = None
        self.origin = 0.0
        self._open()
        stream, whole = self._stream, self._container.duration
        rates = (stream.guessed_rate, stream.average_rate)
        self.rate = next((float(rate) for rate in rates if rate and 0 < rate < 1000), 25.0)
        self.duration = whole / av.time_base if whole else None
        if stream.duration and stream.time_base:
            self.duration = float(stream.duration * stream.time_base)

    def _open(self) -> None:
        self._container = open_container(self.path)
        try:
            self._stream = self._choose_stream()
        except BaseException:
            self._container.close()
            raise
        self._stream.thread_type, self._stream.thread_count = "AUTO", self._threads
        self._stream.codec_context.options = {"max_pixels": str(2 * MAX_PIXELS)}
        self._format = self._container.format.name
        self._keyframes = deque([0], maxlen=_KEYFRAMES_BACK)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._container.close()

    def _choose_stream(self) -> av.VideoStream:
        streams = self._container.streams
        videos = [s for s in streams.video if not s.disposition & Disposition.attached_pic]
        if not videos:
            raise FlickerError(
                f"{self.path}: has {'only sound, ' if streams.audio else ''}no video"
            )
        stream = min(videos, key=lambda s: not s.disposition & Disposition.default)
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
            yield from self._number(self._decoded(0), 0, self._clock())
            return
        decoded = self._decoded(resume.packet)
        for frame in itertools.islice(decoded, resume.within):
            if frame.best_effort_timestamp == resume.ticks and _checksum(frame) == resume.checksum:
                self.damage = None  # whatever starting in mid-stream upset
                clock = self._clock()
                clock.restore(resume.clock)
                yield from self._number(itertools.chain([frame], decoded), resume.frame, clock)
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
        return lambda: Bookmark(index, packet, within, ticks, _checksum(frame), clock)

    def _clock(self) -> Clock:
        return Clock(self._stream.time_base or Fraction(1), self.rate, self._format in _BROADCAST)

    def _number(self, frames: Iterator[av.VideoFrame], first: int, clock: Clock) -> Iterator[Frame]:
        aspect = float(self._stream.sample_aspect_ratio or 1)
        aspect = aspect if 0.2 <= aspect <= 5 else 1.0
        display = None
        for index, frame in enumerate(frames, first):
            self._check_size(frame.width, frame.height)
            display = display or Display.of(frame, aspect)
            self._last = frame, index, clock.state()
            seconds = clock.tick(frame.best_effort_timestamp, frame.duration)
            if index == 0:
                self.origin = clock.state()[0] or 0.0
            yield Frame.of(frame, index, seconds, display)
        if display is None:
            raise FlickerError(f"{self.path}: none of its frames can be decoded")
        if is_truncated(self.path, self._format):
            self.damage = "the file is cut short"

    def _decoded(self, first_packet: int) -> Iterator[av.VideoFrame]:
        """Errors before the first keyframe is out come of starting between keyframes: no damage."""
        started = False
        for packet in itertools.chain(
            itertools.islice(self._packets(), first_packet, None), [None]
        ):
            try:
                frames = self._stream.decode(packet)
            except av.FFmpegError as error:
                frames = []
                if started:
                    self.damage = self.damage or f"some frames can't be decoded ({reason(error)})"
            for frame in frames:
                if frame.is_corrupt and started:
                    self.damage = self.damage or "some frames are corrupt"
                started = started or frame.key_frame or not frame.is_corrupt
                yield frame

    def _packets(self) -> Iterator[av.Packet[av.VideoStream]]:
        self._packets_read = 0
        try:
            for packet in self._container.demux(self._stream):
                if packet.size:
                    if packet.is_keyframe and self._packets_read >= self._keyframes[-1] + _DELAY:
                        self._keyframes.append(self._packets_read)
                    self._packets_read += 1
                    yield packet
        except av.FFmpegError as error:
            self.damage = self.damage or f"the file can't be read to its end ({reason(error)})"


def _checksum(frame: av.VideoFrame) -> int:
    """A digest of some lines of the first plane, without their padding."""
    lines = lines_of(frame.planes[0])
    return zlib.crc32(lines[::16, : min(frame.width, lines.shape[1])].tobytes())
