"""Printing figures as Markdown."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from flicker.evaluation.metrics import Comparison
from flicker.skeleton import ELBOWS, WRISTS

ARM_COLUMNS = ("elbows 10", "elbows 20", "wrists 10", "wrists 20")


def arm_figures(compared: Comparison) -> list[float]:
    """The accuracies under `ARM_COLUMNS`."""
    return [compared.accuracy(joints, r) for joints in (ELBOWS, WRISTS) for r in (10, 20)]


def print_table(title: str, header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """A titled table. Floats get one decimal."""

    def line(cells: Sequence[object]) -> str:
        texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
        return f"| {' | '.join(texts)} |"

    print(f"\n{title}\n\n{line(header)}\n{line(['---'] * len(header))}")
    for row in rows:
        print(line(row), flush=True)
