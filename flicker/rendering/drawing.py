"""Drawing poses on pictures, and pictures on a contact sheet."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from flicker.poses import BONES, HIPS, LEFT_ARM, NOSE, RIGHT_ARM, Array, Poses, box_height

_COLOURS = ("#00e5ff", "#ffb300", "#76ff03", "#ff4fa3", "#b388ff", "#ff5722", "#ffff66", "#448aff")
_LEFT = {*LEFT_ARM, HIPS[0]}
_ARMS = {*LEFT_ARM, *RIGHT_ARM}
_SHEET_COLUMNS = 4


def draw_poses(picture: Array, poses: Poses, tracks: Array, min_confidence: float) -> Image.Image:
    """A copy of the picture with each person in the colour of their track.

    Joints on the person's left are white and the others black. Unsure joints are left out.
    """
    image = Image.fromarray(picture)
    pen = ImageDraw.Draw(image)
    people = zip(poses.joints.tolist(), poses.confidence, box_height(poses.torso), strict=True)
    for track, (joints, confidence, height) in zip(tracks.tolist(), people, strict=True):
        colour, shown = _COLOURS[track % len(_COLOURS)], confidence >= min_confidence
        width = round(float(np.clip(height / 30, 2, max(min(image.size) / 90, 2))))
        for a, b in BONES:
            if shown[a] and shown[b]:
                pen.line(joints[a] + joints[b], colour, width if b in _ARMS else max(width // 2, 1))
        for joint in np.flatnonzero(shown).tolist():
            (x, y), radius = joints[joint], width * (1.3 if joint <= HIPS[1] else 0.7)
            fill = colour if HIPS[1] < joint <= NOSE else "white" if joint in _LEFT else "black"
            pen.ellipse(
                (x - radius, y - radius, x + radius, y + radius), fill, colour, width // 3 + 1
            )
    return image


def contact_sheet(tiles: Sequence[tuple[Image.Image, str]], columns: int = 0) -> Image.Image:
    """Captioned pictures in a grid, in cells of the first one's size."""
    width, height = tiles[0][0].size
    columns = columns or (_SHEET_COLUMNS if width >= height else 3 * _SHEET_COLUMNS // 2)
    columns = min(len(tiles), columns)
    sheet = Image.new("RGB", (columns * width, math.ceil(len(tiles) / columns) * height))
    pen, font = ImageDraw.Draw(sheet), ImageFont.load_default(14)
    for number, (tile, caption) in enumerate(tiles):
        x, y = number % columns * width, number // columns * height
        sheet.paste(tile, (x, y))
        pen.text((x + 5, y + 3), caption, "white", font, stroke_width=2, stroke_fill="black")
    return sheet
