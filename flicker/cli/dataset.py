"""`flicker dataset`."""

from __future__ import annotations

import webbrowser
from collections import Counter
from contextlib import suppress
from pathlib import Path
from threading import Thread
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from flicker.cli import options
from flicker.cli.output import complain, print_json, print_table, resumable, say

app = Typer(no_args_is_help=True, help="Build a dataset from films, correct it and merge it.")

Folder = Annotated[Path, Argument(metavar="DIR", help="The dataset's folder.")]
_MOST_LISTED = 10


@app.command()
def build(
    inputs: Annotated[
        list[Path], Argument(metavar="FILM_OR_RESULTS...", help="Films, results files or folders.")
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The dataset's folder.")],
    limit: Annotated[int, Option(min=1, help="The most people from these films.")] = 5000,
    workers: options.Workers = None,
    model: options.Model = "default",
    detector: options.DetectorName = "builtin",
    detector_options: options.DetectorOptions = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Pick people from films and pre-fill their joints. Resumes, and takes more films later."""
    from flicker.annotation.building.build import build
    from flicker.detection.options import split_options

    with resumable():
        workspace, names, added, problems = build(
            inputs,
            output,
            limit,
            progress=not quiet,
            workers=workers,
            model=model,
            detector=detector,
            detector_options=split_options(detector_options),
        )
    people = workspace.people.values()
    given = Counter(person.film for person in people)
    tested = Counter(person.film for person in people if workspace.is_test(person))
    left_out = sum((Counter(workspace.films[name].left_out) for name in names), Counter[str]())
    if names and not people:
        problems.append("nobody in these films is worth labelling")
    for problem in problems:
        complain(problem)
    films = {name: {"people": given[name], "test": tested[name]} for name in names}
    if as_json:
        report = {"added": added, "people": given.total(), "test": tested.total()}
        print_json(report | {"films": films, "left_out": left_out, "problems": problems})
    elif names:
        _print_films(films)
        say(f"left out: {_listed(left_out)}")
        say(f"{output}: {given.total():,} people ({added:,} new), {tested.total():,} for testing")
        if people and not tested:
            say("add more films to get a test part: no scene may be on both sides")
    raise Exit(1 if problems else 0)


@app.command()
def review(
    folder: Folder,
    labeller: Annotated[str | None, Option(metavar="NAME", help="[default: the page asks]")] = None,
    labellers: Annotated[int, Option(min=1, metavar="N", help="How many see each person.")] = 1,
    port: Annotated[
        int, Option(min=0, max=65535, help="[default: any free one]", show_default=False)
    ] = 0,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Serve the page on which to correct the joints, on this machine only."""
    from flicker.annotation.labels import checked_name
    from flicker.annotation.review.desk import Desk
    from flicker.annotation.review.server import ReviewServer
    from flicker.annotation.workspace import Workspace

    name = None if labeller is None else checked_name(labeller)
    with ReviewServer(Desk(Workspace.open(folder), labellers), port, name) as server:
        print(server.url, flush=True)
        complain("every edit is saved at once; stop with Ctrl-C")
        if browser:
            Thread(target=webbrowser.open, args=[server.url], daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.serve_forever()


@app.command()
def merge(
    folder: Folder,
    files: Annotated[
        list[Path] | None, Argument(metavar="[LABELS...]", help="CSV or COCO files to take in.")
    ] = None,
    labeller: Annotated[
        str | None, Option(metavar="NAME", help="Who made them. [default: each file's name]")
    ] = None,
    accept_unchanged: Annotated[
        bool, Option("--accept-unchanged", help="Count people that they leave as they were.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Write the median of the labellers as the dataset's labels, and report their agreement."""
    from flicker.annotation.merging.merge import merge

    report = merge(folder, files or [], labeller=labeller, accept_unchanged=accept_unchanged)
    for note in report["notes"]:
        complain(note)
    if as_json:
        print_json(report)
    else:
        _print_merge(report)


@app.command()
def info(
    folder: Annotated[Path, Argument(metavar="DIR", help="A built dataset, or FLIC's or COCO's.")],
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="The pictures' folder. [default: DIR/info if built, or .]"),
    ] = None,
    model: options.Model = "default",
    images: options.Images = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Count a dataset's people, and draw a contact sheet and each pose mode's average image."""
    from flicker.annotation.overview import describe

    report = describe(folder, output, model, images, overwrite=overwrite)
    if as_json:
        print_json(report)
        return
    _print_films(report["films"])
    say(f"{report['people']:,} people in {report['images']:,} images: {_listed(report['splits'])}")
    say(f"model-labelled and unreviewed: {report['model_labelled']:,}")
    for key in ("rejected", "left_out"):
        if report.get(key):
            say(f"{key.replace('_', ' ')}: {_listed(report[key])}")
    for path in report["pictures"]:
        say(path)


def _listed(counts: dict[str, int]) -> str:
    return ", ".join(f"{n:,} {name}" for name, n in Counter(counts).most_common()) or "none"


def _print_films(films: dict[str, dict[str, int]]) -> None:
    if films:
        print_table(("film", "people", "test"), [(n, *f.values()) for n, f in films.items()])


def _print_merge(report: dict[str, Any]) -> None:
    for each in report["imports"]:
        say("{file}: {labels:,} labels taken".format(**each))
        if each["unchanged"]:
            say(f"  {each['unchanged']:,} unchanged, which count only with --accept-unchanged")
        if each["unmatched"]:
            say(f"  {each['unmatched']:,} left out: they are on nobody in the dataset")
    if report["labellers"]:
        header = "labeller", "unfinished", "accepted", "rejected", "agree %", "off, % of torso", ""
        rows = [list(each.values()) for each in report["labellers"]]
        print_table(header, [(*row, "outlier" * outlier) for *row, outlier in rows])
    for each in report["strays"][:_MOST_LISTED]:
        what = (
            "swapped the sides" if each["sides_swapped"] else f"strays: {', '.join(each['joints'])}"
        )
        say(f"person {each['person']}: {each['labeller']} {what}")
    for each in report["disputed"][:_MOST_LISTED]:
        say(f"person {each['person']}: disputed, so left out: {', '.join(each['joints'])}")
    if max(len(report["strays"]), len(report["disputed"])) > _MOST_LISTED:
        say("--json lists the rest")
    counts = "{reviewed:,} reviewed, {model_labelled:,} still model-labelled".format(**report)
    say(f"{counts}; rejected: {_listed(report['rejected'])}")
