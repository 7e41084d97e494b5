"""From how many of JHMDB's clips, all of which show someone, a dataset's build gets people.

python -m benchmarks.keeping JHMDB [--split test] [--clips N]
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

from flicker.annotation.building.build import build
from flicker.annotation.building.plan import Keep, Plan
from flicker.datasets import Split
from flicker.training.corpus.sources import jhmdb_clips


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="JHMDB, with a folder for each action")
    parser.add_argument("--split", type=Split, default=Split.TEST)
    parser.add_argument("--clips", type=int, help="only so many, evenly spread")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    clips = [c for c, split in jhmdb_clips(arguments.folder).items() if split is arguments.split]
    if arguments.clips:
        clips = clips[:: max(len(clips) // arguments.clips, 1)][: arguments.clips]
    with tempfile.TemporaryDirectory() as folder:
        for keep in Keep:
            built = build(clips, Path(folder), Plan(keep), workers=arguments.workers)
            people = built.workspace.people.values()
            giving = len({person.film for person in people})
            print(
                f"--keep {keep}: {len(people)} people from {giving} of {len(clips)} clips "
                f"({giving / len(clips):.1%})",
                *built.problems,
                sep="\n",
            )
            (Path(folder) / "dataset.json").unlink(missing_ok=True)  # the poses stay for the next


if __name__ == "__main__":
    main()
