"""The picture of `flicker movements`: for each person, speeds over time and the gesture space."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from flicker.errors import printable
from flicker.pictures import save_drawing
from flicker.poses import Array
from flicker.rendering.drawing import font_of_size
from flicker.results.hands import SIDES, TimedHand
from flicker.results.movements import CHEST, ZONE_BOXES
from flicker.results.phases import Phase, stretches
from flicker.video.selection import format_time

MOST_PEOPLE = 40
_PHASE_COLOURS = {
    Phase.MOVE: "#ffc27a",
    Phase.HOLD: "#9ccbf0",
    Phase.REST: "#e2efdc",
    Phase.UNSEEN: "#c9c9c9",
}
_HAND_COLOURS = dict(zip(SIDES, ("#7b3294", "#00796b"), strict=True))
#: In pixels: the size of one hand's plot, its left margin, and the side of the gesture space.
_PLOT_WIDTH, _PLOT_HEIGHT, _MARGIN, _SPACE = 1040, 96, 70, 220
_WIDTH, _LEGEND_HEIGHT, _PANEL_HEIGHT = _MARGIN + _PLOT_WIDTH + _SPACE + 40, 34, _SPACE + 44
#: The top of the speed axis in torso heights a second, and the gesture space's reach in torsos.
_TOP_SPEED, _REACH = 4, 1.5
_TICK_SECONDS = (0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800, 3600, 7200, 36000)


def write_chart(path: Path, people: Sequence[tuple[str, list[TimedHand]]]) -> None:
    """Draw a panel for each person, from a title and the hands of all their tracks."""
    chart = Image.new("RGB", (_WIDTH, _LEGEND_HEIGHT + _PANEL_HEIGHT * len(people)), "white")
    pen, font = ImageDraw.Draw(chart), font_of_size(13)
    for number, (phase, colour) in enumerate(_PHASE_COLOURS.items()):
        x = _MARGIN + 90 * number
        pen.rectangle((x, 10, x + 18, 24), colour)
        pen.text((x + 24, 17), phase.label, "black", font, "lm")
    speeds = f"Wrist speed against the trunk, from 0 to {_TOP_SPEED} torsos a second"
    pen.text((_MARGIN + _PLOT_WIDTH, 17), speeds if people else "Nobody found", "black", font, "rm")
    pen.text((_WIDTH - 20 - _SPACE / 2, 17), "Gesture space, from the front", "black", font, "mm")
    for number, (title, hands) in enumerate(people):
        chart.paste(_panel(title, hands), (0, _LEGEND_HEIGHT + _PANEL_HEIGHT * number))
    save_drawing(chart, path, quality=95)


def _panel(title: str, hands: list[TimedHand]) -> Image.Image:
    panel = Image.new("RGB", (_WIDTH, _PANEL_HEIGHT), "white")
    pen, font = ImageDraw.Draw(panel), font_of_size(13)
    pen.text((_MARGIN, 8), printable(title), "black", font_of_size(15))
    first, last = min(hand.start[0] for hand in hands), max(hand.end[-1] for hand in hands)
    scale = _PLOT_WIDTH / max(last - first, 1e-3)
    top = 32
    for side, colour in _HAND_COLOURS.items():
        plot = _speed_plot([timed for timed in hands if timed.hand.side == side], first, scale)
        panel.paste(plot, (_MARGIN, top))
        pen.text((_MARGIN - 8, top + _PLOT_HEIGHT / 2), side, colour, font, "rm")
        top += _PLOT_HEIGHT + 4
    tick = next((seconds for seconds in _TICK_SECONDS if seconds * scale >= 90), last - first)
    for time in tick * np.arange(np.ceil(first / tick), last / tick):
        x = _MARGIN + (time - first) * scale
        pen.line((x, top - 4, x, top + 1), "black")
        pen.text((x, top + 3), format_time(time), "black", font, "ma")
    panel.paste(_gesture_space(hands), (_WIDTH - 20 - _SPACE, 26))
    return panel


def _speed_plot(hands: list[TimedHand], first: float, scale: float) -> Image.Image:
    """One hand's speed over its phases. Drawn large and reduced, to smooth the line."""
    zoom = 3
    width, height = zoom * _PLOT_WIDTH, zoom * _PLOT_HEIGHT
    plot = Image.new("RGB", (width, height), "white")
    pen = ImageDraw.Draw(plot)
    for hand, starts, ends in hands:
        lefts, rights = (zoom * scale * (times - first) for times in (starts, ends))
        for rows in stretches(hand.phase):
            colour = _PHASE_COLOURS[Phase(hand.phase[rows.start])]
            pen.rectangle(
                (lefts[rows][0], 0, max(rights[rows][-1], lefts[rows][0]), height), colour
            )
        tops = (height - zoom) * (1 - np.minimum(hand.speed / _TOP_SPEED, 1))
        for rows in stretches(np.isnan(tops)):
            if not np.isnan(tops[rows.start]):
                line = np.stack([(lefts + rights)[rows] / 2, tops[rows]], 1)
                pen.line(line.ravel().tolist(), "#222", zoom)
    return plot.reduce(zoom)


def _gesture_space(hands: list[TimedHand]) -> Image.Image:
    """McNeill's zones around a figure, with a dot for each wrist in each frame."""

    def pixels(places: Array) -> Array:
        offsets = (places - CHEST) * _SPACE / (2 * _REACH)
        return np.stack([offsets.real, -offsets.imag], -1) + _SPACE / 2

    def corners(*places: complex) -> list[float]:
        return pixels(np.array(places)).ravel().tolist()

    space = Image.new("RGB", (_SPACE, _SPACE), "#fafafa")
    pen = ImageDraw.Draw(space)
    pen.polygon(corners(-0.35, 0.35, 0.24 - 1j, -0.24 - 1j), "#e4e4e4")
    pen.ellipse(corners(-0.17 + 0.62j, 0.17 + 0.14j), "#e4e4e4")
    for x, y in ZONE_BOXES:
        pen.rectangle(corners(CHEST - x + y * 1j, CHEST + x - y * 1j), outline="#999")
    for side, colour in _HAND_COLOURS.items():
        places = np.concatenate([timed.hand.place for timed in hands if timed.hand.side == side])
        x, y = pixels(places[np.isfinite(places)]).T
        counts = np.histogram2d(y, x, _SPACE // 4, [(0, _SPACE)] * 2)[0]
        opacity = np.where(counts, 60 + 195 * np.sqrt(counts / max(counts.max(), 1)), 0)
        mask = Image.fromarray(opacity.astype(np.uint8).repeat(4, 0).repeat(4, 1))
        space.paste(ImageColor.getrgb(colour), mask=mask)
    return space
