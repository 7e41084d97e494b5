"""`flicker dataset`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from enum import StrEnum
from itertools import product
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

from flicker.annotation.building.plan import FILTERS, Keep, Plan, options_to_keep_more
from flicker.cli import options
from flicker.cli.output import complain, print_json, print_table, resumable, say

app = Typer(no_args_is_help=True, help="Build a dataset from films, correct, merge and export it.")

Folder = Annotated[Path, Argument(metavar="DIR", help="The dataset's folder.")]
_MAX_LISTED = 10


class Layout(StrEnum):
    COCO = "coco"
    YOLO = "yolo"


@app.command()
def build(
    inputs: Annotated[
        list[Path],
        Argument(metavar="INPUT...", help="Films, results, folders, or hits from `flicker find`."),
    ],
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="The dataset's folder.")],
    keep: Annotated[
        Keep, Option(help="Frontal and whole people, everyone, or the hardest third.")
    ] = Plan.keep,
    allow: Annotated[
        list[str] | None,
        Option(metavar="FILTER", help=f"Switch a filter off: {', '.join(FILTERS)}."),
    ] = None,
    every: Annotated[int, Option(min=1, metavar="N", help="Look at every Nth frame.")] = Plan.every,
    min_size: Annotated[
        int | None, Option(min=1, metavar="PIXELS", help="The least height of a torso.")
    ] = None,
    limit: Annotated[int, Option(min=1, help="The most people from these films.")] = Plan.limit,
    test_share: Annotated[
        float, Option(min=0, max=1, help="How much to set aside for testing.")
    ] = Plan.test_share,
    validation_share: Annotated[
        float | None, Option(min=0, max=1, help="And for validation. [default: 0.1]")
    ] = None,
    workers: options.Workers = None,
    model: Annotated[
        str | None,
        Option(metavar="NAME|PATH", help="Pose people with this model, even those in results."),
    ] = None,
    detector: options.DetectorName = "builtin",
    detector_options: options.DetectorOptions = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> None:
    """Pick people from films and pre-fill their joints. Resumes, and takes more films later."""
    from flicker.annotation.building.build import build
    from flicker.detection.options import split_options

    allowed = frozenset(name.strip().lower() for each in allow or () for name in each.split(","))
    if validation_share is None:
        validation_share = min(Plan.validation_share, 1 - test_share)
    plan = Plan(keep, allowed, every, min_size, limit, test_share, validation_share)
    with resumable():
        workspace, names, added, problems = build(
            inputs,
            output,
            plan,
            progress=not quiet,
            workers=workers,
            model=model,
            detector=detector,
            detector_options=split_options(detector_options),
        )
    counts = Counter(
        (person.film, str(workspace.split(person))) for person in workspace.people.values()
    )

    def totals(films: Iterable[str]) -> dict[str, int]:
        splits = Counter[str]()
        for film, split in product(films, ("train", "test", "validation")):
            splits[split] += counts[film, split]
        return {
            "people": splits.total(),
            "test": splits["test"],
            "validation": splits["validation"],
        }

    left_out = sum((Counter(workspace.films[name].left_out) for name in names), Counter[str]())
    if names and not workspace.people:
        problems.append("nobody in these films was kept")
    for problem in problems:
        complain(problem)
    report: dict[str, Any] = {"added": added, **totals(workspace.films)}
    report |= {"films": {name: totals([name]) for name in names}, "left_out": left_out}
    report["copies"] = {n: [*of] for n in names if (of := workspace.films[n].copy_of)}
    report |= {"to_keep_more": options_to_keep_more(left_out), "problems": problems}
    if as_json:
        print_json(report)
    elif names:
        _print_build(report, output, plan)
    raise Exit(1 if problems else 0)


@app.command()
def review(
    folder: Folder,
    labeller: Annotated[str | None, Option(metavar="NAME", help="[default: the page asks]")] = None,
    labellers: Annotated[
        int | None,
        Option(
            min=1, metavar="N", help="How many label each person. [default: as last time, or 1]"
        ),
    ] = None,
    settle: Annotated[
        bool, Option("--settle", help="Show the disputed people, and decide them for good.")
    ] = False,
    port: Annotated[
        int, Option(min=0, max=65535, help="[default: any free one]", show_default=False)
    ] = 0,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
) -> None:
    """Serve the page on which to correct the joints, on this machine only."""
    from flicker.annotation.labels import checked_name
    from flicker.annotation.review.server import ReviewServer
    from flicker.annotation.review.session import ReviewSession
    from flicker.annotation.workspace import Workspace

    name = None if labeller is None else checked_name(labeller)
    session = ReviewSession(Workspace.open(folder), labellers, settle=settle)
    with ReviewServer(session, port, name) as server:
        server.serve_until_stopped(browser=browser)


@app.command()
def merge(
    folder: Folder,
    files: Annotated[
        list[Path] | None, Argument(metavar="[LABELS...]", help="CSV or COCO files to import.")
    ] = None,
    labeller: Annotated[
        str | None, Option(metavar="NAME", help="Who made them. [default: each file's name]")
    ] = None,
    accept_unchanged: Annotated[
        bool, Option("--accept-unchanged", help="Count unchanged people and joints as reviewed.")
    ] = False,
    withdraw: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Take back the last import of this file.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Write the labellers' consensus as the dataset's labels, and report their agreement."""
    from flicker.annotation.merging.merge import merge

    report = merge(
        folder,
        files or [],
        labeller=labeller,
        accept_unchanged=accept_unchanged,
        withdraw=withdraw or [],
    )
    for note in report["notes"]:
        complain(note)
    if as_json:
        print_json(report)
    else:
        _print_merge(report)


@app.command()
def export(
    folder: Folder,
    to: Annotated[Layout, Option(help="COCO keypoints with a file a split, or YOLO pose.")],
    output: Annotated[Path, Option("--output", "-o", metavar="OUT", help="The folder to write.")],
    model_labels: options.ModelLabels = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Write the merged labels and their images for other tools to train on."""
    from flicker.annotation.merging.exporting import export

    report = export(folder, to, output, model_labels=model_labels, overwrite=overwrite)
    for note in report["notes"]:
        complain(note)
    if as_json:
        print_json(report)
        return
    say(
        "{output}: {people:,} people in {images:,} images: ".format(**report)
        + _listed(report["splits"])
    )
    say("regions to ignore: {regions:,}".format(**report))
    if report["unreviewed"]:
        say("left out: {unreviewed:,} unreviewed; --model-labels takes them too".format(**report))


@app.command()
def info(
    folder: Annotated[Path, Argument(metavar="DIR", help="A built dataset, or any other.")],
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
        print_table(
            ("film", "people", "test", "validation"), [(n, *f.values()) for n, f in films.items()]
        )


def _print_build(report: dict[str, Any], output: Path, plan: Plan) -> None:
    _print_films(report["films"])
    for name, originals in report["copies"].items():
        say(f"{name} repeats footage of {', '.join(originals)}, so it shares their split")
    say(f"left out: {_listed(report['left_out'])}")
    if more := report["to_keep_more"]:
        say("to keep more: " + "; ".join(f"{option} (up to {n:,})" for option, n in more.items()))
    counts = (
        "{people:,} people ({added:,} new), {test:,} for testing, {validation:,} for validation"
    )
    say(f"{output}: {counts.format(**report)}")
    for part, share in (("test", plan.test_share), ("validation", plan.validation_share)):
        if report["people"] and share and not report[part]:
            say(f"add more films to get a {part} part: no scene may be in two parts")
            break


def _print_merge(report: dict[str, Any]) -> None:
    for each in report["withdrawn"]:
        say("{file}: {labels:,} labels withdrawn".format(**each))
    for each in report["imports"]:
        say("{file}: {labels:,} labels taken".format(**each))
        for kind, words in (
            ("added", "are of people who are new to the dataset"),
            ("unchanged", "unchanged or a model's, which count only with --accept-unchanged"),
            ("unmatched", "left out: they are in no image of the dataset, or have too few joints"),
            ("unreached", "people are missing from it but not rejected: it may be unfinished"),
        ):
            if each[kind]:
                say(f"  {each[kind]:,} {words}")
    if report["labellers"]:
        header = "labeller", "unfinished", "accepted", "rejected", "agree %", "off, % of torso", ""
        rows = [list(each.values()) for each in report["labellers"]]
        print_table(header, [(*row, "outlier" * outlier) for *row, outlier in rows])
    for each in report["strays"][:_MAX_LISTED]:
        faults = ["swapped the sides"] * each["sides_swapped"]
        faults += [f"was outvoted on {', '.join(each['joints'])}"] * bool(each["joints"])
        say(f"person {each['person']}: {each['labeller']} {' and '.join(faults)}")
    if len(report["strays"]) > _MAX_LISTED:
        say("--json lists the other outvoted labels")
    for each in report["disputed"]:
        who, what = (", ".join(each[key]) for key in ("labellers", "joints"))
        say(f"person {each['person']}: disputed between {who}: {what}")
    if report["disputed"]:
        say("decide these with `flicker dataset review --settle`")
    counts = "{reviewed:,} reviewed, {model_labelled:,} still model-labelled".format(**report)
    say(f"{counts}; rejected: {_listed(report['rejected'])}")
