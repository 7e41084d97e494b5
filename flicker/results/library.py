"""From the files and folders of a command to films, each with its own results file."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

from flicker.errors import FlickerError, UsageError
from flicker.pictures import PICTURE_SUFFIXES
from flicker.results.layout import SUFFIX

FILM_SUFFIXES = frozenset(
    ".3g2 .3gp .asf .avi .divx .dv .f4v .flv .gif .h264 .hevc .m2t .m2ts .m2v .m4v .mkv .mod .mov "
    ".mp4 .mpeg .mpg .mts .mxf .ogm .ogv .qt .rm .rmvb .tod .ts .vob .webm .wmv .y4m".split()
)


def expand(inputs: Sequence[Path], wanted: Callable[[Path], bool], what: str) -> dict[Path, Path]:
    """The named files, and the wanted ones anywhere under the named folders, each once.

    Returns each file with its path below its folder. Hidden files and folders are left out.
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


def distinct_names(files: dict[Path, Path], stem: Callable[[Path], str]) -> dict[Path, Path]:
    """For each file a relative path without a suffix, which no other has even ignoring case.

    It is the path below the file's folder. Those that clash get their suffix back, and if that
    isn't enough, the names of the folders above.
    """
    names = {file: below.with_name(stem(below)) for file, below in files.items()}

    def clashing() -> list[list[Path]]:
        groups: dict[str, list[Path]] = {}
        for file, name in names.items():
            groups.setdefault(str(name).casefold(), []).append(file)
        return [group for group in groups.values() if len(group) > 1]

    for group in clashing():
        folders = Counter(file.absolute().parent for file in group)
        names |= {file: files[file] for file in group if folders[file.absolute().parent] > 1}
    while groups := clashing():
        for group in groups:
            above = {f: Path(os.path.abspath(f)).parts[1 : -len(names[f].parts)] for f in group}
            if any(above.values()):
                names |= {f: parts[-1] / names[f] for f, parts in above.items() if parts}
            else:
                names |= {f: Path(f"{names[f]}-{n}") for n, f in enumerate(group[1:], 2)}
    return names


def plan_outputs(inputs: Sequence[Path], output: Path | None) -> list[tuple[Path, Path]]:
    """Each film with its results file. `output` is a file only for a single file of input."""
    suffixes = FILM_SUFFIXES | PICTURE_SUFFIXES
    films = expand(
        inputs, lambda p: p.suffix.lower() in suffixes or p.is_dir(), "films or pictures"
    )
    single = len(inputs) == 1 and not inputs[0].is_dir()
    if single and output is not None and not output.is_dir() and output.suffix:
        return [(inputs[0], output)]
    folder = output or Path()
    if not folder.is_dir() and (folder.exists() or folder.suffix.lower() in (".h5", ".hdf5")):
        raise UsageError(f"{folder}: with several inputs the output must be a folder")
    names = distinct_names(films, lambda path: path.stem)
    return [(film, folder / f"{name}{SUFFIX}") for film, name in names.items()]


def find_results(inputs: Sequence[Path]) -> dict[Path, Path]:
    """The named results files and those under the named folders, as `expand` gives them."""
    return expand(inputs, lambda path: path.name.endswith(SUFFIX), f"results (*{SUFFIX})")
