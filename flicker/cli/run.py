"""`flicker run`."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

import flicker
from flicker.cli import options
from flicker.cli.output import complain, print_json, print_table, resumable, say

if TYPE_CHECKING:
    from flicker import Outcome


def command(
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Films, pictures or folders.")],
    output: Annotated[
        str | None,  # a Path would lose the slash that marks a folder
        Option(
            "--output", "-o", metavar="PATH", help="A file or a folder. [default: NAME.poses.h5]"
        ),
    ] = None,
    every: Annotated[int, Option(metavar="N", help="Process every Nth frame.")] = 1,
    start: options.Start = None,
    end: options.End = None,
    fps: Annotated[
        float | None,
        Option(metavar="RATE", help="Run each folder of numbered pictures as a film at this rate."),
    ] = None,
    workers: options.Workers = None,
    model: options.Model = "default",
    detector: options.DetectorName = "builtin",
    detector_options: options.DetectorOptions = None,
    refine: options.Refine = True,
    smooth: Annotated[bool, Option(help="Smooth joints along their tracks.")] = True,
    alpha: options.Alpha = None,
    cascade: options.UseCascade = True,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Spread films over this Dask cluster.")
    ] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Find the poses in films. Finished films are skipped, and unfinished ones resumed."""
    from flicker.detection.options import split_options
    from flicker.results.edits import uncarried_message

    with resumable(overwrite=overwrite):
        outcomes = flicker.run_all(
            inputs,
            output,
            every=every,
            start=start,
            end=end,
            fps=fps,
            model=model,
            detector=detector,
            detector_options=split_options(detector_options),
            refine=refine,
            smooth=smooth,
            alpha=alpha,
            cascade=cascade,
            workers=workers,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=not quiet,
        )
    problems = [outcome.problem for outcome in outcomes if outcome.problem]
    for problem in problems:
        complain(problem)
    for outcome in outcomes:
        if outcome.uncarried_edits:
            complain(uncarried_message(outcome.output, outcome.uncarried_edits))
    if as_json:
        print_json([asdict(outcome) for outcome in outcomes])
    elif len(outcomes) > 1:
        _print_library(outcomes)
    elif outcomes[0].status != "failed":
        _print_film(outcomes[0])
    raise Exit(1 if problems else 0)


def _print_film(outcome: Outcome) -> None:
    counts = f"{outcome.output}: {outcome.frames:,} frames, {outcome.people:,} poses"
    if outcome.status == "skipped":
        say(f"{counts}; already finished{_by_another(outcome)}, so skipped")
        return
    rate = max(outcome.frames - outcome.resumed, 0) / outcome.seconds
    resumed = f", resumed after {outcome.resumed:,} frames" if outcome.resumed else ""
    say(f"{counts} in {outcome.seconds:.1f} s ({rate:.1f} frames/s{resumed})")


def _by_another(outcome: Outcome) -> str:
    version = outcome.flicker_version
    return "" if version in (None, flicker.__version__) else f" by flicker {version}"


def _print_library(outcomes: list[Outcome]) -> None:
    states = ["partly read" if o.problem and o.status != "failed" else o.status for o in outcomes]
    rows = [
        (o.film, state, o.frames, o.people, o.seconds, "" if state == "failed" else o.output)
        for o, state in zip(outcomes, states, strict=True)
    ]
    print_table(("film", "status", "frames", "poses", "seconds", "results"), rows)
    say(", ".join(f"{count} {state}" for state, count in Counter(states).items()))
    for writer, count in Counter(filter(None, map(_by_another, outcomes))).items():
        say(f"{count} were finished{writer}; --overwrite would make them anew")
