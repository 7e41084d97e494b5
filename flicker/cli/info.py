"""`flicker info`."""

from __future__ import annotations

from typing import Any

from typer import Exit

from flicker.cli import options
from flicker.cli.output import complain, print_json, print_table, say
from flicker.errors import FlickerError


def command(inputs: options.ResultFiles, as_json: options.Json = False) -> None:
    """Describe results files."""
    from flicker.results import open_results
    from flicker.results.library import find_results
    from flicker.results.summary import summarise

    paths, summaries = find_results(inputs), []
    for path in paths:
        try:
            summaries.append(summarise(open_results(path)))
        except FlickerError as error:
            complain(str(error))
    if as_json:
        print_json(summaries)
    else:
        for summary in summaries:
            say(summary["file"])
            print_table(None, [(f"  {label}", text) for label, text in _lines(summary)])
    raise Exit(0 if len(summaries) == len(paths) else 1)


def _lines(summary: dict[str, Any]) -> list[tuple[str, str]]:
    from flicker.video.selection import format_time

    s, settings = summary, summary["settings"]
    stretch = f"{format_time(s['first_time'])} to {format_time(s['last_time'])}"
    every = f", one in {settings['every']}" if settings["every"] > 1 else ""
    sizes = ", ".join(f"{width} x {height}" for width, height in s["sizes"])
    share = s["frames_with_people"] / max(s["frames"], 1)
    stages = [stage for stage in ("cascade", "refine", "smooth") if settings[stage]]
    lines = [
        ("film", s["source"]),
        ("frames", f"{s['frames']:,} from {stretch}{every}; {sizes}"),
        ("shots", f"{s['shots']:,}"),
        ("poses", f"{s['people']:,} on {s['tracks']:,} tracks, in {share:.0%} of the frames"),
        ("joints", str(len(s["joint_names"]))),
        ("model", f"{s['model']} ({', '.join(stages) or 'bare'}), detector {s['detector']}"),
        ("ms a frame", ", ".join(f"{name} {ms:.1f}" for name, ms in s["ms_per_frame"].items())),
        ("written by", f"flicker {s['flicker_version']}, format {s['format_version']}"),
    ]
    if s["names"]:
        lines.append(("names", ", ".join(s["names"])))
    if s["dropped_tracks"]:
        lines.append(("dropped tracks", ", ".join(map(str, s["dropped_tracks"]))))
    if s["damaged"]:
        lines.append(("damaged", s["damage"]))
    if s["failed_frames"]:
        lines.append(("skipped frames", ", ".join(map(str, s["failed_frames"]))))
    return lines
