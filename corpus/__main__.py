"""python -m corpus DATA OUTPUT [NAME...]: write `OUTPUT/NAME.json` for each source.

docs/training.md says what the folder DATA holds. Only training parts get a model's labels.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path

from tqdm import tqdm

from corpus import sources
from corpus.blazepose import BlazePose
from corpus.pictures import Picture, write_dataset
from corpus.teacher import Teacher
from flicker.datasets import Split, load_dataset
from flicker.pictures import read_picture
from flicker.poses import Array

#: The teacher labels the largest few people of a picture, if their boxes are this long in pixels.
_MOST_PEOPLE, _SMALLEST_BOX = 3, 85
NAMES = ("coco2014", "lsp", "mpii", "jhmdb", "flickr8k", "capston2", "bystanders")


class Corpus:
    """The sources in one folder."""

    def __init__(self, data: Path) -> None:
        self._data = data

    @cached_property
    def _teacher(self) -> Teacher:
        return Teacher(BlazePose(self._data / "pose_landmark_heavy.tflite"))

    def pictures(self, name: str, frames: Path) -> Iterator[Picture]:
        """A source's pictures with their labels."""
        folder = self._data / name
        if name == "coco2014":
            return sources.squeezed_coco(folder, frames, self._coco_ids())
        if name in ("lsp", "mpii"):
            return self._mended(getattr(sources, name)(folder))
        if name == "capston2":
            return self._labelled(sources.boxed(folder, frames, self._coco_ids()))
        if name == "bystanders":
            return self._labelled(sources.bystanders(load_dataset(self._data / "flic")))
        if name == "jhmdb":
            return self._labelled(self._boxed(sources.jhmdb(folder, frames)))
        return self._searched(sources.flickr(folder, frames))

    def _coco_ids(self) -> set[int]:
        """Those of val2017, of which some are for testing."""
        return {int(path.stem) for path in (self._data / "coco" / "images").glob("*.jpg")}

    def _mended(self, pictures: Iterable[Picture]) -> Iterator[Picture]:
        for picture in pictures:
            if picture.split is Split.TRAIN:
                self._teacher.mend(read_picture(picture.path), picture.people[0])
            yield picture

    def _searched(self, pictures: Iterable[Picture]) -> Iterator[Picture]:
        for picture in pictures:
            picture.people = self._teacher.search(read_picture(picture.path))
            yield picture

    def _boxed(self, pictures: Iterable[Picture]) -> Iterator[Picture]:
        from corpus.boxes import Boxer  # late: it loads torch

        boxer = Boxer()
        for picture in pictures:
            boxer(picture, read_picture(picture.path))
            yield picture

    def _labelled(self, pictures: Iterable[Picture]) -> Iterator[Picture]:
        for picture in pictures:
            pixels, people = read_picture(picture.path), picture.people
            people.sort(key=lambda label: -_length(label.box))
            for row, label in enumerate(people[:_MOST_PEOPLE]):
                if label.box is not None and _length(label.box) >= _SMALLEST_BOX:
                    people[row] = self._teacher.label(
                        pixels, label.box, "" if row else picture.view
                    )
            yield picture


def _length(box: Array | None) -> float:
    return 0 if box is None else float((box[2:] - box[:2]).max())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("names", nargs="*", default=NAMES, help=f"some of {', '.join(NAMES)}")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.data)
    for name in arguments.names:
        (frames := arguments.output / name).mkdir(parents=True, exist_ok=True)
        pictures = tqdm(corpus.pictures(name, frames), name, mininterval=10)
        write_dataset(pictures, arguments.output / f"{name}.json")


if __name__ == "__main__":
    main()
