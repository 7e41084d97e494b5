"""Finding a command's input files, and giving each a distinct output path and label."""

from __future__ import annotations

import itertools
import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PureWindowsPath

from flicker.errors import FlickerError, UsageError
from flicker.files import StrPath, checked_path
from flicker.results.journal import journal_path
from flicker.results.layout import SUFFIX

_UNFINISHED = journal_path(Path(SUFFIX)).name
FILM_SUFFIXES = frozenset(
    ".3g2 .3gp .asf .avi .divx .dv .f4v .flv .gif .h264 .hevc .m2t .m2ts .m2v .m4v .mkv .mod .mov "
    ".mp4 .mpeg .mpg .mts .mxf .ogm .ogv .qt .rm .rmvb .tod .ts .vob .webm .wmv .y4m".split()
)
#: An output with one of these suffixes is never meant as a folder.
_FILE_SUFFIXES = frozenset(".h5 .hdf5 .csv .json .slp .parquet .eaf .mp4 .mov .mkv .png".split())


def expand(inputs: Sequence[Path], wanted: Callable[[Path], bool], what: str) -> dict[Path, Path]:
    """List the given files, and the `wanted` files anywhere under the given folders.

    Each file is listed once, and hidden files and folders are skipped.

    Args:
        what: What to call the wanted files in the error for a folder that has none.

    Returns:
        Each file's path, mapped to its path relative to the folder in which it was found.
    """
    found: dict[str, tuple[Path, Path]] = {}
    for given in inputs:
        files = [(given, Path(given.name))]
        if given.is_dir():
            files = [
                (path, path.relative_to(given)) for path in _walk(given, set()) if wanted(path)
            ]
            if not files:
                raise FlickerError(f"{given}: holds no {what}")
        for path, below in files:
            found.setdefault(os.path.realpath(path), (path, below))
    return dict(found.values())


def _walk(folder: Path, visited: set[Path]) -> list[Path]:
    if (real := folder.resolve()) in visited:
        return []
    visited.add(real)
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
    except PermissionError:
        return [] if folder.name in ("lost+found", "System Volume Information") else [folder]
    return [
        file for path in entries for file in (_walk(path, visited) if path.is_dir() else [path])
    ]


def plan_outputs(
    inputs: Sequence[Path],
    files: dict[Path, Path],
    output: StrPath | None,
    suffix: str,
    stem: Callable[[Path], str] = lambda path: path.stem,
    is_own: Callable[[Path, Path], bool] = lambda output, file: False,
) -> dict[Path, Path]:
    """Choose an output path for each file. No two are equal, even ignoring case.

    An output mirrors its file's relative path. If names clash, they are extended with the file's
    suffix or with its parent folders.

    Args:
        inputs, files: What the user named, and the result of `expand` for it.
        output: A folder. For a single input file, a path that has a suffix and no trailing slash is
            the output file itself.
        is_own: Tells whether a path holds an earlier output of a file. The file then keeps that
            path, even if other inputs have since been added or removed.
    """
    folder = Path() if output is None else checked_path(output, "the output")
    if not folder.is_dir():
        is_file = bool(folder.suffix) and not str(output).endswith(("/", os.sep))
        if is_file and len(inputs) == 1 and (inputs[0] in files or not inputs[0].is_dir()):
            return {inputs[0]: folder}
        if folder.exists() or (is_file and folder.suffix.lower() in _FILE_SUFFIXES):
            raise UsageError(f"{folder}: the output must be a folder here, not a file")
    choices = {
        file: [folder / f"{name}{suffix}" for name in _candidate_names(file, below, stem)]
        for file, below in files.items()
    }
    wanted = Counter(_comparable(paths[0]) for paths in choices.values())
    kept: dict[str, tuple[Path, Path]] = {}
    for file, paths in choices.items():
        for path in paths[wanted[_comparable(paths[0])] == 1 :]:
            if _comparable(path) not in kept and is_own(path, file):
                kept[_comparable(path)] = file, path
                break
    return dict.fromkeys(files, folder) | _resolve_clashes(choices, dict(kept.values()), suffix)


def _candidate_names(file: Path, below: Path, stem: Callable[[Path], str]) -> Iterator[Path]:
    """Possible names for a file's output, shortest first, each without and with its suffix."""
    above = Path(os.path.abspath(file)).parts[1 : -len(below.parts)]
    for start in range(len(above), -1, -1):
        name = Path(*above[start:], below)
        yield from (name.with_name(stem(name)), name)


def _resolve_clashes(
    choices: dict[Path, list[Path]], kept: dict[Path, Path], suffix: str
) -> dict[Path, Path]:
    """Move each clashing file on to its next choice until none clash. `kept` files stay put."""
    places, numbers = dict.fromkeys(choices.keys() - kept.keys(), 0), itertools.count(2)
    while True:
        chosen = kept | {file: choices[file][place] for file, place in places.items()}
        groups: dict[str, list[Path]] = {}
        for file in choices:
            groups.setdefault(_comparable(chosen[file]), []).append(file)
        if len(groups) == len(choices):
            return chosen
        for group in (group for group in groups.values() if len(group) > 1):
            siblings = Counter(os.path.dirname(os.path.abspath(file)) for file in group)
            twins = len({_comparable(Path(os.path.abspath(file))) for file in group}) == 1
            for file in (file for file in group[twins:] if file in places):
                beside = siblings[os.path.dirname(os.path.abspath(file))] > 1
                places[file] += 1 if beside and places[file] % 2 == 0 else 2
                if twins or places[file] >= len(choices[file]):
                    name = f"{chosen[file].name.removesuffix(suffix)}-{next(numbers)}{suffix}"
                    choices[file], places[file] = [chosen[file].with_name(name)], 0


def _comparable(path: Path) -> str:
    """A path as file systems that ignore case and Unicode normalisation compare it."""
    return unicodedata.normalize("NFC", str(path)).casefold()


def find_results(inputs: Sequence[Path]) -> dict[Path, Path]:
    """List the given results files and those under the given folders, as `expand` does.

    Unfinished results and unreadable folders are included, so that opening them reports the
    problem.
    """

    def finished(path: Path) -> Path:
        return path.with_name(path.name.replace(_UNFINISHED, SUFFIX))

    def is_wanted(path: Path) -> bool:
        return path.name.endswith((SUFFIX, _UNFINISHED)) or path.is_dir()

    found = expand(inputs, is_wanted, f"results (*{SUFFIX})")
    return {
        path if path in inputs else finished(path): finished(below) for path, below in found.items()
    }


def film_labels(sources: dict[Path, str]) -> dict[Path, str]:
    """Label each results file with its film's name, extended until no two labels are equal.

    Films of one name get their parent folders. Two results of one film get the results' path.

    Args:
        sources: The path of each results file's film.
    """
    parts = {source: PureWindowsPath(source).parts for source in sources.values()}  # either slash
    names = {source: parts[source][-1] for source in parts}
    for depth in range(2, max(map(len, parts.values()), default=0) + 1):
        counts = Counter(names.values())
        for source in [source for source, name in names.items() if counts[name] > 1]:
            names[source] = PureWindowsPath(*parts[source][-depth:]).as_posix()
    labels = {path: names[source] for path, source in sources.items()}
    runs = Counter(labels.values())
    labels = {p: f"{label} ({p})" if runs[label] > 1 else label for p, label in labels.items()}
    return {path: os.fsencode(label).decode(errors="replace") for path, label in labels.items()}
