"""`flicker tracks`."""

from __future__ import annotations

from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from flicker.cli import options
from flicker.cli.answers import GALLERY_SUFFIXES, TABLE_SUFFIXES, Answer
from flicker.cli.output import complain
from flicker.errors import UsageError

if TYPE_CHECKING:
    from flicker.results import Results
    from flicker.results.tracks import Track


def command(
    inputs: options.ResultFiles,
    output: Annotated[
        Path | None,
        Option("--output", "-o", help="A table (.csv, .json) or thumbnails (.png, .jpg, .html)."),
    ] = None,
    name: Annotated[
        list[str] | None,
        Option(metavar="TRACKS=NAME", help="Name tracks, as in 0,3=host. `3=` takes a name away."),
    ] = None,
    drop: Annotated[
        list[str] | None, Option(metavar="TRACKS", help="Hide false tracks from every command.")
    ] = None,
    restore: Annotated[
        list[str] | None, Option(metavar="TRACKS", help="Bring dropped tracks back.")
    ] = None,
    split: Annotated[
        list[str] | None,
        Option(metavar="TRACK@TIME", help="Make a track a new one from this time, as in 3@1:05.2."),
    ] = None,
    unsplit: Annotated[
        list[str] | None,
        Option(metavar="TRACKS", help="Rejoin the tracks that splits made to the parts before."),
    ] = None,
    join: Annotated[bool, Option(help="Give the tracks of one name one row in tables.")] = True,
    video: options.Video = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> None:
    """List the tracks and how much they gesture, or name, drop and split them."""
    from flicker.results import open_results
    from flicker.results.edits import uncarried_message
    from flicker.results.tracks import Track

    suffixes = TABLE_SUFFIXES + GALLERY_SUFFIXES
    answer = Answer(inputs, output, suffixes, overwrite=overwrite, as_json=as_json)
    if name or drop or restore or split or unsplit:
        if len(answer.paths) > 1:
            raise UsageError("track numbers belong to one film; name one results file to edit")
        edited = open_results(answer.paths[0])
        before = edited.edits.splits
        edited.edit_tracks(
            names=_names(name or []),
            drop=drop or (),
            restore=restore or (),
            split=[_track_and_time(text) for text in split or []],
            unsplit=unsplit or (),
        )
        for number, part in edited.edits.splits.items():
            if not quiet and before.get(number) != part:
                complain(f"{edited.path}: the part from frame {part.frame} is now track {number}")
    join = join and not (output and output.suffix.lower() in GALLERY_SUFFIXES)

    def rows(results: Results) -> list[Track]:
        if not quiet and (dropped := results.dropped_tracks):
            complain(f"{results.path}: dropped tracks: {','.join(map(str, dropped))}")
        if not quiet and (uncarried := results.uncarried_edits):
            complain(uncarried_message(results.path, uncarried))
        return results.tracks(join=join)

    def draw(path: Path) -> None:
        from flicker.rendering.excerpts import FilmFinder, track_excerpt
        from flicker.rendering.gallery import write_gallery
        from flicker.rendering.thumbnails import rows_along

        excerpts = []
        for results, own in groupby(tracks, lambda track: track.results):
            people = open_results(results).read("people", ("frame", "track"))
            rows, film = rows_along(people["track"]), answer.film_labels[results]
            excerpts += [track_excerpt(t, film, people["frame"][rows[t.track]]) for t in own]
        write_gallery(path, "Tracks", excerpts, FilmFinder(video, output, progress=not quiet))

    tracks = answer.ask(rows)
    answer.give(Track, tracks, _line, draw)
    raise Exit(answer.status)


def _track_and_time(text: str) -> tuple[str, float]:
    from flicker.video.selection import parse_time

    track, sign, time = text.rpartition("@")
    if not sign:
        raise UsageError(f"--split takes a track and a time, as in 3@1:05.2, not {text!r}")
    return track, parse_time(time)


def _names(texts: list[str]) -> dict[str, str]:
    names: dict[str, str] = {}
    for text in texts:
        tracks, sign, name = text.partition("=")
        if not sign:
            raise UsageError(f"--name takes tracks and a name, as in 0,3=host, not {text!r}")
        if names.setdefault(tracks, name) != name:
            raise UsageError(f"track {tracks} is given two names")
    return names


def _line(track: Track) -> dict[str, object]:
    from flicker.video.selection import format_time

    return {
        "results": track.results,
        "track": ",".join(map(str, track.tracks)),
        "name": track.name,
        "shot": track.shot,
        "start": format_time(track.start),
        "end": format_time(track.end),
        "seconds": track.screen_time,
        **{name: getattr(track, name) for name in ("size", "x", "y", "sure")},
        "left wrist": track.left_wrist_speed,
        "left sure": track.left_wrist_sure,
        "right wrist": track.right_wrist_speed,
        "right sure": track.right_wrist_sure,
    }
