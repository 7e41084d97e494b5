"""ELAN's annotation format 3.0, with tiers for shots, for who is seen, and for their gestures."""

from __future__ import annotations

import mimetypes
import os
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeAlias
from urllib.parse import quote
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np

from flicker.analysis.search import gesture_moments
from flicker.export.subset import Subset
from flicker.results.motion import Timeline, frame_ends, starts_of

#: With more tracks that have no name, they take turns in shared tiers.
_MOST_TRACKS = 30
_TYPE = "default-lt"


class Annotation(NamedTuple):
    """A text from one time to another, in seconds."""

    start: float
    end: float
    text: str


#: Annotations by their tier's participant, if it has one, and by what the tier shows.
Tiers: TypeAlias = dict[tuple[str, str], list[Annotation]]


def save_eaf(film: Subset, path: Path, video: Path | None) -> None:
    """Write the tiers, linked to the film or to where it was."""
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
    slots, count = SubElement(root, "TIME_ORDER"), 0
    for (participant, subject), entries in _tiers(film).items():
        name = f"{participant}: {subject}" if participant else subject
        tier = SubElement(root, "TIER", LINGUISTIC_TYPE_REF=_TYPE, TIER_ID=name)
        if participant:
            tier.set("PARTICIPANT", participant)
        for annotation in entries:
            count += 1
            _annotate(tier, slots, count, annotation)
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(count)
    slots[:] = sorted(slots, key=lambda slot: int(slot.attrib["TIME_VALUE"]))
    kind = {"LINGUISTIC_TYPE_ID": _TYPE, "TIME_ALIGNABLE": "true", "GRAPHIC_REFERENCES": "false"}
    SubElement(root, "LINGUISTIC_TYPE", kind)
    indent(root)
    ElementTree(root).write(path, "UTF-8", xml_declaration=True)


def _tiers(film: Subset) -> Tiers:
    frames, tiers = film.frames, defaultdict[tuple[str, str], list[Annotation]](list)
    starts, ends = starts_of(frames["shot"]), frame_ends(frames["time"])
    for first, after in zip(starts, [*starts[1:], len(ends)], strict=False):
        text = f"shot {frames['shot'][first]}"
        tiers["", "shots"].append(Annotation(frames["time"][first], ends[after - 1], text))
    unnamed = np.setdiff1d(film.people["track"], list(film.names))
    labels = film.individuals(shared=len(unnamed) > _MOST_TRACKS)
    timeline = Timeline(frames, film.people)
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


def _link(header: Element, film: Path, document: Path) -> None:
    kind = mimetypes.guess_type(film.name)[0] or ""
    media = SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=film.as_uri())
    media.set("MIME_TYPE", kind if kind.startswith(("video/", "image/")) else "video/*")
    with suppress(ValueError):  # on another drive
        relative = Path(os.path.relpath(film, document.parent)).as_posix()
        media.set("RELATIVE_MEDIA_URL", f"./{quote(os.fsencode(relative))}")


def _annotate(tier: Element, slots: Element, number: int, annotation: Annotation) -> None:
    start = round(1000 * annotation.start)
    aligned = SubElement(SubElement(tier, "ANNOTATION"), "ALIGNABLE_ANNOTATION")
    aligned.set("ANNOTATION_ID", f"a{number}")
    for side, time in enumerate((start, max(round(1000 * annotation.end), start + 1)), 1):
        slot = f"ts{2 * (number - 1) + side}"
        SubElement(slots, "TIME_SLOT", TIME_SLOT_ID=slot, TIME_VALUE=str(time))
        aligned.set(f"TIME_SLOT_REF{side}", slot)
    SubElement(aligned, "ANNOTATION_VALUE").text = annotation.text
