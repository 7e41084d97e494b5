"""Thumbnails of excerpts, on a contact sheet or on a self-contained HTML page."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Iterator, Sequence
from html import escape
from pathlib import Path

from PIL import Image, ImageDraw

from flicker.errors import UsageError, printable
from flicker.pictures import save_drawing
from flicker.rendering.drawing import font_of_size
from flicker.rendering.excerpts import Excerpt, FilmFinder, pose_of
from flicker.rendering.thumbnails import draw_stills, side_by_side, still_of
from flicker.results import open_results
from flicker.video.selection import format_time

MOST_ON_A_SHEET = 2000
#: The size of a still: a person's only one, one of a track's several, and a whole frame.
_ALONE, _ONE_OF_SEVERAL, _WHOLE_FRAME = (216, 216), (128, 128), (288, 162)
#: In pixels: the height of a caption, the gap between thumbnails, and a full row of a small sheet.
_BAND, _GAP, _LEAST_WIDTH = 40, 12, 1200
_BACKGROUND = "#16181c"

#: The start of a page, up to its title.
PAGE = f"""<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
  body {{ margin: 1.5rem; background: {_BACKGROUND}; color: #eee; font: 14px/1.4 sans-serif; }}
  h1 {{ font-size: 1.4rem; }}
  h1, figcaption {{ overflow-wrap: anywhere; }}
  main {{ display: flex; flex-wrap: wrap; gap: 1.2rem 0.6rem; }}
  figure {{ width: min-content; margin: 0; }}
  figcaption > * {{ display: block; }}
  span {{ color: #aaa; }}
</style>
"""


def write_gallery(path: Path, title: str, excerpts: Sequence[Excerpt], films: FilmFinder) -> None:
    """Write a page or a contact sheet, as the path's suffix says."""
    if path.suffix.lower() == ".html":
        _write_page(path, title, excerpts, films)
    elif len(excerpts) > MOST_ON_A_SHEET:
        raise UsageError(
            f"a sheet holds {MOST_ON_A_SHEET:,} pictures, not {len(excerpts):,}; "
            "ask for fewer, or for an .html page"
        )
    else:
        save_drawing(_sheet(excerpts, films), path, quality=90)


def figures(excerpts: Sequence[Excerpt], films: FilmFinder) -> list[str]:
    """Each excerpt's thumbnail and caption, as HTML for the `main` element of a `PAGE`."""
    made = {n: _figure(excerpts[n], picture) for n, picture in _thumbnails(excerpts, films)}
    return [made[number] for number in range(len(excerpts))]


def _still_size(excerpt: Excerpt) -> tuple[int, int]:
    if excerpt.track is None:
        return _WHOLE_FRAME
    return _ONE_OF_SEVERAL if len(excerpt.shown) > 1 else _ALONE


def _thumbnails(
    excerpts: Sequence[Excerpt], films: FilmFinder
) -> Iterator[tuple[int, Image.Image]]:
    """Yield each excerpt's index and thumbnail, film by film. The excerpts are of one kind."""
    wanted: dict[str, list[int]] = {}
    for number, excerpt in enumerate(excerpts):
        wanted.setdefault(excerpt.results, []).append(number)
    made = (each for own in wanted.values() for each in _of_one_film(excerpts, own, films))
    return films.counted(made, len(excerpts))


def _of_one_film(
    excerpts: Sequence[Excerpt], numbers: list[int], films: FilmFinder
) -> Iterator[tuple[int, Image.Image]]:
    first = excerpts[numbers[0]]
    results, size, owners, stills = open_results(first.results), _still_size(first), [], []
    for number in numbers:
        if not excerpts[number].shown:
            yield number, Image.new("RGB", size)
        for index in excerpts[number].shown:
            owners.append(number)
            stills.append(still_of(results, index, pose_of(results, excerpts[number].track, index)))
    begun: dict[int, list[Image.Image]] = {}
    film = films.film_of(results)
    for position, picture in draw_stills(film, stills, size, whole=first.track is None):
        begun.setdefault(number := owners[position], []).append(picture)
        if len(begun[number]) == len(excerpts[number].shown):
            yield number, side_by_side(begun.pop(number))


def _sheet(excerpts: Sequence[Excerpt], films: FilmFinder) -> Image.Image:
    count, font = max(len(excerpts), 1), font_of_size(13)
    across, down = _still_size(excerpts[0]) if excerpts else _ALONE
    across *= max(len(excerpts[0].shown), 1) if excerpts else 1
    width, height = across + _GAP, down + _BAND + _GAP
    columns = min(count, max(_LEAST_WIDTH // across, math.ceil(math.sqrt(count * height / width))))
    size = columns * width + _GAP, math.ceil(count / columns) * height + _GAP
    sheet = Image.new("RGB", size, _BACKGROUND)
    if not excerpts:
        ImageDraw.Draw(sheet).text((12, 10), "Nothing found", "white", font)
    for number, thumbnail in _thumbnails(excerpts, films):
        tile = Image.new("RGB", (across, down + _BAND), _BACKGROUND)
        tile.paste(thumbnail)
        pen = ImageDraw.Draw(tile)
        pen.text((2, down + 2), excerpts[number].heading, "white", font)
        pen.text((2, down + 20), excerpts[number].details, "#aaa", font)
        sheet.paste(tile, (number % columns * width + _GAP, number // columns * height + _GAP))
    return sheet


def _write_page(path: Path, title: str, excerpts: Sequence[Excerpt], films: FilmFinder) -> None:
    title = escape(printable(title))
    with path.open("w", encoding="utf-8") as page:
        page.write(f"{PAGE}<title>{title}</title>\n<h1>{title}</h1>\n")
        page.write(f"<p>{len(excerpts) or 'Nothing'} found</p>\n<main>\n")
        page.writelines(figures(excerpts, films))
        page.write("</main>\n</html>\n")


def as_jpeg(image: Image.Image) -> bytes:
    """A picture as a page shows it."""
    image.save(file := io.BytesIO(), "JPEG", quality=88)
    return file.getvalue()


def _figure(excerpt: Excerpt, thumbnail: Image.Image) -> str:
    source = f"data:image/jpeg;base64,{base64.b64encode(as_jpeg(thumbnail)).decode()}"
    heading, details = escape(excerpt.heading), escape(excerpt.details)
    width, height = thumbnail.size
    span = f"{format_time(excerpt.start)} to {format_time(excerpt.end)}"
    return (
        f'<figure title="{escape(printable(excerpt.results))}">'
        f'<img src="{source}" width="{width}" height="{height}" alt="{heading}">'
        f"<figcaption><b>{heading}</b><span>{details}</span>"
        f"{'' if span in details else f'<span>{span}</span>'}"
        "</figcaption></figure>\n"
    )
