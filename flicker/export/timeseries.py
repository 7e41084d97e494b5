"""Wrist speeds as ELAN's linked time series: a table, its description, and the viewer's layout."""

from __future__ import annotations

from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple, TypeAlias
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

import numpy as np

from flicker.export.subset import blocks
from flicker.export.tables import csv_cell
from flicker.poses import Array
from flicker.results.hands import SIDES, Hand

#: The hands of each participant's tracks, by the participant's label.
Participants: TypeAlias = dict[str, list[Hand]]

_READER = "mpi.eudico.client.annotator.timeseries.csv.CSVServiceProvider"
_COLOURS = dict(zip(SIDES, ("123,50,148", "0,121,107"), strict=True))
#: The top of the viewer's axis in torso heights a second, and the most panels that it opens with.
_TOP_SPEED, _MOST_PANELS = 4, 4


class SeriesFiles(NamedTuple):
    """The files that go with an annotation document. ELAN finds the last two by their names."""

    table: Path
    description: Path
    layout: Path


def series_files(document: Path) -> SeriesFiles:
    """The paths of the files beside a document."""
    endings = "_speeds.csv", "_tsconf.xml", ".pfsx"
    return SeriesFiles(*(document.with_name(document.stem + ending) for ending in endings))


def save_table(path: Path, times: Array, participants: Participants) -> None:
    """Write a row for each processed frame, and a column for each wrist of each participant.

    ELAN skips lines that begin with `#`, and reads `NaN` as a gap.
    """
    names = [_series_name(who, side) for who in participants for side in SIDES]
    speeds = np.full((len(times), len(participants), len(SIDES)), np.nan, np.float32)
    for number, hands in enumerate(participants.values()):
        for hand in hands:
            speeds[hand.frames, number, SIDES.index(hand.side)] = hand.speed
    line = ",".join(["%.3f"] * (1 + len(names))) + "\n"
    with path.open("w", encoding="utf-8") as file:
        file.write(",".join(["#time", *map(csv_cell, names)]) + "\n")
        for rows in blocks(len(times)):
            cells = np.column_stack([times[rows], speeds[rows].reshape(-1, len(names))]).tolist()
            file.writelines((line % tuple(row)).replace("nan", "NaN") for row in cells)


def save_description(path: Path, table_url: str, participants: Participants) -> None:
    """Name the table's columns for ELAN. `table_url` must equal the document's link exactly."""
    root = Element(
        "timeseries", date=datetime.now(UTC).isoformat(timespec="seconds"), version="1.0"
    )
    about = {"sample-type": "Discontinuous Rate", "source-url": table_url, "time-column": "0"}
    source = SubElement(root, "tracksource", about)
    SubElement(source, "property", key="provider", value=_READER)
    for column, (who, side) in enumerate(((w, s) for w in participants for s in SIDES), 1):
        track = SubElement(source, "track", derivative="0", name=_series_name(who, side))
        SubElement(track, "property", key="detect-range", value="false")
        SubElement(SubElement(track, "sample-position"), "pos", col=str(column), row="0")
        SubElement(track, "description").text = "The wrist's speed against the trunk"
        SubElement(track, "units").text = "torsos/s"
        SubElement(track, "range", min="0.0", max=f"{_TOP_SPEED:.1f}")
        SubElement(track, "color").text = _COLOURS[side]
    save_xml(root, path)


def save_layout(path: Path, participants: Participants) -> None:
    """Give a panel to each participant of those seen longest. Without it, ELAN shows none."""

    def frames_seen(who: str) -> int:
        return sum(int(np.isfinite(hand.speed).sum()) for hand in participants[who])

    shown = sorted(participants, key=frames_seen, reverse=True)[:_MOST_PANELS]
    root = Element("preferences", version="1.1")
    count = SubElement(root, "pref", key="TimeSeriesViewer.NumberOfPanels")
    SubElement(count, "Int").text = str(len(shown))
    for number, who in enumerate(shown, 1):
        panel = SubElement(root, "prefList", key=f"TimeSeriesViewer.Panel-{number}")
        for side in SIDES:
            SubElement(panel, "String").text = _series_name(who, side)
    save_xml(root, path)


def save_xml(root: Element, path: Path) -> None:
    """Write an indented XML document."""
    indent(root)
    ElementTree(root).write(path, "UTF-8", xml_declaration=True)


def _series_name(who: str, side: str) -> str:
    return f"{who}: {side} wrist speed"
