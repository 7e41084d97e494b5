"""`flicker find`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from flicker.cli import options
from flicker.cli.answers import GALLERY_SUFFIXES, TABLE_SUFFIXES, Answer

if TYPE_CHECKING:
    from flicker.analysis.search import Moment

_REEL_SUFFIXES = (".mp4", ".mov", ".mkv")
_GESTURES = "arms-raised or arms-spread."


def command(
    inputs: options.ResultFiles,
    gesture: Annotated[str | None, Option(metavar="NAME", help=_GESTURES)] = None,
    like: Annotated[
        str | None,
        Option(
            metavar="PICTURE|RESULTS@TIME[#TRACK]",
            help="Find poses like the largest person's here.",
        ),
    ] = None,
    mirror: Annotated[bool, Option(help="Let that pose's mirror image match too.")] = True,
    track: options.Tracks = None,
    top: Annotated[
        int | None,
        Option(metavar="N", help="The most moments. [default: all of a gesture, 20 like a pose]"),
    ] = None,
    min_score: Annotated[
        float | None,
        Option(
            metavar="S", help="Only higher scores. [default: 0.5 for a gesture, 0.4 for a pose]"
        ),
    ] = None,
    output: Annotated[
        Path | None,
        Option(
            "--output",
            "-o",
            help="A table (.csv, .json), a contact sheet (.png, .jpg), a reel (.mp4, .mov, .mkv) "
            "or a page (.html).",
        ),
    ] = None,
    video: options.Video = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """Find the moments of a gesture, or those like a pose, best first."""
    from flicker.analysis.examples import example_file
    from flicker.analysis.search import Moment, Search
    from flicker.files import protect_inputs

    def draw(path: Path) -> None:
        from flicker.rendering.excerpts import FilmFinder, moment_excerpt
        from flicker.rendering.gallery import write_gallery
        from flicker.rendering.reel import write_reel

        films = FilmFinder(video, output, progress=not quiet)
        excerpts = [
            moment_excerpt(moment, rank, answer.film_labels[moment.results])
            for rank, moment in enumerate(moments, 1)
        ]
        if path.suffix.lower() in _REEL_SUFFIXES:
            write_reel(path, excerpts, films)
        else:
            write_gallery(path, gesture or f"Like {like}", excerpts, films)

    if output and like:
        protect_inputs(output, example_file(like))
    suffixes = TABLE_SUFFIXES + GALLERY_SUFFIXES + _REEL_SUFFIXES
    answer = Answer(inputs, output, suffixes, overwrite=overwrite, as_json=as_json)
    search = Search(gesture, like, top, mirror, track or None, min_score)
    answer.ask(search.add)
    moments = search.best()
    answer.give(Moment, moments, _line, draw)
    raise Exit(answer.status)


def _line(moment: Moment) -> dict[str, object]:
    from flicker.video.selection import format_time

    return {
        "score": moment.score,
        "results": moment.results,
        "track": moment.track,
        "name": moment.name,
        **{name: format_time(getattr(moment, name)) for name in ("start", "end", "time")},
    }
