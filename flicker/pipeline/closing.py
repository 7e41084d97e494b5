"""The closing pass, which turns a film's stored rows into shots, tracks and smoothed joints."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from flicker.pipeline.segments import Rows
from flicker.poses import Array
from flicker.results.shots import shots_of
from flicker.results.writer import ResultsWriter
from flicker.skeleton import UPPER_BODY
from flicker.tracking.film import find_shots, track_film, track_people
from flicker.tracking.rows import FRAME_ROW, Stretch, person_row


def write_tracks(stored: Iterable[Rows], writer: ResultsWriter, *, smoothing: bool) -> None:
    """Track the stored rows of a film, and write every group of its results."""
    stretches = (Stretch(rows.frames, rows.people) for rows in stored)
    shots = _writing_shots(find_shots(stretches, writer.skeleton), writer)
    for (frames, people), joints in track_people(shots, writer.skeleton, smooth=smoothing):
        writer.append("frames", _columns(frames))
        writer.append("timings", _columns(frames))
        writer.append(
            "people", _columns(people) | {"joints": joints, "joints_raw": people["joints"]}
        )


def _writing_shots(stretches: Iterable[Stretch], writer: ResultsWriter) -> Iterator[Stretch]:
    """Pass the stretches on, then write the shots. Frames that `--every` skips time them too."""
    kept = []
    for stretch in stretches:
        kept.append({n: stretch.frames[n].copy() for n in ("time", "shot", "transition")})
        yield stretch
    if kept:
        writer.append("shots", shots_of({n: np.concatenate([k[n] for k in kept]) for n in kept[0]}))


def warm_up() -> None:
    """Compile or load the kernels, which serve every skeleton."""
    frames, people = np.zeros(2, FRAME_ROW), np.zeros(2, person_row(UPPER_BODY))
    frames["index"] = people["frame"] = frames["time"] = 0, 1
    frames["selected"], frames["width"], frames["height"], people["torso"] = (
        True,
        9,
        9,
        (0, 0, 2, 3),
    )
    list(track_film([Stretch(frames, people)], UPPER_BODY, smooth=True))


def _columns(rows: Array) -> dict[str, Array]:
    return {name: rows[name] for name in rows.dtype.names or ()}
