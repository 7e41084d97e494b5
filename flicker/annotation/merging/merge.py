"""`flicker dataset merge`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from flicker.annotation.labels import Import, Labels, checked_name, key_of
from flicker.annotation.merging.agreement import agreement, outvoted
from flicker.annotation.merging.history import History
from flicker.annotation.merging.importing import Importer
from flicker.annotation.merging.publishing import counts_of, publish
from flicker.annotation.workspace import Workspace, exclusive
from flicker.errors import FlickerError

#: The names of the published files. A returned file with such a name doesn't identify a labeller.
_STOCK_NAMES = ("joints", "person_keypoints")


def merge(
    folder: Path,
    files: Sequence[Path] = (),
    *,
    labeller: str | None = None,
    accept_unchanged: bool = False,
    withdraw: Sequence[Path] = (),
) -> dict[str, Any]:
    """Withdraw imports, import files and publish. A bad file changes nothing. Returns a report."""
    Workspace.open(folder)
    with exclusive(folder):
        workspace, labels = Workspace.open(folder), Labels(folder)
        earlier, withdrawn = labels.imports(), []
        for path in withdraw:
            withdrawn.append(_last_import(path, earlier, folder))
            earlier.remove(withdrawn[-1])
        names = (
            [checked_name(labeller)] * len(files) if labeller else _names(files, earlier, folder)
        )
        current, draft = labels.by_person(), replace(workspace, people=dict(workspace.people))
        history, gone = History(draft, current), withdrawn + labels.imports(withdrawn=True)
        importer = Importer(draft, history, earlier, gone, current, accept_unchanged)
        imports = [importer.read(path, name) for path, name in zip(files, names, strict=True)]

        for imported in withdrawn:
            labels.withdraw(imported)
        ids = {n: n if n > 0 else workspace.add(person) for n, person in draft.people.items()}
        for path, name, found in zip(files, names, imports, strict=True):
            numbered = [replace(label, person=ids[label.person]) for label in found.labels]
            labels.add(numbered, _origin(path, folder), None if labeller else name)
        merged, _, notes = publish(workspace, labels)
    return counts_of(merged) | {
        "withdrawn": [
            {"file": each.origin or each.labels[0].source, "labels": len(each.labels)}
            for each in withdrawn
        ],
        "imports": [
            {"file": str(path), "labeller": name, "labels": len(found.labels)}
            | {
                kind: found.counts[kind]
                for kind in ("added", "unchanged", "unmatched", "unreached")
            }
            for path, name, found in zip(files, names, imports, strict=True)
        ],
        "labellers": agreement(workspace.people, labels.by_person()),
        "strays": [s for n, found in merged.items() for s in outvoted(workspace.people[n], found)],
        "disputed": [
            {"person": number, "joints": found.disputed}
            | {"labellers": [label.labeller for label in found.labels]}
            for number, found in merged.items()
            if found.disputed
        ],
        "notes": notes,
    }


def _origin(path: Path, folder: Path) -> str:
    """A file's absolute path. Inside the dataset's folder, which may move, it is relative."""
    path, folder = path.resolve(), folder.resolve()
    return (path.relative_to(folder) if path.is_relative_to(folder) else path).as_posix()


def _names(files: Sequence[Path], earlier: Sequence[Import], folder: Path) -> list[str]:
    """Name each file's labeller after the file, with enough parent folders to be unique."""
    owners: dict[Path, str] = {}
    for each in earlier:
        if each.origin and each.labeller:
            owners[Path(each.origin).with_suffix("")] = each.labeller
        elif not each.origin and each.labels[0].labeller.startswith(_STOCK_NAMES):
            owners[each.path] = each.labels[0].labeller
    places = [Path(_origin(path, folder)).with_suffix("") for path in files]
    for place in places:
        if place not in owners:
            taken = set(map(key_of, owners.values()))
            parts = (folder.resolve() / place).parts[1:]
            clash = any(p != place and p.name.casefold() == place.name.casefold() for p in places)
            names = ["/".join(parts[-n:]) for n in range(1 + clash, len(parts) + 1)]
            names += [f"{place.name}-{number}" for number in range(2, len(taken) + 3)]
            owners[place] = checked_name(next(name for name in names if key_of(name) not in taken))
    return [owners[place] for place in places]


def _last_import(path: Path, imports: Sequence[Import], folder: Path) -> Import:
    """The latest import of a file, which is named by its path or just by its name."""
    found = [each for each in imports if each.origin == _origin(path, folder)] or [
        each
        for each in imports
        if each.labels[0].source == path.name and (not each.origin or len(path.parts) == 1)
    ]
    if len({each.origin for each in found}) == 1:
        return found[-1]
    known = dict.fromkeys(each.origin or each.labels[0].source for each in found or imports)
    problem = "is the name of several imports" if found else "is not among the imports"
    raise FlickerError(f"{path}: {problem}: {', '.join(known) or 'there are none'}")
