"""`flicker dataset merge`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from flicker.annotation.labels import Labels
from flicker.annotation.merging.consensus import agreement
from flicker.annotation.merging.importing import import_labels
from flicker.annotation.merging.publishing import counts_of, publish, verdicts_of
from flicker.annotation.workspace import Workspace, exclusive


def merge(
    folder: Path,
    files: Sequence[Path] = (),
    *,
    labeller: str | None = None,
    accept_unchanged: bool = False,
) -> dict[str, Any]:
    """Take in the files' labels, all or none, and write the merged dataset. Returns a report."""
    Workspace.open(folder)
    with exclusive(folder):
        workspace, labels = Workspace.open(folder), Labels(folder)
        before = verdicts_of(workspace)
        imports = [import_labels(f, workspace, before, labeller, accept_unchanged) for f in files]
        for imported in imports:
            labels.add(imported.labels)
        verdicts, notes = publish(workspace)
    labellers, strays = agreement(workspace.people, labels.by_person())
    disputed = [{"person": n, "joints": v.disputed} for n, v in verdicts.items() if v.disputed]
    return counts_of(verdicts) | {
        "imports": [
            {"file": str(path)} | imported._asdict() | {"labels": len(imported.labels)}
            for path, imported in zip(files, imports, strict=True)
        ],
        "labellers": labellers,
        "strays": strays,
        "disputed": disputed,
        "notes": notes,
    }
