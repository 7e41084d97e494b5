"""A short film made of scikit-image's sample photographs: `python -m flicker.video.sample FILE`."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import skimage.data
from PIL import Image

from flicker.files import writing
from flicker.video.writer import write_video

SIZE, RATE, SHOT_FRAMES = (640, 480), 24, 24
#: Each shot's photograph, and where its view starts and ends: left, top and width in pixels.
_SHOTS = (
    ("astronaut", (0, 0, 512), (20, 10, 460)),
    ("coffee", (0, 0, 500), (60, 20, 500)),
    ("camera", (0, 40, 440), (10, 45, 420)),
)


def sample_pictures() -> Iterator[Image.Image]:
    """Three slow pans: a woman in close-up, a cup of coffee, and a man in black and white."""
    for name, first, last in _SHOTS:
        photograph = Image.fromarray(getattr(skimage.data, name)()).convert("RGB")
        for x, y, width in np.linspace(first, last, SHOT_FRAMES).tolist():
            view = (x, y, x + width, y + width * SIZE[1] / SIZE[0])
            yield photograph.resize(SIZE, Image.Resampling.BICUBIC, view)


def write_sample(path: Path, loops: int = 1) -> None:
    """Write the film, unless there is a file of that name."""
    pictures = (picture for _ in range(loops) for picture in sample_pictures())
    timed = ((picture, index / RATE) for index, picture in enumerate(pictures))
    with writing(path, overwrite=False) as partial:
        write_video(partial, timed, RATE, comment="")


if __name__ == "__main__":
    write_sample(Path(sys.argv[1]))
