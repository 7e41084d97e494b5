"""`flicker people`."""

from __future__ import annotations

from dataclasses import asdict, make_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Exit, Option

from flicker.cli import options
from flicker.cli.answers import GALLERY_SUFFIXES, TABLE_SUFFIXES, Answer
from flicker.cli.output import complain, print_json, resumable
from flicker.errors import FlickerError, UsageError

if TYPE_CHECKING:
    from flicker.cast.summary import Person


def command(
    inputs: options.ResultFiles,
    describer: Annotated[
        str, Option(metavar="NAME", help="builtin (clothes and hair), faces, or another plugin.")
    ] = "builtin",
    describer_option: Annotated[
        list[str] | None,
        Option("--describer-option", "-d", metavar="KEY=VALUE", help="An option of the describer."),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="A table (.csv, .json), who is on screen when (.png, .jpg) or thumbnails (.html).",
        ),
    ] = None,
    review: Annotated[
        bool, Option("--review", help="Name and correct the people in the browser.")
    ] = False,
    name: Annotated[
        list[str] | None,
        Option(metavar="PEOPLE=NAME", help="Name all tracks of these people, as in 0,3=host."),
    ] = None,
    forget: Annotated[
        bool, Option("--forget", help="Delete the stored descriptors, and do nothing else.")
    ] = False,
    port: Annotated[
        int, Option(min=0, max=65535, help="The review page's port; 0 takes a free one.")
    ] = 0,
    browser: Annotated[bool, Option(help="Open the review page in the browser.")] = True,
    video: options.Video = None,
    workers: options.Workers = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Group tracks into people, across shots and films, and name them."""
    if review + forget + bool(output or as_json or name) > 1:
        raise UsageError("use --review or --forget alone, without --output, --json or --name")
    if forget:
        from flicker.cast.store import delete_descriptors

        complain(f"descriptor files deleted: {delete_descriptors(inputs)}")
        return

    from flicker.cast.naming import name_people, parse_names
    from flicker.cast.plugins import split_describer_options
    from flicker.cast.shelf import Shelf

    def report(error: FlickerError) -> None:
        complain(str(error))
        answer.status = 1

    suffixes, names = TABLE_SUFFIXES + GALLERY_SUFFIXES, parse_names(name or [])
    answer = Answer(inputs, output, suffixes, overwrite=overwrite, as_json=False)
    shelf = Shelf(
        answer.ask(lambda results: [results.path]),
        describer,
        split_describer_options(describer_option),
        video=video,
        workers=workers,
        progress=not quiet,
        report=report,
        warn=complain,
    )
    with resumable():
        shelf.describe()
    if not shelf.paths:
        raise Exit(1)
    if review:
        from flicker.annotation.naming import review_people

        review_people(shelf.paths, shelf.people, video=video, port=port, browser=browser)
        raise Exit(answer.status)
    if names:
        if answer.status:
            raise FlickerError("named nobody, since a file that is left out changes the numbers")
        name_people(shelf.people(), names)
    people = shelf.people()

    def draw(path: Path) -> None:
        from flicker.cast.page import write_page
        from flicker.cast.timeline import MOST_PEOPLE, write_timeline
        from flicker.rendering.excerpts import FilmFinder

        if path.suffix.lower() == ".html":
            films = FilmFinder(video, output, progress=not quiet)
            write_page(path, people, answer.film_labels, films)
            return
        if len(people) > MOST_PEOPLE:
            complain(f"all but the {MOST_PEOPLE} people who are seen longest share the last row")
        write_timeline(path, people, shelf.films, answer.film_labels)

    if output or not as_json:
        is_json = output is not None and output.suffix.lower() == ".json"
        cells = [asdict(person) if is_json else _cells(person, people) for person in people]
        row = make_dataclass("Person", list(cells[0]) if cells else _headings())
        answer.give(row, [row(**each) for each in cells], _line, draw)
    if as_json:
        print_json(list(map(asdict, people)))
    raise Exit(answer.status)


_COUNTS = ("person", "name", "screen_time", "named_time", "films", "shots")


def _headings() -> list[str]:
    from flicker.results.shots import SCALES

    scales = [scale.replace(" ", "_").replace("-", "_") for scale in SCALES]
    return [*_COUNTS, "tracks", *scales, "seen_with"]


def _cells(person: Person, people: list[Person]) -> dict[str, object]:
    """A person as one flat row of a table."""
    others = (f"{people[n].label}: {seconds:.1f}" for n, seconds in person.seen_with.items())
    counts = [*(getattr(person, name) for name in _COUNTS), len(person.tracks)]
    cells = [*counts, *person.scales.values(), "; ".join(others)]
    return dict(zip(_headings(), cells, strict=True))


def _line(row: Any) -> dict[str, object]:
    line = {name.replace("_", " "): value for name, value in vars(row).items()}
    scales = {name: line.pop(name) for name in list(line)[len(_COUNTS) + 1 : -1]}
    most_with = line.pop("seen with").partition("; ")[0]
    return line | {
        "usual scale": max(scales, key=scales.__getitem__),
        "most with": most_with or None,
    }
