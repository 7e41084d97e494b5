"""The file beside the results that holds their track edits, by a digest of the tracks."""

from __future__ import annotations

import json
import os
import re
import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from flicker.errors import FlickerError, UsageError, reason
from flicker.files import check_version, writing
from flicker.results.edits import (
    Edits,
    Split,
    TrackEdit,
    Uncarried,
    checked_key,
    checked_keys,
    checked_name,
)
from flicker.results.journal import Journal, wait_until_free

FORMAT, FORMAT_VERSION = "flicker-track-edits", 2
_MOST_BYTES = 16 << 20
_LOCK_WAIT_SECONDS = 10
#: What the edits of version 1 lack.
_SINCE_VERSION_2 = {"groups": {}, "apart": {}, "splits": {}, "uncarried": [], "carried_to": ""}


def load_edits(path: Path) -> dict[str, Edits]:
    """The stored edits, by the digest of the tracks that they were made for."""
    if not os.path.lexists(path):
        return {}
    try:
        if not path.is_file() or path.stat().st_size > _MOST_BYTES:
            raise ValueError(f"it must be an ordinary file of up to {_MOST_BYTES >> 20} MB")
        stored = json.loads(path.read_bytes())
        if stored["format"] != FORMAT:
            raise ValueError("it is another kind of file")
        check_version(path, stored["format_version"], FORMAT_VERSION)
        return {digest: _parsed(_SINCE_VERSION_2 | e) for digest, e in stored["edits"].items()}
    except RecursionError:
        cause = "it is nested too deeply"
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        OverflowError,
        UsageError,
    ) as error:
        cause = reason(error)
    raise FlickerError(f"{path}: can't be read as track edits ({cause}); mend it or move it away")


def _parsed(stored: Any) -> Edits:
    if not isinstance(stored["dropped"], list):
        raise ValueError("the dropped tracks are not a list")
    fields: dict[int, dict[str, Any]] = {_number(t): {"dropped": True} for t in stored["dropped"]}
    for key, what, checked in (
        ("names", "name", checked_name),
        ("groups", "group", checked_key),
        ("apart", "apart", checked_keys),
    ):
        for track, value in stored[key].items():
            fields.setdefault(_number(track), {})[what] = checked(value)
    splits = {
        _number(number): Split(_number(split["track"]), _number(split["frame"]))
        for number, split in stored["splits"].items()
    }
    uncarried = tuple(map(_parsed_uncarried, stored["uncarried"]))
    edits = Edits({}, splits, uncarried, checked_key(stored["carried_to"]))
    return edits.with_tracks({track: TrackEdit(**given) for track, given in fields.items()})


def _parsed_uncarried(stored: Any) -> Uncarried:
    name, group = checked_name(stored["name"]), checked_key(stored["group"])
    edit = TrackEdit(name, bool(stored["dropped"]), group, checked_keys(stored["apart"]))
    path, start = np.array(stored["path"], float), float(stored["start"])
    if path.shape[1:] != (5,) or not (abs(np.append(path, start)) < 1e10).all():
        raise ValueError("a track's path is not rows of a frame and a box")
    return Uncarried(edit, start, bool(stored["was_split"]), path.tolist())


def _number(value: object) -> int:
    if not re.fullmatch(r"\d{1,10}", digits := str(value).removesuffix(".0")) or int(digits) >> 31:
        raise ValueError(f"{reprlib.repr(value)} is not the number of a track or a frame")
    return int(digits)


def _storable(edits: Edits) -> dict[str, object]:
    tracks = edits.tracks.items()
    return {
        "names": edits.names,
        "dropped": sorted(edits.dropped),
        "groups": {track: edit.group for track, edit in tracks if edit.group},
        "apart": {track: sorted(edit.apart) for track, edit in tracks if edit.apart},
        "splits": {number: split._asdict() for number, split in edits.splits.items()},
        "uncarried": [
            edit._asdict()
            | {"apart": sorted(edit.apart), "start": start, "was_split": was_split, "path": path}
            for edit, start, was_split, path in edits.uncarried
        ],
        "carried_to": edits.carried_to,
    }


@contextmanager
def updating_edits(path: Path) -> Iterator[dict[str, Edits]]:
    """Yield the stored edits under a lock, and save them if the block changes them and succeeds."""
    wait_until_free(path, _LOCK_WAIT_SECONDS)
    lock = Journal(path)  # without a lock, one of two simultaneous edits would be lost
    try:
        before = load_edits(path)
        yield (stored := dict(before))
        if stored == before:
            return
        edits = {digest: _storable(each) for digest, each in stored.items()}
        content = {"format": FORMAT, "format_version": FORMAT_VERSION, "edits": edits}
        text = (json.dumps(content, indent=1, ensure_ascii=False) + "\n").encode()
        if len(text) > _MOST_BYTES:
            raise FlickerError(f"{path}: would be over {_MOST_BYTES >> 20} MB; move it away")
        with writing(path, overwrite=True) as partial:
            partial.write_bytes(text)
    finally:
        lock.close(remove=True)
