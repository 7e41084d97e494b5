"""Thumbnails of excerpts, on a contact sheet or on a self-contained HTML page."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from flicker.errors import UsageError, printable
from flicker.pictures import save_drawing
from flicker.poses import Array, Poses, box_centre
from flicker.rendering.drawing import font_of_size
from flicker.rendering.excerpts import Excerpt, FilmFinder, picture_of, pose_of, view
from flicker.results import open_results
from flicker.video.seeking import frames_at
from flicker.video.selection import format_time

MOST_ON_A_SHEET = 2000
#: In pixels: a thumbnail's side, the height of its caption, and the gap between thumbnails.
_SIDE, _BAND, _GAP = 216, 40, 4
_BACKGROUND = "#16181c"

_PAGE = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
  body {{ margin: 1.5rem; background: {_BACKGROUND}; color: #eee; font: 14px/1.4 sans-serif; }}
  h1 {{ font-size: 1.4rem; }}
  h1, figcaption {{ overflow-wrap: anywhere; }}
  main {{ display: grid; grid-template-columns: repeat(auto-fill, {_SIDE}px); gap: 1.2rem 0.6rem; }}
  figure {{ margin: 0; }}
  figcaption > * {{ display: block; }}
  span {{ color: #aaa; }}
</style>
"""


def write_gallery(path: Path, title: str, excerpts: Sequence[Excerpt], films: FilmFinder) -> None:
    """Write a page or a contact sheet, as the path's suffix says."""
    thumbnails = films.counted(_thumbnails(excerpts, films), len(excerpts))
    if path.suffix.lower() == ".html":
        _write_page(path, title, excerpts, thumbnails)
    elif len(excerpts) > MOST_ON_A_SHEET:
        raise UsageError(
            f"a sheet holds {MOST_ON_A_SHEET:,} pictures, not {len(excerpts):,}; "
            "ask for fewer, or for an .html page"
        )
    else:
        save_drawing(_sheet(excerpts, thumbnails), path, quality=90)


def _thumbnails(
    excerpts: Sequence[Excerpt], films: FilmFinder
) -> Iterator[tuple[int, Image.Image]]:
    """Yield each excerpt's index and thumbnail, film by film and in frame order."""
    wanted: dict[str, dict[int, list[int]]] = {}
    for number, excerpt in enumerate(excerpts):
        wanted.setdefault(excerpt.results, {}).setdefault(excerpt.frame, []).append(number)
    for path, numbers in wanted.items():
        results, indices = open_results(path), list(numbers)
        times = results.frames["time"][results.frames["index"].searchsorted(indices)]
        for frame in frames_at(films.film_of(results), indices, times):
            picture = picture_of(results, frame)
            for number in numbers[frame.index]:
                pose = pose_of(results, excerpts[number].track, frame.index)
                yield (
                    number,
                    view(picture, pose, _square_around(pose, picture.size), (_SIDE, _SIDE)),
                )


def _square_around(pose: Poses, frame_size: tuple[int, int]) -> Array:
    """A square box around one person with a margin, kept inside the frame where it fits."""
    size = np.array(frame_size)
    box = np.clip(np.nan_to_num(pose.box[0]), 0, np.tile(size, 2))
    extent = (box[2:] - box[:2]).max()
    side = max(min(1.25 * extent, size.min()), extent, 16)
    corner = np.clip(box_centre(box) - side / 2, 0, size - side)
    corner = np.where(side > size, (size - side) / 2, corner)
    return np.concatenate([corner, corner + side])


def _sheet(
    excerpts: Sequence[Excerpt], thumbnails: Iterator[tuple[int, Image.Image]]
) -> Image.Image:
    count, font = max(len(excerpts), 1), font_of_size(13)
    columns = min(count, max(5, math.ceil(math.sqrt(count))))
    width, height = _SIDE + _GAP, _SIDE + _BAND + _GAP
    size = columns * width + _GAP, math.ceil(count / columns) * height + _GAP
    sheet = Image.new("RGB", size, _BACKGROUND)
    if not excerpts:
        ImageDraw.Draw(sheet).text((12, 10), "Nothing found", "white", font)
    for number, thumbnail in thumbnails:
        tile = Image.new("RGB", (_SIDE, _SIDE + _BAND), _BACKGROUND)
        tile.paste(thumbnail)
        pen = ImageDraw.Draw(tile)
        pen.text((2, _SIDE + 2), excerpts[number].heading, "white", font)
        pen.text((2, _SIDE + 20), excerpts[number].details, "#aaa", font)
        sheet.paste(tile, (number % columns * width + _GAP, number // columns * height + _GAP))
    return sheet


def _write_page(
    path: Path,
    title: str,
    excerpts: Sequence[Excerpt],
    thumbnails: Iterator[tuple[int, Image.Image]],
) -> None:
    figures = {number: _figure(excerpts[number], picture) for number, picture in thumbnails}
    title = escape(printable(title))
    with path.open("w", encoding="utf-8") as page:
        page.write(f"{_PAGE}<title>{title}</title>\n<h1>{title}</h1>\n")
        page.write(f"<p>{len(figures) or 'Nothing'} found</p>\n<main>\n")
        page.writelines(figures[number] for number in sorted(figures))
        page.write("</main>\n</html>\n")


def _figure(excerpt: Excerpt, thumbnail: Image.Image) -> str:
    thumbnail.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    source = f"data:image/jpeg;base64,{base64.b64encode(jpeg.getvalue()).decode()}"
    heading, details = escape(excerpt.heading), escape(excerpt.details)
    return (
        f'<figure title="{escape(printable(excerpt.results))}">'
        f'<img src="{source}" width="{_SIDE}" height="{_SIDE}" alt="{heading}">'
        f"<figcaption><b>{heading}</b><span>{details}</span>"
        f"<span>{format_time(excerpt.start)} to {format_time(excerpt.end)}</span>"
        "</figcaption></figure>\n"
    )
