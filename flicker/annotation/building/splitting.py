"""Setting a fifth aside for testing, with no scene on both sides."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from flicker.poses import Array

_SHARE, _TOLERANCE = 0.2, 0.1
_ENOUGH_FILMS = 5
#: A scene outlasts its shots, so nobody is taken from this many seconds around a film's split.
MARGIN = 30.0


def split_films(
    times: Mapping[str, Array], cuts: Mapping[str, Array], tested: int, total: int, films: int
) -> dict[str, float | None]:
    """For each new film, the time from which it is for testing: 0 for all of it, None for none.

    Args:
        times, cuts: For each new film, the times of the people picked and of its cuts.
        tested, total, films: The test people, all people and the films that are there already.
    """
    counts = {name: len(found) for name, found in times.items() if len(found)}
    everyone, starts = total + sum(counts.values()), dict[str, float | None].fromkeys(times)
    whole = _nearest_sum(counts, _SHARE * everyone - tested)
    share = (tested + sum(counts[name] for name in whole)) / max(everyone, 1)
    if films + len(counts) < _ENOUGH_FILMS or abs(share - _SHARE) > _TOLERANCE:
        for name in list(counts):
            if (start := _last_stretch(times[name], cuts[name])) is not None:
                starts[name], tested = start, tested + int((times[name] > start).sum())
                del counts[name]
        whole = _nearest_sum(counts, _SHARE * everyone - tested)
        if not tested and not whole and len(counts) > 1:  # a test part of any size beats none
            whole = [min(counts, key=counts.__getitem__)]
    return starts | dict.fromkeys(whole, 0.0)


def _nearest_sum(counts: Mapping[str, int], target: float) -> list[str]:
    """The names whose counts come nearest to the target."""
    sums: dict[int, list[str]] = {0: []}
    for name, count in sorted(counts.items()):
        sums = {n + count: [*names, name] for n, names in sums.items() if n < target} | sums
    return sums[min(sums, key=lambda n: (abs(n - target), n))]


def _last_stretch(times: Array, cuts: Array) -> float | None:
    """The cut that leaves a fifth after it and loses the fewest, if any comes near."""
    times = np.sort(times)
    before = times.searchsorted(cuts - MARGIN, "right")
    after = len(times) - times.searchsorted(cuts + MARGIN)
    misses = np.abs(after / np.maximum(before + after, 1) - _SHARE)
    lost = 1 - (before + after) / len(times)
    usable = (misses <= _TOLERANCE) & (lost <= _SHARE)
    return (
        float(cuts[np.where(usable, misses + lost / 2, np.inf).argmin()]) if usable.any() else None
    )
