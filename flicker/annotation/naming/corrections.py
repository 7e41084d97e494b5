"""What naming, merging and moving out mean for the tracks' edits.

Each function takes every track's edits, and returns the new edits of the tracks that change.
"""

from __future__ import annotations

import secrets
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from flicker.annotation.naming.films import TrackId
from flicker.errors import UsageError
from flicker.results.edits import TrackEdit, checked_name

Shelved: TypeAlias = Mapping[TrackId, TrackEdit]


def named(edits: Shelved, tracks: Sequence[TrackId], name: str) -> Shelved:
    """Name tracks. They leave a merged group of which the rest doesn't have that name."""
    name, chosen = checked_name(name), set(tracks)
    left = {
        e.group for t, e in edits.items() if t not in chosen and e.name != name and not e.dropped
    }
    return {
        track: edit._replace(name=name, group="" if edit.group in left else edit.group)
        for track in tracks
        for edit in [edits[track]]
    }


def merged(edits: Shelved, tracks: Sequence[TrackId]) -> Shelved:
    """Make tracks one person. If one has a name, they all get it."""
    names = sorted({edits[track].name for track in tracks} - {""})
    if len(names) > 1:
        raise UsageError(f"{names[0]} and {names[1]} have different names; give both the same one")
    if names:
        return named(edits, tracks, names[0])
    keys, chosen = {edits[track].group for track in tracks} - {""}, set(tracks)
    key, changes = min(keys, default=_new_key()), {}
    for track, edit in edits.items():
        if track in chosen or edit.group in keys:
            changes[track] = edit._replace(group=key, apart=edit.apart - keys)
        elif edit.apart & keys:
            changes[track] = edit._replace(apart=edit.apart | {key})
    return changes


def moved_out(edits: Shelved, tracks: Sequence[TrackId], rest: Sequence[TrackId]) -> Shelved:
    """Take tracks out of a person. The `rest` get a key, so that they can be referred to."""
    new = min({edits[track].group for track in rest} - {""}, default=_new_key())
    changes = {track: edits[track]._replace(group=edits[track].group or new) for track in rest}
    keys = {edit.group for edit in changes.values()}
    return changes | {track: TrackEdit(apart=edits[track].apart | keys) for track in tracks}


def dropped(edits: Shelved, tracks: Sequence[TrackId], *, is_dropped: bool) -> Shelved:
    """Drop or restore tracks."""
    return {track: edits[track]._replace(dropped=is_dropped) for track in tracks}


def _new_key() -> str:
    return secrets.token_hex(8)
