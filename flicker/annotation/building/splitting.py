"""Choosing the test and validation splits, so that no scene is in two splits."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from flicker.poses import Array

_ENOUGH_FILMS = 5
#: A scene spans several shots, so nobody is taken within this many seconds of a split's start.
MARGIN = 30.0
#: The largest share of a film's people that may be lost to the margin.
_MAX_LOST = 0.2


def split_films(
    times: Mapping[str, Array],
    cuts: Mapping[str, Array],
    share: float,
    held: int = 0,
    total: int = 0,
    films: int = 0,
) -> dict[str, float | None]:
    """For each new film, the time from which it is held out: 0 for all of it, None for none.

    Args:
        times, cuts: For each new film, the times of the people picked and of its cuts.
        share: How many of all people should be held out.
        held, total, films: The dataset's present numbers of held-out people, people and films.
    """
    counts = {name: len(found) for name, found in times.items() if len(found)}
    everyone, starts = total + sum(counts.values()), dict[str, float | None].fromkeys(times)
    if not share:
        return starts
    whole = _nearest_sum(counts, share * everyone - held)
    reached = (held + sum(counts[name] for name in whole)) / max(everyone, 1)
    if films + len(counts) < _ENOUGH_FILMS or abs(reached - share) > share / 2:
        for name in list(counts):
            if (start := _last_stretch(times[name], cuts[name], share)) is not None:
                starts[name], held = start, held + int((times[name] > start).sum())
                del counts[name]
        whole = _nearest_sum(counts, share * everyone - held)
        if not held and not whole and len(counts) > 1:  # a part of any size beats none
            whole = [min(counts, key=counts.__getitem__)]
    if share < 1 and sum(counts[name] for name in whole) + held == everyone:
        whole = whole[:-1]  # somebody must be left to train on
    return starts | dict.fromkeys(whole, 0.0)


def _nearest_sum(counts: Mapping[str, int], target: float) -> list[str]:
    """The names whose counts come nearest to the target."""
    sums: dict[int, list[str]] = {0: []}
    for name, count in sorted(counts.items()):
        sums = {n + count: [*names, name] for n, names in sums.items() if n < target} | sums
    return sums[min(sums, key=lambda n: (abs(n - target), n))]


def _last_stretch(times: Array, cuts: Array, share: float) -> float | None:
    """The cut with about `share` of the people after it and few in its margin; None if none is."""
    times = np.sort(times)
    before = times.searchsorted(cuts - MARGIN, "right")
    after = len(times) - times.searchsorted(cuts + MARGIN)
    errors = np.abs(after / np.maximum(before + after, 1) - share)
    lost = 1 - (before + after) / len(times)
    usable = (errors <= share / 2) & (lost <= _MAX_LOST)
    return (
        float(cuts[np.where(usable, errors + lost / 2, np.inf).argmin()]) if usable.any() else None
    )
