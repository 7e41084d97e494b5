"""ELAN's annotation format 3.0, with tiers for shots, for who is seen, and for their gestures."""

from __future__ import annotations

import mimetypes
import os
import re
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeAlias, cast
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import av
from av.container import InputContainer

from flicker.analysis.search import gesture_moments
from flicker.export.subset import Subset
from flicker.results.motion import Timeline, starts_of
from flicker.results.shots import frame_ends
from flicker.video.reader import Film
from flicker.video.source import open_source

#: What a path can hold but XML can't: control characters and undecodable bytes.
_NOT_XML = re.compile(r"[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_TYPE = "default-lt"


class Annotation(NamedTuple):
    """A text from one time to another, in seconds."""

    start: float
    end: float
    text: str


#: The annotations of each tier, by its participant (empty for shots) and its subject.
Tiers: TypeAlias = dict[tuple[str, str], list[Annotation]]


def save_eaf(film: Subset, path: Path, video: Path | None) -> None:
    """Write the tiers, linked to `video`, or to the film's recorded path if that is None."""
    root = Element(
        "ANNOTATION_DOCUMENT",
        {
            "AUTHOR": "flicker (model-labelled)",
            "DATE": datetime.now(UTC).isoformat(timespec="seconds"),
            "FORMAT": "3.0",
            "VERSION": "3.0",
            "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
            "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
        },
    )
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    _link(header, Path(os.path.abspath(video or film.results.attrs["source"])), path)
    delay = _picture_delay(video) if video else 0.0
    slots, count = SubElement(root, "TIME_ORDER"), 0
    for (participant, subject), entries in _tiers(film).items():
        name = f"{participant}: {subject}" if participant else subject
        tier = SubElement(root, "TIER", LINGUISTIC_TYPE_REF=_TYPE, TIER_ID=name)
        if participant:
            tier.set("PARTICIPANT", participant)
        for start, end, text in entries:
            count += 1
            _annotate(tier, slots, count, Annotation(start + delay, end + delay, text))
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(count)
    slots[:] = sorted(slots, key=lambda slot: int(slot.attrib["TIME_VALUE"]))
    kind = {"LINGUISTIC_TYPE_ID": _TYPE, "TIME_ALIGNABLE": "true", "GRAPHIC_REFERENCES": "false"}
    SubElement(root, "LINGUISTIC_TYPE", kind)
    indent(root)
    ElementTree(root).write(path, "UTF-8", xml_declaration=True)


def _tiers(film: Subset) -> Tiers:
    tiers, labels = defaultdict[tuple[str, str], list[Annotation]](list), film.individuals()
    shots = film.results.read("shots")
    for shot, start, end in zip(shots["shot"], shots["start"], shots["end"], strict=True):
        tiers["", "shots"].append(Annotation(start, end, f"shot {shot}"))
    timeline = Timeline(film.frames, film.people, frame_ends(film.frames, shots))
    starts = starts_of(timeline.run)
    for first, after in zip(starts, [*starts[1:], len(film)], strict=False):
        track = int(timeline.track[first])
        seen = Annotation(timeline.time[first], timeline.end[after - 1], f"track {track}")
        tiers[labels[track], "on screen"].append(seen)
    for gesture, moments in gesture_moments(film.results).items():
        for moment in (moment for moment in moments if moment.track in labels):
            made = Annotation(moment.start, moment.end, gesture)
            tiers[labels[moment.track], gesture].append(made)
    places = {label: place for place, label in enumerate(dict.fromkeys(["", *labels.values()]))}
    return {key: sorted(tiers[key]) for key in sorted(tiers, key=lambda key: places[key[0]])}


def _picture_delay(film: Path) -> float:
    """The seconds from the start of the file, where ELAN's time begins, to its first frame."""
    with open_source(film, threads=1) as source:
        if not isinstance(source, Film):
            return 0.0
        file_start = cast(InputContainer, source.stream.container).start_time
        next(source.frames())  # which sets the origin
        return 0.0 if file_start is None else max(source.origin - file_start / av.time_base, 0.0)


def _link(header: Element, film: Path, document: Path) -> None:
    """Link the film. ELAN's URLs are plain paths after `file:`; it decodes no percent signs."""
    path, kind = film.as_posix(), mimetypes.guess_type(film.name)[0] or ""
    is_network_share = path.startswith("//")
    links = {"MEDIA_URL": f"file:{path}" if is_network_share else f"file:///{path.lstrip('/')}"}
    with suppress(ValueError):  # on another drive
        relative = Path(os.path.relpath(film, document.parent)).as_posix()
        links["RELATIVE_MEDIA_URL"] = relative if relative.startswith("../") else f"./{relative}"
    media = SubElement(header, "MEDIA_DESCRIPTOR")
    media.attrib |= {name: _NOT_XML.sub("\ufffd", link) for name, link in links.items()}
    media.set("MIME_TYPE", kind if kind.startswith(("video/", "image/")) else "video/*")


def _annotate(tier: Element, slots: Element, number: int, annotation: Annotation) -> None:
    start = round(1000 * annotation.start)
    aligned = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION")
    aligned.set("ANNOTATION_ID", f"a{number}")
    for side, time in enumerate((start, max(round(1000 * annotation.end), start + 1)), 1):
        slot = f"ts{2 * (number - 1) + side}"
        SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time))
        aligned.set(f"TIME_SLOT_REF{side}", slot)
    SubElement(aligned, "ANNOTATION_VALUE").text = annotation.text
