"""`flicker export`."""

from __future__ import annotations

from collections.abc import Iterator
from enum import StrEnum
from typing import Annotated

from typer import Exit, Option

from flicker.cli import options
from flicker.cli.output import complain, say

Format = StrEnum("Format", "csv wide parquet eaf openpose coco sleap dlc movement")
Units = StrEnum("Units", "pixels torsos")


def command(
    inputs: options.ResultFiles,
    to: Annotated[
        Format,
        Option(
            help="A table with a row a joint (csv) or a row a person (wide, parquet), or a file "
            "for ELAN, OpenPose's readers, COCO's tools, SLEAP, DeepLabCut or movement."
        ),
    ],
    output: Annotated[
        str | None,
        Option(
            "--output",
            "-o",
            metavar="PATH",
            help="A file or a folder. One .csv or .parquet can take many films. "
            "[default: this folder]",
        ),
    ] = None,
    track: options.Tracks = None,
    min_confidence: Annotated[
        float | None, Option(min=0, max=1, help="Leave out joints with a lower confidence.")
    ] = None,
    units: Annotated[
        Units, Option(help="In tables: pixels, or torso heights from between the shoulders.")
    ] = Units.pixels,
    empty_frames: Annotated[
        bool, Option("--empty-frames", help="In wide tables: a row for a frame without people.")
    ] = False,
    speeds: Annotated[bool, Option("--speeds", help="In wide tables: each joint's speed.")] = False,
    kinematics: Annotated[
        bool,
        Option("--kinematics", help="In wide tables: joint angles, and wrists against the trunk."),
    ] = False,
    gesture: Annotated[
        list[str] | None,
        Option(metavar="NAME|all", help="For eaf: also write this gesture's tiers; repeatable."),
    ] = None,
    pictures: Annotated[
        bool, Option("--pictures", help="For coco: also write the frames, into images/.")
    ] = False,
    video: options.Video = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write results in another tool's format."""
    from flicker.analysis.gestures import gesture_names
    from flicker.cli.batch import Batch
    from flicker.export import formats
    from flicker.export.subset import Options, Subset
    from flicker.results import open_results
    from flicker.results.library import film_labels, find_results

    gestures = gesture_names(gesture or [])
    chosen = Options(
        min_confidence, units, empty_frames, speeds, kinematics, gestures, pictures, video
    )
    formats.check_options(to, chosen)
    targets = formats.plan_exports(inputs, find_results(inputs), to, output)
    batch = Batch(targets, track)
    labels = film_labels(batch.sources)

    def films() -> Iterator[Subset]:
        for path, label in labels.items():
            with batch.attempt():
                yield Subset(*batch.open(path), chosen, label)

    if len(set(targets.values())) < len(targets) and labels:
        (table,) = set(targets.values())
        skeletons = [open_results(path).skeleton for path in labels]
        formats.export_table(
            films(), to, table, skeletons, with_names=batch.has_names, overwrite=overwrite
        )
        say(table)
    else:
        for film in films():
            with batch.attempt():
                target = targets[film.results.path]
                for note in formats.export(film, to, target, overwrite=overwrite):
                    complain(note)
                say(target)
    raise Exit(batch.status)
