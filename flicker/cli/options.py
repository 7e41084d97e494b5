"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from flicker.cli.output import reserve_stdout

ResultFiles = Annotated[
    list[Path], Argument(metavar="RESULTS...", help="Results files, or folders of them.")
]
Model = Annotated[str, Option(metavar="NAME|PATH", help="default, large, paper, or a model file.")]
DetectorName = Annotated[
    str, Option("--detector", metavar="NAME|PATH", help="An installed detector, or .onnx weights.")
]
DetectorOptions = Annotated[
    list[str] | None,
    Option("--detector-option", "-d", metavar="KEY=VALUE", help="An option of the detector."),
]
Workers = Annotated[
    int | None, Option(metavar="N", help="Worker processes. [default: all usable cores]")
]
ModelLabels = Annotated[
    bool, Option("--model-labels", help="Also use model-labelled people that nobody has reviewed.")
]
Refine = Annotated[bool, Option(help="Refine MODEC's parses with a second look and armlets.")]
Alpha = Annotated[
    float | None,
    Option(help="How hard the cascade prunes modes, from 0 to 1. [default: the model's]"),
]
UseCascade = Annotated[bool, Option("--cascade/--no-cascade", help="Prune modes, or try them all.")]
Start = Annotated[str | None, Option(metavar="TIME", help="From this time: seconds or 1:23:45.")]
End = Annotated[str | None, Option(metavar="TIME", help="Up to this time.")]
Tracks = Annotated[
    list[str] | None, Option("--track", metavar="ID_OR_NAME", help="Only this track; repeatable.")
]
Video = Annotated[
    Path | None, Option(metavar="FILM|DIR", help="Where the films are, if they have moved.")
]
Images = Annotated[
    Path | None, Option(metavar="DIR", help="The pictures' folder, if not in a usual place.")
]
Negatives = Annotated[Path | None, Option(metavar="DIR", help="Pictures without people.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace an existing output.")]
Json = Annotated[bool, Option("--json", callback=reserve_stdout, help="Print the report as JSON.")]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Show no progress.")]
