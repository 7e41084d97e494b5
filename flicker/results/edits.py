"""What a user has said about tracks: names, drops, splits and corrections to their grouping."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from flicker.errors import UsageError
from flicker.poses import Array

_LONGEST_NAME = 200
_MOST_LISTED = 10
_NUMBER, _NUMBERS = re.compile(r"\d{1,10}"), re.compile(r"[\d,\s]+")

#: Tracks as users give them: numbers, names, or comma-separated lists of both.
Tracks: TypeAlias = int | str | Iterable[int | str]


class TrackEdit(NamedTuple):
    """The edits of one track.

    Attributes:
        group: A key that the tracks of one person share, in any results files.
        apart: The keys of the groups that this track does not belong to.
    """

    name: str = ""
    dropped: bool = False
    group: str = ""
    apart: frozenset[str] = frozenset()


UNEDITED = TrackEdit()


class Split(NamedTuple):
    """The part of a stored track that begins at a frame, and lasts until its next split."""

    track: int
    frame: int


class Uncarried(NamedTuple):
    """The edits of an earlier run's track that fit no track of this run.

    Attributes:
        start: When that track began, in seconds.
        was_split: Whether it was the later part of a split.
        path: Rows of a frame's index and the torso box there, by which a later run may find it.
    """

    edit: TrackEdit
    start: float
    was_split: bool
    path: list[list[float]]

    def __str__(self) -> str:
        said = {
            f"the name {self.edit.name!r}": self.edit.name,
            "the drop": self.edit.dropped,
            "the split": self.was_split,
            "the grouping": self.edit.group or self.edit.apart,
        }
        what = " and ".join(text for text, applies in said.items() if applies)
        return f"{what} of a track at {self.start:.1f} s"


@dataclass(frozen=True)
class Edits:
    """The edits of one results file. In its methods, `numbers` are all of the file's tracks.

    Attributes:
        tracks: The edits of each track that has any.
        splits: The split that made each track that the results file doesn't store. A stored
            track that is listed with its own number began with a split in an earlier run.
        carried_to: The digest of the run that took these edits over, if one has.
    """

    tracks: dict[int, TrackEdit] = field(default_factory=dict)
    splits: dict[int, Split] = field(default_factory=dict)
    uncarried: tuple[Uncarried, ...] = ()
    carried_to: str = ""

    def __bool__(self) -> bool:
        return bool(self.tracks or self.splits or self.uncarried)

    @cached_property
    def names(self) -> dict[int, str]:
        return {track: edit.name for track, edit in self.tracks.items() if edit.name}

    @cached_property
    def dropped(self) -> frozenset[int]:
        return frozenset(track for track, edit in self.tracks.items() if edit.dropped)

    def of(self, track: int) -> TrackEdit:
        """One track's edits."""
        return self.tracks.get(track, UNEDITED)

    def with_tracks(self, edits: Mapping[int, TrackEdit]) -> Edits:
        """A copy in which these tracks have these edits."""
        tracks = sorted({**self.tracks, **edits}.items())
        return replace(self, tracks={track: edit for track, edit in tracks if edit != UNEDITED})

    def renumbered(self, frames: Array, tracks: Array) -> Array:
        """The stored column `people/track`, with the splits applied."""
        numbers = tracks.copy()
        for number, (track, frame) in sorted(self.splits.items(), key=lambda item: item[1]):
            first = np.searchsorted(frames, frame)
            numbers[first:][tracks[first:] == track] = number
        return numbers

    def stored_track(self, track: int) -> int:
        """The track of the results file that this track is, or is a part of."""
        return self.splits[track].track if track in self.splits else track

    def split(self, track: int, frame: int, number: int) -> Edits:
        """A copy in which a track, from this frame on, is the unedited track `number`."""
        return replace(self, splits=self.splits | {number: Split(self.stored_track(track), frame)})

    def unsplit(self, wanted: Tracks, numbers: Set[int]) -> Edits:
        """A copy in which these later parts, without their edits, rejoin the parts before them."""
        parts = self._required(wanted, numbers)
        made = [number for number, split in self.splits.items() if split.track != number]
        if whole := parts.difference(made):
            listed = ", ".join(map(str, made)) or "none"
            raise UsageError(f"track {min(whole)} was not made by a split; those are {listed}")
        splits = {number: split for number, split in self.splits.items() if number not in parts}
        return replace(self.with_tracks(dict.fromkeys(parts, UNEDITED)), splits=splits)

    def shown(self, wanted: Tracks, numbers: Set[int], *, missing_ok: bool = False) -> list[int]:
        """The numbers of the wanted tracks, without those that are dropped."""
        chosen: set[int] = set()
        for word in self._words(wanted):
            tracks = self._matching(word, numbers) if missing_ok else self._required(word, numbers)
            if tracks <= self.dropped and not missing_ok:
                raise UsageError(f"track {word} is dropped; `flicker tracks --restore` undoes that")
            chosen |= tracks
        return sorted(chosen - self.dropped)

    def changed(
        self,
        numbers: Set[int],
        drop: Tracks,
        restore: Tracks,
        names: Mapping[Any, str],
        groups: Mapping[Any, str],
        apart: Mapping[Any, Iterable[str]],
    ) -> Edits:
        """A copy with further edits. Names in the arguments refer to the state before them."""
        if not all(isinstance(given, Mapping) for given in (names, groups, apart)):
            raise UsageError('names and groups are given like {(0, 3): "host"}')
        dropped, restored = self._required(drop, numbers), self._required(restore, numbers)
        if both := dropped & restored:
            raise UsageError(f"track {min(both)} is both dropped and restored")
        changes: dict[int, dict[str, Any]] = {
            track: {"dropped": track in dropped} for track in dropped | restored
        }
        for what, plural, given, checked in (
            ("name", "names", names, checked_name),
            ("group", "groups", groups, checked_key),
            ("apart", "lists of groups", apart, checked_keys),
        ):
            for tracks, value in given.items():
                value = checked(value)
                for track in self._required(tracks, numbers):
                    if changes.setdefault(track, {}).setdefault(what, value) != value:
                        raise UsageError(f"track {track} is given two {plural}")
        return self.with_tracks({t: self.of(t)._replace(**new) for t, new in changes.items()})

    def _required(self, wanted: Tracks, numbers: Set[int]) -> set[int]:
        """The wanted tracks' numbers. Raises if a number or a name matches no track."""
        chosen: set[int] = set()
        for word in self._words(wanted):
            if not (tracks := self._matching(word, numbers)):
                known = [f"{min(numbers)} to {max(numbers)}"] if numbers else ["none"]
                known += sorted(set(self.names.values()))
                raise UsageError(f"has no track {word!r}; its tracks are {', '.join(known)}")
            chosen |= tracks
        return chosen

    def _matching(self, word: str, numbers: Set[int]) -> set[int]:
        if _NUMBER.fullmatch(word):
            return {int(word)} if int(word) in numbers else set()
        return {track for track, name in self.names.items() if name == word}

    def _words(self, wanted: Tracks) -> Iterator[str]:
        """Split into single numbers and names, at commas unless the whole text is a name."""
        single = isinstance(wanted, str) or not isinstance(wanted, Iterable)
        for item in [wanted] if single else wanted:  # type: ignore[union-attr]
            if not isinstance(item, str | Integral):
                raise UsageError(f"a track goes by its number or name, not {type(item).__name__}")
            text = _normalised(str(item))
            yield from [text] if text in self.names.values() else map(_normalised, text.split(","))


def edits_path(results: Path) -> Path:
    """Where the edits of a results file are kept."""
    return results.with_name(f"{results.name}.edits.json")


def uncarried_message(results: Path, lines: Sequence[str]) -> str:
    """One line on a results file's `uncarried_edits`."""
    more = [f"and {len(lines) - _MOST_LISTED:,} more"] * (len(lines) > _MOST_LISTED)
    listed = "; ".join([*lines[:_MOST_LISTED], *more])
    return f"{results}: not carried over, but kept for a later run: {listed}"


def _normalised(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def checked_name(name: Any) -> str:
    """A track's name in its stored form, or the empty text for none."""
    if not isinstance(name, str):
        raise UsageError(f"a track's name is text, not {type(name).__name__}")
    name = _normalised(name)
    if len(name) > _LONGEST_NAME:
        raise UsageError(f"a track's name has at most {_LONGEST_NAME} characters")
    if _NUMBERS.fullmatch(name):
        raise UsageError(f"the name {name!r} would be taken for a track's number; add a letter")
    if any(unicodedata.category(c) in ("Cc", "Cs") or c in "\ufffe\uffff" for c in name):
        raise UsageError(f"the name {name!r} has a character that isn't text")
    return name


def checked_key(key: Any) -> str:
    """A group's key, or the empty text for none."""
    if not isinstance(key, str) or not re.fullmatch(r"[\w-]{0,64}", key, re.ASCII):
        raise UsageError("a group's key has up to 64 letters and digits")
    return key


def checked_keys(keys: Any) -> frozenset[str]:
    """A list of groups' keys, as a set."""
    if not isinstance(keys, list | tuple | Set):
        raise UsageError("the groups that a track is apart from are a list of keys")
    return frozenset(map(checked_key, keys)) - {""}
