"""The self-contained page of people, with a thumbnail for each of their tracks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path

from flicker.cast.summary import Person, PersonTrack
from flicker.errors import printable
from flicker.rendering.excerpts import Excerpt, FilmFinder
from flicker.rendering.gallery import PAGE, figures
from flicker.video.selection import format_time

#: The page has this many people at most, and of each the tracks that are seen longest.
_MOST_PEOPLE, _MOST_TRACKS = 200, 30


def write_page(
    path: Path, people: Sequence[Person], labels: Mapping[str, str], films: FilmFinder
) -> None:
    """Write a section for each person. `labels` names the film of each results file."""
    shown = [(person, _longest(person.tracks)) for person in people[:_MOST_PEOPLE]]
    excerpts = [_excerpt(track, labels[track.results]) for _, tracks in shown for track in tracks]
    in_order = iter(figures(excerpts, films))
    with path.open("w", encoding="utf-8") as page:
        page.write(f"{PAGE}<title>People</title>\n<h1>People</h1>\n")
        page.write(f"<p>{len(people) or 'Nobody'} found{_part(len(shown), len(people))}</p>\n")
        for person, tracks in shown:
            counts = f"tracks: {len(person.tracks)}{_part(len(tracks), len(person.tracks))}"
            page.write(f"<h2>{escape(printable(person.label))}</h2>\n")
            page.write(
                f"<p>On screen for {format_time(person.screen_time)}; {counts}</p>\n<main>\n"
            )
            page.writelines(next(in_order) for _ in tracks)
            page.write("</main>\n")
        page.write("</html>\n")


def _longest(tracks: Sequence[PersonTrack]) -> list[PersonTrack]:
    return sorted(tracks, key=lambda track: -track.screen_time)[:_MOST_TRACKS]


def _part(shown: int, total: int) -> str:
    return f", of which the {shown} that are seen longest are shown" if shown < total else ""


def _excerpt(track: PersonTrack, film: str) -> Excerpt:
    film = printable(film)
    heading = f"track {track.track}" + (f" ({printable(track.name)})" if track.name else "")
    details = film if track.fit is None else f"{film}, fit {track.fit:.2f}"
    where = track.results, film, track.track, track.views[0]
    return Excerpt(*where, track.start, track.end, heading, details)
