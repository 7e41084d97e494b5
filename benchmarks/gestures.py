"""How well `flicker find` picks JHMDB's actions out of the results of its clips."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from enum import StrEnum
from functools import cache
from pathlib import Path

import numpy as np
import typer

import flicker
from benchmarks.tables import print_table
from flicker.results.layout import SUFFIX

_CALM = ("walk", "run", "pour", "sit", "stand")
_DISTINCT = ("golf", "shoot_bow", "pullup", "brush_hair")
_HITS = 10


class Part(StrEnum):
    TEST = "test"
    OTHER = "other"


def main(results: Path, clips: Path, part: Part = Part.TEST) -> None:
    """Score RESULTS/ACTION/NAME.poses.h5, made by `flicker run CLIPS -o RESULTS`.

    The test part is every fifth source video in name order. Thresholds are chosen on the other.
    Frames of test clips are sought among all clips, as that part alone has too few of an action.
    """
    videos = {
        str(results / clip.parent.name / f"{clip.stem}{SUFFIX}"): clip.name.partition(
            f"_{clip.parent.name}_"
        )[0]
        for clip in sorted(clips.glob("*/*.avi"))
    }
    tested = set(sorted(set(videos.values()))[::5])
    everything = videos
    videos = {path: v for path, v in videos.items() if (v in tested) == (part is Part.TEST)}
    shelf = everything if part is Part.TEST else videos

    raised = _best_scores(videos, "arms-raised")
    rows: list[tuple[str, int, float]] = []
    for actions in (("pullup",), _CALM):
        paths = _of(videos, *actions)
        share = np.mean([path in raised for path in paths])
        rows.append((f"arms-raised hits, of {', '.join(actions)} (%)", len(paths), 100 * share))
    for gesture in ("wave", "clap"):
        paths = _of(videos, gesture)
        precision = _average_precision(_best_scores(videos, gesture), paths)
        rows.append((f"average precision of {gesture} (%)", len(paths), 100 * precision))
    alike = {action: [_alike(p, shelf) for p in _of(videos, action)] for action in _DISTINCT}
    alike["all four"] = [count for counts in alike.values() for count in counts]
    for action, counts in alike.items():
        rows.append(
            (f"of {_HITS} hits like a frame, the same: {action}", len(counts), np.mean(counts))
        )
    print_table(f"{len(videos)} clips of the {part} part", ("figure", "clips", "value"), rows)


@cache
def _held(path: str) -> flicker.Results:
    """Results that read their file once, however often they are searched."""
    results = flicker.open_results(path)
    results.read = cache(results.read)  # type: ignore[method-assign,assignment]
    return results


def _of(paths: Iterable[str], *actions: str) -> list[str]:
    return [path for path in paths if Path(path).parent.name in actions]


def _best_scores(paths: Iterable[str], gesture: str) -> dict[str, float]:
    """The clips that have a hit, best first."""
    scores: dict[str, float] = {}
    for moment in flicker.find(map(_held, paths), gesture=gesture):
        scores.setdefault(moment.results, moment.score)
    return scores


def _average_precision(ranked: Iterable[str], wanted: Collection[str]) -> float:
    """A wanted clip that has no hit counts as 0."""
    ranks = 1 + np.flatnonzero([path in wanted for path in ranked])
    return float((np.arange(1, len(ranks) + 1) / ranks).sum() / len(wanted))


def _alike(path: str, videos: dict[str, str]) -> int:
    """The hits of a clip's action in other videos, for its middle frame; 0 if that is empty."""
    times = flicker.open_results(path).frames["time"]
    others = [_held(other) for other, video in videos.items() if video != videos[path]]
    try:
        hits = flicker.find(others, like=f"{path}@{times[len(times) // 2]:f}", top=_HITS)
    except flicker.FlickerError:
        return 0
    return len(_of((hit.results for hit in hits), Path(path).parent.name))


if __name__ == "__main__":
    typer.run(main)
