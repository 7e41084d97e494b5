"""`flicker movements`."""

from __future__ import annotations

import heapq
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from flicker.cli import options
from flicker.cli.answers import TABLE_SUFFIXES, Answer
from flicker.cli.output import complain

if TYPE_CHECKING:
    from flicker.results import Results
    from flicker.results.hands import TimedHand
    from flicker.results.movements import Movement, Person

_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg")


def command(
    inputs: options.ResultFiles,
    track: options.Tracks = None,
    by_person: Annotated[
        bool,
        Option("--by-person", help="A row a person: time moving, movements a minute, handedness."),
    ] = False,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A table (.csv, .json) or a picture (.png, .jpg)."),
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Divide each hand's time into movements, holds, rest, and time unseen."""
    from flicker.rendering.chart import MOST_PEOPLE, write_chart
    from flicker.results import movements
    from flicker.results.hands import hands_of

    suffixes = TABLE_SUFFIXES + _PICTURE_SUFFIXES
    answer = Answer(inputs, output, suffixes, overwrite=overwrite, as_json=as_json)
    wants_picture = output is not None and output.suffix.lower() in _PICTURE_SUFFIXES
    shown: list[tuple[Person, list[TimedHand]]] = []  # one more than fit, to tell if any are left

    def rows(results: Results) -> list[Movement] | list[Person]:
        hands = hands_of(results, results.select_tracks(track, missing_ok=True) if track else None)
        about = results.track_names, str(results.path), results.film
        groups = movements.by_person(hands, results.track_names)
        people = [movements.sum_up(group, *about) for group in groups]
        if wants_picture:
            shown.extend(zip(people, groups, strict=True))
            shown[:] = heapq.nlargest(MOST_PEOPLE + 1, shown, lambda pair: pair[0].screen_time)
        return people if by_person else movements.list_movements(hands, *about)

    def draw(path: Path) -> None:
        if len(shown) > MOST_PEOPLE:
            complain(f"drew the {MOST_PEOPLE} people who are seen longest; --track chooses others")
        panels = [(_title(who, answer.film_labels[who.results]), hands) for who, hands in shown]
        write_chart(path, panels[:MOST_PEOPLE])

    found = answer.ask(rows, track)
    if by_person:
        answer.give(movements.Person, found, _person_line, draw)
    else:
        answer.give(movements.Movement, found, _line, draw)
    raise Exit(answer.status)


def _title(person: Person, film: str) -> str:
    title = f"{person.name or f'track {person.track}'} in {film}"
    if person.moving is None:
        return title
    return f"{title}: moving for {person.moving:.0%} of the {person.seen:.0f} s with a hand seen"


def _line(movement: Movement) -> dict[str, object]:
    from flicker.video.selection import format_time

    line = {name.replace("_", " "): value for name, value in vars(movement).items()}
    del line["film"]
    return line | {"start": format_time(movement.start), "end": format_time(movement.end)}


def _person_line(person: Person) -> dict[str, object]:
    line = {name.replace("_", " "): value for name, value in vars(person).items()}
    del line["film"], line["tracks"]
    return line | {"track": ",".join(map(str, person.tracks))}
