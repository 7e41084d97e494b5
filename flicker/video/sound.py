"""Copying a film's sound into its overlay."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import av
import numpy as np
from av.container import InputContainer, OutputContainer

from flicker.poses import Array
from flicker.video.container import (
    demux,
    is_broadcast,
    is_indexed,
    new_clock,
    open_container,
    sound_stream,
    video_stream,
)
from flicker.video.reader import ASSUMED_RATE

_SAMPLE_RATE, _BLOCK = 48_000, 1024
#: Sound is realigned when it drifts this many samples from its timestamps.
_DRIFT = _SAMPLE_RATE // 25
#: Seconds of sound that are decoded before the first that is wanted.
_LEAD_IN = 1.0
#: The usual and the largest lag between a broadcast's sound and picture packets, in seconds.
_USUAL_LAG, _LONGEST_LAG = 1.0, 10.0


class Sound:
    """A film's default sound track as stereo AAC. Gaps and damage become silence.

    Args:
        sound: A film, and the timestamp in it, in seconds, that becomes 0.
    """

    def __init__(self, output: OutputContainer, sound: tuple[Path, float] | None) -> None:
        self._output, self._written = output, 0
        self._source = open_container(sound[0]) if sound else None
        self._stream = None
        if sound and self._source and (track := sound_stream(self._source)):
            self._stream = output.add_stream("aac", _SAMPLE_RATE, layout="stereo")
            self._pieces = _continuous(_decoded(track, _packets(self._source, track, sound[1])))
            self._waiting = np.zeros((2, 0), np.float32)

    def write_until(self, seconds: float, *, last: bool = False) -> None:
        """Encode the sound up to this time of the output."""
        if self._stream is None:
            return
        while (wanted := min(round(seconds * _SAMPLE_RATE) - self._written, _BLOCK)) > 0:
            while self._waiting.shape[1] < wanted:
                self._waiting = np.hstack([self._waiting, next(self._pieces)])
            samples, self._waiting = np.hsplit(self._waiting, [wanted])
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(samples), "fltp", "stereo")
            frame.sample_rate, frame.pts = _SAMPLE_RATE, self._written
            frame.time_base = Fraction(1, _SAMPLE_RATE)
            self._output.mux(self._stream.encode(frame))
            self._written += wanted
        if last:
            self._output.mux(self._stream.encode(None))

    def close(self) -> None:
        if self._source is not None:
            self._source.close()


def _packets(
    source: InputContainer, track: av.AudioStream, origin: float
) -> Iterator[tuple[av.Packet[Any], float]]:
    """The track's packets from about `origin` on, each with the timestamp of the output's start.

    Where a broadcast's timestamps restart, the sound moves by as much as the pictures do.
    """
    video = video_stream(source)
    assert video is not None
    clock, unit = new_clock(video, ASSUMED_RATE), float(video.time_base or 1)
    first, shift, now, restarted = None, 0.0, None, -math.inf
    if is_indexed(source) and origin > _LEAD_IN:
        with suppress(av.FFmpegError):
            source.seek(round((origin - _LEAD_IN) / unit), stream=video)
    with suppress(av.FFmpegError):
        for packet in demux(source, *([video, track] if is_broadcast(source) else [track])):
            if packet.stream is video:
                if packet.dts is not None:
                    clock.tick(packet.dts, packet.duration or 0)
                    now, first = packet.dts * unit, clock.origin if first is None else first
                    if clock.origin - first != shift:
                        shift, restarted = clock.origin - first, now
                continue
            if packet.pts is not None:
                stamp = float(packet.pts * packet.time_base)
                if stamp < origin + shift - _LEAD_IN:
                    continue
                if now is not None:  # it may be from the other side of a restart
                    lag = _USUAL_LAG if now - restarted < _USUAL_LAG else _LONGEST_LAG
                    if abs(stamp - now) > lag:
                        continue
            yield packet, origin + shift


def _decoded(
    track: av.AudioStream, packets: Iterator[tuple[av.Packet[Any], float]]
) -> Iterator[tuple[Array, int | None]]:
    """Samples (2 x n) with the place of the first in the output, if it is known."""
    resamplers: dict[tuple[str, str, int], av.AudioResampler] = {}
    for packet, origin in packets:
        with suppress(av.FFmpegError):
            for frame in track.decode(packet):
                kind = frame.format.name, frame.layout.name, frame.sample_rate
                if kind not in resamplers:
                    resamplers[kind] = av.AudioResampler("fltp", "stereo", _SAMPLE_RATE)
                start = None if frame.time is None else round((frame.time - origin) * _SAMPLE_RATE)
                for part in resamplers[kind].resample(frame):
                    yield part.to_ndarray(), start
                    start = None


def _continuous(pieces: Iterator[tuple[Array, int | None]]) -> Iterator[Array]:
    """Join the pieces into one endless signal: overlaps are trimmed, and gaps become silence."""
    silence, position = np.zeros((2, _BLOCK), np.float32), 0
    for samples, start in pieces:
        late = 0 if start is None else start - position
        if position and abs(late) <= _DRIFT:
            late = 0
        if late > 0:
            yield from itertools.repeat(silence, late // _BLOCK)
            yield silence[:, : late % _BLOCK]
        samples = samples[:, max(-late, 0) :]
        position += max(late, 0) + samples.shape[1]
        yield samples
    yield from itertools.repeat(silence)
