"""Write OUTPUT/NAME.json, a COCO keypoint file, for each public dataset in the folder DATA.

docs/training.md says what DATA holds.
"""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from tqdm import tqdm

from flicker.errors import FlickerError, printable
from flicker.files import writing
from flicker.skeleton import UPPER_BODY, WHOLE_BODY
from flicker.training.corpus.pictures import write_dataset
from flicker.training.corpus.recipes import ALL_SOURCES, HUMAN_SOURCES, human_labels, model_labels


def write_source(data: Path, output: Path, name: str, *, by_models: bool, overwrite: bool) -> None:
    """Write one source's labels, and any pictures that it makes into the folder `output/name`."""
    if not (folder := data / ("flic" if name == "bystanders" else name)).is_dir():
        raise FlickerError(f"{folder}: no such folder")
    read, skeleton = (model_labels, UPPER_BODY) if by_models else (human_labels, WHOLE_BODY)
    output.mkdir(parents=True, exist_ok=True)
    with writing(output / f"{name}.json", overwrite=overwrite) as partial:
        pictures = tqdm(read(data, name, output / name), name, mininterval=10, disable=None)
        write_dataset(pictures, skeleton, partial)


def main(argv: Sequence[str] | None = None) -> None:
    """Run the command."""
    parser = argparse.ArgumentParser("python -m flicker.training.corpus", description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("output", type=Path, metavar="OUTPUT")
    parser.add_argument(
        "names",
        nargs="*",
        default=[],
        metavar="NAME",
        help=f"by default {', '.join(HUMAN_SOURCES)}",
    )
    parser.add_argument(
        "--model-labels",
        action="store_true",
        help="write the upper body only, let models fill in and correct its training labels, "
        f"and take any of {', '.join(ALL_SOURCES)}",
    )
    parser.add_argument("--overwrite", action="store_true", help="replace existing files")
    given = parser.parse_intermixed_args(argv)
    available = ALL_SOURCES if given.model_labels else HUMAN_SOURCES
    for name in given.names:
        if name not in ALL_SOURCES:
            parser.error(f"{name!r} is not one of {', '.join(ALL_SOURCES)}")
        if name not in available:
            parser.error(f"{name} has no human labels, so it needs --model-labels")
    try:
        for name in given.names or available:
            write_source(
                given.data,
                given.output,
                name,
                by_models=given.model_labels,
                overwrite=given.overwrite,
            )
    except FlickerError as error:
        sys.exit(printable(error))


if __name__ == "__main__":
    main()
