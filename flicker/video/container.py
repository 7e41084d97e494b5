"""Opening a local file with FFmpeg, without letting it open other files or network addresses."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from fractions import Fraction
from functools import cache
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.stream import Disposition, Stream

from flicker.errors import FlickerError
from flicker.files import require_file
from flicker.video.clock import Clock
from flicker.video.integrity import is_truncated

#: The pixels of the largest frame that is read: 8K.
MAX_PIXELS = 8192 * 4320
#: Formats that FFmpeg would play, but which are text or name other files.
_NOT_FILMS = frozenset("tty bin xbin idf adf concat hls dash imf sdp vobsub lavfi".split())
#: Formats whose timestamps may restart in mid-film, and those with an index of their keyframes.
_BROADCAST, _INDEXED = ("mpeg", "mpegts"), ("mov", "matroska", "avi", "mxf")


@cache
def _film_formats() -> str:
    readable = (name for name in av.formats_available if av.ContainerFormat(name).is_input)
    return ",".join(sorted(name for name in readable if not _NOT_FILMS & set(name.split(","))))


def open_container(path: Path) -> InputContainer:
    """Open a file for reading. No playlist is followed, and no connection can be made."""
    require_file(path)
    options = {
        "protocol_whitelist": "file",
        "format_whitelist": _film_formats(),
        "pattern_type": "none",
    }
    try:
        return av.open(
            f"file:{path.absolute()}", container_options=options, metadata_errors="replace"
        )
    except PermissionError as error:
        raise FlickerError(f"{path}: no permission to read it") from error
    except (av.FFmpegError, OSError) as error:
        if is_truncated(path, "mov"):
            raise FlickerError(f"{path}: is cut short, and its index is missing") from error
        raise FlickerError(f"{path}: is not a video that can be read") from error


def video_stream(container: InputContainer) -> av.VideoStream | None:
    """The default video track, or else the first. Cover art doesn't count."""
    videos = (s for s in container.streams.video if not s.disposition & Disposition.attached_pic)
    return min(videos, key=lambda s: not s.disposition & Disposition.default, default=None)


def sound_stream(container: InputContainer) -> av.AudioStream | None:
    """The sound that a player plays: the default track, or else the first that can be decoded."""
    tracks = (s for s in container.streams.audio if s.codec_context is not None)
    return min(tracks, key=lambda s: not s.disposition & Disposition.default, default=None)


def demux(container: InputContainer, *streams: Stream) -> Iterator[av.Packet[Any]]:
    """The streams' packets from where reading stands."""
    with suppress(IndexError):  # PyAV raises it at the end, if a stream appeared in mid-file
        yield from container.demux(*streams)


def is_indexed(container: InputContainer) -> bool:
    """Whether the container has a keyframe index, so that seeking by timestamp is reliable."""
    return container.format.name.split(",")[0] in _INDEXED


def is_broadcast(container: InputContainer) -> bool:
    """Whether timestamps may restart in mid-film."""
    return container.format.name in _BROADCAST


def new_clock(stream: av.VideoStream, rate: float) -> Clock:
    """A clock for a stream's timestamps."""
    return Clock(stream.time_base or Fraction(1), rate, stream.container.format.name in _BROADCAST)
