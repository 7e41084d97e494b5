"""The names that a user gave to tracks, and the tracks that they dropped.

Edits are stored in a file beside the results, keyed by a digest of the tracks. If the film is run
again, they apply only if its tracks come out the same.
"""

from __future__ import annotations

import json
import os
import re
import reprlib
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

from flicker.errors import FlickerError, UsageError, reason
from flicker.files import check_version, writing
from flicker.results.journal import Journal, wait_until_free

FORMAT, FORMAT_VERSION = "flicker-track-edits", 1
_LONGEST_NAME = 200
_MOST_BYTES = 16 << 20
_LOCK_WAIT_SECONDS = 10
_NUMBER, _NUMBERS = re.compile(r"\d{1,10}"), re.compile(r"[\d,\s]+")

#: Tracks as users give them: numbers, names, or comma-separated lists of both.
Tracks: TypeAlias = int | str | Iterable[int | str]


@dataclass(frozen=True)
class Edits:
    """The edits of one results file. In its methods, `numbers` are all of the file's tracks."""

    names: dict[int, str] = field(default_factory=dict)
    dropped: frozenset[int] = frozenset()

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
        self, numbers: Set[int], names: Mapping[Any, str], drop: Tracks, restore: Tracks
    ) -> Edits:
        """A copy with further edits. Names in the arguments refer to the state before them."""
        if not isinstance(names, Mapping):
            raise UsageError('names are given like {(0, 3): "host"}')
        given: dict[int, str] = {}
        for tracks, name in names.items():
            for track in self._required(tracks, numbers):
                if given.setdefault(track, _checked_name(name)) != _checked_name(name):
                    raise UsageError(f"track {track} is given two names")
        dropped, restored = self._required(drop, numbers), self._required(restore, numbers)
        if both := dropped & restored:
            raise UsageError(f"track {min(both)} is both dropped and restored")
        named = {track: name for track, name in sorted((self.names | given).items()) if name}
        return Edits(named, (self.dropped | dropped) - restored)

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


def _normalised(text: str) -> str:
    return unicodedata.normalize("NFC", " ".join(text.split()))


def _checked_name(name: str) -> str:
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


def edits_path(results: Path) -> Path:
    """Where the edits of a results file are kept."""
    return results.with_name(f"{results.name}.edits.json")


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
        return {digest: _parsed(edits) for digest, edits in stored["edits"].items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else reason(error)
        raise FlickerError(
            f"{path}: can't be read as track edits ({cause}); mend it or move it away"
        ) from error


def _parsed(edits: Any) -> Edits:
    if not isinstance(edits["dropped"], list):
        raise ValueError("the dropped tracks are not a list")
    names = {_checked_number(track): _checked_name(name) for track, name in edits["names"].items()}
    return Edits(names, frozenset(map(_checked_number, edits["dropped"])))


def _checked_number(track: object) -> int:
    if not _NUMBER.fullmatch(digits := str(track).removesuffix(".0")):
        raise ValueError(f"{reprlib.repr(track)} is not a track's number")
    return int(digits)


def update_edits(path: Path, digest: str, change: Callable[[Edits], Edits]) -> Edits:
    """Apply `change` to the edits stored under `digest`, save them and return them.

    Edits under other digests, which belong to earlier runs, stay in the file.
    """
    wait_until_free(path, _LOCK_WAIT_SECONDS)
    lock = Journal(path)  # without a lock, one of two simultaneous edits would be lost
    try:
        stored = load_edits(path)
        stored[digest] = change(stored.get(digest, Edits()))
        edits = {key: {"names": e.names, "dropped": sorted(e.dropped)} for key, e in stored.items()}
        content = {"format": FORMAT, "format_version": FORMAT_VERSION, "edits": edits}
        with writing(path, overwrite=True) as partial:
            partial.write_text(json.dumps(content, indent=1, ensure_ascii=False) + "\n", "utf-8")
        return stored[digest]
    finally:
        lock.close(remove=True)
