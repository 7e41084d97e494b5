"""A video of excerpts, one clip after another."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import numpy as np
from PIL import Image, ImageDraw

from flicker.errors import reason
from flicker.rendering.drawing import font_of_size
from flicker.rendering.excerpts import Excerpt, FilmFinder, picture_of, pose_of, view
from flicker.results import Results, open_results
from flicker.results.shots import frame_ends
from flicker.video.seeking import frames_from
from flicker.video.selection import format_time
from flicker.video.writer import MARK, write_video

#: In seconds: the margin before and after an excerpt, and a clip's shortest and longest length.
_MARGIN, _SHORTEST, _LONGEST = 0.5, 1.0, 10.0
#: The limits of the reel's longer side, in pixels.
_SIDES = 640, 1280
_RATE = 25.0


def write_reel(path: Path, excerpts: Sequence[Excerpt], films: FilmFinder) -> None:
    """Write the clips in order, without sound, in the aspect ratio of the first film."""
    try:
        pictures = _pictures(excerpts, films) if excerpts else _empty_reel()
        write_video(path, pictures, _RATE, comment=f"{MARK}reel")
    except av.FFmpegError as error:
        raise OSError(reason(error)) from error


def _empty_reel() -> list[tuple[Image.Image, float]]:
    card = _captioned(Image.new("RGB", (640, 360)), "Nothing found")
    return [(card, 0.0), (card, _SHORTEST)]


def _pictures(
    excerpts: Sequence[Excerpt], films: FilmFinder
) -> Iterator[tuple[Image.Image, float]]:
    opened = functools.lru_cache(2)(open_results)
    for path in dict.fromkeys(excerpt.results for excerpt in excerpts):
        films.film_of(opened(path))  # report a missing film before any clip is encoded
    first = opened(excerpts[0].results).frames
    shape = np.array([first["width"][0], first["height"][0]])
    width, height = 2 * np.ceil(shape * np.clip(shape.max(), *_SIDES) / shape.max() / 2).astype(int)
    began = 0.0
    for excerpt in films.counted(excerpts, len(excerpts)):
        results = opened(excerpt.results)
        rows = _rows_of_clip(results, excerpt)
        start = results.frames["time"][rows[0]]
        end = frame_ends(results.frames, results.read("shots"))[rows[-1]]
        film, size = films.film_of(results), (int(width), int(height))
        for picture, time in _clip(results, film, excerpt, rows, size):
            yield picture, began + time - start
        if end - start < _SHORTEST:  # a still, or a short shot: hold the last frame
            yield picture, began + max(_SHORTEST - 1 / _RATE, time - start)
        began += max(end - start, _SHORTEST)


def _rows_of_clip(results: Results, excerpt: Excerpt) -> list[int]:
    """The rows of `frames` around an excerpt's best frame, within its shot."""
    times, shots = results.frames["time"], results.frames["shot"]
    best = results.frames["index"].searchsorted(excerpt.frame)
    start, end = excerpt.start - _MARGIN, excerpt.end + _MARGIN
    start = max(start, min(times[best] - _LONGEST / 2, end - _LONGEST))
    shown = (start <= times) & (times < min(end, start + _LONGEST)) & (shots == shots[best])
    return np.flatnonzero(shown).tolist()


def _clip(
    results: Results, film: Path, excerpt: Excerpt, rows: list[int], size: tuple[int, int]
) -> Iterator[tuple[Image.Image, float]]:
    """Yield the picture and time of each frame in the rows' range, with the latest pose drawn."""
    indices = results.frames["index"][rows]
    fps = results.attrs["settings"].get("fps")
    frames = frames_from(film, indices[0], results.frames["time"][rows[0]], fps)
    for frame in itertools.islice(frames, indices[-1] - indices[0] + 1):
        pose = pose_of(
            results, excerpt.track, indices[indices.searchsorted(frame.index, "right") - 1]
        )
        picture = picture_of(results, frame)
        shown = np.multiply(size, np.divide(picture.size, size).max())
        box = np.concatenate([picture.size - shown, picture.size + shown]) / 2
        text = f"{format_time(frame.time)}  {excerpt.film}\n{excerpt.details}"
        yield _captioned(view(picture, pose, box, size), text), frame.time


def _captioned(picture: Image.Image, text: str) -> Image.Image:
    font = font_of_size(max(picture.size) // 40)
    ImageDraw.Draw(picture).text((8, 6), text, "white", font, stroke_width=2, stroke_fill="black")
    return picture
