"""ELAN's annotation format 3.0, with tiers for shots, for who is seen, their hands and gestures."""

from __future__ import annotations

import mimetypes
import os
import re
from collections import defaultdict
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeAlias, cast
from xml.etree.ElementTree import Element, SubElement

import av
from av.container import InputContainer

from flicker.analysis.search import find
from flicker.errors import FlickerError
from flicker.export import timeseries
from flicker.export.subset import Subset
from flicker.files import writing
from flicker.results.hands import TimedHand, hands_of
from flicker.results.motion import Timeline, require_hand_rate
from flicker.results.movements import list_movements
from flicker.results.phases import stretches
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


def export_eaf(film: Subset, path: Path, video: Path | None, *, overwrite: bool) -> list[str]:
    """Write the document and its time series, and return any notes for the user.

    Args:
        video: The film to link. If it is None, the path that the results recorded is linked.
    """
    labels, notes, hands = film.individuals(), [], []
    try:
        require_hand_rate(film.frames["time"], film.results.path)
    except FlickerError as error:
        notes.append(f"{error} ({path} has no tiers for hands)")
    else:
        hands = hands_of(film.results, list(labels))
    participants: timeseries.Participants = {}
    for hand, _, _ in hands:
        participants.setdefault(labels[hand.track], []).append(hand)

    files, delay = timeseries.series_files(path), _picture_delay(video) if video else 0.0
    root = _document(_tiers(film, labels, hands), delay)
    links = [_media_link(video or Path(film.results.attrs["source"]), path)]
    with ExitStack() as stack:

        def staged(target: Path) -> Path:
            return stack.enter_context(writing(target, overwrite=overwrite))

        document = staged(path)
        if participants:
            table = _file_link(files.table, path, "text/plain")
            links += [table, _file_link(files.description, path, "text/xml")]
            timeseries.save_table(staged(files.table), film.frames["time"] + delay, participants)
            timeseries.save_description(
                staged(files.description), table.attrib["LINK_URL"], participants
            )
            if not os.path.lexists(files.layout):  # else it holds the user's own settings
                timeseries.save_layout(staged(files.layout), participants)
        root[0][:0] = links  # the start of the header
        timeseries.save_xml(root, document)
    return notes


def _document(tiers: Tiers, delay: float) -> Element:
    """A document without links, whose annotations are `delay` seconds later than in `tiers`."""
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
    slots, count = SubElement(root, "TIME_ORDER"), 0
    for (participant, subject), entries in tiers.items():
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
    return root


def _tiers(film: Subset, labels: dict[int, str], hands: list[TimedHand]) -> Tiers:
    tiers = defaultdict[tuple[str, str], list[Annotation]](list)
    shots = film.results.read("shots")
    for shot, start, end in zip(shots["shot"], shots["start"], shots["end"], strict=True):
        tiers["", "shots"].append(Annotation(start, end, f"shot {shot}"))
    timeline = Timeline(film.frames, film.people, frame_ends(film.frames, shots))
    for rows in stretches(timeline.run):
        track = int(timeline.track[rows.start])
        seen = Annotation(timeline.time[rows][0], timeline.end[rows][-1], f"track {track}")
        tiers[labels[track], "on screen"].append(seen)
    for stretch in list_movements(hands, {}, "", ""):
        phase = Annotation(stretch.start, stretch.end, stretch.phase)
        tiers[labels[stretch.track], f"{stretch.hand} hand"].append(phase)
    for gesture in film.options.gesture:
        for moment in (m for m in find(film.results, gesture=gesture) if m.track in labels):
            made = Annotation(moment.start, moment.end, f"{gesture} {moment.score:.2f}")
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


def _media_link(film: Path, document: Path) -> Element:
    kind = mimetypes.guess_type(film.name)[0] or ""
    kind = kind if kind.startswith(("video/", "image/")) else "video/*"
    return Element("MEDIA_DESCRIPTOR", _urls(film, document, "MEDIA_URL"), MIME_TYPE=kind)


def _file_link(file: Path, document: Path, kind: str) -> Element:
    return Element("LINKED_FILE_DESCRIPTOR", _urls(file, document, "LINK_URL"), MIME_TYPE=kind)


def _urls(file: Path, document: Path, attribute: str) -> dict[str, str]:
    """A file's absolute and relative URL. ELAN's are plain paths, without percent escapes."""
    path = Path(os.path.abspath(file)).as_posix()
    is_network_share = path.startswith("//")
    urls = {attribute: f"file:{path}" if is_network_share else f"file:///{path.lstrip('/')}"}
    with suppress(ValueError):  # on another drive
        relative = Path(os.path.relpath(file, document.parent)).as_posix()
        urls[f"RELATIVE_{attribute}"] = relative if relative.startswith("../") else f"./{relative}"
    return {name: _NOT_XML.sub("\ufffd", url) for name, url in urls.items()}


def _annotate(tier: Element, slots: Element, number: int, annotation: Annotation) -> None:
    start = round(1000 * annotation.start)
    aligned = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION")
    aligned.set("ANNOTATION_ID", f"a{number}")
    for side, time in enumerate((start, max(round(1000 * annotation.end), start + 1)), 1):
        slot = f"ts{2 * (number - 1) + side}"
        SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time))
        aligned.set(f"TIME_SLOT_REF{side}", slot)
    SubElement(aligned, "ANNOTATION_VALUE").text = annotation.text
