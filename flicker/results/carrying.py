"""Carrying track edits over to a new run of the same film.

Each new pose is matched to the earlier track in its place, and a new track takes the edits of the
earlier tracks that it follows. Where it passes between two that the user told apart, it is split.
Edits that fit nowhere are stored with their track's path, and tried again at every later run.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flicker.errors import FlickerError
from flicker.poses import Array
from flicker.results.edits import UNEDITED, Edits, TrackEdit, Uncarried, edits_path
from flicker.results.edits_file import updating_edits
from flicker.results.matching import owners_of, rows_by_track
from flicker.results.motion import starts_of
from flicker.results.reader import Results

#: A match counts if it lasts for this many frames of the film, or for half of either track. A
#: shorter one is two people who cross.
_MIN_FRAMES = 12
#: The path of an uncarried track keeps one box in this many frames.
_PATH_STEP = 12


class _Earlier(NamedTuple):
    """A track of an earlier run, with the attributes of `Uncarried`."""

    edit: TrackEdit
    start: float
    was_split: bool
    path: Array


def carry_edits(output: Path, replacement: Path) -> None:
    """Store the edits of the results at `output` for the results that are about to replace them.

    The earlier edits stay in the file too, so it is right whether or not the replacing succeeds.
    """
    if not edits_path(output).exists():
        return
    new = Results(replacement)
    try:
        old = Results(output)
        digest = old.tracks_digest
    except FlickerError:
        return  # `Results.uncarried_edits` reports edits whose results are gone
    films = {results.attrs["settings"]["film_digest"] for results in (old, new)}
    if len(films) > 1 or digest == new.tracks_digest:
        return
    with updating_edits(edits_path(output)) as stored:
        if (edits := stored.get(digest)) is None or edits.carried_to == new.tracks_digest:
            return  # in the second case they are there already, and may have been edited since
        # A still earlier run may have had the new tracks. Its edits count unless they were carried.
        base = stored.get(new.tracks_digest, Edits())
        if base.carried_to:
            base = Edits()
        for key in [key for key, each in stored.items() if each.carried_to]:
            stored[key] = replace(stored[key], uncarried=())  # copies, which would fill the file
        stored[new.tracks_digest] = _carried(_tracks_of(old, edits), new, base)
        stored[digest] = replace(edits, carried_to=new.tracks_digest)


def _tracks_of(results: Results, edits: Edits) -> list[_Earlier]:
    """All the tracks, since an unedited one must keep a neighbour's edits off its person."""
    stored, frames, tracks = results.stored_tracks(), results.frames, []
    for track, rows in rows_by_track(edits.renumbered(stored["frame"], stored["track"])).items():
        path = np.column_stack([stored["frame"][rows], np.nan_to_num(stored["torso"][rows])])
        start = float(frames["time"][frames["index"].searchsorted(path[0, 0])])
        tracks.append(_Earlier(edits.of(track), start, track in edits.splits, path))
    return tracks + [_Earlier(*each[:3], np.array(each.path)) for each in edits.uncarried]


def _carried(earlier: Sequence[_Earlier], new: Results, base: Edits) -> Edits:
    """The edits for the new results: those of the earlier tracks, laid over `base`."""
    stored, edits, found = new.stored_tracks(), base, set[int]()
    frames, tracks = stored["frame"], base.renumbered(stored["frame"], stored["track"])
    owners = owners_of(frames, stored["torso"], [track.path for track in earlier])
    processed = new.frames["index"]
    changes, number = dict[int, TrackEdit](), int(tracks.max(initial=0))
    for track, rows in rows_by_track(tracks).items():
        matches = _matches(frames[rows], owners[rows], earlier, processed)
        for first, sources in _parts(matches, owners[rows], earlier):
            part = (number := number + 1) if first else track
            # A split is kept even where this run needs none, since a later run may.
            if first or any(earlier[each].was_split and each not in found for each in sources):
                edits = edits.split(track, int(frames[rows[first]]), part)
            edit = base.of(part)
            for source in sources:
                if not _differ(edit, earlier[source].edit):
                    edit = _joined(edit, earlier[source].edit)
                    found.add(source)
            changes[part] = edit
    lost = [track for index, track in enumerate(earlier) if index not in found]
    uncarried = (_uncarried(track) for track in lost if track.edit != UNEDITED or track.was_split)
    return replace(edits.with_tracks(changes), uncarried=(*base.uncarried, *uncarried))


def _parts(
    matches: Iterable[tuple[int, int]], owners: Array, earlier: Sequence[_Earlier]
) -> Iterator[tuple[int, list[int]]]:
    """Divide one new track. Yields each part's first row and the earlier tracks that it follows."""
    parts: list[tuple[int, list[int]]] = []
    for first, owner in matches:
        if parts and owner in parts[-1][1]:
            continue
        if parts and not any(_told_apart(earlier[o], earlier[owner]) for o in parts[-1][1]):
            parts[-1][1].append(owner)
        else:
            parts.append((first if parts else 0, [owner]))
    stops = [first for first, _ in parts[1:]] + [len(owners)]
    for (first, sources), stop in zip(parts, stops, strict=False):
        # A drop must not hide someone whom the user has never seen.
        is_known = np.isin(owners[first:stop], sources).mean() >= 0.5
        yield first, [source for source in sources if is_known or not earlier[source].edit.dropped]


def _matches(
    frames: Array, owners: Array, earlier: Sequence[_Earlier], processed: Array
) -> Iterator[tuple[int, int]]:
    """The first row and the earlier track of each lasting match along one new track.

    Args:
        processed: The frames of the new run. An earlier track's length is counted in these.
    """
    owned = np.flatnonzero(owners >= 0)
    for rows in np.split(owned, starts_of(owners[owned])[1:]) if len(owned) else ():
        owner = int(owners[rows[0]])
        path = earlier[owner].path
        length = np.diff(processed.searchsorted([path[0, 0], path[-1, 0] + 1]))[0]
        is_half = 2 * len(rows) >= min(length, len(frames))
        if is_half or frames[rows[-1]] - frames[rows[0]] >= _MIN_FRAMES:
            yield int(rows[0]), owner


def _told_apart(first: _Earlier, second: _Earlier) -> bool:
    """Whether the user's edits rule out that an earlier track continues as another one."""
    if (
        second.was_split
        or first.edit.dropped != second.edit.dropped
        or _differ(first.edit, second.edit)
    ):
        return True
    together = first.path[0, 0] <= second.path[-1, 0] and second.path[0, 0] <= first.path[-1, 0]
    same_name = bool(first.edit.name) and first.edit.name == second.edit.name
    return bool(together) and not same_name and first.edit != second.edit


def _differ(first: TrackEdit, second: TrackEdit) -> bool:
    """Whether two tracks' edits say that they are different people."""
    if first.name and second.name:
        return first.name != second.name
    two_groups = len({first.group, second.group} - {""}) == 2
    return two_groups or first.group in second.apart or second.group in first.apart


def _joined(first: TrackEdit, second: TrackEdit) -> TrackEdit:
    return TrackEdit(
        first.name or second.name,
        first.dropped or second.dropped,
        first.group or second.group,
        first.apart | second.apart,
    )


def _uncarried(track: _Earlier) -> Uncarried:
    kept = np.union1d(starts_of(track.path[:, 0] // _PATH_STEP), len(track.path) - 1)
    return Uncarried(track.edit, track.start, track.was_split, track.path[kept].round(1).tolist())
