"""Finding holes and truncation from the structure of a container.

FFmpeg's demuxers skip what they can't parse and end a truncated file without an error. Frame counts
in headers are guesses, and timestamps may leap in a sound film. The lengths of a container's chunks
are exact, so the chunks are checked instead.
"""

from __future__ import annotations

import math
import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO, TypeAlias

import av

Packet: TypeAlias = "av.Packet[av.VideoStream]"
#: From the first bytes of a chunk to its length, or None if they begin no chunk.
_ChunkLength: TypeAlias = Callable[[bytes], int | None]

_MAX_CHUNKS, _MAX_READ, _HEADER_BYTES = 1_000_000, 1 << 20, 16
_EBML_HEADER, _SEGMENT, _CLUSTER = b"\x1a\x45\xdf\xa3", b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_BLOCK_GROUP, _BLOCKS = b"\xa0", b"\xa1\xa3"
#: A transport stream's packets have 188 bytes, or more with a time code or error correction.
_TS_SIZES, _TS_SYNC = (188, 192, 204), b"G"
#: FFmpeg flags a break in a transport stream up to this many packets before the break.
_TS_FLAG_LEAD = 2
#: The start of the ID of ASF's file properties, and the first byte of each of its data packets.
_ASF_PROPERTIES, _ASF_SYNC = b"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11", b"\x82"


def is_truncated(path: Path, container: str) -> bool:
    """Whether a file is shorter than its container states. `container` is FFmpeg's name."""
    with path.open("rb") as file:
        return _stated_size(file, container.split(",")[0]) > path.stat().st_size


def with_holes(
    path: Path, container: str, packets: Iterator[Packet]
) -> Iterator[tuple[Packet | None, bool]]:
    """Each video packet and then None, with whether data was lost just before it."""
    kind, previous, countdown, due = container.split(",")[0], None, 0, math.inf
    with path.open("rb") as file:
        for packet in packets:
            lost = packet.is_corrupt
            if kind == "mpegts":
                # Two recordings joined end to end are flagged too, but a keyframe follows the join.
                lost = countdown == 1 and not packet.is_keyframe
                countdown = 0 if packet.is_keyframe else max(countdown - 1, 0)
                countdown = countdown or _TS_FLAG_LEAD * packet.is_corrupt
            # Program streams and ASF may hold filler, so a break counts only if time leaps too.
            matters = kind not in ("mpeg", "asf") or (packet.dts or 0) > due
            if packet.dts is not None:
                due = packet.dts + 1.5 * (packet.duration or 0)
            if (position := packet.pos) is not None:
                if previous is not None and matters:
                    lost |= _is_broken(file, kind, previous, position)
                previous = position
            yield packet, lost
        end = min(_stated_size(file, kind), path.stat().st_size) if kind != "asf" else 0
        yield None, previous is not None and _is_broken(file, kind, previous, end)


def _is_broken(file: BinaryIO, kind: str, packet: int, end: int) -> bool:
    """Whether the chain of chunks from the packet at one position breaks before another."""
    if end <= packet:
        return False
    if kind == "mpegts":
        file.seek(packet)
        data = file.read(min(end - packet, _MAX_READ))
        return all(data[size - _TS_SIZES[0] :: size].strip(_TS_SYNC) for size in _TS_SIZES)
    if kind == "asf":
        size = _asf_sizes(file)[1] or _MAX_READ
        file.seek(packet)
        syncs = file.read(min(end - packet, _MAX_READ))[::size]
        return syncs.startswith(_ASF_SYNC) and bool(syncs.strip(_ASF_SYNC))
    length = {
        "matroska": _inner_element,
        "avi": _inner_riff,
        "flv": _flv_tag,
        "mpeg": _program_packet,
    }.get(kind)
    if length is None:
        return False
    # In Matroska and AVI, a packet's position is that of its chunk's content, after the header.
    starts = _block_starts(file, packet) if kind == "matroska" else [packet - 8 * (kind == "avi")]
    reached = {_walk(file, length, start, end - _HEADER_BYTES) for start in starts} - set(starts)
    return bool(reached) and all(abs(position - end) > _HEADER_BYTES for position in reached)


def _walk(file: BinaryIO, chunk_length: _ChunkLength, position: int, end: int) -> int:
    """Follow chunks from a position. Returns where they stop, or first reach `end`."""
    for _ in range(_MAX_CHUNKS):
        file.seek(position)
        if position >= end or not (length := chunk_length(file.read(_HEADER_BYTES))):
            break
        position += length
    return position


def _stated_size(file: BinaryIO, kind: str) -> int:
    """The file's size as its container states it, or 0."""
    if kind == "asf":
        return _asf_sizes(file)[0]
    length = {"mov": _box, "matroska": _outer_element, "avi": _outer_riff}.get(kind)
    return _walk(file, length, 0, file.seek(0, 2)) if length else 0


def _asf_sizes(file: BinaryIO) -> tuple[int, int]:
    """The stated sizes of an ASF file and of its packets, or zeros. A live one states no size."""
    file.seek(0)
    fields = file.read(1 << 16).partition(_ASF_PROPERTIES)[2][:88].ljust(88, b"\0")
    size, flags, packet_size = struct.unpack("<32xQ40xII", fields)
    return 0 if flags & 1 else size, packet_size


def _box(header: bytes) -> int | None:
    """The length of an MP4 box. Vendors append other data, so only known boxes count."""
    if header[4:8] not in b"ftyp moov mdat moof free skip wide uuid sidx styp meta".split():
        return None
    length = int.from_bytes(header[:4])
    return int.from_bytes(header[8:]) if length == 1 else length


def _element(header: bytes) -> tuple[bytes, int, int | None]:
    """An EBML element's ID (empty if invalid), its header's length, and its content's if known."""
    id_width = 9 - int.from_bytes(header[:1]).bit_length()
    width = 9 - int.from_bytes(header[id_width : id_width + 1]).bit_length()
    if id_width > 4 or width > 8:
        return b"", 0, None
    unknown = (1 << 7 * width) - 1
    length = int.from_bytes(header[id_width : id_width + width]) & unknown
    return header[:id_width], id_width + width, None if length == unknown else length


def _outer_element(header: bytes) -> int | None:
    """The length of the EBML header or the segment. A live recording's segment states none."""
    name, own, content = _element(header)
    return own + content if name in (_EBML_HEADER, _SEGMENT) and content is not None else None


def _inner_element(header: bytes) -> int | None:
    """The length of an element, or only of its header if it holds blocks."""
    name, own, content = _element(header)
    if name in (_SEGMENT, _CLUSTER, _BLOCK_GROUP):
        return own
    return None if content is None else own + content


def _block_starts(file: BinaryIO, content: int) -> list[int]:
    """Where a Matroska block with its content here may begin: a header has 2 to 9 bytes."""
    file.seek(content - 9)
    before = file.read(9)
    sizes = (own for own in range(2, len(before) + 1) if before[-own] in _BLOCKS)
    return [content - own for own in sizes if _element(before[-own:])[1] == own]


def _outer_riff(header: bytes) -> int | None:
    """The length of a RIFF chunk; None if it was written to a pipe and left unknown."""
    length = int.from_bytes(header[4:8], "little")
    return 8 + length if header[:4] == b"RIFF" and length != 0xFFFFFFFF else None


def _inner_riff(header: bytes) -> int | None:
    """The padded length of an AVI chunk, or only of its header if it is a list."""
    if header[:4] in (b"RIFF", b"LIST"):
        return 12
    length = int.from_bytes(header[4:8], "little")
    return 8 + length + length % 2 if header[:4].rstrip().isalnum() else None


def _flv_tag(header: bytes) -> int | None:
    """The length of a sound, video or script tag, with the size field that follows it."""
    return 15 + int.from_bytes(header[1:4]) if header[:1] in (b"\x08", b"\x09", b"\x12") else None


def _program_packet(header: bytes) -> int | None:
    """The length of a pack header or a packet of an MPEG program stream."""
    if header[:3] != b"\0\0\1" or len(header) < _HEADER_BYTES:
        return None
    if header[3] == 0xBA:
        return 14 + header[13] % 8 if header[4] >> 6 == 1 else 12  # MPEG-2's, or MPEG-1's
    return 6 + int.from_bytes(header[4:6])
