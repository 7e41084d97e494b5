"""The picture of who is on screen when: a row a person, with the films laid end to end."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from flicker.cast.appearances import FilmTracks
from flicker.cast.summary import Person
from flicker.errors import printable
from flicker.pictures import save_drawing
from flicker.rendering.drawing import font_of_size
from flicker.results.shots import SCALES
from flicker.video.selection import format_time

MOST_PEOPLE = 40
#: In pixels: the plot's width, its margins, and the height of a row.
_WIDTH, _LEFT, _RIGHT, _TOP, _BOTTOM, _ROW = 1200, 190, 90, 56, 30, 24
#: From the closest scale to the widest.
_COLOURS = ("#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#e3cf1d")
_TICK_SECONDS = (0.2, 1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600)
_FONT_SIZE = 13


def write_timeline(
    path: Path, people: Sequence[Person], films: Sequence[FilmTracks], labels: Mapping[str, str]
) -> None:
    """Draw each track as a bar in the colour of its usual scale. `labels` names the films."""
    titles = [(person.label, person.screen_time) for person in people[:MOST_PEOPLE]]
    if others := people[MOST_PEOPLE:]:
        titles.append((f"{len(others):,} others", sum(each.screen_time for each in others)))
    bottom = _TOP + _ROW * max(len(titles), 1)
    picture = Image.new("RGB", (_LEFT + _WIDTH + _RIGHT, bottom + _BOTTOM), "white")
    pen, font = ImageDraw.Draw(picture), font_of_size(_FONT_SIZE)
    _draw_legend(pen)
    for row, (title, seconds) in enumerate(titles or [("Nobody found", 0.0)]):
        top = _TOP + _ROW * row
        pen.rectangle((_LEFT, top + 2, _LEFT + _WIDTH, top + _ROW - 2), "#f1f1f1")
        pen.text((_LEFT - 8, top + _ROW / 2), _fitted(title, _LEFT - 16), "black", font, "rm")
        pen.text((_LEFT + _WIDTH + 8, top + _ROW / 2), format_time(seconds), "black", font, "lm")

    rows = {(t.results, t.track): min(p.person, MOST_PEOPLE) for p in people for t in p.tracks}
    scale, left = _WIDTH / max(sum(film.end - film.start for film in films), 1e-3), float(_LEFT)
    for film in films:
        width = (film.end - film.start) * scale
        if width >= 4:
            pen.line((left, _TOP - 16, left, bottom), "#bbb")
        pen.text(
            (left + 3, _TOP - 3), _fitted(labels[str(film.path)], width - 6), "#555", font, "lb"
        )
        for track in film.tracks:
            top = _TOP + _ROW * rows[str(film.path), track.track]
            for x1, x2 in (left + (track.spans - film.start) * scale).tolist():
                colour = _COLOURS[track.scale_seconds.argmax()]
                pen.rectangle((x1, top + 2, x2, top + _ROW - 2), colour)
        tick = next((each for each in _TICK_SECONDS if each * scale >= 90), np.inf)
        for time in tick * np.arange(np.ceil(film.start / tick), (film.end - 70 / scale) / tick):
            x = left + (time - film.start) * scale
            pen.line((x, bottom, x, bottom + 5), "black")
            pen.text((x, bottom + 7), format_time(time), "black", font, "la")
        left += width
    save_drawing(picture, path, quality=95)


def _draw_legend(pen: ImageDraw.ImageDraw) -> None:
    x, font = float(_LEFT), font_of_size(_FONT_SIZE)
    for scale, colour in zip(SCALES, _COLOURS, strict=True):
        pen.rectangle((x, 10, x + 18, 24), colour)
        pen.text((x + 24, 17), scale, "black", font, "lm")
        x += 48 + font.getlength(scale)
    pen.text((_LEFT + _WIDTH + 8, _TOP - 3), "screen time", "#555", font, "lb")


def _fitted(text: str, width: float) -> str:
    """Text cut to fit a width; empty if hardly any fits."""
    text, font = printable(text), font_of_size(_FONT_SIZE)
    shorter = (f"{text[:length]}..." for length in range(min(len(text), 200), 3, -1))
    return next((each for each in (text, *shorter) if font.getlength(each) <= width), "")
